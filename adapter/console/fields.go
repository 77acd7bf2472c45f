package console

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

// field is one top-level argument, as a person reads it.
type field struct {
	Name, Label, Text string
	// Others are its values in the calls that this one is compared with. Differs says that one of them is another.
	Others  []string
	Differs bool
}

// property is what the console reads of a property's schema.
type property struct {
	Title, Description string
	Type               json.RawMessage
	Enum               []json.RawMessage
}

func properties(d contract.Definition) map[string]property {
	var schema struct{ Properties map[string]property }
	_ = json.Unmarshal(d.InputSchema, &schema) // A property that does not fit is shown as plain JSON.
	return schema.Properties
}

// shownValue gives a string as its text, and anything else as JSON, with its numbers as they were written.
func shownValue(raw []byte) string {
	var text string
	if len(raw) == 0 {
		return "(not given)"
	} else if raw[0] != '"' || json.Unmarshal(raw, &text) != nil || text == "" {
		return indented(raw)
	}
	return text
}

// Fields returns a tool's arguments with their secrets masked, each beside its value in the others.
// stored are the properties that were secret when the arguments were stored.
func (v *visit) Fields(tool string, stored []string, arguments json.RawMessage, others ...json.RawMessage) (fields []field) {
	d, known := v.exec.Definition(tool)
	if !known {
		const hidden = "They are hidden, because this service does not have the tool and cannot tell which are secret."
		return []field{{Label: "Arguments", Text: hidden, Others: slices.Repeat([]string{hidden}, len(others))}}
	}
	var order []string
	var shown, exact []map[string][]byte
	isListed := map[string]bool{}
	for _, document := range append([]json.RawMessage{arguments}, others...) {
		masked, _ := tree.Parse(safetext.MaskJSON(document, slices.Concat(d.Secrets, stored))) // Erased arguments have no members.
		plain, _ := tree.Parse(document)
		shown, exact = append(shown, byName(masked)), append(exact, byName(plain))
		for _, m := range masked {
			if !isListed[m.Name] {
				isListed[m.Name] = true
				order = append(order, m.Name)
			}
		}
	}
	schemas := properties(d)
	for _, name := range order {
		f := field{Name: name, Label: cmp.Or(schemas[name].Title, words(name)), Text: shownValue(shown[0][name])}
		for i := range others {
			f.Others = append(f.Others, shownValue(shown[i+1][name]))
			f.Differs = f.Differs || !bytes.Equal(exact[0][name], exact[i+1][name])
		}
		fields = append(fields, f)
	}
	return fields
}

func byName(object tree.Object) map[string][]byte {
	members := map[string][]byte{}
	for _, m := range object {
		members[m.Name] = m.Value
	}
	return members
}
