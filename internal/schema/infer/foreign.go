package infer

import (
	"reflect"
	"slices"
	"strings"
	"unicode"

	"github.com/toolcontract/toolcontract/internal/json/bind"
	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

// readForeignTag reads the tags of the official MCP SDK, where jsonschema holds
// a description, and of invopop/jsonschema, where it holds a list of settings.
func (b *builder) readForeignTag(t *tags, name, text, where string) {
	switch settings := splitSettings(text); {
	case text == "":
	case name == "jsonschema_description" || name == "jsonschema" && !areSettings(text, settings):
		t.keywords = slices.Insert(t.keywords, 0, keyword{name: "description", text: text}) // Any other description wins.
	default:
		for _, setting := range settings {
			b.readSetting(t, setting, name == "jsonschema_extras", where)
		}
	}
}

// areSettings tells the dialects apart. The SDK refuses a description whose
// first word holds an equals sign, so no valid tag of its has one.
func areSettings(text string, settings []string) bool {
	first, _, _ := strings.Cut(text, " ")
	return strings.Contains(first, "=") || !slices.ContainsFunc(settings, func(s string) bool { return !isSetting(s) })
}

func isSetting(s string) bool {
	name, _, hasValue := strings.Cut(strings.TrimSpace(s), "=")
	switch name {
	case "-", "required", "nullable", "omitempty", "uniqueItems", "readOnly", "writeOnly":
		return true
	}
	return hasValue && name != "" && unicode.IsLetter(rune(name[0])) && !strings.ContainsAny(name, " \t\n()[]{}")
}

// splitSettings splits at commas that have no backslash. Text after a comma that
// is no setting stays with the description or pattern before it.
func splitSettings(text string) (settings []string) {
	for part := range strings.SplitSeq(text, ",") {
		last := len(settings) - 1
		switch {
		case last >= 0 && strings.HasSuffix(settings[last], `\`):
			settings[last] = strings.TrimSuffix(settings[last], `\`) + "," + part
		case last >= 0 && part != "" && !isSetting(part) && takesCommas(settings[last]):
			settings[last] += "," + part
		case part != "":
			settings = append(settings, strings.TrimLeft(part, " "))
		}
	}
	return settings
}

func takesCommas(setting string) bool {
	name, _, _ := strings.Cut(setting, "=")
	return name == "description" || name == "title" || name == "pattern"
}

func (b *builder) readSetting(t *tags, setting string, extra bool, where string) {
	name, text, hasValue := strings.Cut(setting, "=")
	if !hasValue {
		text = "true"
	}
	if name == "example" {
		name = "examples"
	}
	switch class, _ := keywordRule(name); {
	case !isSetting(setting):
		b.fault(where, "its jsonschema tag holds %q, which is not of the form keyword=value", setting)
	case class == valueList || name == "default":
		i := slices.IndexFunc(t.keywords, func(k keyword) bool { return k.name == name && k.parts != nil })
		if i < 0 {
			i, t.keywords = len(t.keywords), append(t.keywords, keyword{name: name})
		}
		t.keywords[i].parts = append(t.keywords[i].parts, text)
	case class != 0 && class != unoffered:
		t.keywords = append(t.keywords, keyword{name: name, text: text, forItems: true})
	case name == "-":
		t.hidden = true
	case name == "omitempty": // Often written, and without a meaning.
	case name == "required":
		t.required = new(b.boolean(name, text, where))
	case name == "nullable":
		t.nullable = b.boolean(name, text, where)
	case name == "type":
		t.types = []string{text}
	case name == "oneof_type" || name == "anyof_type":
		t.types, t.typesKeyword = strings.Split(text, ";"), name[:3]+"Of"
	case name == "oneof_required":
		t.oneOfGroups = append(t.oneOfGroups, text)
	case name == "anyof_required":
		t.anyOfGroups = append(t.anyOfGroups, text)
	case name == "anchor": // Nothing can refer to it.
	case extra && class == 0:
		t.keywords = append(t.keywords, keyword{name: name, text: text})
	default:
		b.fault(where, "its jsonschema tag sets %q, which is not supported", name)
	}
}

// retype returns the schema of a field whose tag names its JSON types.
func (b *builder) retype(t reflect.Type, tags tags, where string) tree.Object {
	var s tree.Object
	if bind.Written(t) != bind.ByJSON && (b.Output || bind.Read(t) != bind.ByJSON) { // Else only its author knows.
		s = b.of(t, where)
	}
	var branches [][]byte
	for _, name := range tags.types {
		switch have := b.typesAt(s); {
		case !tree.IsType(name):
			return b.fault(where, "its jsonschema tag names %q, which is not a JSON type", name)
		case name != "null" && !admits(have, name) && (name != "integer" || !admits(have, "number")):
			return b.fault(where, "its jsonschema tag names the type %s, and %s is %s in JSON", name, t, strings.Join(have, " or "))
		}
		branches = append(branches, typed(name).JSON())
	}
	switch {
	case len(branches) > 1:
		return constrain(s.Delete("type"), tags.typesKeyword, tree.List(branches...))
	case tags.types[0] == "number" && s.Get("type") != nil: // An integer stays one.
		return s
	}
	return s.Set("type", tree.Quote(tags.types[0]))
}
