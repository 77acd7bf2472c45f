package consent

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/internal/store/memory"
	"github.com/toolcontract/toolcontract/sideeffect"
)

var now = time.Unix(1e9, 0)

func ruleAsks(level sideeffect.Consent, approvers int) Need {
	return RuleNeed(approval.Requirement{Consent: level, Approvers: approvers})
}

// requestFor returns a request in that state, which asks for the need.
func requestFor(need Need, state approval.State) *store.Request {
	r := Rules{ApprovalTTL: time.Hour}.Draft(store.Request{ID: "r", Intent: "i", Description: "Pay 5."}, need)
	r.State, r.Since, r.AsOf, r.ValidUntil = state, now, now, now.Add(time.Hour)
	return &r
}

// decided weighs and then matches a call, as the pipeline does.
func decided(need Need, v View, rerun *store.Record) Action {
	decision := Weigh(need, v, rerun)
	if decision.Action != Describe {
		return decision.Action
	}
	return Match(*requestFor(decision.Need, approval.Pending), v, rerun)
}

func TestEveryDecisionOnARequestIsSafe(t *testing.T) {
	need := ruleAsks(sideeffect.Approval, 1)
	for _, state := range []approval.State{approval.Pending, approval.Approved, approval.Denied, approval.Spent, "damaged"} {
		for bits := range 1 << 8 {
			has := func(bit int) bool { return bits&(1<<bit) != 0 }
			isExpired, hasOtherText, isWeaker, hasOtherIntent := has(0), has(1), has(2), has(3)
			isStale, isSpenderReleased, hasRerun, isRerunOwn := has(4), has(5), has(6), has(7)

			r := requestFor(need, state)
			r.Since, r.AsOf, r.ValidUntil = time.Now(), time.Now(), time.Now().Add(time.Hour)
			spender := store.Record{ID: "spender", State: idempotency.Unknown}
			var rerun *store.Record
			when := func(condition bool, change func()) {
				if condition {
					change()
				}
			}
			when(state == approval.Spent, func() { r.Operation = spender.ID })
			when(isExpired, func() { r.TTL = 0 })
			when(hasOtherText, func() { r.Description = "Pay 50." })
			when(isWeaker, func() { r.Consent = sideeffect.Confirmation })
			when(hasOtherIntent, func() { r.AmendedIntent = "other" })
			when(isStale, func() { r.ValidUntil = r.AsOf })
			when(isSpenderReleased, func() { spender.State = idempotency.Released })
			when(hasRerun, func() { rerun = &store.Record{ID: "another"} })
			when(hasRerun && isRerunOwn, func() { rerun = &spender })

			backend := store.BackendOf(memory.New())
			_, err := backend.Apply(t.Context(), store.Change{Records: []store.Record{spender}})
			require.NoError(t, err)
			v, err := store.Read(t.Context(), backend, func(reading *store.Reading) View { return View{}.Under(reading, r, "i") })
			require.NoError(t, err)

			covers := !isExpired && !hasOtherText && !isWeaker && !hasOtherIntent
			isHandedOn := state == approval.Spent && !isStale && (isSpenderReleased || rerun == &spender)
			want := Ask
			switch {
			case state == approval.Denied && !isExpired:
				want = Refuse
			case covers && state == approval.Pending:
				want = Wait
			case covers && (state == approval.Approved || isHandedOn):
				want = Spend
			}
			require.Equal(t, want, decided(need, v, rerun), "%s, bits %08b", state, bits)
		}
	}
}

func TestARequestSpeaksOnlyForWhatItAsked(t *testing.T) {
	confirmation, one, two := ruleAsks(sideeffect.Confirmation, 1), ruleAsks(sideeffect.Approval, 1), ruleAsks(sideeffect.Approval, 2)
	overBudget := one.And(BudgetNeed("daily", sideeffect.Approval, "It has 5 left."))
	for name, c := range map[string]struct {
		need, asked Need
		state       approval.State
		want        Action
	}{
		"the same":                   {one, one, approval.Approved, Spend},
		"a higher level":             {one, confirmation, approval.Approved, Ask},
		"a lower level":              {confirmation, one, approval.Approved, Spend},
		"more approvers":             {two, one, approval.Approved, Ask},
		"fewer approvers":            {one, two, approval.Pending, Wait},
		"a new cause":                {overBudget, one, approval.Approved, Ask},
		"a cause that has gone":      {one, overBudget, approval.Approved, Spend},
		"a cause in other words":     {BudgetNeed("daily", sideeffect.Approval, "It has 2 left."), overBudget, approval.Approved, Spend},
		"another target":             {TargetNeed([]string{"eve"}, ""), TargetNeed([]string{"bob"}, ""), approval.Approved, Ask},
		"a rule relaxed, pending":    {Need{}, one, approval.Pending, Wait},
		"a rule relaxed, denied":     {Need{}, one, approval.Denied, Refuse},
		"a rule relaxed, used up":    {Need{}, one, approval.Spent, Run},
		"denied at a lower level":    {two, confirmation, approval.Denied, Refuse},
		"used up by an earlier call": {one, one, approval.Spent, Ask},
	} {
		require.Equal(t, c.want, decided(c.need, View{Current: requestFor(c.asked, c.state)}, nil), name)
	}
	require.Equal(t, Run, decided(Need{}, View{}, nil))
	require.Equal(t, Ask, decided(one, View{}, nil))
	require.Equal(t, Refuse, decided(one, View{Current: new(requestFor(one, approval.Denied).Erased())}, nil))
}

func TestAKeyWhoseRequestEndedUnusedIsRefusedEvenIfNobodyNeedBeAsked(t *testing.T) {
	for state, code := range map[approval.State]string{
		approval.Denied: errors.CodeApprovalDenied, approval.Expired: errors.CodeApprovalExpired,
		approval.Replaced: errors.CodeApprovalReplaced, approval.Withdrawn: errors.CodeApprovalWithdrawn,
		"": errors.CodeApprovalWithdrawn,
	} {
		decision := Weigh(Need{}, View{waited: &store.Ending{State: state}}, nil)
		require.Equal(t, Refuse, decision.Action, state)
		require.Equal(t, code, decision.Refusal.Code)
	}
	for _, state := range []approval.State{approval.Pending, approval.Approved, approval.Spent} {
		require.Equal(t, Run, Weigh(Need{}, View{waited: &store.Ending{State: state}}, nil).Action, state)
	}
}

func TestAReadKeepsItsApprovalOnlyWhileThatCoversIt(t *testing.T) {
	one := ruleAsks(sideeffect.Approval, 1)
	v := View{Kept: requestFor(one, approval.Spent)}
	decision := Weigh(one, v, nil)
	require.Equal(t, Run, decision.Action)
	require.Empty(t, Rules{}.Spend(decision.Given, Use{}, v).Requests, "it is not spent again")
	require.Equal(t, Ask, decided(ruleAsks(sideeffect.Approval, 2), v, nil))
}

func TestAGrantAnswersOnlyTheToolsOwnRule(t *testing.T) {
	one := ruleAsks(sideeffect.Approval, 1)
	granted := func(level sideeffect.Consent, left int) View {
		return View{grants: []Grant{{Grant: store.Grant{ID: "g", Consent: level, Left: left}}}}
	}
	under := func(grant string) *store.Record {
		r := new(store.Record)
		r.Grant = grant
		return r
	}
	beside := func(state approval.State) View {
		v := granted(sideeffect.Approval, 1)
		v.Current = requestFor(one, state)
		return v
	}
	inForce, usedUp := granted(sideeffect.Approval, 1), granted(sideeffect.Approval, 0)
	for name, c := range map[string]struct{ got, want Action }{
		"the rule":               {decided(one, inForce, nil), UseGrant},
		"the rule with a reason": {decided(RuleNeed(approval.Requirement{Consent: sideeffect.Approval, Reason: "Large."}), inForce, nil), UseGrant},
		"no need":                {decided(Need{}, inForce, nil), Run},
		"a higher level":         {decided(one, granted(sideeffect.Confirmation, 1), nil), Ask},
		"two approvers":          {decided(ruleAsks(sideeffect.Approval, 2), inForce, nil), Ask},
		"a budget too":           {decided(one.And(BudgetNeed("daily", sideeffect.Confirmation, "")), inForce, nil), Ask},
		"a target too":           {decided(one.And(TargetNeed([]string{"eve"}, "")), inForce, nil), Ask},
		"used up":                {decided(one, usedUp, nil), Ask},
		"used up by this rerun":  {decided(one, usedUp, under("g")), UseGrant},
		"used up by others":      {decided(one, usedUp, under("other")), Ask},
		"beside a request":       {decided(one, beside(approval.Pending), nil), Wait},
		"beside a denial":        {decided(one, beside(approval.Denied), nil), Refuse},
	} {
		require.Equal(t, c.want, c.got, name)
	}
}

func TestADenialRaisesTheNeedOfItsIdentityUntilItEnds(t *testing.T) {
	var v View
	v.identity.Value = store.IdentityFacts{Denied: sideeffect.Approval, DeniedApprovers: 2, DeniedUntil: now}
	v.identity.AsOf = now.Add(-time.Second)
	need := ruleAsks(sideeffect.Confirmation, 1).And(v.DenialNeed())
	require.Equal(t, sideeffect.Approval, need.Consent)
	require.Equal(t, 2, need.Approvers)
	require.False(t, need.isRuleAlone())
	v.identity.AsOf = now
	require.True(t, v.DenialNeed().IsNone())
}

func TestNeedsAddUpToTheStrongestWithEachCauseOnce(t *testing.T) {
	budget := BudgetNeed("daily", sideeffect.Approval, "Over.")
	need := ruleAsks(sideeffect.Confirmation, 0).And(budget).And(budget).And(BudgetNeed("other", sideeffect.NoConsent, "Unseen."))
	require.Equal(t, Need{Consent: sideeffect.Approval, Approvers: 1, Causes: []Cause{{Text: PlainRule}, {"budget daily", "Over."}}}, need)
	require.Zero(t, ruleAsks(sideeffect.NoConsent, 0))
}
