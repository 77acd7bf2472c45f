package stores

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/budget"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/sideeffect"
)

const fixtureSubject = "ada \xff\x00"

// withNewFeatures needs two approvers for a memo whose name ends in "voted".
func withNewFeatures(pay *contract.Spec[memo, memo]) []budget.Budget {
	pay.Amendable, pay.GrantIgnores, pay.CheckAmend = []string{"text"}, []string{"name"}, func(context.Context, memo, memo) error { return nil }
	pay.Charges = func(memo) []budget.Charge { return []budget.Charge{{Budget: "memos", Amount: 1}} }
	pay.Require = func(_ context.Context, in memo) (approval.Requirement, error) {
		return approval.Requirement{Consent: sideeffect.Approval, Approvers: 1 + strings.Count(in.Name, "voted")}, nil
	}
	return []budget.Budget{{Name: "memos", Per: budget.PerTenant, Limit: 100, Window: century}}
}

// waits executes a turn that needs two approvers.
func (o *office) waits(word, code string) contract.Result {
	talk, err := o.Conversation("waiting", o.caller)
	require.NoError(o.t, err)
	res := talk.Execute(o.t.Context(), "1", []contract.Call{memoCall("pay", word+" voted", "")})[0]
	require.Equal(o.t, code, errors.CodeOf(res.Err))
	return res
}

// populateSubject stores what only format 2 can hold. Every argument and text has the word in it.
func (o *office) populateSubject(word string) {
	t, ctx, manager := o.t, o.t.Context(), fixtureManager()
	ask := func(name string) string { return o.call("pay", word+" "+name, name, "approval_required").Approval }
	o.call("note", word+" done", "done", "")
	o.call("draft", word+" identity", "", "")
	require.NoError(t, o.Undo(ctx, o.caller, o.call("note", word+" undone", "undone", "").Operation).Err)
	ask("pending")
	require.NoError(t, o.Deny(ctx, manager, ask("denied"), word+" said so."))
	require.NoError(t, o.Approve(ctx, manager, ask("spent")))
	o.call("pay", word+" spent", "spent", "")
	require.NoError(t, o.Withdraw(ctx, o.caller, ask("withdrawn")))
	amended, err := o.Amend(ctx, manager, o.waits(word, "approval_required").Approval, fmt.Appendf(nil, `{"text":%q}`, word))
	require.NoError(t, err)
	require.NoError(t, o.Approve(ctx, manager, amended.ID))
	_, err = o.Grant(ctx, manager, ask("granted"), 3, 365*24*time.Hour)
	require.NoError(t, err)
}

func (o *office) checkSubject() {
	t, ctx := o.t, o.t.Context()
	o.caller.Subject = fixtureSubject
	kinds := map[history.Kind]bool{}
	for e, err := range o.History(ctx, fixtureManager(), history.Query{Subject: fixtureSubject}) {
		require.NoError(t, err)
		require.Equal(t, []string{o.caller.Tenant, o.caller.ID, fixtureSubject}, []string{e.Tenant, e.CallerID, e.Subject})
		kinds[e.Kind] = true
	}
	require.Subset(t, slices.Collect(maps.Keys(kinds)), []history.Kind{history.Requested, history.Approved, history.Denied, history.Started, history.Done, history.Undone})
	o.replays("note", "hers done", "done")
	o.replays("pay", "hers spent", "spent")
	o.call("note", "hers undone", "undone", "undone")
	o.call("pay", "hers pending", "pending", "approval_required")
	o.call("pay", "hers denied", "denied", "approval_denied")
	o.call("pay", "hers withdrawn", "withdrawn", "approval_withdrawn")
	second := fixtureManager()
	second.ID = "eve"
	require.NoError(t, o.Approve(ctx, second, o.waits("hers", "approval_required").Approval))
	require.JSONEq(t, `{"text":"hers"}`, string(o.waits("hers", "").Amended))
	left, err := o.Remaining(ctx, o.caller, "memos")
	require.NoError(t, err)
	require.LessOrEqual(t, left, int64(97), "the fixture's own charges count")
	require.NoError(t, o.Erase(ctx, fixtureManager(), fixtureSubject))
	o.call("note", "hers done", "done", "key_reused")
}
