// Package bind moves values between JSON and Go.
//
// Encoding is the JSON library's, set to agree with encoding/json. Decoding
// is done here, from the tokens of package scan, because no setting of the
// library both takes the structs that encoding/json takes and says where a
// fault is, and none refuses a value that would be rounded, cut or zeroed.
package bind

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/json/scan"
	"github.com/toolcontract/toolcontract/internal/safetext"
)

const (
	maxMessage = 300
	maxPointer = 1024
	// blockBytes is the most memory that short strings share, and so the most
	// that one of them holds on to if a handler keeps it.
	blockBytes = 512
)

// Decode stores data in the zero value that v points to. The result shares no
// memory with data.
//
// Names match exactly. A property that a struct lacks is skipped, unless it is a
// field's name in another case. A number in an interface becomes a json.Number.
// A value that its Go type cannot hold as it is gets a violation at its pointer.
func Decode(data []byte, v any) *errors.Error {
	d := decoders.Get().(*decoder)
	defer d.release()
	if f := d.Scan(data, scan.Widest()); f != nil {
		return refuse(f.Pointer(), f.Message)
	}
	d.blockSize = min(len(data)/2, blockBytes)
	target := reflect.ValueOf(v).Elem()
	f := planFor(target.Type()).read(d, 0, target)
	if f == nil {
		return nil
	}
	var pointer []byte
	for _, step := range slices.Backward(f.path) {
		pointer = scan.AppendPointer(pointer, []byte(step))
	}
	return refuse(string(pointer), f.message)
}

func refuse(pointer, message string) *errors.Error {
	refusal := errors.Validation("invalid_arguments", "The arguments hold a value that the tool cannot take.")
	refusal.Violations = []errors.Violation{{Pointer: safetext.Cut(pointer, maxPointer), Message: safetext.Cut(message, maxMessage)}}
	return refusal
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

type decoder struct {
	scan.Tape
	block     strings.Builder
	blockSize int
}

func (d *decoder) release() {
	d.Reset()
	d.block.Reset()
	decoders.Put(d)
}

func (d *decoder) is(i int, kind scan.Kind) bool { return d.Tokens[i].Kind&kind != 0 }

// keep returns string i in memory that is not the document's.
func (d *decoder) keep(i int) string {
	text := d.String(i)
	if len(text) > d.block.Cap()-d.block.Len() {
		if len(text) > d.blockSize/2 {
			return string(text)
		}
		d.block.Reset()
		d.block.Grow(d.blockSize)
	}
	start := d.block.Len()
	d.block.Write(text)
	return d.block.String()[start:]
}

// fault is a value that cannot be stored.
type fault struct {
	message string
	path    []string // innermost first
}

func (f *fault) under(step string) *fault {
	f.path = append(f.path, step)
	return f
}

func mustBe(kind scan.Kind) *fault { return &fault{message: "must be " + kind.String()} }

// failed words the error of a type's own decoder.
func failed(err error) *fault {
	if err == nil {
		return nil
	}
	if classified, ok := errors.AsType[*errors.Error](err); ok && classified != nil {
		return &fault{message: classified.Message}
	}
	return &fault{message: err.Error()}
}
