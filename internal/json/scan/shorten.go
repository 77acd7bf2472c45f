package scan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"
)

// Shorten returns valid JSON of at most size bytes that shows the start of doc,
// and a note for each thing that was cut, such as `/items shows 20 of 5,000 items`.
// It reports false if doc is not JSON.
func Shorten(doc []byte, size int) (short []byte, cuts []string, ok bool) {
	var s shortener
	if s.Scan(doc, Widest()) != nil {
		return nil, nil, false
	}
	s.value(0, max(size, leastRoom), nil)
	return s.out, s.cuts, true
}

// leastRoom is enough for any value, once it is cut.
const leastRoom = len(`"…"`)

type shortener struct {
	Tape
	out  []byte
	cuts []string
}

func (s *shortener) note(pointer []byte, shown, of int, unit string) {
	const mostNotes = 8
	if len(s.cuts) < mostNotes {
		s.cuts = append(s.cuts, fmt.Sprintf("%s shows %s of %s %s", cmp.Or(string(pointer), "it"), withCommas(shown), withCommas(of), unit))
	}
}

func withCommas(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", withCommas(n/1000), n%1000)
}

func (s *shortener) value(i, room int, pointer []byte) {
	switch text := s.Text(i); {
	case len(text) <= room:
		s.out = append(s.out, text...)
	case s.Tokens[i].Kind == Array:
		s.array(i, room-len("[]"), pointer)
	case s.Tokens[i].Kind == Object:
		s.object(i, room-len("{}"), pointer)
	case s.Tokens[i].Kind == String:
		s.text(s.String(i), room, pointer)
	default: // Part of a number would be another number.
		s.text(text, leastRoom, pointer)
	}
}

func (s *shortener) text(content []byte, room int, pointer []byte) {
	for keep := min(len(content), room-leastRoom); ; {
		for keep > 0 && keep < len(content) && !utf8.RuneStart(content[keep]) {
			keep--
		}
		quoted := AppendCanonicalString(nil, append(content[:keep:keep], "…"...))
		if len(quoted) <= room {
			s.note(pointer, keep, len(content), "bytes")
			s.out = append(s.out, quoted...)
			return
		}
		keep = min(keep-1, keep*room/len(quoted))
	}
}

// array keeps whole items. Only if not even the first fits is that one cut.
func (s *shortener) array(i, room int, pointer []byte) {
	s.out = append(s.out, '[')
	shown := 0
	for _, at := range s.Children(i) {
		size := len(s.Text(at)) + len(",")
		if size > room && (shown > 0 || room < leastRoom) {
			break
		}
		if shown++; shown > 1 {
			s.out = append(s.out, ',')
		}
		s.value(at, room, append(pointer, "/0"...))
		room -= size
	}
	if s.out = append(s.out, ']'); shown < s.Len(i) {
		s.note(pointer, shown, s.Len(i), "items")
	}
}

// object keeps small members whole, such as a cursor after a long list, and
// shares the rest of the room evenly among the large ones.
func (s *shortener) object(i, room int, pointer []byte) {
	const leastShare = 64
	var members, sizes []int
	least := 0
	for _, at := range s.Children(i) {
		name, size := len(s.Text(at-1))+len(":,"), len(s.Text(at))
		if least += name + min(size, leastShare); least > room {
			break
		}
		members, sizes = append(members, at), append(sizes, size)
	}
	for _, at := range members {
		room -= len(s.Text(at-1)) + len(":,")
	}
	slices.Sort(sizes)
	for len(sizes) > 1 && sizes[0] <= room/len(sizes) {
		room, sizes = room-sizes[0], sizes[1:]
	}
	if len(members) < s.Len(i) {
		s.note(pointer, len(members), s.Len(i), "members")
	}
	s.out = append(s.out, '{')
	for n, at := range members {
		if n > 0 {
			s.out = append(s.out, ',')
		}
		s.out = append(append(s.out, s.Text(at-1)...), ':')
		s.value(at, room/len(sizes), AppendPointer(pointer, s.String(at-1)))
	}
	s.out = append(s.out, '}')
}
