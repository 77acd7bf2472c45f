package check

import (
	"encoding/binary"
	"math/big"
	"slices"
	"unicode/utf8"

	"github.com/toolcontract/toolcontract/internal/json/scan"
)

// Accepts reports whether text is JSON that fits n, in one pass and with no
// memory but the stack. It gives up on all that is unusual, in the schema or in
// the text, so false says nothing. With complete it also gives up where a
// default is absent or a name is spelt otherwise than declared. It never accepts an integer
// that is not written as one.
//
// It applies one node to each value, and so needs no budget.
func Accepts(n *Node, text []byte, rules scan.Rules, complete bool) bool {
	s := stream{text: text, numberLength: min(rules.NumberLength, 64), complete: complete}
	p := s.value(n, scan.SkipSpace(text, 0), rules.Depth)
	return p != giveUp && scan.SkipSpace(text, p) == len(text)
}

// giveUp is returned in place of the offset that follows a value.
const giveUp = -1

type stream struct {
	text         []byte
	numberLength int
	complete     bool
}

// anything stands for an absent subschema. It is never changed.
var anything = unconstrained()

func unconstrained() *Node {
	n := &Node{Kinds: scan.Any, streams: true, length: anySize, members: anySize, items: anySize}
	n.Referent = n
	return n
}

// planStream notes what [Accepts] can do with n, whose own keywords examine those kinds.
func (n *Node) planStream(own scan.Kind) {
	n.streams = !n.composed && len(n.Properties) <= 64 && n.patterned == nil && n.propertyNames == nil &&
		!n.unique && n.contains == nil && (n.format == nil || n.format.Name != "regex")
	for i := range n.Properties {
		p := &n.Properties[i]
		if p.bit = 1 << i; p.Required {
			n.requiredBits |= p.bit
		}
		// The word of a short name takes in its closing quote.
		var word [8]byte
		quoted := []byte(p.Name + `"`)
		if end, escaped := scan.SkipContent(quoted, 0); end == len(p.Name) && !escaped {
			p.plain, p.mask = true, 1<<(8*copy(word[:], quoted))-1
			p.word = binary.LittleEndian.Uint64(word[:])
		}
	}
	others := n.inPlace()
	if own != 0 || n.Dynamic || n.Dependents != nil || n.unevaluatedMembers != nil || n.unevaluatedItems != nil || len(others) > 8 {
		return
	}
	if len(others) == len(n.AnyOf) || len(others) == len(n.OneOf) || len(others) == 1 && len(n.All) == 1 {
		n.forwards = others
	}
}

// narrow draws n.low or n.high in to the nearest integer that a bound allows.
func (n *Node) narrow(limit *big.Rat, upper, exclusive bool) {
	edge := new(big.Int).Div(limit.Num(), limit.Denom()) // rounded down
	if upper && exclusive && limit.IsInt() {
		edge.Sub(edge, big.NewInt(1))
	} else if !upper && (exclusive || !limit.IsInt()) {
		edge.Add(edge, big.NewInt(1))
	}
	near := int64(edge.Sign()) << 62 // beyond any number of 18 digits
	if edge.IsInt64() {
		near = edge.Int64()
	}
	if upper {
		n.high = min(n.high, near)
	} else {
		n.low = max(n.low, near)
	}
}

// resolve returns the one node that decides on a value of that kind, or nil.
func (n *Node) resolve(kind scan.Kind) *Node {
	if n.streams && n.Kinds&kind != 0 {
		return n
	}
	return n.forward(kind)
}

func (n *Node) forward(kind scan.Kind) *Node {
	for hops := 0; hops < 4 && n != nil && n.Kinds&kind != 0; hops++ {
		if n.streams {
			return n
		}
		candidates := n.forwards
		n = nil
		for _, m := range candidates {
			if m.Kinds&kind != 0 {
				if n != nil {
					return nil
				}
				n = m
			}
		}
	}
	return nil
}

func (s *stream) value(n *Node, p, depth int) int {
	if n == nil {
		n = anything
	}
	switch scan.Peek(s.text, p) {
	case '"':
		return s.string(n.resolve(scan.String), p)
	case '{':
		return s.object(n.resolve(scan.Object), p, depth-1)
	case '[':
		return s.array(n.resolve(scan.Array), p, depth-1)
	case 't':
		return s.word(n.resolve(scan.Boolean), p, "true")
	case 'f':
		return s.word(n.resolve(scan.Boolean), p, "false")
	case 'n':
		return s.word(n.resolve(scan.Null), p, "null")
	}
	return s.number(n, p)
}

func (s *stream) word(n *Node, p int, word string) int {
	end := p + len(word)
	if n == nil || end > len(s.text) || string(s.text[p:end]) != word || n.Values != nil && !has(n.Values.others, s.text[p:end]) {
		return giveUp
	}
	return end
}

func has(set map[string]struct{}, key []byte) bool {
	_, found := set[string(key)]
	return found
}

func (s *stream) string(n *Node, p int) int {
	end, escaped := scan.SkipContent(s.text, p+1)
	if n == nil || scan.Peek(s.text, end) != '"' || n.examined&scan.String != 0 && !n.acceptsString(s.text[p+1:end], escaped) {
		return giveUp
	}
	return end + 1
}

func (n *Node) acceptsString(content []byte, escaped bool) bool {
	if escaped {
		// A character takes one to twelve bytes.
		return n.Values == nil && n.format == nil && n.pattern == nil && n.length.holds(len(content)) && n.length.holds((len(content)+11)/12)
	}
	if n.Values != nil && !has(n.Values.strings, content) || !n.length.surely(content) && !n.length.holds(utf8.RuneCount(content)) {
		return false
	}
	if n.format != nil && (n.usual == nil || !n.usual(content)) && n.format.Validate(string(content)) != nil {
		return false
	}
	return n.pattern == nil || n.pattern.MatchesQuickly(content)
}

// number takes those without an exponent.
func (s *stream) number(n *Node, start int) int {
	text, p := s.text, start
	negative := scan.Peek(text, p) == '-'
	if negative {
		p++
	}
	first := p
	var floor int64 // meaningless past 18 digits
	for ; uint(p) < uint(len(text)) && text[p]-'0' <= 9; p++ {
		floor = floor*10 + int64(text[p]-'0')
	}
	digits, kind, ceiling := p-first, scan.Integer, floor
	if digits == 0 || digits > 1 && text[first] == '0' {
		return giveUp
	}
	odd := negative && text[first] == '0'
	if scan.Peek(text, p) == '.' {
		point := p
		for p++; uint(p) < uint(len(text)) && text[p]-'0' <= 9; p++ {
			if text[p] != '0' {
				kind, ceiling = scan.Fraction, floor+1
			}
		}
		if odd = true; p == point+1 {
			return giveUp
		}
	}
	wanted := n.Kinds
	if n = n.resolve(kind); n == nil || p-start > s.numberLength || odd && wanted&n.Kinds&scan.Fraction == 0 {
		return giveUp
	}
	if n.examined&scan.Number == 0 {
		return p
	}
	if negative {
		floor, ceiling = -ceiling, -floor
	}
	if n.Values != nil && !has(n.Values.others, text[start:p]) {
		return giveUp
	}
	if digits > 18 || floor < n.low || ceiling > n.high || n.multipleOf != nil {
		if x := scan.ParseDecimal(text[start:p]); !n.admits(&x) {
			return giveUp
		}
	}
	return p
}

func (s *stream) array(n *Node, p, depth int) int {
	if n == nil || depth < 0 || n.Values != nil {
		return giveUp
	}
	text, size := s.text, 0
	p = scan.SkipSpace(text, p+1)
	for more := scan.Peek(text, p) != ']'; more; size++ {
		if p = s.value(n.Item(size), p, depth); p == giveUp {
			return giveUp
		}
		p = scan.SkipSpace(text, p)
		if more = scan.Peek(text, p) == ','; more {
			p = scan.SkipSpace(text, p+1)
		}
	}
	if scan.Peek(text, p) != ']' || !n.items.holds(size) {
		return giveUp
	}
	return p + 1
}

func (s *stream) object(n *Node, p, depth int) int {
	if n == nil || depth < 0 || n.Values != nil {
		return giveUp
	}
	text, size := s.text, 0
	var seen uint64
	var room [16]uint32
	others := room[:0] // hashes of the names that are not properties
	p = scan.SkipSpace(text, p+1)
	for more := scan.Peek(text, p) != '}'; more; size++ {
		property, end := s.name(n, p)
		if end == giveUp {
			return giveUp
		}
		member := n.Additional
		if property == nil {
			h := hash(text[p+1 : end])
			if len(others) == len(room) || slices.Contains(others, h) || s.complete && (n.OtherCase(text[p+1:end]) != nil || n.OtherSpelling(text[p+1:end]) != nil) {
				return giveUp
			}
			others = append(others, h)
		} else {
			if seen&property.bit != 0 {
				return giveUp
			}
			if seen |= property.bit; property.Node != nil {
				member = property.Node
			}
		}
		if p = scan.SkipSpace(text, end+1); scan.Peek(text, p) != ':' {
			return giveUp
		}
		if p = s.value(member, scan.SkipSpace(text, p+1), depth); p == giveUp {
			return giveUp
		}
		p = scan.SkipSpace(text, p)
		if more = scan.Peek(text, p) == ','; more {
			p = scan.SkipSpace(text, p+1)
		}
	}
	if scan.Peek(text, p) != '}' || n.requiredBits&^seen != 0 || s.complete && n.defaultBits&^seen != 0 || !n.members.holds(size) {
		return giveUp
	}
	return p + 1
}

// name reads a name without escapes, and returns its property or nil, and the
// offset of its closing quote.
func (s *stream) name(n *Node, p int) (*Property, int) {
	text := s.text
	if scan.Peek(text, p) != '"' {
		return nil, giveUp
	}
	if p++; p+8 <= len(text) {
		word := binary.LittleEndian.Uint64(text[p : p+8])
		for i := range n.Properties {
			property := &n.Properties[i]
			if word&property.mask != property.word || !property.plain {
				continue
			}
			end := p + len(property.Name)
			if end < p+8 || scan.Peek(text, end) == '"' && string(text[p+8:end]) == property.Name[8:] {
				return property, end
			}
		}
	}
	end, escaped := scan.SkipContent(text, p)
	if escaped || scan.Peek(text, end) != '"' {
		return nil, giveUp
	}
	return n.Property(text[p:end]), end
}

// hash is FNV-1a. Two names that share one are only a reason to give up.
func hash(name []byte) uint32 {
	h := uint32(2166136261)
	for _, c := range name {
		h = (h ^ uint32(c)) * 16777619
	}
	return h
}
