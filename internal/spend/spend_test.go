package spend_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/budget"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/consent"
	"github.com/toolcontract/toolcontract/internal/spend"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func hourly(name string, over sideeffect.Consent) budget.Budget {
	return budget.Budget{Name: name, Per: budget.PerTenant, Limit: 100, Window: time.Hour, Over: over}
}

func payer() spend.Payer {
	return spend.Payer{Caller: contract.Caller{Tenant: "shop", ID: "bot", Subject: "ada"}, Conversation: "talk"}
}

func TestEachFaultOfABudgetIsNamed(t *testing.T) {
	for fault, change := range map[string]func(*budget.Budget){
		"needs a Name":   func(b *budget.Budget) { b.Name = "" },
		"given twice":    func(b *budget.Budget) { b.Name = "first" },
		"needs Per":      func(b *budget.Budget) { b.Per = 0 },
		"negative Limit": func(b *budget.Budget) { b.Limit = -1 },
		"needs a Window": func(b *budget.Budget) { b.Window = 0 },
		"200 years":      func(b *budget.Budget) { b.Window = store.Never + 1 },
		"as Over":        func(b *budget.Budget) { b.Over = sideeffect.NoConsent },
	} {
		b := hourly("second", 0)
		change(&b)
		faults := spend.Budgets{hourly("first", sideeffect.Approval), b}.Faults()
		require.Len(t, faults, 1, fault)
		require.ErrorContains(t, faults[0], fault)
	}
	require.Empty(t, spend.Budgets{{Name: "for good", Per: budget.PerConversation}}.Faults())
}

func TestATotalIsSharedByThoseWhomItsBudgetIsPer(t *testing.T) {
	for _, c := range []struct {
		budget budget.Budget
		// own returns the part of a payer that sets its total apart.
		own func(*spend.Payer) *string
	}{
		{budget.Budget{Name: "b", Per: budget.PerCaller}, func(p *spend.Payer) *string { return &p.Caller.ID }},
		{budget.Budget{Name: "b", Per: budget.PerSubject}, func(p *spend.Payer) *string { return &p.Caller.Subject }},
		{budget.Budget{Name: "b", Per: budget.PerConversation}, func(p *spend.Payer) *string { return &p.Conversation }},
	} {
		keyOf := func(p spend.Payer) string {
			account, refusal := spend.Budgets{c.budget}.Account("b", p)
			require.Nil(t, refusal)
			return account.Amount.Key
		}
		mine, other, foreign, nobody := payer(), payer(), payer(), payer()
		*c.own(&other), foreign.Caller.Tenant, *c.own(&nobody) = "other", "other", ""
		partner := spend.Payer{Caller: contract.Caller{Tenant: "shop", ID: "x", Subject: "y"}, Conversation: "z"}
		*c.own(&partner) = *c.own(&mine)

		require.Equal(t, keyOf(mine), keyOf(partner), c.budget.Per)
		require.NotEqual(t, keyOf(mine), keyOf(other), c.budget.Per)
		require.NotEqual(t, keyOf(mine), keyOf(foreign), c.budget.Per)
		_, refusal := spend.Budgets{c.budget}.Account("b", nobody)
		require.Equal(t, errors.CodeInvalidCharge, refusal.Code)
	}
}

func TestChargesAreSummedByBudget(t *testing.T) {
	all := spend.Budgets{hourly("a", 0), hourly("b", 0)}
	of := func(name string, amount int64) budget.Charge { return budget.Charge{Budget: name, Amount: amount} }
	reserved, refusal := all.Reserve([]budget.Charge{of("a", 2), of("b", 0), of("a", 3)}, payer())
	require.Nil(t, refusal)
	require.Len(t, reserved, 1)
	require.EqualValues(t, 5, reserved[0].Amount.Value)
	require.Equal(t, time.Hour, reserved[0].Amount.Window)

	for name, charges := range map[string][]budget.Charge{
		"negative": {of("a", 5), of("a", -1)},
		"overflow": {of("a", math.MaxInt64), of("a", 1)},
		"unknown":  {of("c", 0)},
	} {
		reserved, refusal := all.Reserve(charges, payer())
		require.Empty(t, reserved, name)
		require.Equal(t, errors.CodeInvalidCharge, refusal.Code, name)
	}
}

func TestAReservationIsJudgedByItsTotal(t *testing.T) {
	for name, c := range map[string]struct {
		over       sideeffect.Consent
		amount     int64
		quote      store.Quote
		asks       sideeffect.Consent
		code       string
		retryAfter time.Duration
	}{
		"fits exactly":    {amount: 40, quote: store.Quote{Spent: 60}},
		"fits, with Over": {over: sideeffect.Approval, amount: 100},
		"fits later":      {amount: 41, quote: store.Quote{Spent: 60, RoomIn: time.Minute}, code: errors.CodeOverBudget, retryAfter: time.Minute},
		"never fits":      {amount: 101, code: errors.CodeOverBudget},
		"huge":            {amount: math.MaxInt64, quote: store.Quote{Spent: 1}, code: errors.CodeOverBudget},
		"asks":            {over: sideeffect.Confirmation, amount: 41, quote: store.Quote{Spent: 60}, asks: sideeffect.Confirmation},
		"passed already":  {over: sideeffect.Approval, amount: 1, quote: store.Quote{Spent: 500}, asks: sideeffect.Approval},
		"would overflow":  {over: sideeffect.Approval, amount: math.MaxInt64, quote: store.Quote{Spent: 1}, code: errors.CodeInvalidCharge},
	} {
		r := spend.Reservation{Budget: hourly("b", c.over), Amount: store.Amount{Value: c.amount}}
		need, refusal := r.Judge(c.quote)
		require.Equal(t, c.asks, need.Consent, name)
		require.GreaterOrEqual(t, r.Left(c.quote), int64(0), name)
		require.Equal(t, c.code != "", refusal != nil, name)
		if refusal != nil {
			require.Equal(t, c.code, refusal.Code, name)
			require.Equal(t, c.retryAfter, refusal.RetryAfter, name)
		}
	}
}

func TestAnApprovalLiftsOnlyTheLimitsThatItShowed(t *testing.T) {
	reservations := []spend.Reservation{
		{Budget: hourly("shown", sideeffect.Approval)}, {Budget: hourly("not shown", sideeffect.Approval)}, {Budget: hourly("now refuses", 0)},
	}
	need := consent.BudgetNeed("shown", sideeffect.Approval, "").And(consent.BudgetNeed("now refuses", sideeffect.Approval, ""))
	limits := func(approved *store.Request) (limits []int64) {
		for _, charge := range spend.Charges(reservations, "operation", approved) {
			limits = append(limits, charge.Limit)
		}
		return limits
	}
	require.Equal(t, []int64{100, 100, 100}, limits(nil))
	require.Equal(t, []int64{math.MaxInt64, 100, 100}, limits(new(consent.Rules{}.Draft(store.Request{}, need))))
}

func TestOnlyAReleaseGivesAChargeBack(t *testing.T) {
	amount := store.Amount{Key: "total", Value: 5}
	for _, c := range []struct {
		from, to idempotency.State
		want     []store.Charge
	}{
		{idempotency.Running, idempotency.Done, nil},
		{idempotency.Running, idempotency.Unknown, nil},
		{idempotency.Unknown, idempotency.Done, nil},
		{idempotency.Running, idempotency.Released, []store.Charge{{Amount: amount, Operation: "a", Return: true}}},
		{idempotency.Unknown, idempotency.Released, []store.Charge{{Amount: amount, Operation: "a", Return: true}}},
		{idempotency.Released, idempotency.Done, []store.Charge{{Amount: amount, Operation: "a", IsFact: true}}},
	} {
		next := store.Record{ID: "a", State: c.to}
		next.Charges = []store.Amount{amount}
		require.Equal(t, c.want, spend.Settled(store.Record{State: c.from}, next), "%s to %s", c.from, c.to)
	}
}
