package stores

import (
	"maps"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/history"
)

const fixtureSubject = "ada \xff\x00"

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
	require.NoError(t, o.Erase(ctx, fixtureManager(), fixtureSubject))
	o.call("note", "hers done", "done", "key_reused")
}
