package stores

import (
	"context"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func TestTenantsSplitOverDatabasesGetTheAnswersThatOneWouldGive(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		payments := 0
		pay := contract.MustNew(contract.Spec[draft, int]{
			Name: "pay", Effect: sideeffect.Reversible, Recovery: "Ask for a refund.", Identity: func(in draft) string { return in.ID },
			Handler: func(context.Context, draft) (int, error) { payments++; return payments, nil },
		})
		start := func() *toolcontract.Executor {
			exec, err := toolcontract.New(toolcontract.Config{Tools: []*contract.Tool{pay}, Store: empty(t).store(t), Logger: slog.New(slog.DiscardHandler)})
			require.NoError(t, err)
			return exec
		}
		shared := start()
		for _, byTenant := range []map[string]*toolcontract.Executor{{"a": shared, "b": shared}, {"a": start(), "b": start()}} {
			payments = 0
			var receipts string
			for _, tenant := range []string{"a", "b", "b", "a"} {
				call := contract.Call{Name: "pay", Arguments: []byte(benchArguments)}
				receipts += string(byTenant[tenant].Execute(t.Context(), contract.Caller{ID: "ann", Tenant: tenant}, call).Output)
			}
			require.Equal(t, "1221", receipts)
		}
	})
}
