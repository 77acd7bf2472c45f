package httptool

import (
	"reflect"
	"sync"

	"github.com/toolcontract/toolcontract/internal/json/bind"
	"github.com/toolcontract/toolcontract/internal/schema/infer"
)

type structField struct {
	bind.Field
	// required says that a response must have it.
	required bool
	// optional says that a call may leave it out.
	optional bool
}

var knownFields sync.Map // of reflect.Type to []structField

// fieldsOf returns the JSON fields of a struct, which must not be changed.
func fieldsOf(t reflect.Type) []structField {
	if known, ok := knownFields.Load(t); ok {
		return known.([]structField)
	}
	var fields []structField
	for _, f := range bind.Fields(t) {
		fields = append(fields, structField{f, infer.RequiredInOutput(&f), infer.OptionalInInput(&f)})
	}
	knownFields.Store(t, fields)
	return fields
}
