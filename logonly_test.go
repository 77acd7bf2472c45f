package toolcontract_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/budget"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func onTrial(b budget.Budget, amount int64) func(*rig, *spec) {
	return func(r *rig, s *spec) {
		b.Name, b.Window, b.LogOnly = "trial", time.Hour, true
		r.config.Budgets = []budget.Budget{b}
		s.Charges = func(order) []budget.Charge { return []budget.Charge{{Budget: "trial", Amount: amount}} }
	}
}

func TestALogOnlyBudgetCountsAndStopsNothing(t *testing.T) {
	for _, effect := range []sideeffect.Class{sideeffect.ReadOnly, sideeffect.Reversible} {
		for over, outcome := range map[sideeffect.Consent]string{0: "refused", sideeffect.Approval: "approval"} {
			r := newRig(t, effect, onTrial(budget.Budget{Per: budget.PerTenant, Limit: 10, Over: over}, 6))
			requireReceipt(t, r.pay("1"), 1, false)
			require.Empty(t, r.eventsOf(history.OverBudget))
			left, err := r.Remaining(t.Context(), clerk(), "trial")
			require.NoError(t, err)
			require.EqualValues(t, 4, left)

			past := r.call(clerk(), "2", `{"draft":"b"}`)
			requireReceipt(t, past, 2, false)
			events := r.eventsOf(history.OverBudget)
			require.Len(t, events, 1)
			require.Equal(t, []string{"pay", "clerk", past.Operation}, []string{events[0].Tool, events[0].CallerID, events[0].Operation})
			require.Contains(t, events[0].Reason, `"trial"`)
			require.Contains(t, events[0].Reason, outcome)
			left, err = r.Remaining(t.Context(), clerk(), "trial")
			require.NoError(t, err)
			require.Zero(t, left)
		}
	}
}

func TestALogOnlyBudgetRecordsAChargeThatItCannotCount(t *testing.T) {
	for name, c := range map[string]struct {
		per    budget.Per
		amount int64
		events int
	}{
		"no subject": {budget.PerSubject, 1, 2},
		"negative":   {budget.PerTenant, -1, 2},
		"overflow":   {budget.PerTenant, math.MaxInt64, 1},
	} {
		r := newRig(t, sideeffect.Reversible, onTrial(budget.Budget{Per: c.per, Limit: math.MaxInt64}, c.amount))
		for i := range 2 {
			requireReceipt(t, r.call(clerk(), fmt.Sprint(i), fmt.Sprintf(`{"draft":"%d"}`, i)), i+1, false)
		}
		require.Len(t, r.eventsOf(history.OverBudget), c.events, name)
	}
}
