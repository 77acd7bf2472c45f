package stores

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/integration/internal/pgtest"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
	"github.com/toolcontract/toolcontract/toolset"
)

// Each folder of testdata holds what one version of the tables stored, through
// an Executor. It thus pins the digests of keys and intents as well. A folder
// never changes, and the release of a new migration adds one.
var writeFixtures = flag.Bool("write-fixtures", false, "write testdata/vN for the latest migration, if it is not there")

const century = 100 * 365 * 24 * time.Hour

// office is the program that wrote the fixtures, and reads them.
type office struct {
	*toolcontract.Executor
	t     *testing.T
	store store.Store
	// handle decides how the handler ends.
	handle func(context.Context) error
	runs   int
	caller contract.Caller
}

type memo struct {
	Name   string  `json:"name"`
	Amount float64 `json:"amount"`
	Text   string  `json:"text"`
}

func fixtureClerk() contract.Caller {
	return contract.Caller{ID: "ann\x00'", Tenant: "acme \"é\"\x00", Role: "clerk", Scopes: []string{"pay", "\x00"}}
}

func fixtureManager() contract.Caller {
	return contract.Caller{ID: "max", Tenant: fixtureClerk().Tenant, Scopes: []string{"approve:pay", "resolve:note", "erase", "audit:*"}}
}

func newOffice(t *testing.T, opened store.Store, retention time.Duration) *office {
	o := &office{t: t, caller: fixtureClerk(), store: opened, handle: func(context.Context) error { return nil }}
	note := contract.Spec[memo, memo]{
		Name: "note", Description: "Files a memo.", Effect: sideeffect.Reversible, Recovery: "Shred it.", Scopes: []string{"pay"},
		Handler: func(ctx context.Context, in memo) (memo, error) {
			o.runs++
			contract.Attach(ctx, contract.Content{Type: contract.ContentText, Text: "attached"})
			return in, o.handle(ctx)
		},
	}
	pay := note
	pay.Name, pay.Effect, pay.Recovery = "pay", sideeffect.Irreversible, ""
	draft := pay
	draft.Name, draft.Identity, draft.Consent = "draft", func(in memo) string { return in.Name }, func(memo) sideeffect.Consent { return sideeffect.NoConsent }
	note.Undo = func(context.Context, memo, memo) error { return nil }
	budgets := withNewFeatures(&pay)
	tools := []*contract.Tool{contract.MustNew(note), contract.MustNew(pay), contract.MustNew(draft)}
	names := []string{"note", "pay", "draft"}
	config := toolcontract.Config{
		Roles: []toolset.Role{
			{Name: "clerk", Tools: tools, Shared: names},
			{Name: "ordered", Tools: tools, Shared: names, First: []string{"note"}},
		},
		Store: store.WithManualSweeps(opened), Budgets: budgets,
		Retention: retention, HistoryRetention: century, ApprovalTTL: century, Logger: slog.New(slog.DiscardHandler),
	}
	var err error
	o.Executor, err = toolcontract.New(config)
	require.NoError(t, err)
	return o
}

func memoCall(tool, name, key string) contract.Call {
	return contract.Call{Name: tool, Key: key, Arguments: fmt.Appendf(nil, `{ "text": "\u0000\"é<", "amount": 12.50, "name": %q }`, name)}
}

// call wants the code, which is "" for a success.
func (o *office) call(tool, name, key, code string) contract.Result {
	o.t.Helper()
	res := o.Execute(o.t.Context(), o.caller, memoCall(tool, name, key))
	require.Equal(o.t, code, errors.CodeOf(res.Err), "%s: %s", name, res.Text())
	return res
}

func (o *office) replays(tool, name, key string) {
	o.t.Helper()
	res := o.call(tool, name, key, "")
	require.True(o.t, res.Replayed)
	require.Equal(o.t, `{"name":"`+name+`","amount":12.5,"text":"\u0000\"é<"}`, string(res.Output))
	require.Equal(o.t, []contract.Content{{Type: contract.ContentText, Text: "attached"}}, res.Content)
}

func orderedClerk() contract.Caller {
	c := fixtureClerk()
	c.Role = "ordered"
	return c
}

// populate leaves a record and a request in every state, and returns a conversation's state.
func populate(t *testing.T, s source) []byte {
	db, ctx := s.db(t), t.Context()
	opened, err := s.open(ctx, db)
	require.NoError(t, err)
	brief := newOffice(t, opened, time.Microsecond)
	brief.call("draft", "tombstone", "", "")
	time.Sleep(10 * time.Millisecond)
	require.NoError(t, brief.Sweep(ctx))

	o := newOffice(t, opened, century)
	o.caller.Subject = fixtureSubject
	o.populateSubject("hers")
	o.caller.Subject = ""
	o.call("note", "done", "key \x00 done", "")
	o.call("draft", "identity", "", "")
	o.call("pay", "pending", "", "approval_required")
	require.NoError(t, o.Approve(ctx, fixtureManager(), o.call("pay", "approved", "", "approval_required").Approval))
	require.NoError(t, o.Deny(ctx, fixtureManager(), o.call("pay", "denied", "", "approval_required").Approval, "Too much."))
	require.NoError(t, o.Approve(ctx, fixtureManager(), o.call("pay", "spent", "", "approval_required").Approval))
	o.call("pay", "spent", "", "")

	talk, err := o.Conversation("talk \xff", orderedClerk())
	require.NoError(t, err)
	require.NoError(t, talk.SetChoice(choice.Any()))
	require.NoError(t, talk.Execute(ctx, "turn-1", []contract.Call{memoCall("note", "turn", "")})[0].Err)

	o.handle = func(context.Context) error { return errors.Business("no", "No.") }
	o.call("note", "released", "released", "no")
	o.handle = func(context.Context) error { return errors.Dependency("lost", "Lost.") }
	o.call("note", "unknown", "unknown", "outcome_unknown")
	o.call("note", "unknown", "alias", "outcome_unknown")
	o.handle = func(context.Context) error { return db.Close() } // As a crash would, this leaves the record running.
	o.call("note", "running", "running", "")
	return talk.State()
}

// releasedFixtures are the folders of the formats that have been released, by version.
func releasedFixtures() map[int]string {
	return map[int]string{1: "testdata/v1", 2: "testdata/v2", 3: "testdata/v3"}
}

// The latest migration may still change until it is released, and gets its fixtures then.
func TestEveryMigrationBeforeTheLatestHasFixtures(t *testing.T) {
	lite := newSQLite(t)
	latest := len(lite.migrations(t))
	for version := 1; version < latest; version++ {
		require.DirExists(t, releasedFixtures()[version], "the fixtures of version %d", version)
	}
	dir := filepath.Join("testdata", fmt.Sprint("v", latest))
	if _, err := os.Stat(dir); err == nil {
		require.Contains(t, releasedFixtures(), latest, "add %s to releasedFixtures", dir)
		return
	}
	if !*writeFixtures {
		return
	}
	cluster := pgtest.Start(t)
	populate(t, source{"pgx", cluster.URL()})
	state := populate(t, lite)
	file, err := os.ReadFile(lite.DSN)
	require.NoError(t, err)
	files := map[string][]byte{"sqlite.db": file, "postgres.sql": cluster.Dump(t), "conversation.json": state}
	require.NoError(t, os.MkdirAll(dir, 0o755))
	for name, data := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), data, 0o644))
	}
}

func fixture(t *testing.T, dir, name string) []byte {
	data, err := os.ReadFile(filepath.Join(dir, name))
	require.NoError(t, err)
	return data
}

func (s source) restore(t *testing.T, dir string) {
	if s.Driver == "sqlite" {
		require.NoError(t, os.WriteFile(s.DSN, fixture(t, dir, "sqlite.db"), 0o600))
		return
	}
	db := s.db(t)
	dump := regexp.MustCompile(`(?m)^\\.*$`).ReplaceAll(fixture(t, dir, "postgres.sql"), nil) // Those lines are for psql.
	execute(t, db, strings.ReplaceAll(string(dump), "public.", value[string](t, db, "SELECT current_schema()")+"."))
}

func TestEveryReleasedVersionStillOpens(t *testing.T) {
	for version, dir := range releasedFixtures() {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
				s := empty(t)
				s.restore(t, dir)
				checkFixture(t, s, version, dir)
			})
		})
	}
}

// checkFixture opens a copy of the fixture, and finishes its work.
func checkFixture(t *testing.T, s source, version int, dir string) {
	o := newOffice(t, s.store(t), century)
	o.checkOperations()
	o.checkApprovals()
	o.checkConversation(fixture(t, dir, "conversation.json"))
	require.Equal(t, 3, o.runs, "only the released, the approved and the new call run")
	if version > 1 {
		o.checkSubject()
	}
}

func (o *office) checkOperations() {
	t, clerk := o.t, fixtureClerk()
	unsettled, err := store.BackendOf(o.store).Unsettled(t.Context(), store.Page{Tenant: clerk.Tenant, Limit: 10})
	require.NoError(t, err)
	require.Len(t, unsettled, 2)
	unknown, running := unsettled[0], unsettled[1]
	require.Equal(t, clerk, contract.Caller{ID: unknown.CallerID, Tenant: unknown.Tenant, Role: unknown.Role, Scopes: unknown.Scopes})
	require.JSONEq(t, string(memoCall("note", "unknown", "").Arguments), string(unknown.Arguments))
	require.Equal(t, []idempotency.State{idempotency.Unknown, idempotency.Running}, []idempotency.State{unknown.State, running.State})
	require.Equal(t, 65*time.Second, running.TTL)
	require.WithinDuration(t, running.Since.Add(running.TTL), unknown.LeaseEnd, 30*time.Second)

	// The lease is ended by hand, since this machine's clock may be behind the fixture's.
	running.Since = running.AsOf.Add(-time.Hour)
	apply(t, o.store, ofRecord(running))
	require.NoError(t, o.Sweep(t.Context()))

	o.replays("note", "done", "key \x00 done")
	o.replays("draft", "identity", "")
	o.call("draft", "tombstone", "", "key_reused")
	o.call("note", "running", "running", "outcome_unknown")
	o.call("note", "other arguments", "alias", "key_reused")
	require.Equal(t, unknown.ID, o.call("note", "unknown", "a new key", "outcome_unknown").Operation)
	require.False(t, o.call("note", "released", "released", "").Replayed)
}

func (o *office) checkApprovals() {
	pending, err := o.Pending(o.t.Context(), fixtureManager())
	require.NoError(o.t, err)
	pending = slices.DeleteFunc(pending, func(r approval.Request) bool { return strings.Contains(r.Description, "hers") })
	require.Len(o.t, pending, 1)
	require.Equal(o.t, pending[0].ID, o.call("pay", "pending", "", "approval_required").Approval)
	require.Contains(o.t, o.call("pay", "denied", "", "approval_denied").Text(), "Too much.")
	o.replays("pay", "spent", "")
	require.False(o.t, o.call("pay", "approved", "", "").Replayed)
}

func (o *office) checkConversation(state []byte) {
	t := o.t
	talk, err := o.Resume(state, orderedClerk())
	require.NoError(t, err)
	require.Equal(t, choice.Any(), talk.Choice())
	require.True(t, talk.Execute(t.Context(), "turn-1", []contract.Call{memoCall("note", "turn", "")})[0].Replayed)
	require.NoError(t, talk.Execute(t.Context(), "turn-2", []contract.Call{memoCall("draft", "new", "")})[0].Err)
}
