package compiled

import (
	"bytes"
	"encoding/json"
	"math/big"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

// Decode reads JSON into maps, slices and exact numbers, as a Schema validates them.
func Decode(text []byte) (any, error) { return jsonschema.UnmarshalJSON(bytes.NewReader(text)) }

// Encode writes a value of the kind that [Decode] gives, with sorted keys.
func Encode(value any) []byte {
	var text bytes.Buffer
	enc := json.NewEncoder(&text)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(value) // Such values always encode.
	return bytes.TrimSpace(text.Bytes())
}

// Contains reports whether value equals one of values, as JSON Schema has it.
func Contains(values []any, value any) bool {
	equal := &Schema{Const: &value}
	return slices.ContainsFunc(values, func(v any) bool { return equal.Validate(v) == nil })
}

// Number spells a rational that has a finite decimal form exactly, and rounds any other.
func Number(r *big.Rat) json.Number {
	digits, exact := r.FloatPrec()
	if !exact {
		digits += 6
	}
	if text := r.FloatString(digits); len(text) <= 40 {
		return json.Number(text)
	}
	// Bounds such as 1e308 are far too long in full.
	text := new(big.Float).SetPrec(4096).SetRat(r).Text('e', 39)
	mantissa, exponent, _ := strings.Cut(text, "e")
	return json.Number(strings.TrimSuffix(strings.TrimRight(mantissa, "0"), ".") + "e" + exponent)
}

// Join adds a token to a JSON pointer.
func Join(pointer, token string) string {
	return string(jsontext.Pointer(pointer).AppendToken(token))
}
