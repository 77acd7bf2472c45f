package stores

import (
	"context"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/budget"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// charging returns an Executor whose one tool charges 1 to a budget that has that many charges in its window, and a function that calls it.
func charging(t testing.TB, s source, earlier int, window time.Duration) (*toolcontract.Executor, func()) {
	exec, err := toolcontract.New(toolcontract.Config{
		Store: store.WithManualSweeps(s.store(t)), Logger: slog.New(slog.DiscardHandler), Budgets: []budget.Budget{{Name: "calls", Per: budget.PerTenant, Limit: 1 << 40, Window: window}},
		Tools: []*contract.Tool{contract.MustNew(contract.Spec[struct{}, int]{
			Name: "search", Effect: sideeffect.ReadOnly, Handler: func(context.Context, struct{}) (int, error) { return 0, nil },
			Charges: func(struct{}) []budget.Charge { return []budget.Charge{{Budget: "calls", Amount: 1}} },
		})},
	})
	require.NoError(t, err)
	call := func() {
		require.NoError(t, exec.Execute(t.Context(), clerk(), contract.Call{Name: "search", Arguments: []byte("{}")}).Err)
	}
	call()
	execute(t, s.db(t), fmt.Sprintf(`WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < %[1]d)
		INSERT INTO toolcontract_charges SELECT budget_key, 'o' || i, 1, ends - i FROM n, (SELECT * FROM toolcontract_charges LIMIT 1) AS first;
		UPDATE toolcontract_totals SET total = %[1]d; ANALYZE toolcontract_charges`, earlier))
	return exec, call
}

// BenchmarkCharge times a charge after 100,000 others in its window, against 100.
func BenchmarkCharge(b *testing.B) {
	for name, empty := range map[string]func(testing.TB) source{"sqlite": newSQLite, "postgres": newPostgres} {
		_, few := charging(b, empty(b), 100, time.Hour)
		_, many := charging(b, empty(b), 100_000, time.Hour)
		b.Run(name, func(b *testing.B) {
			var took [2]time.Duration
			for b.Loop() {
				for i, call := range []func(){few, many} {
					began := time.Now()
					call()
					took[i] += time.Since(began)
				}
			}
			b.ReportMetric(took[1].Seconds()/took[0].Seconds(), "100k/100")
		})
	}
}

func TestExpiredChargesCountNoMoreAndArePruned(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		s := empty(t)
		exec, _ := charging(t, s, 1200, time.Microsecond)
		left, err := exec.Remaining(t.Context(), clerk(), "calls")
		require.NoError(t, err)
		require.EqualValues(t, 1<<40, left)
		require.NoError(t, exec.Sweep(t.Context()))
		require.Zero(t, value[int](t, s.db(t), "SELECT (SELECT count(*) FROM toolcontract_charges) + (SELECT count(*) FROM toolcontract_totals)"))
	})
}
