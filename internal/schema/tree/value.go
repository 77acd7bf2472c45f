package tree

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// Quote returns s as a JSON string. Invalid UTF-8 is replaced.
func Quote(s string) []byte {
	text, _ := jsontext.AppendQuote(make([]byte, 0, len(s)+2), s)
	return text
}

// Unquote returns "" for anything but a JSON string.
func Unquote(text []byte) string {
	if len(text) > 1 && text[0] == '"' && bytes.IndexByte(text, '\\') < 0 {
		return string(text[1 : len(text)-1])
	}
	s, _ := jsontext.AppendUnquote(nil, text)
	return string(s)
}

// List returns the JSON array of the values.
func List(values ...[]byte) []byte {
	return slices.Concat([]byte("["), bytes.Join(values, []byte(",")), []byte("]"))
}

// Items returns the items of a JSON array. It is not ok for other text.
func Items(text []byte) (values [][]byte, ok bool) {
	var raw []json.RawMessage
	if jsontext.Value(text).Kind() != '[' || json.Unmarshal(text, &raw) != nil {
		return nil, false
	}
	for _, value := range raw {
		values = append(values, value)
	}
	return values, true
}
