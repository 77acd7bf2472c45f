package prototool

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/typepb"

	"github.com/toolcontract/toolcontract/contract"
)

// A field that Spec gains must not be dropped on the way. The tests against real servers are in integration/handlers.
func TestEveryFieldOfASpecIsCarriedOver(t *testing.T) {
	var s contract.Spec[*typepb.Type, *typepb.Field]
	for _, field := range reflect.ValueOf(&s).Elem().Fields() {
		if field.Kind() == reflect.Func {
			field.Set(reflect.MakeFunc(field.Type(), nil))
		}
	}
	for field, value := range reflect.ValueOf(onTheWire(s)).Fields() {
		original, _ := reflect.TypeOf(s).FieldByName(field.Name)
		require.True(t, !value.IsZero() || value.Kind() != reflect.Func && original.Type == field.Type, field.Name)
	}
}
