package operation

import (
	"cmp"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// ConsentView is one look at the consent that a call needs.
type ConsentView struct {
	// Current is the stored request for the call's intent, or nil.
	Current *store.Request
	// Rerun is the operation that the call would run again, if any.
	Rerun string
	// SpenderReleased says that the operation which spent Current had no effect.
	SpenderReleased bool
}

// isUsable reports whether the current request is pending, or could be spent by the call.
func (v ConsentView) isUsable() bool {
	r := v.Current
	return isOpen(r) || r != nil && r.Spendable() && r.Operation != "" && (r.Operation == v.Rerun || v.SpenderReleased)
}

// ConsentAction is what a call that needs consent does next.
type ConsentAction string

// The three actions.
const (
	Ask      ConsentAction = "ask"      // open a request, in place of the current one
	Withhold ConsentAction = "withhold" // refuse, since the current request is pending or denied
	Spend    ConsentAction = "spend"    // run under the current request
)

// DecideConsent returns the next step of a call that the request want would
// cover. Whoever runs the handler swaps the stored request first, so a Spend
// that was decided on an old view fails there.
func DecideConsent(want store.Request, view ConsentView) ConsentAction {
	r := view.Current
	switch {
	case r == nil, r.Expired():
		return Ask
	case r.State == approval.Denied:
		return Withhold
	case r.Description != want.Description, cmp.Or(r.AmendedIntent, r.Intent) != want.Intent:
		return Ask
	case !covers(*r, needOf(want, "")):
		return Ask
	case r.State == approval.Pending:
		return Withhold
	case view.isUsable():
		return Spend // It is approved, stays with its operation, or passes on from one that had no effect.
	}
	return Ask
}

// consent is what lets a call run. It is zero if the call needs none.
type consent struct {
	// request is spent by the claim, unless isKept says that the call's key has spent it on a read already.
	request *store.Request
	isKept  bool
	// grant is used instead, and description is the call's own text.
	grant       *Grant
	description string
}

// seekConsent returns the consent that the call runs under, or else what comes of the call instead.
func (c *Call) seekConsent(need Need, step Step, records View) (given consent, instead *progress) {
	if c.sight == nil && need.Consent <= sideeffect.NoConsent {
		return given, nil
	} else if c.sight == nil { // The caller has no ID, which is what Describe says.
		_, refusal := c.describe(need)
		return given, new(answered(refusal))
	}
	var refusal *errors.Error
	view, err := c.lookAtConsent(step)
	if err == nil && !isDenied(view.Current) {
		refusal, err = c.endedWait()
	}
	switch {
	case err != nil:
		return given, &progress{err: err}
	case refusal != nil:
		return given, new(c.refuseUnlessMoved(records, refusal))
	case isDenied(view.Current):
		return given, new(c.withhold(*view.Current))
	case c.sight.kept != nil && covers(*c.sight.kept, need):
		return consent{request: c.sight.kept, isKept: true}, nil
	case view.isUsable():
		need = need.And(needOf(*view.Current, ""))
	case need.Consent <= sideeffect.NoConsent:
		return given, nil
	default:
		if given.grant, err = c.grantFor(need, step.Record); err != nil {
			return given, &progress{err: err}
		}
	}
	want, refusal := c.describe(need)
	if refusal != nil {
		return given, new(c.refuseUnlessMoved(records, refusal))
	}
	switch action := DecideConsent(want, view); {
	case given.grant != nil:
		return consent{grant: given.grant, description: want.Description}, nil
	case action == Withhold:
		return given, new(c.withhold(*view.Current))
	case action == Spend:
		return consent{request: view.Current}, nil
	}
	// If a twin of this call used the approval up, nobody must be asked again.
	return given, new(c.unlessMoved(records, func() progress {
		if c.Intent != want.Intent { // An amendment has come or gone.
			return c.look()
		}
		return c.ask(want, view.Current)
	}))
}

// lookAtConsent reads what [DecideConsent] needs.
func (c *Call) lookAtConsent(step Step) (view ConsentView, err error) {
	if step.Record != nil {
		view.Rerun = step.Record.ID
	}
	view.Current = c.sight.current
	if r := view.Current; r != nil && r.State == approval.Spent && r.Spendable() && r.Operation != "" && r.Operation != view.Rerun {
		view.SpenderReleased, err = c.Ledger.Released(c.storeContext(), r.Operation)
	}
	return view, err
}
