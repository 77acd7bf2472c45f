// Package codec moves values between JSON and Go.
//
// Encoding is the JSON library's, set to agree with encoding/json. Decoding
// uses the library's tokens and stores them here, because no setting of the
// library both takes the structs that encoding/json takes and says where a
// fault is, and none refuses a value that would be rounded, cut or zeroed.
package codec

import (
	"bytes"
	"reflect"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/clip"
)

const (
	maxMessage = 300
	maxPointer = 1024
	// maxShared is the largest document whose strings share one allocation. A
	// string that a handler keeps holds on to that much.
	maxShared = 1024
)

// Decode stores data, which has passed its schema and so has no name twice in an
// object, in the zero value that v points to. The result shares no memory with data.
//
// Names match exactly. A property that a struct lacks is skipped, unless it is a
// field's name in another case. A number in an interface becomes a json.Number.
// A value that its Go type cannot hold as it is gets a violation at its pointer.
func Decode(data []byte, v any) *errors.Error {
	target := reflect.ValueOf(v).Elem()
	d := decoders.Get().(*decoder)
	d.input = *bytes.NewBuffer(data)
	d.Reset(&d.input, decodeOptions...)
	d.data = data
	f := planFor(target.Type()).read(d, target)

	// The pool must not keep the document alive.
	d.input, d.data, d.shared = bytes.Buffer{}, nil, ""
	d.Reset(&d.input)
	if len(data) > maxShared {
		d.scratch = nil
	}
	decoders.Put(d)

	if f == nil {
		return nil
	}
	var pointer jsontext.Pointer
	for _, token := range slices.Backward(f.path) {
		pointer = pointer.AppendToken(token)
	}
	refusal := errors.Validation("invalid_arguments", "The arguments hold a value that the tool cannot take.")
	refusal.Violations = []errors.Violation{{Pointer: clip.Text(string(pointer), maxPointer), Message: clip.Text(f.message, maxMessage)}}
	return refusal
}

var (
	decoders      = sync.Pool{New: func() any { return new(decoder) }}
	decodeOptions = []jsontext.Options{jsontext.AllowDuplicateNames(true)} // Saves looking for them again.
)

type decoder struct {
	jsontext.Decoder
	input   bytes.Buffer
	data    []byte
	shared  string // a copy of data, once a string is needed
	scratch []byte
}

// fault is a value that cannot be stored.
type fault struct {
	message string
	path    []string // innermost first
}

func (f *fault) under(token string) *fault {
	f.path = append(f.path, token)
	return f
}

// failed words an error of the JSON library or of a type's own decoder.
func failed(err error) *fault {
	if err == nil {
		return nil
	}
	if classified, ok := errors.AsType[*errors.Error](err); ok && classified != nil {
		return &fault{message: classified.Message}
	}
	return &fault{message: err.Error()}
}

// next reads a value that must be of one kind, which wanted names.
func (d *decoder) next(kind jsontext.Kind, wanted string) (jsontext.Value, *fault) {
	value, err := d.ReadValue()
	if err != nil {
		return nil, failed(err)
	}
	if value.Kind() != kind {
		return nil, &fault{message: "must be " + wanted}
	}
	return value, nil
}

// delimiter reads the start or the end of an object or an array.
func (d *decoder) delimiter(kind jsontext.Kind, wanted string) *fault {
	token, err := d.ReadToken()
	if err == nil && token.Kind() != kind {
		return &fault{message: "must be " + wanted}
	}
	return failed(err)
}

// skipNull reads a null if one is next.
func (d *decoder) skipNull() bool {
	if d.PeekKind() != 'n' {
		return false
	}
	_, err := d.ReadToken()
	return err == nil
}

// text reads a string. The result is valid until the next read, and must not be changed.
func (d *decoder) text() ([]byte, *fault) {
	quoted, f := d.next('"', "a string")
	if f != nil {
		return nil, f
	}
	return d.unquote(quoted), nil
}

func (d *decoder) unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	d.scratch, _ = jsontext.AppendUnquote(d.scratch[:0], quoted) // It was checked as it was read.
	return d.scratch
}

// string reads a string to keep.
func (d *decoder) string() (string, *fault) {
	quoted, f := d.next('"', "a string")
	if f != nil {
		return "", f
	}
	text := d.unquote(quoted)
	if len(text) < len(quoted)-2 || len(d.data) > maxShared { // Every escape is longer than its meaning.
		return string(text), nil
	}
	if d.shared == "" {
		d.shared = string(d.data)
	}
	end := int(d.InputOffset()) - 1
	return d.shared[end-len(text) : end], nil
}
