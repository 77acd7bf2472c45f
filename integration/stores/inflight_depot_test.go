package stores

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/budget"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/toolset"
)

// depotTenant has characters that the store must escape.
const depotTenant = "acme \"é\" 100%\x00"

// depot is one node of the program that wrote the in-flight fixture, and that finishes its work.
type depot struct {
	*toolcontract.Executor
	*depotNotes
	t      *testing.T
	source source
	db     *sql.DB
	caller contract.Caller
}

// newDepot starts a node. The database's clock cannot be set, so everything is kept for a century.
func newDepot(t *testing.T, s source, notes *depotNotes, changes ...func(*toolcontract.Config)) *depot {
	d := &depot{depotNotes: notes, t: t, source: s, db: s.db(t)}
	d.caller = contract.Caller{ID: "ann", Tenant: depotTenant, Role: "clerk", Scopes: []string{"work", "other"}}
	opened, err := s.open(t.Context(), d.db)
	require.NoError(t, err)

	config := toolcontract.Config{
		Roles: []toolset.Role{d.clerkRole()},
		Store: store.WithManualSweeps(opened),
		Budgets: []budget.Budget{
			{Name: "tenant", Per: budget.PerTenant, Limit: 1000, Window: century},
			{Name: "caller", Per: budget.PerCaller, Limit: 1000, Window: century},
			{Name: "subject", Per: budget.PerSubject, Limit: 1000, Window: century},
			{Name: "conversation", Per: budget.PerConversation, Limit: 1000},
			pettyCash(),
		},
		MaxRepeats:       2,
		Retention:        century,
		HistoryRetention: century,
		ApprovalTTL:      century,
		Logger:           slog.New(slog.DiscardHandler),
	}
	for _, change := range changes {
		change(&config)
	}
	d.Executor, err = toolcontract.New(config)
	require.NoError(t, err)
	return d
}

// stop ends the node's work in the background, and closes its connections.
func (d *depot) stop() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	require.NoError(d.t, d.Shutdown(ctx))
	require.NoError(d.t, d.db.Close())
}

// otherNode starts a second node on the same database.
func (d *depot) otherNode(changes ...func(*toolcontract.Config)) *depot {
	return newDepot(d.t, d.source, d.depotNotes, changes...)
}

// dyingNode starts a node that loses its database in the handler of the named job, as if it had crashed there.
func (d *depot) dyingNode(name string) *depot {
	d.Downstream.cause(name, nodeDies)
	return d.otherNode()
}

// in returns the node for use in a subtest, which may change its caller.
func (d *depot) in(t *testing.T) *depot {
	node := *d
	node.t = t
	return &node
}

// supervisor may approve, resolve, audit and erase.
func supervisor(id string) contract.Caller {
	scopes := []string{"audit:*", "erase"}
	for _, tool := range []string{"note", "post", "sync", "book", "pay", "refund", "spend", "mail", "peek"} {
		scopes = append(scopes, "approve:"+tool, "resolve:"+tool)
	}
	return contract.Caller{ID: id, Tenant: depotTenant, Scopes: scopes}
}

func (j depotJob) call(tool string) contract.Call {
	return contract.Call{Name: tool, Arguments: fmt.Appendf(nil, `{"name":%q,"cents":%d,"to":%q}`, j.Name, j.Cents, j.To)}
}

// jobCall is a call for the job of that name, which is for 50 cents.
func jobCall(tool, name string) contract.Call {
	return depotJob{Name: name, Cents: 50}.call(tool)
}

// send makes a call outside any conversation. It wants the code, which is "" for a success.
func (d *depot) send(call contract.Call, key, code string) contract.Result {
	d.t.Helper()
	call.Key = key
	result := d.Execute(d.t.Context(), d.caller, call)
	require.Equal(d.t, code, errors.CodeOf(result.Err), "%s: %s", call.Arguments, result.Text())
	return result
}

// do sends the named job with its name as the key.
func (d *depot) do(tool, name, code string) contract.Result {
	d.t.Helper()
	return d.send(jobCall(tool, name), name, code)
}

// talk returns a conversation with no state, as a host has before it has saved any.
func (d *depot) talk(id string) *toolcontract.Conversation {
	d.t.Helper()
	conversation, err := d.Conversation(id, d.caller)
	require.NoError(d.t, err)
	return conversation
}

// turn executes a turn, and wants those codes for its first results.
func (d *depot) turn(c *toolcontract.Conversation, name string, calls []contract.Call, codes ...string) []contract.Result {
	d.t.Helper()
	results := c.Execute(d.t.Context(), name, calls)
	for i, code := range codes {
		require.Equal(d.t, code, errors.CodeOf(results[i].Err), "call %d: %s", i, results[i].Text())
	}
	return results
}

func (d *depot) approve(approver, id string) {
	d.t.Helper()
	require.NoError(d.t, d.Approve(d.t.Context(), supervisor(approver), id))
}

func (d *depot) request(id string) approval.Request {
	d.t.Helper()
	request, err := d.Approval(d.t.Context(), supervisor("max"), id)
	require.NoError(d.t, err)
	return request
}

// unsettled returns the record of an operation whose outcome is unknown.
func (d *depot) unsettled(id string) idempotency.Record {
	d.t.Helper()
	records, err := d.Unsettled(d.t.Context(), supervisor("max"))
	require.NoError(d.t, err)
	i := slices.IndexFunc(records, func(r idempotency.Record) bool { return r.ID == id })
	require.NotEqual(d.t, -1, i, "operation %s is not listed as unsettled", id)
	return records[i]
}

// resolve settles the named job's operation as an operator would who has looked downstream.
func (d *depot) resolve(name string, outcome idempotency.State) {
	d.t.Helper()
	record := d.unsettled(d.Operations[name])
	resolution := toolcontract.Resolution{Outcome: outcome, Attempt: record.Attempt, Note: "I looked it up."}
	if outcome == idempotency.Done {
		resolution.Output = record.Arguments
	}
	require.NoError(d.t, d.Resolve(d.t.Context(), supervisor("max"), record.ID, resolution))
	d.Downstream.repair(name)
}

func (d *depot) events(q history.Query) []history.Event {
	d.t.Helper()
	var events []history.Event
	for event, err := range d.History(d.t.Context(), supervisor("max"), q) {
		require.NoError(d.t, err)
		events = append(events, event)
	}
	return events
}

// requireAnswerOf wants the output of the named job, from the operation that the fixture has for it.
func (d *depot) requireAnswerOf(name string, result contract.Result) {
	d.t.Helper()
	var output depotJob
	require.NoError(d.t, json.Unmarshal(result.Output, &output))
	require.Equal(d.t, name, output.Name)
	require.Equal(d.t, d.Operations[name], result.Operation)
}

// requireReplayOf also wants that no handler ran for the result.
func (d *depot) requireReplayOf(name string, result contract.Result) {
	d.t.Helper()
	d.requireAnswerOf(name, result)
	require.True(d.t, result.Replayed)
}

// requireEffects wants each of the jobs to have had that many effects, before and after the fixture was written.
func (d *depot) requireEffects(count int, names ...string) {
	d.t.Helper()
	for _, name := range names {
		require.Len(d.t, d.Downstream.effectsOf(name), count, "the effects of %q", name)
	}
}

// requireWoken wants the conversation to have had a "ready" since the fixture was written.
func (d *depot) requireWoken(conversation string) {
	d.t.Helper()
	isNewReady := func(e history.Event) bool {
		isOld := slices.ContainsFunc(d.Events, func(old notedEvent) bool { return old.ID == e.ID })
		return e.Kind == history.Ready && e.CallerID == d.caller.ID && e.Subject == d.caller.Subject && !isOld
	}
	events := d.events(history.Query{Conversation: conversation})
	require.True(d.t, slices.ContainsFunc(events, isNewReady), "conversation %q got no ready", conversation)
}
