package scan

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf8"
)

// Peek returns text[p], or 0 outside the text.
func Peek(text []byte, p int) byte {
	if uint(p) < uint(len(text)) {
		return text[p]
	}
	return 0
}

// SkipSpace returns the first offset from p on that is not white space.
func SkipSpace(text []byte, p int) int {
	const spaces = 1<<' ' | 1<<'\n' | 1<<'\t' | 1<<'\r'
	for uint(p) < uint(len(text)) && text[p] <= ' ' && uint64(spaces)>>text[p]&1 != 0 {
		p++
	}
	return p
}

// SkipContent passes over what a string may hold, from p on. It returns the
// offset of the closing quote or else of a fault, and whether it met an escape.
func SkipContent(text []byte, p int) (end int, escaped bool) {
	for {
		// Pass over plain ASCII eight bytes at a time. The lowest byte whose top
		// bit is set in stops is a quote, a backslash, a control or not ASCII.
		for ; p+8 <= len(text); p += 8 {
			const ones = 0x0101010101010101
			w := binary.LittleEndian.Uint64(text[p : p+8])
			if stops := (w | (w - ones*' ') | ((w ^ ones*'"') - ones) | ((w ^ ones*'\\') - ones)) & (ones * 0x80); stops != 0 {
				p += bits.TrailingZeros64(stops) / 8
				break
			}
		}
		switch c := Peek(text, p); {
		case c == '"' || c < ' ':
			return p, escaped
		case c == '\\':
			_, size := unescape(text[p+1:])
			if size == 0 {
				return p, escaped
			}
			escaped, p = true, p+1+size
		case c >= utf8.RuneSelf:
			_, size := utf8.DecodeRune(text[p:])
			if size == 1 {
				return p, escaped
			}
			p += size
		default:
			p++
		}
	}
}
