package schema

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const orderSchema = `{"type":"object","additionalProperties":false,"required":["lines"],"properties":{
	"lines":{"type":"array","items":{"$ref":"#/$defs/line"}},
	"rush":{"type":"boolean","default":false}},
	"$defs":{"line":{"type":"object","additionalProperties":false,"required":["sku","qty"],"properties":{
		"sku":{"type":"string"},"qty":{"type":"integer","minimum":1},"note":{"type":"string"}}}}}`

// withV is the schema of an object with one optional property, v.
func withV(schema string) string { return `{"type":"object","properties":{"v":` + schema + `}}` }

const shapes = `{"oneOf":[
	{"properties":{"kind":{"const":"count"},"n":{"type":"integer"},"unit":{"enum":["kg","g"]},"step":{"default":1}},"required":["kind"]},
	{"properties":{"kind":{"const":"code"},"n":{"type":"string"}},"required":["kind"]}]}`

// withXY is the schema of an object with two optional strings, and a rule about them.
func withXY(rule string) string {
	return `{"properties":{"x":{"type":"string"},"y":{"type":"string"}},` + rule + `}`
}

func TestSlipsAreRepairedAndListed(t *testing.T) {
	for name, c := range map[string]struct{ schema, sent, want, at string }{
		"blank text":             {withV(`{}`), " \n", `{}`, ""},
		"encoded twice":          {withV(`{"type":"string"}`), `"{\"v\":\"5\"}"`, `{"v":"5"}`, ""},
		"encoded twice, no type": {`{}`, `"{\"v\":1}"`, `{"v":1}`, ""},
		"indented in a string":   {withV(`{"type":"array"}`), "{\"v\":\"[\n 1\n]\n\"}", `{"v":[1]}`, "/v"},
		"enum of integers":       {withV(`{"enum":[1,2]}`), `{"v":"2"}`, `{"v":2}`, "/v"},
		"under allOf":            {withV(`{"allOf":[{"minimum":1},{"type":"number"}]}`), `{"v":"1.10"}`, `{"v":1.10}`, "/v"},
		"map value":              {`{"additionalProperties":{"type":"boolean"}}`, `{"a/b":"true"}`, `{"a/b":true}`, "/a~1b"},
		"patterned member":       {`{"patternProperties":{"^n":{"type":"integer"}}}`, `{"n":"1","s":"1"}`, `{"n":1,"s":"1"}`, "/n"},
		"tuple":                  {withV(`{"prefixItems":[{"type":"string"},{"type":"integer"}]}`), `{"v":["1","1"]}`, `{"v":["1",1]}`, "/v/1"},
		"tagged branch":          {shapes, `{"n":"7","kind":"count"}`, `{"n":7,"kind":"count","step":1}`, "/n"},
		"null in tagged branch":  {shapes, `{"unit":null,"kind":"count","step":2}`, `{"kind":"count","step":2}`, "/unit"},
		"conditional":            {`{"if":{"required":["a"]},"then":{"properties":{"v":{"type":"integer"}}}}`, `{"a":0,"v":"1"}`, `{"a":0,"v":1}`, "/v"},
		"every branch agrees": {
			`{"anyOf":[{"properties":{"v":{"type":"integer"}}},{"properties":{"v":{"type":"boolean"}}}]}`, `{"v":"1"}`, `{"v":1}`, "/v",
		},
		"large integer":               {withV(`{"type":"integer"}`), `{"v":9.007199254740993e15}`, `{"v":9007199254740993}`, "/v"},
		"integer beside a $ref":       {`{"properties":{"v":{"type":"integer","$ref":"#/$defs/a"}},"$defs":{"a":{}}}`, `{"v":5.0}`, `{"v":5}`, "/v"},
		"negative zero":               {withV(`{"type":"integer"}`), `{"v":-0}`, `{"v":0}`, "/v"},
		"null, then default":          {withV(`{"type":"integer","default":3}`), `{"v":null}`, `{"v":3}`, "/v"},
		"null for the first of anyOf": {withXY(`"anyOf":[{"required":["x"]},{"required":["y"]}]`), `{"x":null,"y":"a"}`, `{"y":"a"}`, "/x"},
		"null for the first of oneOf": {
			withXY(`"oneOf":[{"properties":{"x":{}},"required":["x"]},{"required":["y"]}]`), `{"x":null,"y":"a"}`, `{"y":"a"}`, "/x",
		},
		"null that requires itself": {withXY(`"dependentSchemas":{"x":{"required":["x","y"]}}`), `{"x":null}`, `{}`, "/x"},
		"unevaluated member": {
			`{"allOf":[{"properties":{"s":{}}}],"unevaluatedProperties":{"type":"integer"}}`, `{"s":"1","n":"1"}`, `{"s":"1","n":1}`, "/n",
		},
		"member that a later branch evaluates": {
			`{"anyOf":[{},{"properties":{"s":{}}}],"unevaluatedProperties":{"type":"integer"}}`, `{"s":"1","n":"1"}`, `{"s":"1","n":1}`, "/n",
		},
		"unevaluated item":    {withV(`{"prefixItems":[true],"unevaluatedItems":{"type":"integer"}}`), `{"v":["1",1.0]}`, `{"v":["1",1]}`, "/v/1"},
		"tab where no schema": {`{}`, "{\"a\":[\"x\ty\"]}", `{"a":["x\ty"]}`, "/a/0"},
	} {
		t.Run(name, func(t *testing.T) {
			s := compile(t, c.schema)
			value, repairs, err := s.Prepare([]byte(c.sent), defaultMode())
			require.Nil(t, err)
			require.Equal(t, c.want, string(value))
			require.Len(t, repairs, 1)
			require.Equal(t, c.at, repairs[0].Pointer)
			require.Equal(t, strings.Contains(c.sent, "null"), repairs[0].Dropped)

			strict := defaultMode()
			strict.Strict = true
			value, repairs, err = s.Prepare([]byte(c.sent), strict)
			require.Empty(t, repairs)
			require.True(t, err != nil || string(value) == c.sent, "%s", value)
		})
	}
}

func TestARepairThatChangesAConditionLeadsToTheNext(t *testing.T) {
	for _, c := range [][3]string{
		{`{"properties":{"a":{"type":"integer"},"b":{"type":"string"}},"dependentSchemas":{"a":{"required":["b"]}}}`, `{"a":null,"b":null}`, `{}`},
		{`{"properties":{"a":{"type":"boolean"}},"if":{"properties":{"a":{"const":true}}},"then":` + withV(`{"type":"integer"}`) + `}`, `{"a":"true","v":"1"}`, `{"a":true,"v":1}`},
	} {
		value, repairs, err := compile(t, c[0]).Prepare([]byte(c[1]), defaultMode())
		require.Nil(t, err)
		require.Equal(t, c[2], string(value))
		require.Len(t, repairs, 2)
	}
}

func TestWhatMightLoseMeaningIsRefused(t *testing.T) {
	for name, c := range map[string]struct{ schema, sent, at string }{
		"leading zeros":       {withV(`{"type":"integer"}`), `{"v":"007"}`, "/v"},
		"padded number":       {withV(`{"type":"integer"}`), `{"v":"7 "}`, "/v"},
		"empty string":        {withV(`{"type":"integer"}`), `{"v":""}`, "/v"},
		"quoted fraction":     {withV(`{"type":"integer"}`), `{"v":"7.5"}`, "/v"},
		"quoted twice":        {withV(`{"type":"integer"}`), `{"v":"\"7\""}`, "/v"},
		"capital True":        {withV(`{"type":"boolean"}`), `{"v":"True"}`, "/v"},
		"one for true":        {withV(`{"type":"boolean"}`), `{"v":"1"}`, "/v"},
		"number for a string": {withV(`{"type":"string"}`), `{"v":7}`, "/v"},
		"enum's case":         {withV(`{"enum":["EUR"]}`), `{"v":"eur"}`, "/v"},
		"a branch has strings": {
			withV(`{"anyOf":[{"type":"integer"},{"type":"string","minLength":5}]}`), `{"v":"7"}`, "/v",
		},
		"null for required":                   {orderSchema, `{"lines":null}`, "/lines"},
		"null for what another part requires": {withXY(`"allOf":[{"required":["x"]}]`), `{"x":null}`, "/x"},
		"null for unknown":                    {orderSchema, `{"lines":[],"approved":null}`, "/approved"},
		"null in a map":                       {`{"additionalProperties":{"type":"string"}}`, `{"a":null}`, "/a"},
		"other control":                       {`{}`, "{\"a\":\"\x01\"}", "/a"},
		"invalid UTF-8":                       {`{}`, "{\"a\":\"\xff\"}", "/a"},
		"half a surrogate":                    {`{}`, `{"a":"\ud83d"}`, "/a"},
		"single quotes":                       {`{}`, `{'a':1}`, ""},
		"escaped duplicate":                   {`{}`, `{"a":1,"\u0061":1}`, "/a"},
		"array of arguments":                  {`{}`, `[]`, ""},
		"required default":                    {`{"required":["v"],"properties":{"v":{"default":1}}}`, `{}`, "/v"},
	} {
		t.Run(name, func(t *testing.T) {
			_, _, err := compile(t, c.schema).Prepare([]byte(c.sent), defaultMode())
			require.NotNil(t, err)
			require.Equal(t, codeInvalid, err.Code)
			require.Equal(t, []string{c.at}, pointers(err))
		})
	}
}

func TestAWriteWithParametersNeedsItsArguments(t *testing.T) {
	write := defaultMode()
	write.Write = true
	for _, sent := range []string{"", "null"} {
		for _, schema := range []string{withV(`{}`), `{"$ref":"#/$defs/a","$defs":{"a":` + withV(`{}`) + `}}`} {
			_, _, err := compile(t, schema).Prepare([]byte(sent), write)
			require.Equal(t, "The arguments are missing.", err.Message)
		}
		value, _, err := compile(t, `{"type":"object","additionalProperties":false}`).Prepare([]byte(sent), write)
		require.Nil(t, err)
		require.Equal(t, `{}`, string(value))
	}
}

func TestDefaultsAreFilledOnlyWhereTheyFit(t *testing.T) {
	for name, c := range map[string]struct{ schema, sent, want string }{
		"exactly":             {withV(`{"default":9007199254740993}`), `{}`, `{"v":9007199254740993}`},
		"as an integer":       {withV(`{"type":"integer","default":5.0}`), `{}`, `{"v":5}`},
		"not over a value":    {withV(`{"default":1}`), `{ "v": null }`, `{ "v": null }`},
		"not when invalid":    {withV(`{"type":"integer","default":"5"}`), `{}`, `{}`},
		"in items":            {withV(`{"items":` + withV(`{"default":1}`) + `}`), `{"v":[{},{"v":2}]}`, `{"v":[{"v":1},{"v":2}]}`},
		"in a default":        {withV(`{"default":{},"properties":{"w":{"default":1}}}`), `{}`, `{"v":{"w":1}}`},
		"not without parent":  {withV(withV(`{"default":1}`)), `{}`, `{}`},
		"through a reference": {`{"properties":{"v":{"$ref":"#/$defs/d"}},"$defs":{"d":{"default":1}}}`, `{}`, `{"v":1}`},
		"once when recursive": {withV(`{"$ref":"#","default":{}}`), `{}`, `{"v":{}}`},
		"of its own branch":   {shapes, `{"kind":"code","n":"7"}`, `{"kind":"code","n":"7"}`},
		"not to spoil a call": {`{"maxProperties":1,"properties":{"v":{"default":1}}}`, `{"a":1}`, `{"a":1}`},
		"past one that spoils": {
			`{"properties":{"a":{"default":1},"b":{},"dry_run":{"default":true}},"oneOf":[{"required":["a"]},{"required":["b"]}]}`,
			`{"b":2}`, `{"b":2,"dry_run":true}`,
		},
		"past one that spoils a child": {
			`{"properties":{"v":{"items":{"maxProperties":1,"properties":{"w":{"default":1}}}},"dry_run":{"default":true}}}`,
			`{"v":[{"a":1},{}]}`, `{"v":[{"a":1},{"w":1}],"dry_run":true}`,
		},
		"past those that spoil a parent": {
			`{"properties":{"v":{"uniqueItems":true,"items":{"properties":{"w":{"default":1}}}},"dry_run":{"default":true}}}`,
			`{"v":[{"w":1},{}]}`, `{"v":[{"w":1},{}],"dry_run":true}`,
		},
		"past one that misfits": {
			`{"properties":{"a":{"default":1},"b":{"default":2}},"allOf":[{"properties":{"a":{"minimum":5}}}]}`, `{}`, `{"b":2}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, strict := range []bool{false, true} {
				mode := defaultMode()
				mode.Strict = strict
				value, repairs, err := compile(t, c.schema).Prepare([]byte(c.sent), mode)
				require.Nil(t, err)
				require.Empty(t, repairs)
				require.Equal(t, c.want, string(value))
			}
		})
	}
}

func TestAnyMixOfSlipsIsRepairedToWhatWasMeant(t *testing.T) {
	s, random := compile(t, orderSchema), rand.New(rand.NewPCG(1, 2))
	slip := func(text string) string {
		if random.IntN(3) > 0 {
			return text
		}
		quoted, _ := json.Marshal(text)
		return string(quoted)
	}
	for range 1000 {
		var meant, sent []string
		for range random.IntN(4) {
			qty := 1 + random.Uint64N(1<<63)
			meant = append(meant, fmt.Sprintf(`{"sku":"%d","qty":%d}`, qty, qty))
			spelled := fmt.Sprint(qty, []string{"", ".0", "e0", "0E-1"}[random.IntN(4)])
			sent = append(sent, slip(fmt.Sprintf(`{%s"sku":"%d","qty":%s}`, []string{"", `"note":null,`}[random.IntN(2)], qty, slip(spelled))))
		}
		args := slip(`{"lines":` + slip("["+strings.Join(sent, ",")+"]") + `,"rush":` + slip("true") + "}")
		value, _, err := s.Prepare([]byte(args), defaultMode())
		require.Nil(t, err, args)
		require.Equal(t, `{"lines":[`+strings.Join(meant, ",")+`],"rush":true}`, string(value))
	}
}

func TestManyRepairsAreCountedAndDroppedNullsStillShow(t *testing.T) {
	lines := strings.Repeat(`{"sku":"a","qty":"1"},`, 500) + `{"sku":"a","qty":1,"note":null}`
	_, repairs, err := compile(t, orderSchema).Prepare([]byte(`{"lines":[`+lines+`]}`), defaultMode())
	require.Nil(t, err)
	require.Len(t, repairs, 102)
	require.Equal(t, "/lines/500/note", repairs[100].Pointer)
	require.Equal(t, "400 more slips were mended", repairs[101].Message)
}

func TestLimitsHoldForWhatRepairsAndDefaultsProduce(t *testing.T) {
	deep := strings.Repeat("[", 128) + strings.Repeat("]", 128)
	for name, c := range map[string]struct{ schema, sent string }{
		"depth":    {withV(`{"type":"array"}`), `{"v":"` + deep + `"}`},
		"range":    {withV(`{"type":"number"}`), `{"v":"1e999999999"}`},
		"integers": {withV(`{"items":{"type":"integer"}}`), `{"v":[` + strings.Repeat("1e99,", 50_000) + `1]}`},
		"defaults": {withV(`{"items":` + withV(`{"default":"`+strings.Repeat("x", 10_000)+`"}`) + `}`), `{"v":[` + strings.Repeat("{},", 100_000) + `{}]}`},
	} {
		_, _, err := compile(t, c.schema).Prepare([]byte(c.sent), defaultMode())
		require.NotNil(t, err, name)
		require.Equal(t, codeTooLarge, err.Code, name)
	}
}

func TestARecursiveFilterIsRepairedAtAnyDepth(t *testing.T) {
	const filter = `{"oneOf":[
		{"properties":{"op":{"const":"and"},"args":{"items":{"$ref":"#"}}},"required":["op","args"]},
		{"properties":{"op":{"const":"or"},"args":{"items":{"$ref":"#"}}},"required":["op","args"]},
		{"properties":{"op":{"const":"eq"},"n":{"type":"integer"}},"required":["op","n"]}]}`
	nest := func(n string) string {
		return strings.Repeat(`{"args":[`, 60) + `{"op":"eq","n":` + n + `}` + strings.Repeat(`],"op":"or"}`, 60)
	}
	value, _, err := compile(t, filter).Prepare([]byte(nest(`"1"`)), defaultMode())
	require.Nil(t, err)
	require.Equal(t, nest("1"), string(value))
}
