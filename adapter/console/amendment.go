package console

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

// input is one control of the amendment form.
type input struct {
	Name, Label, Help string
	// Kind is "text", "number", "choice", "json" or "secret". Only the text of a string is not JSON.
	Kind              string
	isString, isWhole bool
	Choices           []option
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
		case p.isOnly("integer"), p.isOnly("number"):
			in.Kind, in.isWhole = "number", p.isOnly("integer")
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

// isOnly reports whether the property has that type, and no other but null.
func (p property) isOnly(kind string) bool {
	var kinds []string
	if json.Unmarshal(p.Type, &kinds) != nil {
		return string(p.Type) == `"`+kind+`"`
	}
	return slices.Equal(slices.DeleteFunc(kinds, func(k string) bool { return k == "null" }), []string{kind})
}

// typed returns what was posted for a control, and whether that differs from what it started with.
func (v *visit) typed(in input) (text string, isEdited bool) {
	text = strings.ReplaceAll(v.r.PostForm.Get(in.Name), "\r\n", "\n")
	if !in.isString {
		text = strings.TrimSpace(text)
	}
	return text, v.r.PostForm.Has(in.Name) && text != in.Was
}

// checkSaved refuses to approve past a change that was typed and not saved.
func (v *visit) checkSaved(inputs []input) error {
	var labels []string
	for _, in := range inputs {
		if _, isEdited := v.typed(in); isEdited {
			labels = append(labels, in.Label)
		}
	}
	if labels == nil {
		return nil
	}
	return mistake("Nothing was approved, because your change to " + names(labels) + " is not saved. Save the change, or discard it.")
}

// changes returns the properties whose controls were edited, as a JSON object.
func (v *visit) changes(inputs []input) (json.RawMessage, error) {
	var changed tree.Object
	for _, in := range inputs {
		text, isEdited := v.typed(in)
		if !isEdited {
			continue
		}
		value, err := in.parse(text)
		if err != nil {
			return nil, err
		}
		changed = append(changed, tree.Member{Name: strings.TrimPrefix(in.Name, "new."), Value: value})
	}
	if changed == nil {
		return nil, mistake("Nothing was saved, because no value was changed.")
	}
	return changed.JSON(), nil
}

var (
	// figures are what a person may mean as a number.
	figures = regexp.MustCompile(`^[-+]?[\d.,'’_\s\pZ]+$`)
	// plainNumber has no separator of thousands, and a point before its decimals.
	plainNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?$`)
	// thousandsOrDecimals is a thousand times more in one country than in another.
	thousandsOrDecimals = regexp.MustCompile(`^-?[1-9]\d{0,2}\.\d{3}$`)
)

// parse returns the JSON value that a control's text stands for. An empty one leaves the property out.
func (in input) parse(text string) ([]byte, error) {
	switch {
	case in.isString:
		return tree.Quote(text), nil
	case text == "":
		return []byte("null"), nil
	case in.Kind == "number", in.Kind != "choice" && figures.MatchString(text):
		return []byte(text), in.checkNumber(text)
	case !json.Valid([]byte(text)):
		return nil, mistake(in.Label + " is not valid JSON.")
	}
	return []byte(text), nil
}

// checkNumber refuses whatever two readers could take for different numbers. Its message does not repeat the text, which may be secret.
func (in input) checkNumber(text string) error {
	switch {
	case in.isWhole && (!plainNumber.MatchString(text) || strings.Contains(text, ".")):
		return mistake("Nothing was saved. Write " + in.Label + " as a whole number in digits alone, such as 1200, with no comma, point or space.")
	case !plainNumber.MatchString(text):
		return mistake("Nothing was saved. Write " + in.Label + " with no separator of thousands, and a point before any decimals, such as 1200 or 1200.50.")
	case thousandsOrDecimals.MatchString(text):
		return mistake("Nothing was saved. The point in " + in.Label + " could mark thousands or decimals. " +
			"For thousands leave it out, as in 1250. For three decimals add a zero, as in 1.2500.")
	}
	return nil
}
