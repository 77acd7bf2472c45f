package conform_test

import (
	"context"
	"encoding/json"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/contracttest/internal/conform"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func TestEveryPairOfEnumValuesIsTriedDespiteAnExample(t *testing.T) {
	type route struct {
		From string `json:"from" enum:"a,b,c,d,e"`
		To   string `json:"to" enum:"a,b,c,d,e"`
	}
	seen := map[route]bool{}
	tool := contract.MustNew(contract.Spec[route, route]{
		Name: "find_route", Effect: sideeffect.ReadOnly, Examples: []json.RawMessage{[]byte(`{"from":"c","to":"d"}`)},
		Handler: func(_ context.Context, in route) (route, error) { seen[in] = true; return in, nil },
	})
	checkRule(t, tool, conform.Options{}, "no_panic")
	require.Len(t, seen, 25)
}

func TestReconcileIsHeldToAReceiptButNotToASentence(t *testing.T) {
	for told, want := range map[string]conform.Status{`{"receipt":"R-1"}`: conform.Failed, `{"receipt":"Just paid."}`: conform.Passed} {
		done := map[string]bool{}
		tool := contract.MustNew(raw{
			Name: "pay", Effect: sideeffect.Reversible, InputSchema: []byte(`{"type":"object"}`),
			Handler: func(ctx context.Context, _ json.RawMessage) (json.RawMessage, error) {
				done[contract.OperationFrom(ctx)] = true
				return []byte(told), nil
			},
			Reconcile: func(context.Context, json.RawMessage) (json.RawMessage, error) {
				return []byte(`{"receipt":"R-2"}`), nil
			},
		})
		outcome := checkRule(t, tool, conform.Options{State: func() any { return done }}, "reconcile_finds_effect")
		require.Equal(t, want, outcome.Status, outcome.Report)
	}
}

func TestASlowToolsExperimentsStopWithANote(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, tool, options := newShop(t)
		first(func(order, bool) error { time.Sleep(40 * time.Millisecond); return nil })(s, &tool, false)
		outcome := checkRule(t, contract.MustNew(tool), options, "reconcile_finds_effect")
		require.Equal(t, conform.Passed, outcome.Status)
		require.Contains(t, outcome.Report, "the tool is slow")
	})
}
