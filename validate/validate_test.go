package validate_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/validate"
)

func compile(t testing.TB, schema string, opts ...validate.Option) *validate.Schema {
	t.Helper()
	s, err := validate.Compile([]byte(schema), opts...)
	require.NoError(t, err)
	return s
}

func refuse(t testing.TB, schema, document string, opts ...validate.Option) *errors.Error {
	t.Helper()
	refusal, ok := errors.AsType[*errors.Error](compile(t, schema, opts...).Validate([]byte(document)))
	require.True(t, ok, "%s fits %s", document, schema)
	require.Equal(t, errors.KindValidation, refusal.Kind)
	return refusal
}

const pets = `{"oneOf":[
	{"properties":{"kind":{"const":"cat"},"lives":{"maximum":9}},"required":["kind"]},
	{"properties":{"kind":{"const":"dog"},"name":{"type":"string"}},"required":["kind","name"]}]}`

func TestViolationsSayWhereAndWhatWouldBeRight(t *testing.T) {
	const tree = `{"oneOf":[{"properties":{"op":{"const":"and"}},"required":["op"]},{"properties":{"op":{"const":"or"}},"required":["op"]},
		{"properties":{"field":{}},"required":["field"],"additionalProperties":false}]}`
	for _, c := range [][3]string{
		{`{"type":["integer","null"]}`, `"5"`, `: must be an integer or null, not a string`},
		{`{"type":"integer"}`, `5.5`, `: must be an integer, not a number with a fraction`},
		{`{"type":"string"}`, `5`, `: must be a string, not a number`},
		{`{"anyOf":[{"type":"array"},{"type":"null"}]}`, `true`, `: must be an array or null, not a boolean`},
		{`{"enum":["USD","EUR"]}`, `"eur"`, `: must be one of "USD", "EUR"; did you mean "EUR"?`},
		{`{"enum":["open","closed"]}`, `"pending"`, `: must be one of "open", "closed"`},
		{`{"oneOf":[{"const":"open"},{"const":"closed"},{"type":"null"}]}`, `"colsed"`, `: must be one of "open", "closed", null; did you mean "closed"?`},
		{`{"anyOf":[{"type":"integer"},{"const":"auto"}]}`, `"5"`, `: must be an integer, or "auto"`},
		{`{"oneOf":[{"enum":["auto","none"]},{"type":"object"}]}`, `"Auto"`, `: must be an object, or one of "auto", "none"; did you mean "auto"?`},
		{`{"anyOf":[{"type":"integer","minimum":1},{"const":"auto"}]}`, `0`, `: must be at least 1`},
		{`{"minimum":0.01,"multipleOf":0.01}`, `0.001`, `: must be a multiple of 0.01 | : must be at least 0.01`},
		{`{"exclusiveMaximum":9007199254740993}`, `9007199254740993`, `: must be less than 9007199254740993`},
		{`{"format":"date","maxLength":1}`, `"éé"`, `: must have at most 1 character, not 2 | : must have the format date, as in "2025-01-31"`},
		{`{"pattern":"^(?!x)"}`, `"x"`, `: must match the pattern ^(?!x)`},
		{`{"uniqueItems":true,"minItems":4}`, `[1,"a",1.0]`, `: must have at least 4 items, not 3 | : must not repeat an item, and items 0 and 2 are equal`},
		{`{"contains":{"const":1}}`, `[2]`, `: must have at least 1 item that fits "contains", not 0`},
		{`{"not":{}}`, `1`, `: must not fit the schema under "not"`},
		{`{"oneOf":[{},{}]}`, `1`, `: must fit only one alternative of "oneOf", and fits both number 1 and number 2`},
		{
			`{"properties":{"draft_id":{"type":"string"}},"required":["draft_id"],"additionalProperties":false}`, `{"draftId":"a"}`,
			`/draftId: is not a known property; did you mean "draft_id"? | /draft_id: is required, and must be a string`,
		},
		{`{"properties":{"a":{},"limit":{}},"additionalProperties":false}`, `{"a":1,"rows":2}`, `/rows: is not a known property; remove it, or use "limit"`},
		{
			`{"allOf":[{"properties":{"a":{"type":"string"}}}],"unevaluatedProperties":false}`, `{"b":1,"a":1}`,
			`/a: must be a string, not a number | /b: is not a known property; remove it`,
		},
		{`{"dependentRequired":{"a":["b"]}}`, `{"a":1}`, `/b: is required when "a" is given`},
		{`{"items":{"propertyNames":{"maxLength":2}}}`, `[{"a/c":1},{"ab":1}]`, `/0/a~1c: has a name that must have at most 2 characters, not 3`},
		{`{"allOf":[{"required":["a"]},{"required":["a"]}]}`, `{}`, `/a: is required`},
		{`{"anyOf":[{"required":["a"]},{"required":["b"]}]}`, `{}`, `: fits none of its alternatives: a is required; or b is required`},
		{pets, `{"lives":10,"kind":"cat"}`, `/lives: must be at most 9`},
		{pets, `{"kind":"dgo"}`, `/kind: must be one of "cat", "dog"; did you mean "dog"?`},
		{tree, `{"op":"AND","args":[]}`, `/op: must be one of "and", "or"; did you mean "and"?`},
		{tree, `{"op":"equals","field":"a"}`, `/op: is not a known property; remove it`},
		{pets, `{}`, `/kind: is required, and must be one of "cat", "dog"`},
		{`{}`, `{"a":{"b":1,"b":2}}`, `/a/b: this property is given more than once; give it once`},
		{`{}`, "{\n\"a\":[1,]}", `/a: JSON allows no comma before a closing bracket (line 2, column 8)`},
		{`{}`, `{"a":"x`, `/a: the text ends before the JSON value is complete (line 1, column 8)`},
		{`{}`, `{}{}`, `: more text follows the value; send exactly one JSON value (line 1, column 3)`},
	} {
		var got []string
		refusal := refuse(t, c[0], c[1])
		for _, v := range refusal.Violations {
			got = append(got, v.Pointer+": "+v.Message)
		}
		require.Equal(t, c[2], strings.Join(got, " | "))
		require.Zero(t, refusal.Omitted)
	}
}

func TestEveryRunAndGoroutineGivesTheSameError(t *testing.T) {
	const schema = `{"additionalProperties":{"pattern":"^(?!x)","maxLength":1},"propertyNames":{"minLength":3},"dependentRequired":{"k1":["a","b"],"k2":["a"]}}`
	document := "{" + list(50, func(i int) string { return fmt.Sprintf(`"k%d":"xx"`, i) }) + "}"
	patient := validate.WithLimits(validate.Limits{PatternTime: time.Hour})
	want, shared := refuse(t, schema, document, patient), compile(t, schema, patient)
	require.Equal(t, 113, len(want.Violations)+want.Omitted)
	got := make([]error, 64)
	var wg sync.WaitGroup
	for i := range got {
		wg.Go(func() {
			s := shared
			if i%4 == 0 {
				s, _ = validate.Compile([]byte(schema), patient)
			}
			got[i] = s.Validate([]byte(document))
		})
	}
	wg.Wait()
	for _, err := range got {
		require.Equal(t, want, err)
	}
}

func TestForeignSchemasKeepTheirMeaning(t *testing.T) {
	const (
		draft4    = `"$schema":"http://json-schema.org/draft-04/schema#",`
		draft7    = `"$schema":"http://json-schema.org/draft-07/schema#",`
		draft2019 = `"$schema":"https://json-schema.org/draft/2019-09/schema",`
	)
	for name, c := range map[string]struct{ schema, good, bad string }{
		"draft 4 bound":         {`{` + draft4 + `"minimum":1,"exclusiveMinimum":true}`, `2`, `1`},
		"draft 7 tuple":         {`{` + draft7 + `"items":[{"type":"string"}],"additionalItems":false}`, `["a"]`, `["a",1]`},
		"draft 7 beside $ref":   {`{` + draft7 + `"items":{"$ref":"#/definitions/a","const":1},"definitions":{"a":{"type":"integer"}}}`, `[2]`, `["a"]`},
		"2019 recursion":        {`{` + draft2019 + `"$recursiveAnchor":true,"type":"array","items":{"$recursiveRef":"#"}}`, `[[]]`, `[[1]]`},
		"unknown words":         {`{"type":"string","x-order":1,"nullable":true,"format":"colour"}`, `"a"`, `null`},
		"lookahead":             {`{"pattern":"^(?=.*\\d)(?!.*\\s).{4,}$"}`, `"abc1"`, `"abc1\n"`},
		"lookahead, loose":      {`{"pattern":"^(?!\\_)(?P<w>\\p{L}\\-)+$"}`, `"é-"`, `"é-\n"`},
		"lookahead in names":    {`{"patternProperties":{"^(?!x-)":false}}`, `{"x-a":1}`, `{"a":1}`},
		"backreference":         {`{"pattern":"^(\\w)\\1\\u00e9$"}`, `"aaé"`, `"abé"`},
		"a size past any int":   {`{"maxLength":18446744073709551615,"minItems":18446744073709551616}`, `"a"`, `[]`},
		"a size as a value":     {`{"const":{"maxLength":1e20}}`, `{"maxLength":1e20}`, `{"maxLength":2147483647}`},
		"the draft's own":       {`{"$ref":"https://json-schema.org/draft/2020-12/schema"}`, `{"items":{"type":"null"}}`, `{"items":{"type":1}}`},
		"regex format":          {`{"format":"regex"}`, `"(?=a)"`, `"("`},
		"signs in a time":       {`{"format":"date-time"}`, `"2025-01-31T01:02:03-05:00"`, `"2025-01-31T+1:02:03Z"`},
		"brackets in a query":   {`{"format":"uri"}`, `"http://[::1]/a?ids[]=1"`, `"http://example.com/a[1]"`},
		"an anchor oddly named": {`{"$id":"r","$ref":"l","$defs":{"a b/%":{"$dynamicAnchor":"i","items":{"type":"null"}},"l":{"$id":"l","items":{"$dynamicRef":"#i"},"$defs":{"i":{"$dynamicAnchor":"i"}}}}}`, `[[null]]`, `[[1]]`},
	} {
		t.Run(name, func(t *testing.T) {
			s := compile(t, c.schema)
			require.NoError(t, s.Validate([]byte(c.good)))
			require.Equal(t, invalid, errors.CodeOf(s.Validate([]byte(c.bad))))
		})
	}
}

func TestASchemaFileLoadsHoweverItWasSaved(t *testing.T) {
	for _, saved := range []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		text, err := saved.NewEncoder().String("{\r\n\t\"const\": \"é😀\"\r\n}\r\n")
		require.NoError(t, err)
		s := compile(t, text)
		require.NoError(t, s.Validate([]byte(`"é😀"`)))
		require.Error(t, s.Validate([]byte(`"e"`)))
	}
}

func TestABadSchemaIsAnErrorThatNamesTheCause(t *testing.T) {
	file := filepath.Join(t.TempDir(), "other.json")
	require.NoError(t, os.WriteFile(file, []byte(`{}`), 0o600))
	for schema, cause := range map[string]string{
		``:                                      "the text ends",
		`{"type":"string",}`:                    "no comma before",
		`{"type":"string","type":"null"}`:       "more than once",
		"{\"const\":\"caf\xe9\"}":               "not valid UTF-8",
		"\uFEFF{\"const\":\"caf\xe9\"}":         "not valid UTF-8",
		`{"properties":{"a":{"type":"float"}}}`: "/properties/a/type",
		`{"pattern":"(?=a"}`:                    "/pattern",
		`{"minimum":1e999999999}`:               "range of float64",
		`{"multipleOf":1e-1000001}`:             "range of float64",
		`{"$ref":"#/$defs/absent"}`:             "#/$defs/absent",
		`{"items":[{}]}`:                        "draft-07/schema#",
		`{"minimum":0,"exclusiveMinimum":true}`: "draft-04/schema#",
		`{"not":{"$ref":"#"}}`:                  "refers back to itself",
		`{"$ref":"other.json"}`:                 "nothing is loaded",
		`{"$schema":"urn:own"}`:                 "nothing is loaded",

		`{"$ref":"file:///` + strings.TrimPrefix(filepath.ToSlash(file), "/") + `"}`: "nothing is loaded",
		`{"enum":[` + list(4000, signs) + `]}`:                                       "too many objects and arrays",
		`{"title":"` + strings.Repeat("a", 1<<20) + `"}`:                             "the limit is 1048576",
		`{"anyOf":[` + strings.Repeat("{},", 100_000) + `{}]}`:                       "the limit is 16384",
	} {
		_, err := validate.Compile([]byte(schema))
		require.ErrorContains(t, err, cause, "%.80s", schema)
	}
}

func TestMisuseIsAnError(t *testing.T) {
	_, err := validate.Compile([]byte(`{}`), validate.WithLimits(validate.Limits{Depth: -1}))
	require.ErrorContains(t, err, "negative")
	require.ErrorContains(t, new(validate.Schema).Validate([]byte(`{}`)), "Compile")
}
