package openapitool_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/adapter/openapitool"
)

var plain openapitool.Operation

func TestOpenAPIsKeywordsAreTranslated(t *testing.T) {
	r := newRig(t, describing(taking(`{type: object, required: [serial], properties: {
		serial: {$ref: "#/components/schemas/Serial"},
		pin: {type: string, writeOnly: true, format: password},
		note: {type: string, nullable: true, enum: [a, 1]},
		owner: {nullable: true, allOf: [{$ref: "#/components/schemas/Owner"}]},
		later: {type: [integer, "null"], exclusiveMaximum: 5},
		cents: {type: integer, minimum: 0, exclusiveMinimum: true, maximum: 9007199254740993, exclusiveMaximum: false},
		size: {type: integer, format: int32, default: 10, required: true},
		code: {type: string, pattern: "(unclosed"}}}`),
		`Serial: {type: string, readOnly: true}, Owner: {type: object, properties: {name: {type: string}}}`), plain, nil)

	r.accepts(`"note":"1"`, `"pin":"x"`, `"cents":9007199254740993`, `"later":4`, `"code":"any"`)
	r.refuses(`"serial":"x"`, `"size":2147483648`, `"cents":0`, `"cents":9007199254740994`, `"later":5`, `"note":"b"`, `"owner":{"admin":true}`, `"other":1`)
	r.accepts(`"note":null,"owner":null,"later":null`)
	require.Equal(t, `{"note":null,"owner":null,"later":null}`, r.body, "a default is not sent")
	require.Equal(t, []string{"pin"}, r.definition.Secrets)
}

func TestAllOfIsMergedAndKeepsEveryRule(t *testing.T) {
	r := newRig(t, describing(taking(`{allOf: [{$ref: "#/components/schemas/Base"}, {required: [n], properties: {n: {maximum: 20}, tag: {type: string}}}]}`),
		`Base: {type: object, properties: {n: {type: integer, maximum: 30, minimum: 1}}}`), plain, nil)
	r.accepts(`"n":20,"tag":"x"`)
	r.refuses(`"tag":"x"`, `"n":21`, `"n":0`)
}

func TestACycleIsCheckedAtAnyDepth(t *testing.T) {
	r := newRig(t, describing(taking(`{$ref: "#/components/schemas/Tree"}`),
		`Tree: {type: object, properties: {"leaf count": {type: integer}, kids: {type: array, items: {$ref: "#/components/schemas/Tree"}}}}`), plain, nil)
	r.accepts(`"kids":[{"kids":[{"kids":[{"leaf_count":1}]}]}]`)
	require.Equal(t, `{"kids":[{"kids":[{"kids":[{"leaf count":1}]}]}]}`, r.body)
	r.refuses(`"kids":[{"kids":[{"kids":[{"leaf_count":"many"}]}]}]`, `"kids":[{"kids":[{"x":1}]}]`)
}

func TestSharedSchemasAreWrittenOnce(t *testing.T) {
	schemas := `S40: {type: string}`
	for i := range 40 {
		schemas += fmt.Sprintf(`, S%d: {type: object, properties: {a: {$ref: "#/components/schemas/S%[2]d"}, b: {$ref: "#/components/schemas/S%[2]d"}}}`, i, i+1)
	}
	const root = `{$ref: "#/components/schemas/S0"}`
	r := newRig(t, describing(taking(root)+", "+giving(root), schemas), plain, nil)
	require.Less(t, len(r.definition.InputSchema), 10_000)
	require.Less(t, len(r.definition.OutputSchema), 1_000)
}

func TestABodyThatIsNoPlainObjectIsOneArgument(t *testing.T) {
	r := newRig(t, describing(taking(`{$ref: "#/components/schemas/Pet"}`), `
		Pet: {type: object, required: [kind], properties: {kind: {type: string}}, discriminator: {propertyName: kind},
			oneOf: [{$ref: "#/components/schemas/Cat"}, {$ref: "#/components/schemas/Dog"}]},
		Cat: {allOf: [{$ref: "#/components/schemas/Pet"}, {properties: {lives: {type: integer}}}]},
		Dog: {allOf: [{$ref: "#/components/schemas/Pet"}, {properties: {barks: {type: boolean}}}]}`), plain, nil)
	r.accepts(`"body":{"kind":"cat","lives":9}`)
	require.Equal(t, `{"kind":"cat","lives":9}`, r.body)
	r.refuses(`"body":{"lives":9}`, `"body":{"kind":"cat","admin":true}`)
}

func TestInputHidesFieldsAtAnyDepth(t *testing.T) {
	document := describing(taking(`{type: object, properties: {
		admin: {type: boolean},
		a.b: {type: string},
		lines: {type: array, items: {type: object, additionalProperties: true, required: [sku], properties: {sku: {type: string}, price: {type: integer}}}},
		to: {anyOf: [{type: object, properties: {mail: {type: string}}}, {type: object, properties: {phone: {type: string}}}]}}}`), "")
	r := newRig(t, document, openapitool.Operation{Input: []string{"id", "a.b", "lines.sku", "to.mail"}}, nil)
	r.accepts(`"a.b":"x","lines":[{"sku":"s"}],"to":{"mail":"m"}`)
	r.refuses(`"admin":true`, `"lines":[{"sku":"s","price":1}]`, `"to":{"phone":"1"}`)

	require.ErrorContains(t, refusal(document, openapitool.Operation{Input: []string{"id", "lines.skew"}}, nil), `nearest is "lines.sku"`)
	require.ErrorContains(t, refusal(document, openapitool.Operation{Input: []string{"id", "lines.price"}}, nil), `"sku" is required`)
	require.ErrorContains(t, refusal(document, openapitool.Operation{Input: []string{"admin"}}, nil), `"id" is required`)
}
