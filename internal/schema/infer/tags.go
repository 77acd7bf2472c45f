package infer

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// tags is what the tags of one field say, in whichever dialect.
type tags struct {
	keywords []keyword
	required *bool
	nullable bool

	// The rest comes only from the tag jsonschema.
	hidden                   bool
	types                    []string
	typesKeyword             string // oneOf or anyOf, for several types
	oneOfGroups, anyOfGroups []string
}

// keyword is a JSON Schema keyword and the text that a tag gives for it.
type keyword struct {
	name, text string
	// parts is set in place of text where the dialect repeats a keyword to list values.
	parts []string
	// forItems lets a keyword for strings pass to the items of an array even if it could be a slip.
	forItems bool
}

// class says what a keyword's text is.
type class uint8

const (
	prose     class = iota + 1 // a string
	flag                       // true or false
	count                      // a whole number
	bound                      // a number
	oneValue                   // a value of the field
	valueList                  // values of the field
	unoffered                  // a keyword that no tag sets
)

// keywordRule returns the class of a keyword, and the type that it needs if it needs one.
func keywordRule(name string) (_ class, needs string) {
	switch name {
	case "description", "title":
		return prose, ""
	case "pattern", "format", "contentEncoding", "contentMediaType":
		return prose, "string"
	case "deprecated", "readOnly", "writeOnly":
		return flag, ""
	case "uniqueItems":
		return flag, "array"
	case "minLength", "maxLength":
		return count, "string"
	case "minItems", "maxItems":
		return count, "array"
	case "minProperties", "maxProperties":
		return count, "object"
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf":
		return bound, "number"
	case "default", "const":
		return oneValue, ""
	case "enum", "examples":
		return valueList, ""
	case "allOf", "anyOf", "oneOf", "not", "contains", "minContains", "maxContains", "prefixItems", "propertyNames",
		"patternProperties", "additionalProperties", "dependentRequired", "dependentSchemas":
		return unoffered, ""
	}
	return 0, ""
}

// intended returns the constraint that a tag's name misspells, or "".
func intended(name string) string {
	folded := strings.ReplaceAll(strings.ReplaceAll(name, "_", ""), "-", "")
	switch strings.ToLower(folded) {
	case "min", "minlen":
		return "minimum, minLength or minItems"
	case "max", "maxlen":
		return "maximum, maxLength or maxItems"
	}
	for right := range strings.FieldsSeq(`minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength
		minItems maxItems uniqueItems minProperties maxProperties pattern format enum const default required secret`) {
		if strings.EqualFold(folded, right) {
			return right
		}
	}
	return ""
}

// tags parses a struct tag itself, because package reflect passes over what is
// malformed, such as a pattern with a single backslash, and the rule would be lost.
func (b *builder) tags(tag reflect.StructTag, where string) (t tags) {
	for rest := strings.TrimLeft(string(tag), " "); rest != ""; rest = strings.TrimLeft(rest, " ") {
		name, after, _ := strings.Cut(rest, ":")
		literal := quotedPrefix(after)
		if literal == "" || name == "" || strings.ContainsAny(name, " \t\n\",") {
			if slices.ContainsFunc(strings.FieldsFunc(rest, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) }), b.isRead) {
				b.fault(where, `its tag is malformed at %q: write key:"value", with a space between pairs`, rest)
			}
			break
		}
		rest = after[len(literal):]
		switch text, err := strconv.Unquote(literal); {
		case !b.isRead(name):
			if right := intended(name); right != "" {
				b.fault(where, "its tag %s must be spelt %s", name, right)
			}
		case err != nil:
			b.fault(where, "the value of its tag %s is not a Go string: write each backslash twice, on one line", name)
		default:
			b.readTag(&t, name, text, where)
		}
	}
	return t
}

// quotedPrefix returns the quoted text at the start of s, whatever its escapes, or "".
func quotedPrefix(s string) string {
	for i := 1; i < len(s) && s[0] == '"'; i++ {
		switch s[i] {
		case '\\':
			i++
		case '"':
			return s[:i+1]
		}
	}
	return ""
}

func (b *builder) readTag(t *tags, name, text, where string) {
	switch class, _ := keywordRule(name); {
	case name == "json", slices.Contains(validatorTags[:], name):
	case class == unoffered:
		b.fault(where, "no tag sets %s: give the field a type with a method JSONSchema() json.RawMessage", name)
	case class != 0:
		t.keywords = append(t.keywords, keyword{name: name, text: text})
	case name == "required":
		t.required = new(b.boolean(name, text, where))
	case name == "nullable":
		t.nullable = b.boolean(name, text, where)
	case name == "secret":
		b.boolean(name, text, where)
	default:
		b.readForeignTag(t, name, text, where)
	}
}

// isRead reports whether a tag has a meaning here. Others belong to other libraries.
func (b *builder) isRead(name string) bool {
	if i := slices.Index(validatorTags[:], name); i >= 0 {
		return !b.skipped[i]
	}
	switch name {
	case "json", "required", "nullable", "secret", "jsonschema", "jsonschema_description", "jsonschema_extras":
		return true
	}
	class, _ := keywordRule(name)
	return class != 0
}

func (b *builder) boolean(name, text, where string) bool {
	value, err := strconv.ParseBool(text)
	if err != nil {
		b.fault(where, "the tag %s must be true or false, not %q", name, text)
	}
	return value
}
