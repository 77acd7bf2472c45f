package infer

import (
	"bytes"
	"encoding"
	"math/big"
	"reflect"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/toolcontract/toolcontract/internal/json/bind"
	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

// Reflection cannot tell a promoted method from one that replaces it, nor say
// what a marshaler writes. The functions here find out by encoding a sample.

// standIn returns the embedded type of known shape that a struct with marshaling
// methods is written as, or nil.
func (b *builder) standIn(t reflect.Type) reflect.Type {
	if t.Kind() != reflect.Struct {
		return nil
	}
	for _, f := range reflect.VisibleFields(t) {
		inner := bind.Pointee(f.Type)
		known := sample(inner) != nil || b.Types[inner] != nil || bind.IsThreeState(inner)
		if f.Anonymous && known && sameWire(t, f) && (b.Output || readsLike(t, inner)) {
			return inner
		}
	}
	return nil
}

// sample returns a pointer to a value of t that shows all of its format, or nil.
func sample(t reflect.Type) any {
	switch t {
	case reflect.TypeFor[time.Time]():
		return new(time.Date(2006, time.January, 2, 15, 4, 5, 123456789, time.FixedZone("", 3600)))
	case reflect.TypeFor[big.Int]():
		return new(big.Int).Lsh(big.NewInt(-3), 70)
	case reflect.TypeFor[uuid.UUID]():
		return new(uuid.NameSpaceURL)
	}
	return nil
}

// sameWire reports whether t is written exactly as its embedded field f is.
func sameWire(t reflect.Type, f reflect.StructField) bool {
	inner := bind.Pointee(f.Type)
	if bind.Written(t) == bind.ByKind {
		fields := bind.Fields(t)
		return !slices.ContainsFunc(fields, func(p bind.Field) bool { return len(p.Through) == 0 || p.Index[0] != f.Index[0] })
	}
	same := false
	_ = guard(func() error { // What cannot be encoded is not the same.
		outer, alone := reflect.New(t), reflect.New(inner)
		field := outer.Elem().FieldByIndex(f.Index)
		if s := sample(inner); s != nil {
			alone = reflect.ValueOf(s)
		}
		if field.CanSet() && field.Kind() == reflect.Pointer {
			field.Set(alone)
		} else if field.CanSet() {
			field.Set(alone.Elem())
		}
		ours, err := bind.Encode(outer.Interface())
		theirs, _ := bind.Encode(alone.Interface())
		same = err == nil && bytes.Equal(ours, theirs)
		return nil
	})
	return same
}

// readsLike reports whether t takes the JSON of a sample of inner.
func readsLike(t, inner reflect.Type) bool {
	s := sample(inner)
	if s == nil {
		return true
	}
	text, err := bind.Encode(s)
	return err == nil && decodes(text, t) == nil
}

// writesItsText reports whether a type with both kinds of marshaling method
// writes its text as a JSON string, as the usual decimal types do. The text of a
// struct that embeds a time is likely promoted, and says nothing about it.
func writesItsText(t reflect.Type) bool {
	same := false
	_ = guard(func() error { // What cannot be encoded is not the same.
		zero := reflect.New(t).Interface()
		if marshaler, ok := zero.(encoding.TextMarshaler); ok && !bind.EmbedsTime(t) {
			text, textErr := marshaler.MarshalText()
			encoded, err := bind.Encode(zero)
			same = err == nil && textErr == nil && typeOfValue(encoded) == "string" && tree.Unquote(encoded) == string(text)
		}
		return nil
	})
	return same
}
