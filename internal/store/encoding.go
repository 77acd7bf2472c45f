package store

import (
	stdjson "encoding/json"
	"net/url"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
)

// The stored form is JSON whose strings are percent-encoded, because they may hold any bytes.
var encoding = json.JoinOptions(
	json.OmitZeroStructFields(true),
	json.WithMarshalers(json.JoinMarshalers(
		json.MarshalFunc(quote[string]),
		json.MarshalFunc(quote[stdjson.RawMessage]),
		json.MarshalFunc(func(d time.Duration) ([]byte, error) { return strconv.AppendInt(nil, int64(d), 10), nil }),
	)),
	json.WithUnmarshalers(json.JoinUnmarshalers(
		json.UnmarshalFunc(unquote[string]),
		json.UnmarshalFunc(unquote[stdjson.RawMessage]),
		json.UnmarshalFunc(func(text []byte, d *time.Duration) error { return json.Unmarshal(text, (*int64)(d)) }),
	)),
)

func quote[T ~string | ~[]byte](text T) ([]byte, error) {
	return []byte(`"` + url.QueryEscape(string(text)) + `"`), nil
}

func unquote[T ~string | ~[]byte](quoted []byte, text *T) (err error) {
	var s string
	if err = json.Unmarshal(quoted, &s); err == nil {
		s, err = url.QueryUnescape(s)
	}
	*text = T(s)
	return err
}

// Encode returns the stored form of one of this module's own structs.
func Encode(v any) []byte {
	data, err := json.Marshal(v, encoding)
	if err != nil {
		panic(err) // No value of those types fails.
	}
	return data
}

// Decode undoes [Encode]. No data leaves v as it is.
func Decode(data []byte, v any) error {
	if len(data) == 0 {
		return nil
	}
	return json.Unmarshal(data, v, encoding)
}
