package console

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

// field is one top-level argument, as a person reads it.
type field struct {
	Name, Label string
	// Text is its value, and Before the one that an approver replaced, if Changed is set.
	Text, Before string
	Changed      bool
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

// fields returns a tool's arguments with their secrets masked, beside those before an amendment if there are any.
// stored are the properties that were secret when the arguments were stored.
func (v *visit) fields(tool string, stored []string, arguments, before []byte) (fields []field) {
	d, known := v.exec.Definition(tool)
	if !known {
		return []field{{Label: "Arguments", Text: "They are hidden, because this service does not have the tool and cannot tell which are secret."}}
	}
	d.Secrets = append(d.Secrets, stored...)
	parse := func(arguments []byte) (tree.Object, map[string][]byte, map[string][]byte) {
		masked, _ := tree.Parse(safetext.MaskJSON(arguments, d.Secrets)) // Erased arguments have no members.
		plain, _ := tree.Parse(arguments)
		return masked, byName(masked), byName(plain)
	}
	members, shown, exact := parse(arguments)
	oldMembers, oldShown, oldExact := parse(before)
	schemas := properties(d)
	for _, m := range append(members, slices.DeleteFunc(oldMembers, func(m tree.Member) bool { return shown[m.Name] != nil })...) {
		fields = append(fields, field{
			Name: m.Name, Label: cmp.Or(schemas[m.Name].Title, words(m.Name)), Text: shownValue(shown[m.Name]),
			Before: shownValue(oldShown[m.Name]), Changed: before != nil && !bytes.Equal(exact[m.Name], oldExact[m.Name]),
		})
	}
	return fields
}

// Fields serves the templates that show arguments which were not amended.
func (v *visit) Fields(tool string, arguments json.RawMessage, stored []string) []field {
	return v.fields(tool, stored, arguments, nil)
}

func byName(object tree.Object) map[string][]byte {
	members := map[string][]byte{}
	for _, m := range object {
		members[m.Name] = m.Value
	}
	return members
}

// input is one control of the amendment form.
type input struct {
	Name, Label, Help string
	// Kind is "text", "number", "choice", "json" or "secret". Only the text of a string is not JSON.
	Kind     string
	isString bool
	Choices  []option
	// Was is what the control starts with, and Text what it holds.
	Was, Text string
}

type option struct{ Value, Label string }

// inputs returns a control for each property that may be amended.
func (v *visit) inputs(d contract.Definition, arguments []byte) (inputs []input) {
	masked, _ := tree.Parse(safetext.MaskJSON(arguments, d.Secrets))
	plain, _ := tree.Parse(arguments)
	schemas := properties(d)
	for _, name := range d.Amendable {
		p, now := schemas[name], plain.Get(name)
		in := input{Name: "new." + name, Label: cmp.Or(p.Title, words(name)), Help: p.Description, Kind: "json", Was: string(now)}
		if string(p.Type) == `"boolean"` {
			p.Enum = []json.RawMessage{[]byte("true"), []byte("false")}
		}
		var text string
		_ = json.Unmarshal(now, &text) // It counts only for a string.
		switch kind := string(p.Type); {
		case slices.Contains(d.Secrets, name) || !bytes.Equal(now, masked.Get(name)):
			in.Kind, in.isString, in.Was, in.Help = "secret", kind == `"string"`, "", "It is secret. Leave it empty to keep it."
		case p.Enum != nil:
			in.Kind, in.Choices = "choice", []option{{in.Was, shownValue(now)}}
			for _, value := range p.Enum {
				if shownValue(value) != shownValue(now) {
					in.Choices = append(in.Choices, option{string(value), shownValue(value)})
				}
			}
		case kind == `"integer"` || kind == `"number"`:
			in.Kind = "number"
		case kind == `"string"` && safetext.Escape(text) == text && !strings.Contains(text, "\n"):
			in.Kind, in.isString, in.Was = "text", true, text
		default: // JSON can spell out what a browser would hide or change.
			in.Was, in.Help = withoutHidden(indented(now)), strings.TrimSpace(in.Help+" Write it as JSON.")
		}
		if in.Text = in.Was; v.r.PostForm.Has(in.Name) && in.Kind != "secret" {
			in.Text = v.r.PostForm.Get(in.Name)
		}
		inputs = append(inputs, in)
	}
	return inputs
}

// withoutHidden writes each hidden character of a JSON text as an escape.
func withoutHidden(document string) string {
	var text strings.Builder
	for _, r := range document {
		if safetext.Escape(string(r)) == string(r) {
			text.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&text, `\u%04x`, unit)
		}
	}
	return text.String()
}

// changes returns the properties whose controls were edited, as a JSON object.
func (v *visit) changes(inputs []input) (json.RawMessage, error) {
	var changed tree.Object
	for _, in := range inputs {
		text := strings.ReplaceAll(v.r.PostForm.Get(in.Name), "\r\n", "\n")
		if text == in.Was || !v.r.PostForm.Has(in.Name) {
			continue
		}
		value := []byte(cmp.Or(strings.TrimSpace(text), "null"))
		if in.isString {
			value = tree.Quote(text)
		} else if !json.Valid(value) {
			return nil, mistake(in.Label + " is not " + map[bool]string{true: "a number.", false: "valid JSON."}[in.Kind == "number"])
		}
		changed = append(changed, tree.Member{Name: strings.TrimPrefix(in.Name, "new."), Value: value})
	}
	return changed.JSON(), nil
}
