package openapitool

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/toolcontract/toolcontract/internal/schema"
	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

// plainKeywords are the rules that hold no subschema. Each function returns the keyword's
// value for draft 2020-12, or nil where the document's value means nothing.
// Every keyword that is neither here nor holds subschemas is left out.
var plainKeywords = map[string]func(n *schemaNode, v *value) []byte{
	"type": typeKeyword, "enum": enumKeyword, "const": func(_ *schemaNode, v *value) []byte { return v.json() },
	"minimum": number, "maximum": number, "exclusiveMinimum": number, "exclusiveMaximum": number, "multipleOf": positive,
	"minLength": count, "maxLength": count, "minItems": count, "maxItems": count, "minContains": count, "maxContains": count,
	"minProperties": count, "maxProperties": count, "uniqueItems": onlyTrue,
	"pattern": patternKeyword, "format": formatKeyword,
}

// exclusive names the flags that make a bound exclusive in OpenAPI 3.0.
var exclusive = map[string]string{"minimum": "exclusiveMinimum", "maximum": "exclusiveMaximum"}

// rules returns the node's plain keywords. Where its parts disagree, the later ones are in also.
func (n *schemaNode) rules() (rules tree.Object, also [][]byte) {
	for _, part := range n.parts {
		for _, m := range part.entries() {
			translate, name := plainKeywords[m.name], m.name
			if name == "dependentRequired" {
				translate = dependentRequired
			}
			if translate == nil {
				continue
			}
			if flag := exclusive[name]; flag != "" && part.get(flag).isTrue() {
				name = flag
			}
			rule, earlier := translate(n, m.value), rules.Get(name)
			switch {
			case rule == nil || bytes.Equal(rule, earlier):
			case earlier == nil:
				rules = rules.Set(name, rule)
			default:
				also = append(also, tree.Object{{Name: name, Value: rule}}.JSON())
			}
		}
	}
	return withinInt32(rules), also
}

// withinInt32 spells out the bounds of that format, which JSON Schema does not know.
func withinInt32(rules tree.Object) tree.Object {
	if tree.Unquote(rules.Get("format")) != "int32" {
		return rules
	}
	if !rules.Has("minimum", "exclusiveMinimum", "enum") {
		rules = rules.Set("minimum", []byte(strconv.Itoa(math.MinInt32)))
	}
	if !rules.Has("maximum", "exclusiveMaximum", "enum") {
		rules = rules.Set("maximum", []byte(strconv.Itoa(math.MaxInt32)))
	}
	return rules
}

// admitsNull reads both the way of OpenAPI 3.0 and that of 3.1.
func (n *schemaNode) admitsNull() bool { return n.first("nullable").isTrue() || n.hasType("null") }

// typeKeyword leaves out null beside other types. The writer adds it where it can be sent.
func typeKeyword(_ *schemaNode, v *value) []byte {
	var names []string
	for _, item := range append(slices.Clone(v.list()), v) {
		if name := strings.ToLower(item.text()); tree.IsType(name) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if len(names) > 1 {
		names = slices.DeleteFunc(names, func(name string) bool { return name == "null" })
	}
	switch len(names) {
	case 0:
		return nil
	case 1:
		return tree.Quote(names[0])
	}
	return quoteAll(names)
}

func enumKeyword(n *schemaNode, v *value) []byte {
	var items [][]byte
	seen := map[string]bool{}
	for _, item := range v.list() {
		// In YAML, people leave the quotes off 1 and true.
		if n.first("type").text() == "string" && item.text() != "" {
			item = newString(item.text())
		}
		if text := item.json(); !seen[string(text)] {
			seen[string(text)] = true
			items = append(items, text)
		}
	}
	if items == nil {
		return nil
	}
	return tree.List(items...)
}

// number also takes one that was put in quotes.
func number(_ *schemaNode, v *value) []byte {
	if !jsonNumber.MatchString(v.text()) {
		return nil
	}
	return []byte(v.text())
}

func count(n *schemaNode, v *value) []byte {
	if strings.HasPrefix(v.text(), "-") {
		return nil
	}
	return number(n, v)
}

func positive(n *schemaNode, v *value) []byte {
	if strings.Trim(v.text(), "0.") == "" {
		return nil
	}
	return count(n, v)
}

func onlyTrue(_ *schemaNode, v *value) []byte {
	if !v.isTrue() {
		return nil
	}
	return v.json()
}

func formatKeyword(_ *schemaNode, v *value) []byte {
	if !v.is('"') {
		return nil
	}
	return v.json()
}

func patternKeyword(n *schemaNode, v *value) []byte {
	if !n.doc.isPattern(v.text()) {
		return nil
	}
	return tree.Quote(v.text())
}

// isPattern reports whether a pattern can be enforced. Vendors publish those of Java or PCRE too.
func (d *document) isPattern(pattern string) bool {
	known, ok := d.patterns[pattern]
	if !ok {
		_, err := schema.Compile(tree.Object{{Name: "pattern", Value: tree.Quote(pattern)}}.JSON(), schema.Limits{})
		known = err == nil
		d.patterns[pattern] = known
	}
	return known
}

func dependentRequired(n *schemaNode, v *value) []byte {
	var rule tree.Object
	for _, m := range v.entries() {
		var names []string
		for _, name := range m.value.list() {
			names = append(names, n.shownName(name.text()))
		}
		rule = rule.Set(n.shownName(m.name), quoteAll(names))
	}
	return rule.JSON()
}

// shownName returns the name that the model knows a property by, even one that the node does not declare.
func (n *schemaNode) shownName(name string) string {
	if propertyName.MatchString(name) {
		return name
	}
	for _, p := range n.properties() {
		if p.name == name {
			return p.shown
		}
	}
	return safeName(name)
}

// notes returns in words what the schema says and no keyword may carry. As a keyword, a default would
// be filled in and sent, and a PATCH would then reset a field that the call did not give.
func (n *schemaNode) notes() string {
	var notes []string
	if n.first("deprecated").isTrue() {
		notes = append(notes, "Deprecated.")
	}
	if v := n.first("default"); v != nil && !v.is('n') {
		notes = append(notes, "The service's default is "+string(v.json())+".")
	}
	if v := n.first("pattern"); v != nil && !n.doc.isPattern(v.text()) {
		notes = append(notes, "It must match "+v.text()+".")
	}
	return strings.Join(notes, " ")
}

func quoteAll(names []string) []byte {
	items := make([][]byte, len(names))
	for i, name := range names {
		items[i] = tree.Quote(name)
	}
	return tree.List(items...)
}
