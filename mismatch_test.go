package toolcontract_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"log/slog"
	"net/url"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/typepb"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/contracttest"
	"github.com/toolcontract/toolcontract/internal/testkit/conform"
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

func TestOtherMismatchesAreWarnedOfOnceAndFailConform(t *testing.T) {
	built := func(tool *contract.Tool, err error) *contract.Tool {
		require.NoError(t, err)
		return tool
	}
	for want, tool := range map[string]*contract.Tool{
		"has no field for it": built(probeOf(contract.Spec[snakeOrder, int]{InputSchema: []byte(`{"required":["iban"]}`)})),
		"set ValidatorTags":   built(probeOf(contract.Spec[taggedTransfer, int]{})),
		"an error has no":     built(probeOf(contract.Spec[snakeOrder, struct{ Err error }]{})),
		"a url.URL":           built(probeOf(contract.Spec[snakeOrder, []*url.URL]{})),
		"use prototool.New":   built(probeOf(contract.Spec[*typepb.EnumValue, int]{})),
		"sql.NullString cannot be decoded": built(probeOf(contract.Spec[struct{ Note sql.NullString }, int]{
			Types: map[reflect.Type]json.RawMessage{reflect.TypeFor[sql.NullString](): []byte(`{"type":["string","null"]}`)}})),
	} {
		var log strings.Builder
		exec, err := toolcontract.New(toolcontract.Config{Tools: []*contract.Tool{tool}, Logger: slog.New(slog.NewTextHandler(&log, nil))})
		require.NoError(t, err)
		require.NoError(t, exec.Replace([]*contract.Tool{tool}, nil))
		require.Equal(t, 1, strings.Count(log.String(), "level=WARN"), want)
		require.Contains(t, log.String(), want)

		suite, err := conform.New(tool, conform.Options{})
		require.NoError(t, err)
		outcome := suite.Check(suite.Rules()[0])
		require.Equal(t, conform.Failed, outcome.Status)
		require.Contains(t, outcome.Report, want)
	}
}

type taggedTransfer struct {
	Amount   int      `json:"amount" validate:"required,min=1"`
	Currency string   `json:"currency" binding:"omitempty,oneof=EUR USD"`
	Notify   []string `json:"notify,omitempty" validate:"max=3,dive,email"`
}

func TestValidatorTagsBecomeConstraints(t *testing.T) {
	tool, err := probeOf(contract.Spec[taggedTransfer, int]{ValidatorTags: true})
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
	}, int]{ValidatorTags: true})
	for _, want := range []string{`"eqfield=B" has no schema`, "in Check", "cannot be checked inside the string", "the tag default holds 0"} {
		require.ErrorContains(t, err, want)
	}
	_, err = probeOf(contract.Spec[taggedTransfer, int]{ValidatorTags: true, InputSchema: []byte(`{}`)})
	require.ErrorContains(t, err, "cannot go with InputSchema")
}
