package contracttest_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/contracttest"
	"github.com/toolcontract/toolcontract/contracttest/internal/generate"
	"github.com/toolcontract/toolcontract/internal/selftest/shareddata"
	"github.com/toolcontract/toolcontract/internal/testkit/compiled"
	"github.com/toolcontract/toolcontract/sideeffect"
	"github.com/toolcontract/toolcontract/validate"
)

func breaks(changes []contracttest.Change) bool {
	return slices.ContainsFunc(changes, func(c contracttest.Change) bool { return c.Breaking })
}

func diffInput(before, after string) []contracttest.Change {
	return contracttest.Diff(contract.Definition{InputSchema: []byte(before)}, contract.Definition{InputSchema: []byte(after)})
}

func diffOutput(before, after string) []contracttest.Change {
	return contracttest.Diff(contract.Definition{OutputSchema: []byte(before)}, contract.Definition{OutputSchema: []byte(after)})
}

func TestInputMayOnlyWidenAndOutputOnlyNarrow(t *testing.T) {
	const tagged = `{"type":"object","required":["k"],"properties":{"k":{"const":%d},"n":{"maximum":%d}}}`
	for _, c := range []struct{ narrow, wide, pointer string }{
		{`{"type":"integer"}`, `{"type":"number"}`, "/type"},
		{`{"type":"string"}`, `{"type":["string","array"],"items":{"type":"string"}}`, "/type"},
		{`{"enum":["a"]}`, `{"enum":["b","a"]}`, "/enum"},
		{`{"const":1}`, `{"enum":[1.0,2]}`, "/enum"},
		{`{"enum":["a"]}`, `{}`, "/enum"},
		{`{"maximum":9007199254740992}`, `{"maximum":9007199254740993}`, "/maximum"},
		{`{"exclusiveMinimum":0}`, `{}`, "/exclusiveMinimum"},
		{`{"multipleOf":0.1}`, `{"multipleOf":0.05}`, "/multipleOf"},
		{`{"minLength":1}`, `{"minLength":0}`, "/minLength"},
		{`{"pattern":"^a"}`, `{}`, "/pattern"},
		{`{"format":"uuid"}`, `{}`, "/format"},
		{`{"uniqueItems":true}`, `{}`, "/uniqueItems"},
		{`{"items":{"maxLength":1}}`, `{"items":{"maxLength":2}}`, "/items/maxLength"},
		{`{"prefixItems":[{"minimum":1}]}`, `{}`, "/prefixItems/0/minimum"},
		{`{"required":["a"]}`, `{}`, "/required"},
		{`{"additionalProperties":false}`, `{}`, "/additionalProperties"},
		{`{"additionalProperties":false}`, `{"additionalProperties":false,"properties":{"a/b":{}}}`, "/properties/a~1b"},
		{`{"properties":{"a":{},"b":{}},"dependentRequired":{"a":["b"]}}`, `{"properties":{"a":{},"b":{}}}`, "/dependentSchemas"},
		{`{"type":"string"}`, `{"anyOf":[{"type":"null"},{"type":"string"}]}`, "/anyOf/0"},
		{`{"allOf":[{"minimum":1},{"maximum":2}]}`, `{"allOf":[{"maximum":2}]}`, "/allOf/0"},
		{`{"not":{"const":1}}`, `{}`, "/not"},
		{`{"if":{"minimum":1},"then":{"maximum":2}}`, `{"if":{"minimum":1},"then":{"maximum":3}}`, "/then/maximum"},
		{
			fmt.Sprintf(`{"oneOf":[`+tagged+`,`+tagged+`]}`, 1, 5, 2, 5), fmt.Sprintf(`{"oneOf":[`+tagged+`,`+tagged+`]}`, 2, 6, 1, 5),
			"/oneOf/0/properties/n/maximum",
		},
		{
			`{"maxItems":1,"items":{"$ref":"#"}}`, `{"$ref":"#/$defs/list","$defs":{"list":{"maxItems":2,"items":{"$ref":"#/$defs/list"}}}}`,
			"/maxItems",
		},
	} {
		widened := diffInput(c.narrow, c.wide)
		require.False(t, breaks(widened), "%v: %v", c, widened)
		require.Equal(t, "/input_schema"+c.pointer, widened[0].Pointer, c)
		require.True(t, breaks(diffInput(c.wide, c.narrow)), c)
		require.True(t, breaks(diffOutput(c.narrow, c.wide)), c)
		require.False(t, breaks(diffOutput(c.wide, c.narrow)), c)
	}
}

func TestWhatCannotBeDecidedIsBreaking(t *testing.T) {
	for _, c := range [][2]string{
		{`{"pattern":"^a+$"}`, `{"pattern":"^a*$"}`},
		{`{"oneOf":[{"maximum":1},{"minimum":3}]}`, `{"oneOf":[{"maximum":4},{"minimum":3}]}`},
		{`{"not":{"properties":{}}}`, `{"not":{"properties":{"a":{"type":"string"}}}}`},
		{`{"if":{"minimum":1},"then":false}`, `{"if":{"minimum":0},"then":false}`},
		{`{"contains":{"const":1}}`, `{"contains":{"const":1},"maxContains":1}`},
		{`{"patternProperties":{"^a":{}},"additionalProperties":false}`, `{"patternProperties":{"^b":{}},"additionalProperties":false}`},
		{`{"allOf":[{"additionalProperties":true}],"unevaluatedProperties":false}`, `{"allOf":[{}],"unevaluatedProperties":false}`},
		{`{"maximum":1,"items":{"not":{"$ref":"#"}}}`, `{"maximum":2,"items":{"not":{"$ref":"#"}}}`},
		{`{}`, `{"type":7}`},
	} {
		require.True(t, breaks(diffInput(c[0], c[1])), c)
		require.True(t, breaks(diffOutput(c[0], c[1])), c)
	}
}

func TestPropertiesAndAnnotations(t *testing.T) {
	for _, c := range []struct {
		before, after string
		breaking      bool
	}{
		{`{}`, `{"properties":{"a":{"type":"string","default":"x"}}}`, false},
		{`{}`, `{"properties":{"a":{}},"required":["a"]}`, true},
		{`{"properties":{"a":{}}}`, `{}`, true},
		{`{"additionalProperties":{"type":"integer"}}`, `{"additionalProperties":{"type":"integer"},"properties":{"a":{"type":"string"}}}`, true},
		{`{"properties":{"a":{}},"allOf":[{}]}`, `{"properties":{"a":{}},"allOf":[{"properties":{"a":{"maximum":1}}}]}`, true},
		{`{"default":"EUR"}`, `{"default":"USD"}`, true},
		{`{"description":"a"}`, `{"description":"b"}`, false},
		{`{"properties":{"a":{},"b":{}}}`, `{"properties":{"b":{},"a":{}}}`, false},
	} {
		changes := diffInput(c.before, c.after)
		require.NotEmpty(t, changes, c)
		require.Equal(t, c.breaking, breaks(changes), "%v: %v", c, changes)
	}
	require.Empty(t, diffInput(`{"title": "<"}`, "{\r\n\"title\":\"\\u003c\"}"))
}

func TestChangesBesideTheSchemas(t *testing.T) {
	type definition = contract.Definition
	for pointer, c := range map[string]struct {
		safe, risky definition
		bothWays    bool
	}{
		"/effect":        {safe: definition{Effect: sideeffect.Reversible}, risky: definition{Effect: sideeffect.Irreversible}},
		"/scopes":        {risky: definition{Scopes: []string{"pay"}}},
		"/idempotent":    {safe: definition{Idempotent: true}},
		"/has_reconcile": {safe: definition{HasReconcile: true}},
		"/has_identity":  {safe: definition{HasIdentity: true}, bothWays: true},
		"/name":          {safe: definition{Name: "a"}, bothWays: true},
	} {
		changes := contracttest.Diff(c.safe, c.risky)
		require.Len(t, changes, 1)
		require.Equal(t, pointer, changes[0].Pointer)
		require.True(t, changes[0].Breaking, pointer)
		require.Equal(t, c.bothWays, breaks(contracttest.Diff(c.risky, c.safe)), pointer)
	}
	prose := contracttest.Diff(definition{}, definition{
		Title: "t", Description: "d", Recovery: "r", Secrets: []string{"s"}, Examples: []json.RawMessage{[]byte("{}")},
	})
	require.Len(t, prose, 5)
	require.False(t, breaks(prose))
}

func TestReferencesThatMultiplyAreGivenUpOn(t *testing.T) {
	schema := func(limit int) string {
		defs := []string{fmt.Sprintf(`"d0":{"maximum":%d}`, limit)}
		for i := range 24 {
			defs = append(defs, fmt.Sprintf(`"d%d":{"properties":{"a":{"$ref":"#/$defs/d%d"},"b":{"$ref":"#/$defs/d%[2]d"}}}`, i+1, i))
		}
		return `{"$ref":"#/$defs/d24","$defs":{` + strings.Join(defs, ",") + `}}`
	}
	require.Equal(t, []contracttest.Change{{Pointer: "/input_schema", Message: "the schemas are too intricate to compare", Breaking: true}},
		diffInput(schema(1), schema(2)))
}

func TestRealChangesThatAreCalledCompatibleRefuseNothingNew(t *testing.T) {
	if testing.Short() {
		t.Skip("this takes one caller through many inputs")
	}
	type tool struct {
		Name        string
		InputSchema json.RawMessage
	}
	var compatible, additions, refuted, tried int
	pairs := shareddata.Lines[struct{ Before, After tool }](t, "github-tool-changes.jsonl")
	for _, pair := range pairs {
		before, err := compiled.Parse(pair.Before.InputSchema)
		require.NoError(t, err)
		after, err := validate.Compile(pair.After.InputSchema)
		require.NoError(t, err)
		changes := diffInput(string(pair.Before.InputSchema), string(pair.After.InputSchema))
		require.NotEmpty(t, changes)

		var refused []byte
		for seed := range uint64(3) {
			for _, sample := range generate.Arguments(before, seed).Valid {
				if tried++; after.Validate(compiled.Encode(sample.Value)) != nil {
					refused = compiled.Encode(sample.Value)
				}
			}
		}
		if onlyAddsOptional(t, pair.Before.InputSchema, pair.After.InputSchema) {
			additions++
			require.False(t, breaks(changes), "%s: %v", pair.After.Name, changes)
		}
		switch {
		case !breaks(changes):
			compatible++
			require.Empty(t, string(refused), "%s: %v", pair.After.Name, changes)
		case refused != nil:
			refuted++
		default:
			t.Logf("breaking with no refused arguments: %s: %v", pair.After.Name, slices.DeleteFunc(changes, func(c contracttest.Change) bool { return !c.Breaking }))
		}
	}
	t.Logf("%d pairs, %d arguments: %d compatible, of which %d only add optional properties; %d breaking with refused arguments to show",
		len(pairs), tried, compatible, additions, refuted)
	require.Positive(t, additions)
	require.Positive(t, refuted)
}

// onlyAddsOptional reports whether two schemas are equal but for new top-level properties.
func onlyAddsOptional(t *testing.T, before, after []byte) bool {
	var a, b map[string]any
	require.NoError(t, json.Unmarshal(before, &a))
	require.NoError(t, json.Unmarshal(after, &b))
	known, _ := a["properties"].(map[string]any)
	now, _ := b["properties"].(map[string]any)
	for name := range now {
		if known[name] == nil {
			delete(now, name)
		}
	}
	return string(compiled.Encode(a)) == string(compiled.Encode(b))
}

func TestDiffMarksWeakenedControls(t *testing.T) {
	type definition = contract.Definition
	for name, c := range map[string]struct {
		strong, weak definition
		// both says that the way back is marked too.
		both bool
	}{
		"Authorize":    {strong: definition{HasAuthorize: true}},
		"Check":        {strong: definition{HasCheck: true}},
		"Consent":      {strong: definition{HasConsent: true}, both: true},
		"Require":      {strong: definition{HasRequire: true}, both: true},
		"Charges":      {strong: definition{HasCharges: true}},
		"Untrusted":    {strong: definition{Untrusted: true}},
		"Targets":      {strong: definition{Targets: []string{"to"}}},
		"Scopes":       {strong: definition{Scopes: []string{"pay"}}},
		"Secrets":      {strong: definition{Secrets: []string{"pin"}}},
		"Identity":     {strong: definition{HasIdentity: true}},
		"Reconcile":    {strong: definition{HasReconcile: true}, both: true},
		"Undo":         {strong: definition{HasUndo: true}},
		"Atomic":       {strong: definition{Atomic: true}},
		"narrowing":    {strong: definition{NarrowedFrom: "pay"}},
		"class":        {weak: definition{Effect: sideeffect.ReadOnly}},
		"Amendable":    {weak: definition{Amendable: []string{"amount"}}},
		"GrantIgnores": {weak: definition{GrantIgnores: []string{"note"}}},
		"KnownTarget":  {weak: definition{HasKnownTarget: true}},
		"Overwrites":   {weak: definition{Overwrites: true}},
		"Repeatable":   {weak: definition{Repeatable: true}},
		"Idempotent":   {weak: definition{Idempotent: true}},
	} {
		c.strong.Effect, c.weak.Effect = sideeffect.Irreversible, cmp.Or(c.weak.Effect, sideeffect.Irreversible)
		changes, back := contracttest.Diff(c.strong, c.weak), contracttest.Diff(c.weak, c.strong)
		require.Len(t, changes, 1, name)
		require.Contains(t, changes[0].String(), "WEAKER", name)
		require.Len(t, back, 1, name)
		require.Equal(t, c.both, back[0].Weakens, name)
	}
}
