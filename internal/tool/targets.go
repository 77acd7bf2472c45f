package tool

import (
	"bytes"
	"iter"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// TargetValues yields each value that valid arguments hold under one of Targets, with that name.
//
// A list gives its items. An object gives its values, and those of its keys that
// the schema does not name, since a map may have addresses as keys. A number or
// a boolean is its JSON text, and null is no value.
func (t *Tool) TargetValues(arguments []byte) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		dec := jsontext.NewDecoder(bytes.NewReader(arguments))
		target, depth := "", 0 // The target that the decoder is in, and the depth of its object.
		for {
			kind, count := dec.StackIndex(dec.StackDepth())
			token, err := dec.ReadToken()
			if err != nil {
				return
			}
			isKey, text := kind == '{' && count%2 == 0 && token.Kind() == '"', token.String()
			switch {
			case target == "":
				if isKey && slices.Contains(t.Targets, text) {
					target, depth = text, dec.StackDepth()
				}
				continue
			case isKey && t.Root().Input.Declares(text), strings.ContainsRune("{}[]n", rune(token.Kind())):
			case !yield(target, text):
				return
			}
			if dec.StackDepth() == depth {
				target = ""
			}
		}
	}
}
