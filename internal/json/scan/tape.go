// Package scan reads strict JSON into a flat list of tokens, which point into
// the text. A value can be skipped or read again at no cost, and a tape that is
// used again allocates nothing.
//
// A value is named by the index of its token. The root is 0. An object's token
// is followed by a name and a value for each member.
package scan

import (
	"bytes"
	"encoding/json"
	"iter"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Token is one value, or one member's name.
type Token struct {
	Kind Kind
	// Odd marks a string that has escapes, and an integer that is written with
	// a point or an exponent, or as -0.
	Odd bool
	// Loose marks a string that holds a raw line break or tab.
	Loose      bool
	start, end int32
	next       int32
	// size counts a container's members. For a string with escapes it is one
	// more than its index in Tape.decoded, once it is there.
	size int32
}

// Tape is a scanned document. The zero value is ready for [Tape.Scan].
type Tape struct {
	Tokens []Token
	// Loose reports whether any token is.
	Loose bool

	text    []byte
	rules   Rules
	fault   *Fault
	decoded [][]byte
	buffer  []byte // holds the decoded strings
	names   []int  // a stack of sorted names
}

// Reset lets go of the text, and of memory that only a large document needed.
func (t *Tape) Reset() {
	if cap(t.Tokens) > 1<<18 || cap(t.buffer) > 1<<20 {
		*t = Tape{}
	}
	t.text = nil
}

// Text returns value i as it was written.
func (t *Tape) Text(i int) []byte { return t.text[t.Tokens[i].start:t.Tokens[i].end] }

// Next returns the index that follows value i and all that it holds.
func (t *Tape) Next(i int) int { return int(t.Tokens[i].next) }

// Len counts the members or items of container i.
func (t *Tape) Len(i int) int { return int(t.Tokens[i].size) }

// Number returns number i.
func (t *Tape) Number(i int) Decimal { return ParseDecimal(t.Text(i)) }

// String returns the content of string i, good until the next Scan.
func (t *Tape) String(i int) []byte {
	token := &t.Tokens[i]
	if token.Odd {
		return t.decode(token)
	}
	return t.text[token.start+1 : token.end-1]
}

// Children yields the position and index of each value in container i. In an
// object, a value's name is the token before it.
func (t *Tape) Children(i int) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		gap := 0
		if t.Tokens[i].Kind == Object {
			gap = 1
		}
		for n, at, end := 0, i+1+gap, t.Next(i); at < end && yield(n, at); n++ {
			at = t.Next(at) + gap
		}
	}
}

// Member returns the value of that name in object i, or 0.
func (t *Tape) Member(i int, name string) int {
	for _, at := range t.Children(i) {
		if string(t.String(at-1)) == name {
			return at
		}
	}
	return 0
}

// Sorted yields the names of object i in the order of their bytes.
func (t *Tape) Sorted(i int) iter.Seq[int] {
	return func(yield func(int) bool) {
		base := t.pushSorted(i)
		for n := range t.Len(i) {
			if !yield(t.names[base+n]) {
				break
			}
		}
		t.names = t.names[:base]
	}
}

func (t *Tape) pushSorted(i int) (base int) {
	base = len(t.names)
	for _, at := range t.Children(i) {
		t.names = append(t.names, at-1)
	}
	slices.SortFunc(t.names[base:], func(a, b int) int { return bytes.Compare(t.String(a), t.String(b)) })
	return base
}

// Value returns value i as the validator takes it. Numbers are spelled anew,
// because math/big cannot read some spellings, such as a zero with a vast exponent.
func (t *Tape) Value(i int) any {
	switch t.Tokens[i].Kind {
	case Object:
		members := make(map[string]any, t.Len(i))
		for _, at := range t.Children(i) {
			members[string(t.String(at-1))] = t.Value(at)
		}
		return members
	case Array:
		items := make([]any, t.Len(i))
		for n, at := range t.Children(i) {
			items[n] = t.Value(at)
		}
		return items
	case String:
		return string(t.String(i))
	case Integer, Fraction:
		n := t.Number(i)
		return json.Number(n.Append(make([]byte, 0, 32)))
	case Boolean:
		return t.Text(i)[0] == 't'
	}
	return nil
}

func (t *Tape) decode(token *Token) []byte {
	if token.size > 0 {
		return t.decoded[token.size-1]
	}
	out, start := t.buffer, len(t.buffer)
	rest := t.text[token.start+1 : token.end-1]
	for {
		plain, escape, found := bytes.Cut(rest, []byte{'\\'})
		if out = append(out, plain...); !found {
			break
		}
		r, size := unescape(escape)
		out, rest = utf8.AppendRune(out, r), escape[size:]
	}
	t.buffer, t.decoded = out, append(t.decoded, out[start:len(out):len(out)])
	token.size = int32(len(t.decoded))
	return t.decoded[token.size-1]
}

// unescape reads what follows a backslash. The size is 0 if that is no escape,
// or half of a surrogate pair.
func unescape(text []byte) (r rune, size int) {
	if len(text) == 0 {
		return 0, 0
	}
	if i := strings.IndexByte(`"\/bfnrt`, text[0]); i >= 0 {
		return rune("\"\\/\b\f\n\r\t"[i]), 1
	}
	if r = codeUnit(text); r < 0 {
		return 0, 0
	}
	if !utf16.IsSurrogate(r) {
		return r, 5
	}
	if len(text) > 5 && text[5] == '\\' {
		if r = utf16.DecodeRune(r, codeUnit(text[6:])); r != utf8.RuneError {
			return r, 11
		}
	}
	return 0, 0
}

// codeUnit reads a u and four hexadecimal digits, or returns -1.
func codeUnit(text []byte) (r rune) {
	if len(text) < 5 || text[0] != 'u' {
		return -1
	}
	for _, c := range text[1:5] {
		switch lower := c | 0x20; {
		case c-'0' <= 9:
			r = r<<4 | rune(c-'0')
		case lower-'a' <= 5:
			r = r<<4 | rune(lower-'a'+10)
		default:
			return -1
		}
	}
	return r
}

// AppendPointer adds a member's name to an RFC 6901 pointer.
func AppendPointer(pointer, name []byte) []byte {
	pointer = append(pointer, '/')
	for _, c := range name {
		switch c {
		case '~':
			pointer = append(pointer, "~0"...)
		case '/':
			pointer = append(pointer, "~1"...)
		default:
			pointer = append(pointer, c)
		}
	}
	return pointer
}
