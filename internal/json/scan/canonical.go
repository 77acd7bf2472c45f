package scan

import (
	"fmt"
	"sync"
	"unicode/utf16"
	"unicode/utf8"
)

// This file writes JSON in a canonical form: two texts have the same form
// exactly when they mean the same. Key order, spacing, escapes and the spelling
// of numbers make no difference, and no number is rounded.
//
// Stored digests are made of this form, so it must never change. People also
// read it when they approve a call, so ordinary numbers have no exponent, and
// characters that are invisible or reorder text are escaped.

var tapes = sync.Pool{New: func() any { return new(Tape) }}

// AppendCanonical appends the canonical form of doc to dst. It refuses what is not one
// JSON value, duplicate names, and numbers outside the range of float64.
func AppendCanonical(dst, doc []byte) ([]byte, error) {
	t := tapes.Get().(*Tape)
	defer func() {
		t.Reset()
		tapes.Put(t)
	}()
	if fault := t.Scan(doc, Widest()); fault != nil {
		return nil, fault
	}
	return AppendCanonicalValue(dst, t, 0), nil
}

// AppendCanonicalValue appends the canonical form of value i of a tape.
func AppendCanonicalValue(dst []byte, t *Tape, i int) []byte {
	switch t.Tokens[i].Kind {
	case Object:
		dst = append(dst, '{')
		first := len(dst)
		for name := range t.Sorted(i) {
			if len(dst) > first {
				dst = append(dst, ',')
			}
			dst = AppendCanonicalValue(append(AppendCanonicalString(dst, t.String(name)), ':'), t, name+1)
		}
		return append(dst, '}')
	case Array:
		dst = append(dst, '[')
		for n, at := range t.Children(i) {
			if n > 0 {
				dst = append(dst, ',')
			}
			dst = AppendCanonicalValue(dst, t, at)
		}
		return append(dst, ']')
	case String:
		return AppendCanonicalString(dst, t.String(i))
	case Integer, Fraction:
		n := t.Number(i)
		return n.Append(dst)
	}
	return append(dst, t.Text(i)...)
}

// AppendCanonicalString appends s, which must be UTF-8, as a JSON string.
func AppendCanonicalString(dst, s []byte) []byte {
	dst = append(dst, '"')
	copied := 0
	for i := 0; i < len(s); {
		if c := s[i]; ' ' <= c && c < 0x7f && c != '"' && c != '\\' {
			i++
			continue
		}
		r, size := utf8.DecodeRune(s[i:])
		if r < utf8.RuneSelf || hidden(r) {
			dst, copied = appendEscape(append(dst, s[copied:i]...), r), i+size
		}
		i += size
	}
	return append(append(dst, s[copied:]...), '"')
}

func appendEscape(dst []byte, r rune) []byte {
	switch r {
	case '"', '\\':
		return append(dst, '\\', byte(r))
	case '\n':
		return append(dst, `\n`...)
	case '\r':
		return append(dst, `\r`...)
	case '\t':
		return append(dst, `\t`...)
	}
	for _, unit := range utf16.AppendRune(nil, r) {
		dst = fmt.Appendf(dst, `\u%04x`, unit)
	}
	return dst
}

// hidden lists the characters itself, because package unicode's tables change
// from one Go release to the next.
func hidden(r rune) bool {
	return r <= 0x9f || r == 0xad || r == 0x61c || r == 0xfeff ||
		0x200b <= r && r <= 0x200f || 0x2028 <= r && r <= 0x202e || 0x2060 <= r && r <= 0x206f ||
		0xe0000 <= r && r <= 0xe007f
}

// Fingerprint returns a text that is equal for equal labels and documents that
// mean the same. What is not JSON is compared byte by byte.
func Fingerprint(doc []byte, labels ...string) string {
	if canonical, err := AppendCanonical(nil, doc); err == nil {
		doc = canonical
	}
	return fmt.Sprintf("%q%s", labels, doc)
}
