package schema

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
)

// generator makes schemas and documents from a few shared names and values, so
// that they often fit each other and often just miss.
type generator struct {
	*rand.Rand
	draft string
}

func newGenerator(seed uint64) generator {
	g := generator{Rand: rand.New(rand.NewPCG(seed, 1))}
	g.draft = g.pick("draft/2020-12", "draft/2020-12", "draft/2019-09", "draft-07")
	return g
}

func (g generator) pick(options ...string) string { return options[g.IntN(len(options))] }

func (g generator) several(most int, one func() string) string {
	parts := make([]string, g.IntN(most+1))
	for i := range parts {
		parts[i] = one()
	}
	return strings.Join(parts, ",")
}

// members joins one text for each of some distinct names.
func (g generator) members(text func(name string) string) string {
	names := []string{`"a"`, `"b"`, `"ab"`, `"é/~"`}
	var parts []string
	for _, i := range g.Perm(len(names))[:g.IntN(len(names))] {
		parts = append(parts, text(names[i]))
	}
	return strings.Join(parts, ",")
}

func (g generator) number() string {
	return g.pick("0", "-0", "1", "1.0", "10e-1", "-1", "2", "3", "1.5", "0.15e1", "0.1", "0.3", "100", "1e2",
		"9007199254740993", "9007199254740992", "1e-30", "12345678901234567890123", "-2.50")
}

func (g generator) document(depth int) string {
	switch g.IntN(4 + 4*min(depth, 1)) {
	case 0:
		return g.pick("null", "true", "false")
	case 1, 2:
		return g.number()
	case 3:
		return g.pick(`""`, `"a"`, `"\u0061"`, `"ab"`, `"b"`, `"é"`, `"😀"`, `"\ud83d\ude00b"`, `"1"`, `"true"`, `"[1]"`, `"{\"a\":\"2\"}"`, `"2024-02-29"`, `"2023-02-29"`)
	case 4, 5:
		return "[" + g.several(3, func() string { return g.document(depth - 1) }) + "]"
	}
	return g.object(depth)
}

func (g generator) object(depth int) string {
	return "{" + g.members(func(name string) string {
		if g.IntN(8) == 0 {
			name = strings.Replace(name, "a", `\u0061`, 1)
		}
		return name + g.pick(":", " : ") + g.document(depth-1)
	}) + "}"
}

// root returns a schema. It may refer to itself in place, and so not compile.
func (g generator) root() string {
	return fmt.Sprintf(`{"$schema":"https://json-schema.org/%s/schema","definitions":{"x":%s},"allOf":[%s]}`, g.draft, g.schema(1), g.schema(3))
}

func (g generator) schema(depth int) string {
	switch g.IntN(14) {
	case 0:
		return g.pick("true", "false", "{}")
	case 1:
		return `{"$ref":` + g.pick(`"#/definitions/x"`, `"#/definitions/x"`, `"#"`) + "}"
	}
	keywords := map[string]json.RawMessage{}
	for range 1 + g.IntN(3) {
		keyword := g.assertion()
		if depth > 0 && g.IntN(3) > 0 {
			keyword = g.applicator(func() string { return g.schema(depth - 1) })
		}
		if err := json.Unmarshal([]byte("{"+keyword+"}"), &keywords); err != nil {
			panic(err)
		}
	}
	text, _ := json.Marshal(keywords)
	return string(text)
}

func (g generator) assertion() string {
	names := func() string { return "[" + g.members(func(name string) string { return name }) + "]" }
	switch g.IntN(13) {
	case 0, 1, 2:
		return `"type":` + g.pick(`"object"`, `"array"`, `"string"`, `"integer"`, `"number"`, `"boolean"`, `["null","integer"]`, `["object","string"]`)
	case 3:
		return `"const":` + g.document(1)
	case 4:
		return `"enum":["z",` + g.document(1) + "]"
	case 5:
		return g.pick(`"minimum":`, `"maximum":`, `"exclusiveMinimum":`, `"exclusiveMaximum":`) + g.number()
	case 6:
		return `"multipleOf":` + g.pick("2", "0.1", "1.5", "100", "1e-30", "12345678901234567890123")
	case 7:
		return `"` + g.pick("min", "max") + g.pick("Length", "Items", "Properties") + `":` + g.pick("0", "1", "2")
	case 8:
		return g.pick(`"pattern":"^a"`, `"pattern":"b$"`, `"format":"date"`, `"uniqueItems":true`)
	case 9:
		return g.pick(`"dependentRequired"`, `"dependencies"`) + `:{"a":` + names() + "}"
	case 10:
		return `"default":` + g.document(1)
	}
	return `"required":` + names()
}

func (g generator) applicator(sub func() string) string {
	list := func() string { return "[" + strings.TrimSuffix(sub()+","+g.several(2, sub), ",") + "]" }
	named := func() string { return "{" + g.members(func(name string) string { return name + ":" + sub() }) + "}" }
	switch g.IntN(12) {
	case 0, 1, 2:
		return `"properties":` + named()
	case 3, 4:
		return g.pick(`"allOf":`, `"anyOf":`, `"oneOf":`) + list()
	case 5:
		return `"if":` + sub() + g.pick(`,"then":`, `,"else":`, `,"then":`+sub()+`,"else":`) + sub()
	case 6:
		return g.pick(`"dependentSchemas":`, `"dependencies":`, `"patternProperties":`) + named()
	case 7:
		if g.draft == "draft/2020-12" {
			return `"prefixItems":` + list()
		}
		return `"items":` + list() + `,"additionalItems":` + sub()
	case 8:
		return `"contains":` + sub() + g.pick("", `,"minContains":0`, `,"minContains":2`, `,"maxContains":1`)
	case 9:
		return g.pick(`"unevaluatedProperties":`, `"unevaluatedItems":`) + g.pick("false", sub())
	}
	return g.pick(`"not":`, `"items":`, `"additionalProperties":`, `"propertyNames":`) + sub()
}
