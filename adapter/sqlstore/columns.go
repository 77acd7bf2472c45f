package sqlstore

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
)

// The forms in this file are stored, so they never change.

// instant is a time in a column: microseconds since 1970, or NULL for the zero time.
type instant time.Time

func instantOf(t time.Time) any {
	if t.IsZero() {
		return nil
	}
	return t.UnixMicro()
}

func (t *instant) Scan(column any) error {
	switch micros := column.(type) {
	case nil:
		*t = instant{}
	case int64:
		*t = instant(time.UnixMicro(micros))
	default:
		return fmt.Errorf("a time is stored as %T, not as an integer", column)
	}
	return nil
}

// span is a duration in a column, in microseconds.
type span time.Duration

func (d *span) Scan(column any) error {
	micros, ok := column.(int64)
	if !ok {
		return fmt.Errorf("a duration is stored as %T, not as an integer", column)
	}
	*d = span(time.Duration(micros) * time.Microsecond)
	return nil
}

// text is a string in a column of bytes, in which NULL is the empty one.
type text string

func (t *text) Scan(column any) error {
	b, err := bytesOf(column)
	*t = text(b)
	return err
}

func bytesOf(column any) ([]byte, error) {
	switch v := column.(type) {
	case nil:
		return nil, nil
	case []byte:
		return v, nil
	case string:
		return []byte(v), nil
	}
	return nil, fmt.Errorf("bytes are stored as %T", column)
}

// keyList is a JSON array, which the triggers can read.
type keyList []string

func keyListOf(keys []string) string {
	distinct := make([]string, 0, len(keys))
	seen := make(map[string]bool, len(keys))
	for _, key := range keys {
		if !seen[key] {
			seen[key] = true
			distinct = append(distinct, key)
		}
	}
	list, _ := json.Marshal(distinct) // Strings always marshal.
	return string(list)
}

func (l *keyList) Scan(column any) error {
	b, err := bytesOf(column)
	if err != nil {
		return err
	}
	return json.Unmarshal(b, (*[]string)(l))
}

// textList holds strings of any bytes, each after its length.
type textList []string

func textListOf(texts []string) []byte {
	var b []byte
	for _, t := range texts {
		b = append(binary.AppendUvarint(b, uint64(len(t))), t...)
	}
	return b
}

func (l *textList) Scan(column any) error {
	b, err := bytesOf(column)
	for len(b) > 0 {
		size, n := binary.Uvarint(b)
		if n <= 0 || size > uint64(len(b)-n) {
			return errors.New("a stored list is damaged")
		}
		*l, b = append(*l, string(b[n:][:size])), b[n:][size:]
	}
	return err
}

// isName reports whether a row could have this ID or key. Names to search for
// come from users, and PostgreSQL fails on some text.
func isName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r > '~' })
}

// lookup returns the name, or NULL, which matches nothing, if no row can have it.
func lookup(name string) any {
	if !isName(name) {
		return nil
	}
	return name
}

// textFields reads a [textList] into its places. Those that the list lacks stay empty.
type textFields []*string

func (f textFields) Scan(column any) error {
	var list textList
	err := list.Scan(column)
	for i, text := range list[:min(len(list), len(f))] {
		*f[i] = text
	}
	return err
}

// ignored is the target of a column that is not wanted.
type ignored struct{}

func (ignored) Scan(any) error { return nil }
