package operation

import (
	"context"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/ambient"
	"github.com/toolcontract/toolcontract/internal/retry"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// ConsentView is one look at the consent that a call needs.
type ConsentView struct {
	// Current is the stored request for the call's intent, or nil.
	Current *approval.Request
	// Rerun is the operation that the call would run again, if any.
	Rerun string
	// SpenderReleased says that the operation which spent Current had no effect.
	SpenderReleased bool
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
func DecideConsent(want approval.Request, view ConsentView) ConsentAction {
	r := view.Current
	switch {
	case r == nil, r.Expired():
		return Ask
	case r.State == approval.Denied && r.Description == "": // Its subject was erased.
		return Withhold
	case r.Description != want.Description, r.Consent != want.Consent:
		return Ask
	case r.State == approval.Pending, r.State == approval.Denied:
		return Withhold
	case !r.Spendable():
		return Ask
	case r.State == approval.Approved:
		return Spend
	case r.Operation != "" && (r.Operation == view.Rerun || view.SpenderReleased):
		return Spend // It stays with its operation, or passes on from one that had no effect.
	}
	return Ask
}

// lookAtConsent reads what [DecideConsent] needs.
func (c *Call) lookAtConsent(step Step) (view ConsentView, err error) {
	if step.Record != nil {
		view.Rerun = step.Record.ID
	}
	if view.Current, err = c.currentRequest(); err != nil || view.Current == nil {
		return view, err
	}
	if r := view.Current; r.State == approval.Spent && r.Spendable() && r.Operation != "" && r.Operation != view.Rerun {
		view.SpenderReleased, err = c.Ledger.Released(c.storeContext(), r.Operation)
	}
	return view, err
}

// currentRequest returns the request for the call's intent, or nil.
func (c *Call) currentRequest() (*approval.Request, error) {
	r, err := c.Ledger.Approvals.Get(c.storeContext(), approval.Query{Intent: c.Intent})
	if errors.Is(err, approval.ErrNotFound) {
		return nil, nil
	}
	return &r, err
}

// ask stores a new request, in place of the void one if there is one.
func (c *Call) ask(want approval.Request, void *approval.Request) progress {
	want.ID = newID()
	if caller := c.Scope.Caller; c.Ledger.Backend != nil {
		want.Role, want.Subject, want.Conversation = caller.Role, caller.Subject, ambient.Conversation(c.Ctx)
	}
	want, err := c.Ledger.WriteRequest(c.storeContext(), void, want)
	if err != nil {
		return progress{err: err}
	}
	return answered(c.withheld(want))
}

// withheld answers a call whose request is pending or denied.
func (c *Call) withheld(r approval.Request) *errors.Error {
	c.Approval = r.ID
	if r.State == approval.Denied {
		c.Approver = r.Approver
		message := "This call was denied. Do not ask again or work around it."
		if r.Reason != "" {
			message += " The reason given: " + r.Reason
		}
		return errors.Authorization(errors.CodeApprovalDenied, message)
	}
	c.Result.Approval = r.ID
	whose := "another person's approval"
	if r.Consent == sideeffect.Confirmation {
		whose = "the user's confirmation"
	}
	return errors.Authorization(errors.CodeApprovalRequired,
		"This call needs "+whose+", which no argument or message can give. Nothing ran. Once it is given, send the same call again.")
}

// spend binds an approval to an attempt of an operation. A read has no operation.
func (l *Ledger) spend(ctx context.Context, given approval.Request, operation, attempt string) (approval.Request, error) {
	spent, err := l.WriteRequest(ctx, &given, given.Spend(operation, attempt))
	if err == nil {
		return spent, nil
	}
	// The swap may have happened, and its answer been lost.
	readErr := retry.Do(ctx, func(ctx context.Context) (err error) {
		if spent, err = l.Approvals.Get(ctx, approval.Query{ID: given.ID}); errors.Is(err, approval.ErrNotFound) {
			return nil
		}
		return err
	})
	if readErr == nil && spent.Attempt == attempt {
		return spent, nil
	}
	return spent, err
}

// Knows reports whether a call with that intent, and this call's key, would find
// an operation or a request.
func (c *Call) Knows(intent string) (bool, *errors.Error) {
	defer c.setDeadline(c.Scope.Deadline)
	view, err := c.Ledger.look(c.storeContext(), idempotency.Query{Key: c.Key, Intent: intent})
	if err != nil {
		return false, c.storeFailure(err)
	}
	if own := view.ByKey; own != nil && (own.Intent == intent || own.Intent == c.Intent) {
		return own.Intent == intent, nil
	}
	if open := view.ByIntent; open != nil && awaitsRetry(*open) {
		return true, nil
	}
	r, err := c.Ledger.Approvals.Get(c.storeContext(), approval.Query{Intent: intent})
	if err != nil && !errors.Is(err, approval.ErrNotFound) {
		return false, c.storeFailure(err)
	}
	// A spent request is still the key of a call that brings none.
	return err == nil && !r.Expired() && (r.State != approval.Spent || c.Key == ""), nil
}
