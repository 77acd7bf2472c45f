package infer

import (
	"encoding"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/toolcontract/toolcontract/internal/json/bind"
	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

const (
	signedPattern   = `^(0|-?[1-9][0-9]*)$`
	unsignedPattern = `^(0|[1-9][0-9]*)$`
	numberPattern   = `^-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?$`

	nanoseconds = "A duration in nanoseconds."

	giveSchema = "give it a method JSONSchema() json.RawMessage, or a schema in Spec.Types"
)

// byForm returns the schema of a type whose kind does not decide it.
func (b *builder) byForm(t reflect.Type, where string) (s tree.Object, ok bool) {
	form, read := bind.Written(t), bind.Read(t)
	if !b.Output && read == bind.ByText && (form == bind.ByKind || form == bind.Bytes) {
		form = bind.ByText
	}
	if form == bind.ByJSON || form == bind.ByText {
		if inner := b.standIn(t); inner != nil {
			core, _, threeState := b.unwrap(inner)
			if s = b.of(core, where); threeState {
				s = nullable(s)
			}
			return s, true
		}
	}
	switch form {
	case bind.Raw:
		return nil, true
	case bind.Number:
		return typed("number"), true
	case bind.BigInt:
		return typed("integer"), true
	case bind.Time:
		return typed("string").Set("format", tree.Quote("date-time")), true
	case bind.Bytes:
		return typed("string").Set("contentEncoding", tree.Quote("base64")), true
	case bind.ByJSON:
		if !writesItsText(t) {
			return b.fault(where, "%s writes its own JSON, of unknown shape: %s", t, giveSchema), true
		}
		fallthrough
	case bind.ByText:
		if !b.Output && read == bind.ByKind && t.Kind() != reflect.String {
			return b.fault(where, "%s is written as text and cannot be read back: give it a method UnmarshalText", t), true
		}
		return textSchema(t), true
	}
	if t.Kind() == reflect.Struct && (b.Output || read == bind.ByKind) && (t.ConvertibleTo(reflect.TypeFor[time.Time]()) || t.ConvertibleTo(reflect.TypeFor[big.Int]())) {
		return b.fault(where, "%s lacks the methods of the type that it is defined from, and would always be {}: embed that type instead", t), true
	}
	if !b.Output && read == bind.ByJSON && t.Kind() == reflect.Struct && len(bind.Fields(t)) == 0 {
		return b.fault(where, "%s reads its own JSON, of unknown shape: %s", t, giveSchema), true
	}
	return nil, false
}

func textSchema(t reflect.Type) tree.Object {
	if t == reflect.TypeFor[uuid.UUID]() {
		return typed("string").Set("format", tree.Quote("uuid"))
	}
	return typed("string")
}

func (b *builder) byKind(t reflect.Type, where string) tree.Object {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[time.Duration]():
		return typed("integer").Set("description", tree.Quote(nanoseconds))
	case bind.IsSigned(t) || bind.IsUnsigned(t):
		return integer(t)
	case bind.IsFloat(t):
		return typed("number")
	case kind == reflect.String:
		return typed("string")
	case kind == reflect.Bool:
		return typed("boolean")
	case kind == reflect.Struct:
		return b.object(t, where)
	case kind == reflect.Slice:
		return typed("array").Set("items", b.element(t.Elem(), where))
	case kind == reflect.Array:
		length := strconv.AppendInt(nil, int64(t.Len()), 10)
		return typed("array").Set("items", b.element(t.Elem(), where)).Set("minItems", length).Set("maxItems", length)
	case kind == reflect.Map:
		s := typed("object")
		if names := b.keys(t.Key(), where); len(names) > 0 {
			s = s.Set("propertyNames", names.JSON())
		}
		return s.Set("additionalProperties", b.element(t.Elem(), where))
	case kind == reflect.Interface && (b.Output || t.NumMethod() == 0):
		return nil
	case kind == reflect.Interface:
		return b.fault(where, "JSON cannot be decoded into the interface %s: use a concrete type or json.RawMessage", t)
	}
	return b.fault(where, `%s has no form in JSON: use another type, or leave the field out with json:"-"`, t)
}

// integer leaves 64-bit bounds to the decoder: they would only be noise to a model.
func integer(t reflect.Type) tree.Object {
	s := typed("integer")
	sized := t.Bits() < 64 && t.Kind() != reflect.Int && t.Kind() != reflect.Uint && t.Kind() != reflect.Uintptr
	if bind.IsUnsigned(t) {
		if s = s.Set("minimum", []byte("0")); sized {
			s = s.Set("maximum", strconv.AppendInt(nil, 1<<t.Bits()-1, 10))
		}
	} else if sized {
		half := int64(1) << (t.Bits() - 1)
		s = s.Set("minimum", strconv.AppendInt(nil, -half, 10)).Set("maximum", strconv.AppendInt(nil, half-1, 10))
	}
	return s
}

// element returns the schema of an item or of a map's value. On input a pointer
// to a struct is taken as a way to avoid copies, so that a handler meets no nil
// there. A pointer to anything else is there to admit null.
func (b *builder) element(t reflect.Type, where string) []byte {
	core, pointers, threeState := b.unwrap(t)
	s := b.of(core, where)
	if threeState || pointers > 0 && (b.Output || core.Kind() != reflect.Struct) {
		s = nullable(s)
	}
	return s.JSON()
}

// keys returns the schema of a map's property names, or nil if any name will do.
func (b *builder) keys(t reflect.Type, where string) tree.Object {
	isInteger := bind.IsSigned(t) || bind.IsUnsigned(t)
	isText := bind.Has[encoding.TextUnmarshaler](t)
	if b.Output {
		isText = bind.Has[encoding.TextMarshaler](t)
	}
	if !isText && !isInteger && t.Kind() != reflect.String {
		return b.fault(where, "%s cannot be the key of a JSON object: use a string, an integer, or a type with MarshalText and UnmarshalText", t)
	}
	if names := b.enumKeys(t, where); names != nil {
		return tree.Object{{Name: "enum", Value: names}}
	}
	var s tree.Object
	switch text, supplied := b.supplied(t, where); {
	case isInteger && !isText:
		s = typed("string").Set("pattern", tree.Quote(integerPattern(t)))
	case supplied:
		s = b.nest(t, b.parse(text, t, where))
	default:
		s = textSchema(t)
	}
	if !slices.Equal(b.typesAt(s), []string{"string"}) { // It describes the type as a value only.
		return nil
	}
	return s.Delete("type")
}

func integerPattern(t reflect.Type) string {
	if bind.IsUnsigned(t) {
		return unsignedPattern
	}
	return signedPattern
}

// quoted turns the schema of t into that of a field with the option "string".
func quoted(s tree.Object, t reflect.Type) tree.Object {
	q := typed("string")
	values, isEnum := tree.Items(s.Get("enum"))
	switch {
	case isEnum:
		for i, value := range values {
			values[i] = tree.Quote(string(value))
		}
		q = q.Set("enum", tree.List(values...))
	case t.Kind() == reflect.Bool:
		q = q.Set("enum", tree.List(tree.Quote("true"), tree.Quote("false")))
	case bind.IsSigned(t) || bind.IsUnsigned(t):
		q = q.Set("pattern", tree.Quote(integerPattern(t)))
	case bind.IsFloat(t) || bind.Written(t) == bind.Number:
		q = q.Set("pattern", tree.Quote(numberPattern))
	default:
		q = q.Set("pattern", tree.Quote(`^"[\s\S]*"$`))
	}
	if description := s.Get("description"); description != nil {
		q = q.Set("description", description)
	}
	return q
}
