package contract_test

import (
	"encoding/json"
	"log/slog"
	"math/big"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/contract"
)

func typesDefinition[T any](t *testing.T) contract.Definition {
	t.Helper()
	tool, err := contract.New(typesSpec[T]())
	require.NoError(t, err)
	return tool.Definition()
}

// typesHas checks the schemas of a property of type T. The output's is the input's unless given.
func typesHas[T any](t *testing.T, input string, output ...string) {
	t.Helper()
	t.Run(reflect.TypeFor[T]().String(), func(t *testing.T) {
		d := typesDefinition[typesOne[T]](t)
		for i, schema := range []json.RawMessage{d.InputSchema, d.OutputSchema} {
			var root struct{ Properties map[string]json.RawMessage }
			require.NoError(t, json.Unmarshal(schema, &root))
			require.Equal(t, append(append([]string{input}, output...), input)[i], string(root.Properties["v"]))
		}
	})
}

func TestSchemasOfGoTypes(t *testing.T) {
	const dateTime = `{"type":"string","format":"date-time"}`
	typesHas[bool](t, `{"type":"boolean"}`)
	typesHas[int](t, `{"type":"integer"}`)
	typesHas[int64](t, `{"type":"integer"}`)
	typesHas[uint64](t, `{"type":"integer","minimum":0}`)
	typesHas[int8](t, `{"type":"integer","minimum":-128,"maximum":127}`)
	typesHas[uint32](t, `{"type":"integer","minimum":0,"maximum":4294967295}`)
	typesHas[float32](t, `{"type":"number"}`)
	typesHas[json.Number](t, `{"type":"number"}`)
	typesHas[big.Int](t, `{"type":"integer"}`)
	typesHas[any](t, `{}`)
	typesHas[json.RawMessage](t, `{}`)
	typesHas[*any](t, `{}`)
	typesHas[*string](t, `{"type":"string"}`, `{"type":["string","null"]}`)
	typesHas[**string](t, `{"type":"string"}`, `{"type":["string","null"]}`)
	typesHas[[]string](t, `{"type":"array","items":{"type":"string"}}`)
	typesHas[[]*bool](t, `{"type":"array","items":{"type":["boolean","null"]}}`)
	typesHas[[]*big.Int](t, `{"type":"array","items":{"type":"integer"}}`, `{"type":"array","items":{"type":["integer","null"]}}`)
	typesHas[[]byte](t, `{"type":"string","contentEncoding":"base64"}`)
	typesHas[[2]byte](t, `{"type":"array","items":{"type":"integer","minimum":0,"maximum":255},"minItems":2,"maxItems":2}`)
	typesHas[map[string]any](t, `{"type":"object","additionalProperties":{}}`)
	typesHas[map[uint8]any](t, `{"type":"object","propertyNames":{"pattern":"^(0|[1-9][0-9]*)$"},"additionalProperties":{}}`)
	typesHas[map[uuid.UUID]any](t, `{"type":"object","propertyNames":{"format":"uuid"},"additionalProperties":{}}`)
	typesHas[map[typesColor]any](t, `{"type":"object","propertyNames":{"enum":["red","green"]},"additionalProperties":{}}`)
	typesHas[map[typesLevel]any](t, `{"type":"object","propertyNames":{"enum":["0","1"]},"additionalProperties":{}}`)
	typesHas[struct{}](t, `{"type":"object","properties":{},"additionalProperties":false}`)
	typesHas[time.Time](t, dateTime)
	typesHas[typesStamp](t, dateTime)
	typesHas[struct{ typesStamp }](t, dateTime)
	typesHas[struct{ *time.Time }](t, dateTime)
	typesHas[time.Duration](t, `{"type":"integer","description":"A duration in nanoseconds."}`)
	typesHas[uuid.UUID](t, `{"type":"string","format":"uuid"}`)
	typesHas[struct{ uuid.UUID }](t, `{"type":"string","format":"uuid"}`)
	typesHas[netip.Addr](t, `{"type":"string"}`)
	typesHas[big.Rat](t, `{"type":"string"}`)
	typesHas[slog.Level](t, `{"type":"string"}`)
	typesHas[typesPoint](t, `{"type":"string"}`)
	typesHas[typesLevel](t, `{"type":"string","enum":["low","high"]}`)
	typesHas[*typesColor](t, `{"type":"string","enum":["red","green"]}`, `{"type":["string","null"],"enum":["red","green",null]}`)
	typesHas[typesCents](t, `{"type":"integer","minimum":0,"description":"Cents."}`)
	typesHas[contract.Field[int]](t, `{"type":["integer","null"]}`)
	typesHas[*typesTree](t, `{"$ref":"#/$defs/typesTree"}`, `{"anyOf":[{"$ref":"#/$defs/typesTree"},{"type":"null"}]}`)
}

func TestEmbeddedFieldsArePromotedAndShadowedInOrder(t *testing.T) {
	require.Equal(t, `{"type":"object","properties":{"first":{"type":"boolean"},"created":{"type":"integer"},"owner":{"type":"string"},`+
		`"Label":{"type":"string"},"TypesCode":{"type":"string"},"id":{"type":"integer"},"-":{"type":"string"}},`+
		`"required":["first","created","TypesCode","id","-"],"additionalProperties":false}`,
		string(typesDefinition[typesEmbedding](t).InputSchema))
}

func TestWhichFieldsAreRequired(t *testing.T) {
	d := typesDefinition[struct {
		Plain    string
		List     []string
		Pointer  *string
		Empty    string `json:",omitempty"`
		Zero     string `json:",omitzero"`
		Default  string `default:"x"`
		Three    contract.Field[string]
		Forced   *string `json:",omitempty" required:"true"`
		Released string  `required:"false"`
	}](t)
	require.Contains(t, string(d.InputSchema), `"required":["Plain","List","Forced"]`)
	require.Contains(t, string(d.OutputSchema), `"required":["Plain","List"]`)
}

func TestOnlyRecursiveTypesUseReferences(t *testing.T) {
	require.NotContains(t, string(typesDefinition[struct{ From, To typesAudit }](t).InputSchema), "$ref")

	tree := `"type":"object","properties":{"name":{"type":"string"},"children":{"type":"array","items":{"$ref":"#/$defs/typesTree"}},` +
		`"next":{"$ref":"#/$defs/typesTree"}},"required":["name"],"additionalProperties":false`
	require.Equal(t, `{`+tree+`,"$defs":{"typesTree":{`+tree+`}}}`, string(typesDefinition[typesTree](t).InputSchema))
}

type typesChain[T any] struct {
	Value T              `json:"value"`
	Next  *typesChain[T] `json:"next,omitempty"`
}

func TestRecursiveTypesOfOneNameKeepApart(t *testing.T) {
	call := typesCaller(t, typesSpec[struct {
		A typesChain[int]
		B typesChain[bool]
	}]())
	require.NoError(t, call(`{"A":{"value":1,"next":{"value":2}},"B":{"value":true,"next":{"value":false}}}`).Err)
	typesRefusedAt(t, call(`{"A":{"value":1},"B":{"value":true,"next":{"value":2}}}`), "/B/next/value")
}

func TestUntypedRoots(t *testing.T) {
	for _, d := range []contract.Definition{typesDefinition[any](t), typesDefinition[json.RawMessage](t)} {
		require.Equal(t, `{"type":"object"}`, string(d.InputSchema))
		require.Equal(t, `{}`, string(d.OutputSchema))
	}
}

func TestASuppliedSchemaKeepsItsReferences(t *testing.T) {
	call := typesCaller(t, typesSpec[struct{ A, B typesNested }]())
	require.NoError(t, call(`{"A":[[1],{"$ref":"#"}],"B":1}`).Err)
	require.Error(t, call(`{"A":[[2]],"B":1}`).Err)
}

func TestAForeignTypeCanBeGivenASchema(t *testing.T) {
	for name, schema := range map[string]string{
		"plain":   `{"type":"array","items":{"type":"integer"}}`,
		"draft 7": `{"$schema":"http://json-schema.org/draft-07/schema#","items":[{"$ref":"#/definitions/n"}],"definitions":{"n":{"type":"integer"}}}`,
		"with id": `{"$id":"urn:example:opaque","items":{"$ref":"#/$defs/n"},"$defs":{"n":{"type":"integer"}}}`,
	} {
		t.Run(name, func(t *testing.T) {
			spec := typesSpec[struct {
				A typesOpaque
				B *typesOpaque
			}]()
			spec.Types = map[reflect.Type]json.RawMessage{reflect.TypeFor[typesOpaque](): json.RawMessage(schema)}
			call := typesCaller(t, spec)
			require.Equal(t, `{"A":[7],"B":null}`, string(call(`{"A":[7]}`).Output))
			typesRefusedAt(t, call(`{"A":[true]}`), "/A/0")
		})
	}
}

type TypesDescribed struct{ N int }

func (TypesDescribed) JSONSchema() json.RawMessage { return json.RawMessage(`{"type":"object"}`) }

func TestEveryFaultOfATypeIsReportedWithItsField(t *testing.T) {
	type selfPointer *selfPointer
	type bareTime time.Time
	type order struct {
		Bare    bareTime
		Opaque  typesOpaque
		Again   []typesOpaque
		Day     typesDay
		Channel chan int
		Lines   []struct{ Price complex128 }
		Keys    map[float64]string
		Failure error
		Loop    selfPointer
		Hidden  struct{ *typesAudit }
		Three   *contract.Field[int]
		Wider   struct {
			TypesDescribed
			More int
		}
	}
	_, err := contract.New(typesSpec[order]())
	require.Error(t, err)
	for field, says := range map[string]string{
		"Opaque": "unknown shape", "Again": "unknown shape", "Day": "unknown shape", "Channel": "no form in JSON",
		"Lines.Price": "no form in JSON", "Keys": "cannot be the key", "Failure": "interface", "Loop": "no form in JSON",
		"Hidden.ID": "unexported", "Three": "remove the pointer", "Wider": "embeds", "Bare": "always be {}",
	} {
		_, line, found := strings.Cut(err.Error(), "order."+field+": ")
		require.True(t, found, "%s in %v", field, err)
		line, _, _ = strings.Cut(line, "\n")
		require.Contains(t, line, says)
	}
}

func TestAPromotedMethodDoesNotDescribeTheOuterStruct(t *testing.T) {
	d := typesDefinition[struct {
		TypesCode
		TypesCents `json:"price"`
		TypesColor `json:"color"`
	}](t)
	require.Contains(t, string(d.InputSchema), `"price":{"type":"integer","minimum":0,`)
	require.Contains(t, string(d.InputSchema), `"required":["TypesCode","price","color"]`)
}

type (
	TypesCents = typesCents
	TypesColor = typesColor
)

func TestSecretsAreFoundAtAnyDepth(t *testing.T) {
	type card struct {
		Number string `json:"number" secret:"true"`
		Holder string `json:"holder" secret:"false"`
	}
	d := typesDefinition[struct {
		Cards      map[string][]*card
		PIN        contract.Field[typesOne[card]] `json:"pin,omitzero" secret:"true"`
		TypesOwner `secret:"true"`
	}](t)
	require.Equal(t, []string{"Label", "Tie", "number", "owner", "pin"}, d.Secrets)
}
