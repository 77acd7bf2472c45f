package generate_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/contracttest/internal/generate"
	"github.com/toolcontract/toolcontract/internal/selftest/shareddata"
	"github.com/toolcontract/toolcontract/internal/testkit/compiled"
)

func parse(t *testing.T, text string) *compiled.Schema {
	t.Helper()
	s, err := compiled.Parse([]byte(text))
	require.NoError(t, err)
	return s
}

func texts(samples []generate.Sample) (texts []string) {
	for _, s := range samples {
		texts = append(texts, string(compiled.Encode(s.Value)))
	}
	return texts
}

func TestSamplesReachTheCornersOfASchema(t *testing.T) {
	for name, c := range map[string]struct {
		schema         string
		valid, invalid []string
	}{
		"optional": {
			`{"type":"object","properties":{"a":{"type":"boolean"},"b":{"const":1}},"required":["b"],"additionalProperties":false}`,
			[]string{`{"b":1}`, `{"a":false,"b":1}`, `{"a":true,"b":1}`},
			[]string{`{}`, `{"a":null,"b":1}`, `{"b":1,"undeclared_property":"test"}`},
		},
		"enum":     {`{"enum":["eur","usd",3]}`, []string{`"eur"`, `"usd"`, `3`}, []string{`"EUR"`}},
		"bounds":   {`{"type":"integer","minimum":5,"exclusiveMaximum":90}`, []string{`5`, `89`}, []string{`4`, `90`}},
		"exact":    {`{"type":"integer","maximum":18446744073709551615}`, []string{`18446744073709551615`}, []string{`18446744073709551616`}},
		"multiple": {`{"type":"number","multipleOf":0.05,"exclusiveMinimum":10,"maximum":10.12}`, []string{`10.05`, `10.1`}, []string{`10`, `10.12`}},
		"huge":     {`{"type":"number","minimum":1e300}`, []string{`1e+300`}, []string{`1`}},
		"lengths":  {`{"type":"string","minLength":2,"maxLength":3}`, []string{`"aa"`, `"aaa"`, `"ééé"`, `"日本語"`}, []string{`"a"`, `"aaaa"`}},
		"text":     {`{"type":"string"}`, []string{`""`, `"` + strings.Repeat("a", 5000) + `"`}, []string{`1`}},
		"pattern":  {`{"type":"string","pattern":"^INV-[0-9]{4}$"}`, []string{`"INV-0000"`, `"INV-9999"`}, []string{`1`}},
		"format":   {`{"type":"string","format":"date"}`, []string{`"2024-02-29"`}, []string{`"2030-02-30"`}},
		"list": {
			`{"type":"array","items":{"const":0}}`, []string{`[]`, `[0]`, `[` + strings.Repeat("0,", 99) + `0]`}, []string{`[1]`},
		},
		"set":   {`{"type":"array","items":{"enum":[1,2,3]},"uniqueItems":true,"minItems":3}`, []string{`[1,2,3]`}, []string{`[1,2]`, `[1,2,3,3]`}},
		"map":   {`{"type":"object","additionalProperties":{"type":"boolean"}}`, []string{`{}`, `{"key1":true}`}, []string{`{"key1":1}`}},
		"union": {`{"oneOf":[{"const":"a"},{"type":"object","required":["k"],"properties":{"k":{"const":2}}}]}`, []string{`"a"`, `{"k":2}`}, []string{`{}`}},
		"condition": {
			`{"type":"object","required":["k"],"properties":{"k":{"enum":[1,2]}},"if":{"properties":{"k":{"const":2}}},
			  "then":{"required":["x"],"properties":{"x":{"const":0}}}}`,
			[]string{`{"k":1}`, `{"k":2,"x":0}`}, []string{`{"k":2}`},
		},
		"recursion": {
			`{"type":"object","properties":{"next":{"$ref":"#"}}}`, []string{`{}`, `{"next":{"next":{"next":{}}}}`}, []string{`{"next":{"next":1}}`},
		},
		"draft 7": {
			`{"$schema":"http://json-schema.org/draft-07/schema#","type":"array","items":[{"const":1},{"const":2}],"additionalItems":false}`,
			[]string{`[1,2]`}, []string{`[1,2,2]`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			set := generate.Values(parse(t, c.schema), 1)
			require.Subset(t, texts(set.Valid), c.valid)
			require.Subset(t, texts(set.Invalid), c.invalid)
		})
	}
}

func TestPatternsAreMatchedUnderEverySeed(t *testing.T) {
	for _, keywords := range []string{
		`"pattern":"^[A-Z]{2}\\d{2}[A-Z0-9]{11,30}$"`,
		`"pattern":"^(draft|pay)_[0-9a-f]+$","minLength":30,"maxLength":32`,
		`"pattern":"^\\d+(\\.\\d{1,2})?$","maxLength":3`,
		`"pattern":"^x","minLength":10`,
		`"pattern":"\\.(md|txt)$","format":"uri"`,
		`"pattern":"@corp\\.test$","format":"email"`,
		`"allOf":[{"pattern":"^a_"},{"pattern":"_z$"}]`,
		`"pattern":"^\\p{Lu}[^a-z\\s]$"`,
		`"pattern":"^[\\u3041-\\u3096]+$"`,
		`"pattern":"^(?=.*[A-Z])(?=.*\\d)(?!.*\\s).{12,}$"`,
	} {
		s := parse(t, `{"type":"string",`+keywords+`}`)
		for seed := range uint64(20) {
			require.NotEmpty(t, generate.Values(s, seed).Valid, "%s, seed %d", keywords, seed)
		}
	}
}

func TestTheSeedAloneDecidesTheSamples(t *testing.T) {
	const text = `{"type":"object","properties":{"a":{"type":"integer"},"b":{"pattern":"^[a-z]+$"}},"patternProperties":{"^x":{},"^y":{}}}`
	of := func(seed uint64) []string { return texts(generate.Arguments(parse(t, text), seed).Valid) }
	require.Equal(t, of(1), of(1))
	require.NotEqual(t, of(1), of(2))
}

func TestSchemasThatNothingFitsGiveNoSamples(t *testing.T) {
	for _, text := range []string{
		`{"type":"object","required":["next"],"properties":{"next":{"$ref":"#"}}}`,
		`{"type":"string","minLength":2000000000}`,
		`{"type":"array","minItems":2000000000}`,
		`{"type":"integer","minimum":2,"maximum":1}`,
	} {
		require.Empty(t, generate.Values(parse(t, text), 1).Valid, text)
	}
}

func TestAWideRecursiveUnionStaysSmall(t *testing.T) {
	set := generate.Arguments(parse(t, `{"type":"object","required":["a","b","c"],
		"properties":{"a":{"$ref":"#/$defs/n"},"b":{"$ref":"#/$defs/n"},"c":{"$ref":"#/$defs/n"}},
		"$defs":{"n":{"anyOf":[{"$ref":"#"},{"type":"null"}]}}}`), 1)
	require.NotEmpty(t, set.Valid)
	for _, text := range texts(set.Valid) {
		require.Less(t, len(text), 10_000)
	}
}

func TestRealToolSchemasGetValidArguments(t *testing.T) {
	type tool struct{ InputSchema json.RawMessage }
	var schemas []json.RawMessage
	for _, row := range shareddata.Lines[tool](t, "github-tools.jsonl") {
		schemas = append(schemas, row.InputSchema)
	}
	for _, row := range shareddata.Lines[struct{ Before, After tool }](t, "github-tool-changes.jsonl") {
		schemas = append(schemas, row.Before.InputSchema, row.After.InputSchema)
	}
	for _, file := range []string{"bfcl-calls.jsonl", "arguments.jsonl"} {
		for _, row := range shareddata.Lines[struct{ Schema json.RawMessage }](t, file) {
			schemas = append(schemas, row.Schema)
		}
	}
	made := 0
	for _, text := range schemas {
		if len(generate.Arguments(parse(t, string(text)), 1).Valid) > 0 {
			made++
		} else {
			t.Logf("no valid arguments for %s", text)
		}
	}
	t.Logf("valid arguments for %d of %d schemas", made, len(schemas))
	require.GreaterOrEqual(t, made*100, len(schemas)*98)
}

func TestSchemasOfTheStandardSuiteGetValidValues(t *testing.T) {
	dir := shareddata.Path(t, "json-schema-test-suite")
	files, _ := filepath.Glob(filepath.Join(dir, "*.json"))
	formats, _ := filepath.Glob(filepath.Join(dir, "format", "*.json"))
	var made, total, refused int
	for _, file := range append(files, formats...) {
		data, err := os.ReadFile(file)
		require.NoError(t, err)
		type instance struct{ Valid bool }
		var groups []struct {
			Description string
			Schema      json.RawMessage
			Tests       []instance
		}
		require.NoError(t, json.Unmarshal(data, &groups))
		for _, group := range groups {
			s, err := compiled.Parse(group.Schema)
			if err != nil {
				refused++ // It needs a remote reference.
				continue
			}
			if !slices.Contains(group.Tests, instance{true}) {
				continue
			}
			if total++; len(generate.Values(s, 1).Valid) > 0 {
				made++
			} else {
				t.Logf("no valid value for %s: %s", filepath.Base(file), group.Description)
			}
		}
	}
	t.Logf("valid values for %d of %d schemas that have one; %d more do not compile", made, total, refused)
	require.Greater(t, total, 300)
	require.GreaterOrEqual(t, made*100, total*98)
}

func TestShrinkingEndsAtTheEdgeOfAFault(t *testing.T) {
	value, err := compiled.Decode([]byte(`{"n":9223372036854775807,"s":"plain 日本語","list":[1,[true],3]}`))
	require.NoError(t, err)
	fails := func(v any) bool {
		n, _ := v.(map[string]any)["n"].(json.Number)
		i, _ := n.Int64()
		s, _ := v.(map[string]any)["s"].(string)
		return i > 1000 && strings.Contains(s, "本")
	}
	for shrunk := true; shrunk; {
		shrunk = false
		for v := range generate.Smaller(value) {
			if shrunk = fails(v); shrunk {
				value = v
				break
			}
		}
	}
	require.JSONEq(t, `{"n":1001,"s":"本"}`, string(compiled.Encode(value)))
}

func TestNudgingNeverMakesAnotherHost(t *testing.T) {
	for _, text := range []string{"example.invalid", "192.0.2.1", "2001:db8::1", "https://example.invalid", "https://example.invalid/a", "ada@example.invalid"} {
		for v := range generate.Nudged(generate.Sample{Value: text}, 12345) {
			require.Regexp(t, `^https://example\.invalid/|@example\.invalid$`, v)
		}
	}
}
