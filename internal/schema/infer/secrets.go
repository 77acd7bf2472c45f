package infer

import (
	"reflect"
	"slices"
	"strconv"

	"github.com/toolcontract/toolcontract/internal/json/bind"
)

// Secrets returns the JSON names of the fields of t that are tagged as secret,
// at any depth, sorted. The tag on an embedded struct covers all that it promotes.
func Secrets(t reflect.Type) (names []string) {
	bind.Walk(t, func(t reflect.Type) {
		if t.Kind() != reflect.Struct {
			return
		}
		for _, f := range bind.Fields(t) {
			if isSecret(f.StructField) || slices.ContainsFunc(f.Through, isSecret) {
				names = append(names, f.Property)
			}
		}
	})
	slices.Sort(names)
	return slices.Compact(names)
}

// isSecret takes a tag that it cannot read as true, since with a schema given nothing else reads it.
func isSecret(f reflect.StructField) bool {
	text, tagged := f.Tag.Lookup("secret")
	secret, err := strconv.ParseBool(text)
	return tagged && (secret || err != nil)
}
