package toolcontract_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"net/url"
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/typepb"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/contracttest"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func probeOf[In, Out any](s contract.Spec[In, Out]) (*contract.Tool, error) {
	s.Name, s.Effect = "probe", sideeffect.ReadOnly
	s.Handler = func(context.Context, In) (out Out, _ error) { return out, nil }
	return contract.New(s)
}

type snakeOrder struct {
	OrderID int `json:"order_id"`
}

type selfDecoding snakeOrder

func (*selfDecoding) UnmarshalJSON([]byte) error { return nil }

func TestAMisnamedPropertyIsRefused(t *testing.T) {
	for _, name := range []string{"orderId", "ORDER_ID", "order-id"} {
		schema := `{"type":"object","properties":{"` + name + `":{}}}`
		_, err := probeOf(contract.Spec[snakeOrder, int]{InputSchema: []byte(schema)})
		require.ErrorContains(t, err, `the field is read from "order_id"`)
		_, err = probeOf(contract.Spec[struct{ All []*snakeOrder }, int]{InputSchema: []byte(
			`{"properties":{"All":{"items":{"anyOf":[{"$ref":"#/$defs/o"}]}}},"$defs":{"o":` + schema + `}}`)})
		require.ErrorContains(t, err, "All.OrderID")
		_, err = probeOf(contract.Spec[selfDecoding, int]{InputSchema: []byte(schema)})
		require.NoError(t, err)
	}
	_, err := probeOf(contract.Spec[snakeOrder, int]{InputSchema: []byte(`{"properties":{"orderId":{}},"allOf":[{"properties":{"order_id":{}}}]}`)})
	require.NoError(t, err)
}

func faultOf(_ *contract.Tool, err error) error { return err }

func TestATypeThatDisagreesWithItsSchemaIsRefused(t *testing.T) {
	for want, err := range map[string]error{
		"add the field": faultOf(probeOf(contract.Spec[snakeOrder, int]{InputSchema: []byte(`{"required":["iban"]}`)})),
		"has no field for it": faultOf(probeOf(contract.Spec[snakeOrder, int]{InputSchema: []byte(
			`{"required":["op"],"oneOf":[{"properties":{"op":{"const":"add"}}},{"properties":{"op":{"const":"remove"}}}]}`)})),
		"an error has no":   faultOf(probeOf(contract.Spec[snakeOrder, struct{ Err error }]{})),
		"a url.URL":         faultOf(probeOf(contract.Spec[snakeOrder, []*url.URL]{})),
		"use prototool.New": faultOf(probeOf(contract.Spec[*typepb.EnumValue, int]{})),
		"sql.NullString cannot be decoded": faultOf(probeOf(contract.Spec[struct{ Note sql.NullString }, int]{
			Types: map[reflect.Type]json.RawMessage{reflect.TypeFor[sql.NullString](): []byte(`{"type":["string","null"]}`)}})),
	} {
		require.ErrorContains(t, err, want)
	}
}

func TestHarmlessDifferencesAreNotRefused(t *testing.T) {
	for _, schema := range []string{
		`{"properties":{"version":{"const":2}},"required":["version"]}`,
		`{"properties":{"order_id":{"type":"null"},"note":{"type":"string"}}}`,
		`{"properties":{"order_id":{"type":["number","string"]}}}`,
	} {
		require.NoError(t, faultOf(probeOf(contract.Spec[snakeOrder, int]{InputSchema: []byte(schema)})), schema)
	}
	type unread struct {
		Err  error   `json:"-"`
		Link url.URL `jsonschema:"-"`
	}
	require.NoError(t, faultOf(probeOf(contract.Spec[unread, *emptypb.Empty]{})))
	require.NoError(t, faultOf(probeOf(contract.Spec[selfDecoding, int]{InputSchema: []byte(`{"required":["iban"]}`)})))
	require.NoError(t, faultOf(probeOf(contract.Spec[*descriptorpb.DescriptorProto_ReservedRange, int]{})), "a message of plain fields")
}

type taggedTransfer struct {
	Amount   int      `json:"amount" validate:"required,min=1"`
	Currency string   `json:"currency" binding:"omitempty,oneof=EUR USD"`
	Notify   []string `json:"notify,omitempty" validate:"max=3,dive,email"`
}

func TestValidatorTagsBecomeConstraints(t *testing.T) {
	tool, err := probeOf(contract.Spec[taggedTransfer, int]{})
	require.NoError(t, err)
	require.Contains(t, string(tool.Definition().InputSchema), `"enum":["EUR","USD",""]`)
	h := contracttest.New(t, toolcontract.Config{Tools: []*contract.Tool{tool}})
	require.NoError(t, h.Call("probe", `{"amount":1}`).Err)
	for arguments, pointer := range map[string]string{
		`{"amount":-500}`: "/amount", `{"amount":1,"currency":"GBP"}`: "/currency", `{"amount":1,"notify":["ann"]}`: "/notify/0",
	} {
		contracttest.RequireViolation(t, h.Call("probe", arguments), pointer)
	}
	contracttest.Conform(t, tool, contracttest.WithCases(20), contracttest.WithUntested("read_only_changes_nothing"))

	_, err = probeOf(contract.Spec[struct {
		A string `validate:"eqfield=B"`
		B int    `json:",string" validate:"min=1"`
		C int    `default:"0" validate:"min=1"`
	}, int]{})
	for _, want := range []string{`"eqfield=B" has no schema`, "in Check", "cannot be checked inside the string", "the tag default holds 0"} {
		require.ErrorContains(t, err, want)
	}
}

type SelfDecodingTransfer taggedTransfer

func (*SelfDecodingTransfer) UnmarshalJSON([]byte) error { return nil }

type Card struct{ Number string }

func TestAValidatorTagIsNeverIgnoredInSilence(t *testing.T) {
	type embedsCard struct {
		*Card `validate:"required"`
	}
	type hidden struct {
		ID string `json:"-" binding:"required"`
	}
	supplied := map[reflect.Type]json.RawMessage{reflect.TypeFor[taggedTransfer](): []byte(`{}`)}
	for want, err := range map[string]error{
		`taggedTransfer.Amount: the rule "required" cannot be enforced with an InputSchema`: faultOf(
			probeOf(contract.Spec[taggedTransfer, int]{InputSchema: []byte(`{}`)})),
		"SelfDecodingTransfer decodes itself":  faultOf(probeOf(contract.Spec[struct{ All []*SelfDecodingTransfer }, int]{})),
		"has a schema of its own":              faultOf(probeOf(contract.Spec[struct{ One taggedTransfer }, int]{Types: supplied})),
		`embedsCard.Card: the rule "required"`: faultOf(probeOf(contract.Spec[embedsCard, int]{})),
		"hidden.ID: it is not in the JSON":     faultOf(probeOf(contract.Spec[hidden, int]{})),
	} {
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, "IgnoreValidatorTags")
	}
}

func TestValidatorTagsAreUnreadInOutputsAndWhenIgnored(t *testing.T) {
	type pair struct {
		A string `validate:"eqfield=B"`
		B string `binding:"min=3"`
	}
	tool, err := probeOf(contract.Spec[pair, pair]{IgnoreValidatorTags: true})
	require.NoError(t, err)
	h := contracttest.New(t, toolcontract.Config{Tools: []*contract.Tool{tool}})
	require.NoError(t, h.Call("probe", `{"A":"x","B":""}`).Err)
	require.NoError(t, faultOf(probeOf(contract.Spec[snakeOrder, pair]{})))
	require.NoError(t, faultOf(probeOf(contract.Spec[pair, int]{IgnoreValidatorTags: true, InputSchema: []byte(`{}`)})))
}
