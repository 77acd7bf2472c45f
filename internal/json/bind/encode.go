package bind

import (
	"cmp"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"sync"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// Encode returns the JSON that encoding/json gives for v, except that nil slices
// and maps are empty, HTML is not escaped, a name cannot occur twice in an
// object, and methods with pointer receivers are always called.
func Encode(v any) ([]byte, error) {
	return jsonv2.Marshal(v, encodeOptions(reflect.TypeOf(v))...)
}

var (
	plainOptions = []jsonv2.Options{jsonv2.JoinOptions(
		jsonv2.Deterministic(true),
		jsontext.AllowInvalidUTF8(true),
		jsonv1.FormatByteArrayAsArray(true),
		jsonv1.FormatBytesWithLegacySemantics(true),
		jsonv1.FormatDurationAsNano(true),
		jsonv1.OmitEmptyWithLegacySemantics(true),
		jsonv1.StringifyWithLegacySemantics(true),
		// Without this, structs that encoding/json takes are refused: one that embeds a mutex, say.
		jsonv1.ReportErrorsWithLegacySemantics(true),
	)}

	// hookedOptions cost a lookup for every value, so only types that need a hook get them.
	hookedOptions = []jsonv2.Options{jsonv2.JoinOptions(plainOptions[0], jsonv2.WithMarshalers(jsonv2.JoinMarshalers(
		jsonv2.MarshalToFunc(writeNumber),
		jsonv2.MarshalToFunc(writeThreeState),
		jsonv2.MarshalToFunc(refuseLoop),
		jsonv2.MarshalToFunc(writeKey[json.Marshaler]),
		jsonv2.MarshalToFunc(writeKey[encoding.TextMarshaler]),
		jsonv2.MarshalToFunc(writeText),
	)))}

	optionsByType sync.Map // reflect.Type to []jsonv2.Options
)

func encodeOptions(t reflect.Type) []jsonv2.Options {
	if t == nil {
		return plainOptions
	}
	if known, ok := optionsByType.Load(t); ok {
		return known.([]jsonv2.Options)
	}
	options := plainOptions
	Walk(t, func(t reflect.Type) {
		if needsHook(t) {
			options = hookedOptions
		}
	})
	optionsByType.Store(t, options)
	return options
}

func needsHook(t reflect.Type) bool {
	switch Written(t) {
	case Number, ThreeState:
		return true
	case ByText:
		return t.Kind() == reflect.Struct && Has[textWriter](t)
	case ByKind:
		return t.Kind() == reflect.Interface || t.Kind() == reflect.Map && Written(t.Key()) != ByKind
	}
	return false
}

// writeNumber is needed because the encoder knows only its own Number type.
func writeNumber(enc *jsontext.Encoder, n *json.Number) error {
	text := cmp.Or(string(*n), "0")
	switch quoted, _ := jsonv2.GetOption(enc.Options(), jsonv2.StringifyNumbers); {
	case atName(enc):
		return errors.ErrUnsupported
	case !IsNumber(text):
		return fmt.Errorf("%q is not a number", text)
	case quoted:
		return enc.WriteToken(jsontext.String(text))
	}
	return enc.WriteValue(append(enc.AvailableBuffer(), text...))
}

// writeThreeState stays within one encoder, which can then see a cycle.
func writeThreeState(enc *jsontext.Encoder, cell AnyCell) error {
	if !IsThreeState(reflect.TypeOf(cell).Elem()) {
		return errors.ErrUnsupported
	}
	state, value := OpenAny(cell)
	if *state != Present {
		return enc.WriteToken(jsontext.Null)
	}
	if loops(value) {
		return errLoop
	}
	return jsonv2.MarshalEncode(enc, value)
}

var errLoop = errors.New("the value holds itself")

// refuseLoop catches a cycle with no object or array on it. The encoder looks
// for cycles only once it is deeply nested, so that one would exhaust the stack.
func refuseLoop(_ *jsontext.Encoder, p **any) error {
	if loops(*p) {
		return errLoop
	}
	return errors.ErrUnsupported
}

func loops(pointer any) bool {
	const mostSteps = 1000
	v := reflect.ValueOf(pointer)
	for range mostSteps {
		switch {
		case v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface:
			v = v.Elem()
		case v.Kind() == reflect.Struct && IsThreeState(v.Type()):
			v = HeldValue(v)
		default:
			return false
		}
	}
	return true
}

// writeKey names a map key as encoding/json does, which never asks MarshalJSON.
func writeKey[M any](enc *jsontext.Encoder, key M) error {
	if !atName(enc) {
		return errors.ErrUnsupported
	}
	name, ok, err := KeyName(reflect.ValueOf(key).Elem())
	if !ok || err != nil {
		return cmp.Or(err, errors.ErrUnsupported)
	}
	return enc.WriteToken(jsontext.String(name))
}

type textWriter interface {
	encoding.TextMarshaler
	encoding.TextAppender
}

// writeText prefers MarshalText, as encoding/json does: AppendText may only be
// promoted from an embedded type whose text the struct means to replace.
func writeText(enc *jsontext.Encoder, v textWriter) error {
	if _, ok := v.(json.Marshaler); ok {
		return errors.ErrUnsupported
	}
	text, err := v.MarshalText()
	if err != nil {
		return err
	}
	return enc.WriteToken(jsontext.String(string(text)))
}

func atName(enc *jsontext.Encoder) bool {
	kind, length := enc.StackIndex(enc.StackDepth())
	return kind == '{' && length%2 == 0
}
