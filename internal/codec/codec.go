// Package codec moves values between JSON and Go.
package codec

import (
	"github.com/go-json-experiment/json"

	"github.com/toolcontract/toolcontract/errors"
)

// Decode stores data in v.
func Decode(data []byte, v any) *errors.Error {
	if err := json.Unmarshal(data, v); err != nil {
		e := errors.Validation("invalid_arguments", "The arguments do not fit the tool's types.").Wrap(err)
		e.Violations = []errors.Violation{{Message: "cannot be decoded"}}
		return e
	}
	return nil
}

// Encode returns v as JSON.
func Encode(v any) ([]byte, error) { return json.Marshal(v, json.Deterministic(true)) }
