// Package canon writes JSON in a canonical form, for digests.
package canon

import (
	"bytes"
	"encoding/json"
)

// Append appends the canonical form of doc to dst.
func Append(dst, doc []byte) ([]byte, error) {
	d := json.NewDecoder(bytes.NewReader(doc))
	d.UseNumber()
	var v any
	if err := d.Decode(&v); err != nil {
		return nil, err
	}
	out, err := json.Marshal(v)
	return append(dst, out...), err
}
