package console_test

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// withUndo gives the tool an Undo, and keeps its need for approval.
func withUndo(undo func(context.Context) error) setup {
	return func(_ *toolcontract.Config, s *contract.Spec[wire, int]) {
		s.Effect = sideeffect.Reversible
		s.Consent = func(wire) sideeffect.Consent { return sideeffect.Approval }
		s.Undo = func(ctx context.Context, _ wire, _ int) error { return undo(ctx) }
	}
}

func canUndo(context.Context) error { return nil }

func withReconcile(_ *toolcontract.Config, s *contract.Spec[wire, int]) {
	s.Reconcile = func(context.Context, wire) (int, error) { return 1, nil }
}

// done returns an operation that was approved, and took effect.
func (o *office) done(in wire) string {
	require.NoError(o.t, o.Approve(o.t.Context(), o.who, o.call(in).Approval))
	result := o.call(in)
	require.NoError(o.t, result.Err)
	return result.Operation
}

const undoButton = ">Undo</button>"

func TestATimelineHasTheOperationsOwnFacts(t *testing.T) {
	o := newOffice(t, withGrants, withUndo(canUndo))
	o.who = staff("max")
	g, err := o.Grant(t.Context(), o.who, o.call(wire{Payee: "Initech", Cents: 80}).Approval, 3, time.Hour)
	require.NoError(t, err)
	result := o.Execute(t.Context(), clerk(), contract.Call{Name: "pay", Key: "k", Arguments: json.RawMessage(`{"payee":"Hooli","cents":80}`)})
	require.NoError(t, result.Err)
	require.NoError(t, o.Revoke(t.Context(), o.who, g.ID))

	page := o.get("/history/operation/" + result.Operation)
	require.Regexp(t, "started under the grant of max.*revoked max.*Payee Hooli.*Operation "+result.Operation, text(page))
	require.Contains(t, page, undoButton)
	require.Contains(t, o.read("/history/request/"+g.Request), "Payee Initech")
}

func TestTheActorIsWhoActed(t *testing.T) {
	o := newOffice(t, withReconcile)
	operation := o.unknown(wire{Cents: 80})
	o.who = staff("olga")
	require.Contains(t, o.read(o.post("/unknown/"+operation+"/reconcile", form())), "The operation is settled. The call took effect.")

	rows, err := csv.NewReader(strings.NewReader(o.get("/history.csv"))).ReadAll()
	require.NoError(t, err)
	actors := map[string]string{}
	for _, row := range rows[1:] {
		actors[row[1]] = row[10]
	}
	require.Equal(t, map[string]string{"requested": "", "approved": "max", "started": "", "unknown": "", "done": "olga"}, actors)
}

func TestEveryApproverIsNamed(t *testing.T) {
	o := newOffice(t, twoApprovers)
	require.NoError(t, o.Approve(t.Context(), staff("sue"), o.call(wire{Cents: 80}).Approval))
	operation := o.unknown(wire{Cents: 80})
	for _, path := range []string{"/unknown/", "/history/operation/"} {
		require.Contains(t, o.read(path+operation), "pproved by sue and max")
	}
}

func TestAnUndoThatDidNotSucceedIsOnTheOriginalsTimeline(t *testing.T) {
	ending := error(errors.Business("shipped", "It has been shipped."))
	o := newOffice(t, withUndo(func(context.Context) error { return ending }))
	o.who = staff("olga")
	path := "/history/operation/" + o.done(wire{Cents: 80})
	require.Contains(t, o.refused(http.StatusUnprocessableEntity, path, form("sure", "on")), "The undo had no effect. It has been shipped.")
	require.Regexp(t, "undo failed olga .* The tool failed: shipped. See the undo", o.read(path))
	require.Contains(t, o.get(path), undoButton)

	ending = io.EOF
	o.refused(http.StatusConflict, path, form("sure", "on"))
	undos, err := o.Unsettled(t.Context(), o.who)
	require.NoError(t, err)
	require.Contains(t, o.read(path), "undo unknown olga")
	require.Contains(t, o.get(path), `href="/c/history/operation/`+undos[0].ID)
	require.NotContains(t, o.get(path), undoButton)
	require.Contains(t, o.get("/history/operation/"+undos[0].ID), `href="/c`+path)

	finding := form("attempt", undos[0].Attempt, "done_note", "It is on the statement.")
	for range 2 {
		o.post("/unknown/"+undos[0].ID+"/done", finding)
	}
	require.Contains(t, o.read(path), "The operation is undone.")
	require.NotContains(t, o.get(path)+o.get("/history/operation/"+undos[0].ID), undoButton)
}

func TestAnUndoOutlastsTheBrowsersFirstRequest(t *testing.T) {
	ctx, leave := context.WithCancel(t.Context())
	o := newOffice(t, withUndo(func(ctx context.Context) error {
		leave()
		return ctx.Err()
	}))
	o.who = staff("olga")
	path := "/history/operation/" + o.done(wire{Cents: 80})
	o.handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodPost, "/c"+path+"?sure=on", nil))
	require.Contains(t, o.read(o.post(path, form("sure", "on"))), "The operation is undone.")
}

// An agent runs a released call again at once, which may be before the browser has loaded the next page.
func TestAReleasedCallThatHasRunAgainSaysSo(t *testing.T) {
	const ranAgain = "An earlier attempt was released, and the call has run again since."
	for ending, want := range map[error]string{io.EOF: "What you found out about that attempt says nothing of this one.", nil: "The call took effect."} {
		o := newOffice(t)
		operation := o.unknown(wire{Cents: 80})
		attempt := regexp.MustCompile(`name="attempt" value="(.*?)"`).FindStringSubmatch(o.get("/unknown/" + operation))[1]
		release := form("attempt", attempt, "released_note", "The bank says so.", "sure", "on")
		next := o.post("/unknown/"+operation+"/released", release)
		require.Contains(t, o.read(next), "The call had no effect, and may run again.")
		require.NotContains(t, o.read(next), ranAgain)

		o.ending = ending
		require.Equal(t, operation, o.call(wire{Cents: 80}).Operation)
		require.Contains(t, o.read(next), ranAgain)
		require.Contains(t, o.read(next), want)
		require.Contains(t, o.refused(http.StatusConflict, "/unknown/"+operation+"/released", release), ranAgain)
	}
}

func TestNoUndoIsOfferedWithoutAResult(t *testing.T) {
	o := newOffice(t, withUndo(canUndo))
	o.who = staff("olga")
	operation := o.unknown(wire{Cents: 80})
	require.NoError(t, o.Resolve(t.Context(), o.who, operation, toolcontract.Resolution{Outcome: idempotency.Done}))
	require.NotContains(t, o.get("/history/operation/"+operation), undoButton)
}

func TestRecoveryIsShownWhereThereIsNoUndo(t *testing.T) {
	o := newOffice(t, withUndo(canUndo), func(_ *toolcontract.Config, s *contract.Spec[wire, int]) { s.Undo, s.Recovery = nil, "Ring the bank." })
	for _, path := range []string{"/history/operation/" + o.done(wire{Cents: 80}), "/requests/" + o.call(wire{Cents: 1}).Approval, "/tools"} {
		require.Contains(t, o.read(path), "Ring the bank.", path)
	}
}

func TestHistoryShowsReasonsAndNotes(t *testing.T) {
	o := newOffice(t)
	require.NoError(t, o.Deny(t.Context(), o.who, o.call(wire{Cents: 1}).Approval, "Not her account."))
	finding := toolcontract.Resolution{Outcome: idempotency.Done, Note: "It is on the statement."}
	require.NoError(t, o.Resolve(t.Context(), o.who, o.unknown(wire{Cents: 2}), finding))
	require.Regexp(t, "It is on the statement.*Not her account", o.read("/history"))
}

func TestATimelineLinksToTheRequestThatCanStillBeDecided(t *testing.T) {
	o := newOffice(t)
	id := o.call(wire{Cents: 80}).Approval
	amended := o.post("/requests/"+id+"/amend", form("new.cents", "40"))
	require.Contains(t, o.get("/history/request/"+id), `href="/c`+amended+`"`)
	o.post(amended+"/deny", form("reason", "No."))
	require.NotContains(t, o.get("/history/request/"+id), "/c/requests/")
}

func TestABudgetIsLookedUpWithoutSpace(t *testing.T) {
	o := newOffice(t, withBudget)
	bob, call := clerk(), contract.Call{Name: "pay", Arguments: json.RawMessage(`{"payee":"","cents":30}`)}
	bob.Subject = "bob"
	require.NoError(t, o.Approve(t.Context(), o.who, o.Execute(t.Context(), bob, call).Approval))
	require.NoError(t, o.Execute(t.Context(), bob, call).Err)
	require.Contains(t, o.read("/limits?subject=bob+"), "in any 2 days 12 hours A call past it needs approval 70 left for bob")
	require.Contains(t, o.read("/limits?subject=Bob"), "No charges count for")
	require.Contains(t, o.read("/history?subject=+bob"), "clerk for bob")
}

func TestAToolIsPausedAndUnpaused(t *testing.T) {
	o := newOffice(t)
	id := o.call(wire{Cents: 80}).Approval
	require.NotContains(t, o.get("/tools"), "<form")
	o.refused(http.StatusForbidden, "/tools/pay/pause", form("reason", "Outage."))

	o.who = staff("olga")
	revision := regexp.MustCompile(`name="seen" value="([^"]+)"`)
	stale := revision.FindStringSubmatch(o.get(o.post("/tools/pay/pause", form("reason", "Outage."))))[1]
	for _, path := range []string{"/", "/requests/" + id, "/tools", "/history"} {
		require.Regexp(t, "paused.*Outage", o.read(path), path)
	}
	require.NoError(t, o.Pause(t.Context(), staff("sue"), "pay", "Fraud."))
	o.refused(http.StatusConflict, "/tools/pay/unpause", form("seen", stale))
	current := revision.FindStringSubmatch(o.get("/tools"))[1]
	for range 2 {
		require.NotContains(t, o.read(o.post("/tools/pay/unpause", form("seen", current))), "is paused")
	}
}

func TestStaffWhoAreBoundToASubjectReachNoOther(t *testing.T) {
	o, ctx := newOffice(t, withGrants, withUndo(canUndo), withReconcile), t.Context()
	done, unknown := o.done(wire{Payee: "Initech", Cents: 1}), o.unknown(wire{Payee: "Initech", Cents: 2})
	request := o.call(wire{Payee: "Initech", Cents: 3}).Approval
	g, err := o.Grant(ctx, o.who, o.call(wire{Payee: "Initech", Cents: 4}).Approval, 1, time.Hour)
	require.NoError(t, err)

	bound := staff("olga")
	bound.Subject = "ada"
	o.who = bound
	before := o.writes.Load()
	lists := []string{"/", "/unknown", "/limits", "/history"}
	for _, path := range lists {
		require.NotContains(t, o.get(path), "Initech", path)
	}
	o.send(http.StatusNotFound, "/unknown/"+unknown, nil)
	o.send(http.StatusForbidden, "/requests/"+request, nil)
	for _, err := range []error{
		o.Approve(ctx, bound, request), o.Deny(ctx, bound, request, "No."), o.Revoke(ctx, bound, g.ID), o.Pause(ctx, bound, "pay", "Outage."),
		o.Resolve(ctx, bound, unknown, toolcontract.Resolution{Outcome: idempotency.Done}),
	} {
		require.Equal(t, errors.CodeForbidden, errors.CodeOf(err))
	}
	for _, result := range []contract.Result{o.Reconcile(ctx, bound, unknown), o.Undo(ctx, bound, done)} {
		require.Equal(t, errors.CodeUnknownOperation, errors.CodeOf(result.Err))
	}
	require.Equal(t, before, o.writes.Load())

	o.who.Subject = clerk().Subject
	for _, path := range lists {
		require.Contains(t, o.get(path), "Initech", path)
	}
}
