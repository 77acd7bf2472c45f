package contract

import (
	"bytes"
	"encoding/json"

	"github.com/toolcontract/toolcontract/internal/json/bind"
)

// Field is a property that is absent, null or a value, which an update tool
// reads as "leave it", "clear it" and "set it". The zero Field is absent.
//
// Its schema is that of T with null added, and it is never required. Other tags
// apply to T.
//
// It also works with [encoding/json]. Give it the option omitzero wherever it
// is encoded: without that an absent Field is written as null.
type Field[T any] struct{ cell[T] }

type cell[T any] = bind.Cell[T]

// FieldOf returns a Field that holds v.
func FieldOf[T any](v T) (f Field[T]) {
	state, value := bind.Open(&f.cell)
	*state, *value = bind.Present, v
	return f
}

// NullField returns a Field that is null.
func NullField[T any]() (f Field[T]) {
	state, _ := bind.Open(&f.cell)
	*state = bind.Null
	return f
}

// Get returns the value, and whether there is one. An absent or null Field
// gives the zero value.
func (f Field[T]) Get() (T, bool) {
	state, value := bind.Open(&f.cell)
	return *value, *state == bind.Present
}

// IsNull reports whether the property was given as null.
func (f Field[T]) IsNull() bool {
	state, _ := bind.Open(&f.cell)
	return *state == bind.Null
}

// IsZero reports whether the property is absent.
func (f Field[T]) IsZero() bool {
	state, _ := bind.Open(&f.cell)
	return *state == bind.Absent
}

// MarshalJSON implements [json.Marshaler].
func (f Field[T]) MarshalJSON() ([]byte, error) {
	value, ok := f.Get()
	if !ok {
		return []byte("null"), nil
	}
	return bind.Encode(&value) // encoding/json would write a nil slice or map as null, which means "clear it".
}

// UnmarshalJSON implements [json.Unmarshaler].
func (f *Field[T]) UnmarshalJSON(data []byte) error {
	if string(bytes.TrimSpace(data)) == "null" {
		*f = NullField[T]()
		return nil
	}
	var value T
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	if err := dec.Decode(&value); err != nil {
		return err
	}
	*f = FieldOf(value)
	return nil
}
