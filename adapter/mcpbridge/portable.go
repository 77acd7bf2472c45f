package mcpbridge

import (
	"regexp"
	"slices"

	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

const syntaxEscape = `\\[dDwWsSnrtfv^$\\.*+?()[\]{}|/]`

var (
	// plainPattern is a part of the syntax that Go and JavaScript's Unicode mode
	// share: characters, escapes, counts and classes.
	plainPattern = regexp.MustCompile(`^(?:[^\\[\]{}]|` + syntaxEscape + `|\\[bB]|\{\d+(?:,\d*)?\}|\[(?:[^\\[\]]|` + syntaxEscape + `|\\-)+\])*$`)
	// goOnly is what that lets through: flags and named groups, a range that
	// has a class at one end, and a repeated anchor.
	goOnly = regexp.MustCompile(`\(\?[^:=!]|\[[^\]]*(?:\\[dDwWsS]-[^\]]|[^\]]-\\[dDwWsS])|(?:(?:^|[^[\\])(?:\\\\|\\\[)*[$^]|\\[bB])[*+?{]`)
)

// portable reports whether the TypeScript SDK's client can use this level of an
// output schema. It compiles them all as it lists, as draft 7 with JavaScript's
// patterns, and loses the listing to one that fails. To say no wrongly costs
// only the listed schema, since the Executor checks outputs anyway.
func portable(schema tree.Object) bool {
	patterns := []string{tree.Unquote(schema.Get("pattern"))}
	byPattern, _ := tree.Parse(schema.Get("patternProperties")) // Empty if there are none.
	for _, m := range byPattern {
		patterns = append(patterns, m.Name)
	}
	switch {
	case string(schema.Get("enum")) == "[]",
		schema.Get("nullable") != nil && schema.Get("type") == nil,
		schema.Get("prefixItems") != nil && schema.Get("items") != nil: // Draft 7 would apply items to the prefix too.
		return false
	}
	return !slices.ContainsFunc(patterns, func(p string) bool { return !plainPattern.MatchString(p) || goOnly.MatchString(p) })
}
