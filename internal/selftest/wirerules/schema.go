package wirerules

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// subschemas calls visit for s and every schema within it.
func subschemas(where string, s any, visit func(where string, s any)) {
	visit(where, s)
	o, _ := s.(object)
	for keyword, value := range o {
		switch keyword {
		case "properties", "patternProperties", "dependentSchemas", "$defs", "definitions":
			members, _ := value.(object)
			for name, sub := range members {
				subschemas(where+"/"+keyword+"/"+name, sub, visit)
			}
		case "allOf", "anyOf", "oneOf", "prefixItems":
			for i, sub := range list(value) {
				subschemas(fmt.Sprintf("%s/%s/%d", where, keyword, i), sub, visit)
			}
		case "additionalProperties", "unevaluatedProperties":
			if _, flag := value.(bool); !flag {
				subschemas(where+"/"+keyword, value, visit)
			}
		case "items", "unevaluatedItems", "contains", "propertyNames", "not", "if", "then", "else":
			subschemas(where+"/"+keyword, value, visit)
		}
	}
}

func allows(s any, typeName string) bool {
	return at(s, "type") == typeName || slices.Contains(list(s, "type"), any(typeName))
}

func members(s any, keyword string) object {
	o, _ := at(s, keyword).(object)
	return o
}

// target returns what a local reference in s leads to, or nil.
func target(root, s any) any {
	path, local := strings.CutPrefix(str(s, "$ref"), "#")
	if !local {
		return nil
	}
	return at(root, strings.Split(path, "/")[1:]...)
}

// anySchema checks what every API demands.
func (c *checker) anySchema(tool string, root any, notAtRoot ...string) {
	c.need(at(root, "type") == "object", "%s: the root must have the type object", tool)
	for _, keyword := range append(notAtRoot, "anyOf", "oneOf", "allOf", "$ref") {
		o, _ := root.(object)
		_, found := o[keyword]
		c.need(!found, "%s: %s is not permitted at the root", tool, keyword)
	}
	subschemas(tool, root, func(where string, s any) {
		_, isObject := s.(object)
		c.need(isObject, "%s: a subschema must be an object", where)
		c.need(!allows(s, "array") || at(s, "items") != nil, "%s: an array needs items", where)
		c.need(!allows(s, "object") || at(s, "properties") != nil, "%s: an object needs properties", where)
		c.need(at(s, "$ref") == nil || target(root, s) != nil, "%s: the reference leads nowhere", where)
	})
}

var claudeKey = regexp.MustCompile(`^[a-zA-Z0-9_.-]{1,64}$`)

func (c *checker) claudeKeys(tool string, root any) {
	subschemas(tool, root, func(where string, s any) {
		for name := range members(s, "properties") {
			c.need(claudeKey.MatchString(name), "%s: the property key %q must match %s", where, name, claudeKey)
		}
	})
}

// strictSchema checks what both strict modes demand of one subschema.
func (c *checker) strictSchema(where string, s any, formats []string, keywords ...string) {
	c.onlyKeys(where, s, append(keywords, "type", "title", "description", "properties", "required",
		"additionalProperties", "items", "enum", "const", "anyOf", "$ref", "$defs", "pattern", "format", "minItems")...)
	c.need(at(s, "type") != nil || at(s, "anyOf") != nil || at(s, "$ref") != nil, "%s: a schema needs a type", where)
	c.need(!allows(s, "object") || at(s, "additionalProperties") == false, "%s: additionalProperties must be false", where)
	c.need(at(s, "$ref") == nil || len(s.(object)) == 1, "%s: nothing may stand beside $ref", where)
	formats = append(formats, "", "date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid")
	c.need(slices.Contains(formats, str(s, "format")), "%s: the format is not supported", where)
	for _, name := range list(s, "required") {
		c.need(members(s, "properties")[str(name)] != nil, "%s: %q is required but not declared", where, name)
	}
	for _, construct := range []string{"(?=", "(?!", "(?<=", "(?<!", `\p{`} {
		c.need(!strings.Contains(str(s, "pattern"), construct), "%s: %s is not supported in a pattern", where, construct)
	}
}

// claudeBudget is what the strict tools of one request have used.
type claudeBudget struct{ tools, optional, unions int }

var claudeEscape = regexp.MustCompile(`(?:^|[^\\])(?:\\\\)*\\[bB1-9k]`)

func (c *checker) claudeStrict(tool string, root any, used *claudeBudget) {
	used.tools++
	subschemas(tool, root, func(where string, s any) {
		c.strictSchema(where, s, []string{"uri"}, "default")
		c.need(at(s, "anyOf") == nil || at(s, "type") == nil && at(s, "properties") == nil, "%s: anyOf may not stand beside type or properties", where)
		c.need(slices.Contains([]any{nil, json.Number("0"), json.Number("1")}, at(s, "minItems")), "%s: minItems must be 0 or 1", where)
		c.need(!claudeEscape.MatchString(str(s, "pattern")), "%s: the pattern has a backreference or a word boundary", where)
		for _, value := range append(list(s, "enum"), at(s, "const")) {
			switch value.(type) {
			case object, []any:
				c.need(false, "%s: enum and const hold only scalars", where)
			}
		}
		c.need(!recurs(root, s, nil), "%s: the schema is recursive", where)
		used.optional += len(members(s, "properties")) - len(list(s, "required"))
		if at(s, "anyOf") != nil || list(s, "type") != nil {
			used.unions++
		}
	})
}

// recurs reports whether following the reference in s comes back to one on the way.
func recurs(root, s any, way []string) (found bool) {
	ref := str(s, "$ref")
	if ref == "" || slices.Contains(way, ref) {
		return ref != ""
	}
	subschemas("", target(root, s), func(_ string, sub any) {
		found = found || recurs(root, sub, append(way, ref))
	})
	return found
}

func (c *checker) withinBudget(used claudeBudget) {
	c.need(used.tools <= 20, "%d strict tools: at most 20 are permitted", used.tools)
	c.need(used.optional <= 24, "%d optional parameters in strict tools: at most 24 are permitted", used.optional)
	c.need(used.unions <= 16, "%d unions in strict tools: at most 16 are permitted", used.unions)
}

func (c *checker) openAISchema(tool string, root any, strict bool) {
	c.anySchema(tool, root, "enum", "const", "not")
	if !strict {
		return
	}
	properties, values, characters := 0, 0, 0
	subschemas(tool, root, func(where string, s any) {
		c.strictSchema(where, s, nil, "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "maxItems")
		for name := range members(s, "properties") {
			c.need(slices.Contains(list(s, "required"), any(name)), "%s: %q must be required", where, name)
			properties++
			characters += len([]rune(name))
		}
		inEnum := 0
		for _, value := range list(s, "enum") {
			inEnum += len([]rune(str(value)))
		}
		c.need(len(list(s, "enum")) <= 250 || inEnum <= 15000, "%s: the enum is too long", where)
		values += len(list(s, "enum"))
		characters += inEnum + len([]rune(str(s, "const")))
	})
	c.need(properties <= 5000 && values <= 1000 && characters <= 120000, "%s: too many properties, enum values or characters", tool)
	c.need(levels(root) <= 10, "%s: more than 10 levels", tool)
}

func levels(s any) (most int) {
	below := slices.Clone(list(s, "anyOf"))
	if items := at(s, "items"); items != nil {
		below = append(below, items)
	}
	for _, sub := range members(s, "properties") {
		below = append(below, sub)
	}
	for _, sub := range below {
		most = max(most, levels(sub))
	}
	if allows(s, "object") {
		most++
	}
	return most
}

// geminiSchema holds a schema to the subset that is published for structured output.
func (c *checker) geminiSchema(tool string, root any) {
	c.anySchema(tool, root)
	subschemas(tool, root, func(where string, s any) {
		c.onlyKeys(where, s, "$id", "$defs", "$ref", "$anchor", "type", "format", "title", "description", "enum", "items", "prefixItems",
			"minItems", "maxItems", "minimum", "maximum", "anyOf", "oneOf", "properties", "additionalProperties", "required")
		if at(s, "$ref") != nil {
			c.onlyKeys(where, s, "$ref", "$id", "$defs", "$anchor")
		}
		for _, value := range list(s, "enum") {
			switch value.(type) {
			case string, json.Number:
			default:
				c.need(false, "%s: an enum holds only strings and numbers", where)
			}
		}
	})
}
