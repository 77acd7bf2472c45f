package console_test

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/budget"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func withGrants(_ *toolcontract.Config, s *contract.Spec[wire, int]) {
	s.GrantIgnores = []string{"payee"}
}

func twoApprovers(_ *toolcontract.Config, s *contract.Spec[wire, int]) {
	s.Require = func(context.Context, wire) (approval.Requirement, error) {
		return approval.Requirement{Consent: sideeffect.Approval, Approvers: 2}, nil
	}
}

func withBudget(c *toolcontract.Config, s *contract.Spec[wire, int]) {
	c.Budgets = []budget.Budget{{Name: "cents", Per: budget.PerSubject, Limit: 100, Window: 60 * time.Hour, Over: sideeffect.Approval}}
	s.Charges = func(in wire) []budget.Charge { return []budget.Charge{{Budget: "cents", Amount: in.Cents}} }
}

func TestAnUnsavedChangeIsNeverApprovedPast(t *testing.T) {
	o := newOffice(t, withGrants)
	path := "/requests/" + o.call(wire{Cents: 80}).Approval
	require.Regexp(t, `(?s)/approve">(?:[^<]|<[^/]|</[^f])*name="new.cents"`, o.get(path), "the changes are in the form that approves")
	before := o.writes.Load()
	for _, action := range []string{"/approve", "/grant"} {
		for name, value := range map[string]string{"new.cents": "40", "new.pin": "1234", "new.speed": `"fast"`, "new.labels": "[]"} {
			page := o.refused(http.StatusUnprocessableEntity, path+action, form(name, value, "uses", "1", "hours", "1"))
			require.Contains(t, page, "is not saved")
		}
	}
	require.Contains(t, o.send(http.StatusUnprocessableEntity, path+"/approve", form("new.cents", "40")).Body.String(), `value="40"`)
	require.Equal(t, before, o.writes.Load())
	o.post(path+"/approve", form("new.cents", " 80", "new.pin", ""))
}

func TestAnAmbiguousNumberIsRefusedWithHowToWriteIt(t *testing.T) {
	o := newOffice(t)
	path := "/requests/" + o.call(wire{Cents: 1500}).Approval
	for name, texts := range map[string][]string{
		"new.cents": {"1.000", "1,200", "1 200", "1'200", "12.0", "1e3", "012", "ten"},
		"new.rate":  {"1.000", "-12.500", "1,5", "1.200,50", "1,200.50", ".5"},
	} {
		for _, typed := range texts {
			require.Regexp(t, "such as 1200|as in 1250", o.refused(http.StatusUnprocessableEntity, path+"/amend", form(name, typed)), typed)
		}
	}
	for _, typed := range []string{"0.125", "1.25", "1.2340", "1234.567", "1000"} {
		path = o.post(path+"/amend", form("new.rate", typed))
		require.Contains(t, o.read(path), "Now "+typed)
	}
}

// decisions are the ways to decide a request, each with its form.
func decisions() map[string]url.Values {
	return map[string]url.Values{
		"approve": form(), "deny": form("reason", "No."), "amend": form("new.cents", "40"), "grant": form("uses", "3", "hours", "24"),
	}
}

func TestOfTwoDecisionsAtOneInstantOnlyOneSucceeds(t *testing.T) {
	for first, firstForm := range decisions() {
		for second, secondForm := range decisions() {
			t.Run(first+" overtakes "+second, func(t *testing.T) {
				o := newOffice(t, withGrants)
				path := "/requests/" + o.call(wire{Cents: 80}).Approval + "/"
				o.beforeWrite.Store(new(func() {
					o.who = staff("sue")
					o.post(path+first, firstForm)
				}))
				require.Contains(t, o.refused(http.StatusConflict, path+second, secondForm), "nothing was done")
			})
		}
	}
}

func TestAnAmendmentClearsNoVoteThatItsPageDidNotShow(t *testing.T) {
	o := newOffice(t, twoApprovers)
	id := o.call(wire{Cents: 80}).Approval
	require.NoError(t, o.Approve(t.Context(), staff("sue"), id))
	o.refused(http.StatusConflict, "/requests/"+id+"/amend", form("new.cents", "40", "votes", "0"))
	o.post("/requests/"+id+"/amend", form("new.cents", "40", "votes", "1"))
}

func TestASecondClickIsToldOfTheSuccess(t *testing.T) {
	for action, values := range decisions() {
		t.Run(action, func(t *testing.T) {
			o := newOffice(t, withGrants)
			path := "/requests/" + o.call(wire{Cents: 80}).Approval + "/" + action
			var first string
			o.beforeWrite.Store(new(func() { first = o.post(path, values) }))
			second := o.post(path, values)
			require.Equal(t, first, second)

			o.call(wire{Cents: 80}) // An approval is used before the third click arrives.
			before := o.writes.Load()
			require.Equal(t, first, o.post(path, values))
			require.Equal(t, before, o.writes.Load())
		})
	}
}

func TestAnotherDecisionOfTheSamePersonIsNoSecondClick(t *testing.T) {
	for _, c := range [][3]string{{"deny", "reason", "Never."}, {"amend", "new.cents", "41"}, {"grant", "uses", "4"}, {"grant", "hours", "2"}} {
		o := newOffice(t, withGrants)
		path, values := "/requests/"+o.call(wire{Cents: 80}).Approval+"/"+c[0], decisions()[c[0]]
		o.post(path, values)
		values.Set(c[1], c[2])
		o.refused(http.StatusConflict, path, values)
	}
}

func TestNoticesComeFromTheState(t *testing.T) {
	o := newOffice(t)
	id := o.call(wire{Cents: 80}).Approval
	for _, path := range []string{"/?did=released", "/?at=" + id, "/requests/" + id + "?did=approved", "/limits?request=" + id} {
		require.NotContains(t, o.get(path), `class="notice"`, path)
	}
	approved := o.post("/requests/"+id+"/approve", form())
	require.NoError(t, o.Approve(t.Context(), staff("sue"), id))
	require.Contains(t, o.read(approved), "Approved by max and sue. The call has not run yet.")
	require.NotContains(t, o.read(approved), "2 of 1")

	require.NoError(t, o.Deny(t.Context(), staff("sue"), id, "Fraud."))
	require.Contains(t, o.read(approved), "The request is denied, by sue: Fraud.")
	require.NotContains(t, o.read(approved), "Approved by")
}

func TestAUsedApprovalSaysWhatBecameOfItsCall(t *testing.T) {
	for ending, want := range map[error]string{nil: "The call took effect.", contract.ErrNotApplied: "had no effect", io.EOF: "It is not known whether"} {
		o := newOffice(t)
		o.who.Scopes, o.ending = []string{"approve:*"}, ending
		path := o.post("/requests/"+o.call(wire{Cents: 80}).Approval+"/approve", form())
		o.call(wire{Cents: 80})
		require.Contains(t, o.read(path), want)
	}
}

func TestARequestThatAsksAgainSaysWhy(t *testing.T) {
	o := newOffice(t, withBudget)
	first, second := o.call(wire{Cents: 60}).Approval, o.call(wire{Cents: 70}).Approval
	o.post("/requests/"+first+"/approve", form())
	path := o.post("/requests/"+second+"/approve", form())
	require.NoError(t, o.call(wire{Cents: 60}).Err)
	again := o.call(wire{Cents: 70}).Approval

	require.Contains(t, o.read(path), "Approved by max. That was not used")
	for _, path := range []string{"/", "/requests/" + again} {
		require.Regexp(t, "max approved this call before.*which has 40 of 100 left", o.read(path))
	}
}

func TestWhatWasFirstAskedStaysInView(t *testing.T) {
	o := newOffice(t)
	path := "/requests/" + o.call(wire{Cents: 1500, PIN: "hunter2"}).Approval
	for _, cents := range []string{"1200", "1100", "1000"} {
		path = o.post(path+"/amend", form("new.cents", cents))
	}
	require.Contains(t, o.read(path), "First asked 1500 Before 1100 Now 1000")
	require.NotContains(t, o.get(path), "hunter2")
}

func TestAGrantSaysWhatItCovers(t *testing.T) {
	o := newOffice(t, withGrants)
	id := o.call(wire{Payee: "Initech", Cents: 80, PIN: "hunter2"}).Approval
	path := o.post("/requests/"+id+"/grant", form("uses", "3", "hours", "24"))
	require.Regexp(t, "max lets 3 further calls of pay by clerk .* 3 left.*Payee Any value Amount Exactly 80", o.read(path))
	require.NotContains(t, o.get(path)+o.get("/limits"), "hunter2")
	require.Contains(t, o.read("/history"), "within 24 hours")

	for g := range o.Grants(t.Context(), o.who) {
		for range 2 {
			require.Contains(t, o.read(o.post("/limits/grants/"+g.ID+"/stop", form("request", id))), "is no longer in force")
		}
	}
	require.Contains(t, o.read(path), "is no longer in force")
}

func TestAPossibleRepeatIsShownBesideTheEarlierCall(t *testing.T) {
	o := newOffice(t)
	o.unknown(wire{Payee: "Initech", Cents: 80, PIN: "hunter2"})
	o.who.Scopes = []string{"approve:pay"}
	path := "/requests/" + o.call(wire{Payee: "Initech Ltd", Cents: 80}).Approval
	require.Regexp(t, "It is not known whether the call took effect.*Payee Earlier call Initech This call, which differs Initech Ltd", o.read(path))
	require.NotContains(t, o.get(path), "hunter2")
	require.Contains(t, o.read("/"), "It may repeat an earlier call.")
}

func TestRefusalsAreWordedForPeople(t *testing.T) {
	o := newOffice(t, withBudget, func(c *toolcontract.Config, _ *contract.Spec[wire, int]) { c.Budgets[0].Over = 0 })
	operation := o.unknown(wire{Cents: 50})
	records, err := o.Unsettled(t.Context(), o.who)
	require.NoError(t, err)
	path := "/requests/" + o.call(wire{Cents: 10}).Approval + "/amend"
	pages := []string{
		o.refused(http.StatusUnprocessableEntity, path, form("new.cents", "60")),
		o.refused(http.StatusUnprocessableEntity, path, form("new.cents", "0")),
		o.refused(http.StatusUnprocessableEntity, "/unknown/"+operation+"/done", form("attempt", records[0].Attempt, "done_note", "Seen.", "output", "{}")),
		o.refused(http.StatusBadRequest, "/history?before=x", nil),
		o.read("/history"), o.read("/limits"),
	}
	require.Regexp(t, "There will be room in 2 days 1[12] hours", pages[0])
	require.NotRegexp(t, `Resolution\.|Query\.|\dm\d+s|Nothing ran|call again|unknown: \w+_`, strings.Join(pages, "\n"))
}
