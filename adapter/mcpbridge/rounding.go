package mcpbridge

import (
	"encoding/json"
	"maps"
	"math"
	"reflect"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolcontract/toolcontract/internal/json/scan"
	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

// The SDK's client puts every number that it reads through float64, though later releases keep those of structured content as json.Number.

// spells reports whether text is JSON that decodes to value.
func spells(text string, value any) bool {
	var rounded any
	if !jsontext.Value(text).IsValid() || json.Unmarshal([]byte(text), &rounded) != nil {
		return false
	}
	if reflect.DeepEqual(rounded, value) {
		return true
	}
	exact, _ := json.Marshal(value) // It was decoded from JSON.
	return scan.Fingerprint([]byte(text)) == scan.Fingerprint(exact)
}

func mayBeRounded(value any) bool {
	switch v := value.(type) {
	case float64:
		return math.Abs(v) >= 1<<53
	case []any:
		return slices.ContainsFunc(v, mayBeRounded)
	case map[string]any:
		return mayBeRounded(slices.Collect(maps.Values(v)))
	}
	return false
}

// withoutRoundedDefaults copies a schema, or a list of them, without the
// defaults that the Executor would send with the wrong digits. The server still
// has the right ones.
func withoutRoundedDefaults(schema any) any {
	switch s := schema.(type) {
	case []any:
		list := make([]any, len(s))
		for i, item := range s {
			list[i] = withoutRoundedDefaults(item)
		}
		return list
	case map[string]any:
		s = maps.Clone(s)
		for keyword, value := range s {
			switch named, isObject := value.(map[string]any); {
			case keyword == "default" && mayBeRounded(value):
				delete(s, keyword)
			case tree.HeldBy(keyword) == tree.One, tree.HeldBy(keyword) == tree.Several:
				s[keyword] = withoutRoundedDefaults(value)
			case isObject && tree.HeldBy(keyword).ByName():
				named = maps.Clone(named)
				for name := range named {
					named[name] = withoutRoundedDefaults(named[name])
				}
				s[keyword] = named
			}
		}
		return s
	}
	return schema
}
