package explain

import (
	"encoding/json"
	"strings"

	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

// plainBase is an address under which the validator does not check a schema
// against its draft. That check is a large part of the cost of compiling.
const plainBase = "https://json-schema.org/plain"

// isPlainlyValid reports whether a schema has only the commonest keywords, each
// in a form that draft 2020-12 surely allows. Any other is left to the validator.
func isPlainlyValid(schema any) bool {
	keywords, isObject := schema.(map[string]any)
	for keyword, value := range keywords {
		if !fits(keyword, value) {
			return false
		}
	}
	return isObject || is[bool](schema)
}

func fits(keyword string, value any) bool {
	switch keyword {
	case "title", "description", "format", "pattern", "contentEncoding": // Compiling checks a pattern.
		return is[string](value)
	case "uniqueItems", "readOnly", "writeOnly", "deprecated":
		return is[bool](value)
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum":
		return is[json.Number](value)
	case "minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties":
		count, ok := value.(json.Number)
		return ok && strings.Trim(string(count), "0123456789") == ""
	case "default", "const":
		return true
	case "examples":
		return is[[]any](value)
	case "enum", "required":
		return isSet(value, is[string])
	case "type":
		return isTypeName(value) || isSet(value, isTypeName)
	case "items", "additionalProperties":
		return isPlainlyValid(value)
	case "properties":
		named, ok := value.(map[string]any)
		for _, sub := range named {
			ok = ok && isPlainlyValid(sub)
		}
		return ok
	}
	return false
}

func is[T any](value any) bool {
	_, ok := value.(T)
	return ok
}

func isTypeName(value any) bool {
	name, _ := value.(string)
	return tree.IsType(name)
}

// isSet reports whether value lists at least one item, and none twice. good must accept only strings.
func isSet(value any, good func(any) bool) bool {
	items, _ := value.([]any)
	seen := make(map[any]bool, len(items))
	for _, item := range items {
		if !good(item) || seen[item] {
			return false
		}
		seen[item] = true
	}
	return len(items) > 0
}
