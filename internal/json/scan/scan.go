package scan

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"
)

const (
	// MaxDepth is the deepest nesting that Go's JSON decoders read.
	MaxDepth = 10_000
	// MaxNumberLength keeps numbers within what math/big reads, and reads quickly.
	MaxNumberLength = 10_000
)

// Rules say what a scan lets through.
type Rules struct {
	Depth, NumberLength int
	// Loose admits raw line breaks and tabs inside strings.
	Loose bool
}

// Widest returns rules that admit all that any others do, in any spelling.
func Widest() Rules { return Rules{Depth: MaxDepth, NumberLength: 2 * MaxNumberLength} }

// Cause is the sort of a [Fault].
type Cause uint8

// The causes.
const (
	Syntax Cause = iota
	Duplicate
	Limit
)

// Fault is why a text was refused.
type Fault struct {
	Cause   Cause
	Message string
	// steps lead from the place of the fault out to the root.
	steps [][]byte
}

// Pointer locates the fault.
func (f *Fault) Pointer() string {
	var pointer []byte
	for _, step := range slices.Backward(f.steps) {
		pointer = AppendPointer(pointer, step)
	}
	return string(pointer)
}

func (f *Fault) Error() string { return fmt.Sprintf("at %.200q: %s", f.Pointer(), f.Message) }

// failed is returned in place of an offset, once Tape.fault is set.
const failed = -1

// Scan reads one JSON value. It refuses duplicate names, text that is not
// Unicode, and numbers outside the range of float64.
func (t *Tape) Scan(text []byte, rules Rules) *Fault {
	if len(text) > math.MaxInt32 {
		return &Fault{Cause: Limit, Message: "is larger than 2 GiB"}
	}
	t.text, t.rules, t.fault, t.Loose = text, rules, nil, false
	clear(t.decoded)
	t.Tokens, t.decoded, t.buffer, t.names = t.Tokens[:0], t.decoded[:0], t.buffer[:0], t.names[:0]
	if p := t.value(SkipSpace(text, 0), 0); p != failed {
		if p = SkipSpace(text, p); p < len(text) {
			t.syntax(p, "more text follows the value; send exactly one JSON value")
		}
	}
	return t.fault
}

func (t *Tape) add(kind Kind, start, end int) *Token {
	t.Tokens = append(t.Tokens, Token{})
	token := &t.Tokens[len(t.Tokens)-1]
	token.Kind, token.start, token.end, token.next = kind, int32(start), int32(end), int32(len(t.Tokens))
	return token
}

func (t *Tape) value(p, depth int) int {
	switch c := Peek(t.text, p); {
	case c == '"':
		return t.string(p)
	case c-'0' <= 9 || c == '-':
		return t.number(p)
	case c == '{':
		return t.container(p, depth+1, Object, '}')
	case c == '[':
		return t.container(p, depth+1, Array, ']')
	case c == 't':
		return t.word(p, "true", Boolean)
	case c == 'f':
		return t.word(p, "false", Boolean)
	}
	return t.word(p, "null", Null)
}

func (t *Tape) word(p int, word string, kind Kind) int {
	end := p + len(word)
	if end > len(t.text) || string(t.text[p:end]) != word {
		return t.expected(p, "a JSON value")
	}
	t.add(kind, p, end)
	return end
}

func (t *Tape) container(p, depth int, kind Kind, closer byte) int {
	if depth > t.rules.Depth {
		return t.fail(Limit, "is nested more than %d levels deep", t.rules.Depth)
	}
	text, self, size := t.text, len(t.Tokens), 0
	t.add(kind, p, p)
	p = SkipSpace(text, p+1)
	for more := Peek(text, p) != closer; more; size++ {
		name := len(t.Tokens)
		if name+2 > cap(t.Tokens) {
			t.Tokens = slices.Grow(t.Tokens, name+64) // Append's smaller steps would copy five times as much.
		}
		if kind == Object {
			if Peek(text, p) != '"' {
				return t.expected(p, "a property name in double quotes")
			}
			if p = t.string(p); p == failed {
				return failed
			}
			if p = SkipSpace(text, p); Peek(text, p) != ':' {
				return t.expected(p, "a colon")
			}
			p = SkipSpace(text, p+1)
		}
		if p = t.value(p, depth); p == failed {
			return t.within(kind, name, size)
		}
		switch p = SkipSpace(text, p); Peek(text, p) {
		case ',':
			if p = SkipSpace(text, p+1); Peek(text, p) == closer {
				return t.syntax(p, "JSON allows no comma before a closing bracket")
			}
		case closer:
			more = false
		default:
			return t.expected(p, "a comma or "+string(rune(closer)))
		}
	}
	token := &t.Tokens[self]
	token.end, token.next, token.size = int32(p+1), int32(len(t.Tokens)), int32(size)
	if kind == Object && size > 1 {
		if name := t.repeatedName(self); name != 0 {
			t.fail(Duplicate, "this property is given more than once; give it once")
			return t.within(Object, name, 0)
		}
	}
	return p + 1
}

// repeatedName returns a name that object i has twice, or 0.
func (t *Tape) repeatedName(i int) int {
	if t.Len(i) > 32 {
		previous := 0
		for name := range t.Sorted(i) {
			if previous != 0 && bytes.Equal(t.String(previous), t.String(name)) {
				return name
			}
			previous = name
		}
		return 0
	}
	var seen uint64 // A bit for each name so far, so that few need comparing.
	for _, at := range t.Children(i) {
		name := t.String(at - 1)
		bit := uint64(1) << ((uint(len(name))*7 + uint(Peek(name, 0))*3 + uint(Peek(name, len(name)-1))) % 64)
		if seen&bit != 0 {
			for earlier := i + 1; earlier < at-1; earlier = t.Next(earlier + 1) {
				if bytes.Equal(t.String(earlier), name) {
					return earlier
				}
			}
		}
		seen |= bit
	}
	return 0
}

func (t *Tape) string(start int) int {
	var escaped, loose bool
	for p := start + 1; ; p++ {
		var escapes bool
		p, escapes = SkipContent(t.text, p)
		escaped = escaped || escapes
		switch c := Peek(t.text, p); {
		case c == '"':
			token := t.add(String, start, p+1)
			token.Odd, token.Loose = escaped, loose
			return p + 1
		case c == '\\':
			return t.syntax(p, `a backslash must start an escape such as \\, \n or \u00e9, and surrogates must come in pairs`)
		case c >= utf8.RuneSelf:
			return t.syntax(p, "the text is not valid UTF-8")
		case t.rules.Loose && (c == '\n' || c == '\r' || c == '\t'):
			loose, t.Loose = true, true
		default:
			return t.syntax(p, fmt.Sprintf("the control character %U must be escaped inside a string", c))
		}
	}
}

func (t *Tape) number(start int) int {
	text, p := t.text, start
	if text[p] == '-' {
		p++
	}
	zero := Peek(text, p) == '0'
	if zero {
		p++
	} else if p = t.digits(p); p == failed {
		return failed
	}
	whole := p
	if Peek(text, p) == '.' {
		if p = t.digits(p + 1); p == failed {
			return failed
		}
	}
	fraction := p
	if Peek(text, p)|0x20 == 'e' {
		if p++; Peek(text, p) == '+' || Peek(text, p) == '-' {
			p++
		}
		if p = t.digits(p); p == failed {
			return failed
		}
	}
	if p-start > t.rules.NumberLength {
		return t.fail(Limit, "a number may have at most %d characters, and this has %d", t.rules.NumberLength, p-start)
	}
	token := t.add(Integer, start, p)
	// Without an exponent, it takes over 300 digits to leave the range.
	switch usual := p == fraction && p-start < 300; {
	case usual && p == whole:
		token.Odd = zero && p-start > 1
	case usual && text[p-1] != '0':
		token.Kind = Fraction
	default:
		n := ParseDecimal(text[start:p])
		if !n.InRange() {
			return t.fail(Limit, "a number must be within the range of float64: zero, or about 5e-324 to 1.8e308 in size")
		}
		if token.Odd = n.IsInteger() && p > whole; !n.IsInteger() {
			token.Kind = Fraction
		}
	}
	return p
}

// digits passes over one digit or more.
func (t *Tape) digits(start int) int {
	text, p := t.text, start
	for p < len(text) && text[p]-'0' <= 9 {
		p++
	}
	if p == start {
		return t.expected(p, "a digit")
	}
	return p
}

func (t *Tape) expected(p int, what string) int {
	found, _ := utf8.DecodeRune(t.text[p:])
	if found == '\'' {
		return t.syntax(p, "JSON strings take double quotes, not single ones")
	}
	return t.syntax(p, fmt.Sprintf("expected %s, found %q", what, found))
}

func (t *Tape) syntax(p int, problem string) int {
	if p >= len(t.text) {
		problem = "the text ends before the JSON value is complete"
	}
	before := t.text[:p]
	column := utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:])
	return t.fail(Syntax, "%s (line %d, column %d)", problem, bytes.Count(before, []byte{'\n'})+1, column+1)
}

func (t *Tape) fail(cause Cause, format string, args ...any) int {
	t.fault = &Fault{Cause: cause, Message: fmt.Sprintf(format, args...)}
	return failed
}

// within places the fault under a member's name or an item's position.
func (t *Tape) within(kind Kind, name, position int) int {
	step := strconv.AppendInt(nil, int64(position), 10)
	if kind == Object {
		step = bytes.Clone(t.String(name))
	}
	t.fault.steps = append(t.fault.steps, step)
	return failed
}
