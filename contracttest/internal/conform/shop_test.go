package conform_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/contracttest/internal/conform"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

type order struct {
	Item     string   `json:"item" maxLength:"20"`
	Quantity int      `json:"quantity" minimum:"0" maximum:"100"`
	Speed    string   `json:"speed,omitempty" enum:"slow,fast,overnight"`
	Note     *string  `json:"note"`
	Tags     []string `json:"tags,omitempty"`
	Gift     *gift    `json:"gift"`
}

type gift struct {
	To     string `json:"to" format:"email"`
	Inside *gift  `json:"inside"`
}

type receipt struct {
	ID     string  `json:"id" minLength:"1"`
	Status string  `json:"status" enum:"placed,shipped"`
	Each   float64 `json:"each"`
}

type spec = contract.Spec[order, receipt]

type row struct{ key, item string }

// shop is a sound system of record, which the tests give faults.
type shop struct {
	mu   sync.Mutex
	rows []row
	// done ends whatever still blocks when the test is over.
	done <-chan struct{}
}

var errSoldOut = errors.Business("sold_out", "There are not that many.")

func receiptOf(index int) receipt { return receipt{ID: fmt.Sprint("o", index), Status: "placed"} }

func (s *shop) add(ctx context.Context, in order) receipt {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rows = append(s.rows, row{contract.OperationFrom(ctx), in.Item})
	return receiptOf(len(s.rows) - 1)
}

func (s *shop) find(match func(row) bool) (receipt, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.rows, match); i >= 0 {
		return receiptOf(i), nil
	}
	return receipt{}, contract.ErrNoTrace
}

func (s *shop) place(ctx context.Context, in order) (receipt, error) {
	if in.Quantity > 90 {
		return receipt{}, errSoldOut
	}
	return s.add(ctx, in), nil
}

func (s *shop) status(ctx context.Context, _ order) (receipt, error) {
	return s.find(func(r row) bool { return r.key == contract.OperationFrom(ctx) })
}

// newShop returns a shop, a sound tool over it, and options that show its state.
func newShop(t *testing.T) (*shop, spec, conform.Options) {
	s := &shop{done: t.Context().Done()}
	return s, spec{
			Name: "place_order", Effect: sideeffect.Irreversible, Scopes: []string{"orders"},
			Handler: s.place, Reconcile: s.status,
			Examples: []json.RawMessage{[]byte(`{"item":"teapot","quantity":3}`)},
		}, conform.Options{Seed: 1, State: func() any {
			s.mu.Lock()
			defer s.mu.Unlock()
			return slices.Clone(s.rows)
		}}
}

func check(t *testing.T, tool *contract.Tool, o conform.Options) map[string]conform.Outcome {
	t.Helper()
	suite, err := conform.New(tool, o)
	require.NoError(t, err)
	outcomes := map[string]conform.Outcome{}
	for _, rule := range suite.Rules() {
		outcomes[rule.Name] = suite.Check(rule)
	}
	return outcomes
}

func requireStatus(t *testing.T, outcomes map[string]conform.Outcome, status conform.Status, rules ...string) {
	t.Helper()
	for _, rule := range rules {
		require.Equal(t, status, outcomes[rule].Status, "%s: %s", rule, outcomes[rule].Report)
	}
}

func requireNoFailure(t *testing.T, outcomes map[string]conform.Outcome) {
	t.Helper()
	for _, outcome := range outcomes {
		require.NotEqual(t, conform.Failed, outcome.Status, outcome.Report)
	}
}

func checkRule(t *testing.T, tool *contract.Tool, o conform.Options, name string) conform.Outcome {
	t.Helper()
	suite, err := conform.New(tool, o)
	require.NoError(t, err)
	rules := suite.Rules()
	i := slices.IndexFunc(rules, func(r conform.Rule) bool { return r.Name == name })
	require.GreaterOrEqual(t, i, 0, "the rule %s does not apply", name)
	return suite.Check(rules[i])
}
