package toolcontract

import (
	"bytes"
	"context"
	"fmt"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/retry"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func (t *entry) mayNeedConsent() bool {
	return t.Consent != nil || t.controls.Consent != sideeffect.NoConsent
}

// consent sets c.approval to the approval that the call may spend, if it needs
// one, or else refuses it and sees that a request is open. w is nil for a read.
func (c *call) consent(w *write) *errors.Error {
	if !c.tool.mayNeedConsent() {
		return nil
	}
	want, err := c.wantedRequest()
	if err != nil && w != nil {
		err = w.unlessOvertaken(err)
	}
	if err != nil || want.Consent == sideeffect.NoConsent {
		return err
	}
	ctx, cancel := context.WithDeadline(c.ctx, c.scope.Deadline)
	defer cancel()
	for {
		current, err := c.currentRequest(ctx)
		if err != nil {
			return err
		}
		if current != nil && !current.Expired() && current.Description == want.Description && current.Consent == want.Consent {
			if current.State == approval.Pending || current.State == approval.Denied {
				return c.withheld(*current)
			}
			if usable, err := c.maySpend(ctx, *current, w); usable || err != nil {
				c.approval = current
				return err
			}
		}
		// If a twin of this call used the approval up, nobody must be asked again.
		if w != nil {
			if moved, err := w.overtaken(); err != nil {
				return err
			} else if moved {
				return errAgain
			}
		}
		switch opened, err := c.openRequest(ctx, want, current); {
		case err == nil:
			return c.withheld(opened)
		case !errors.Is(err, approval.ErrConflict):
			return storeDown(err)
		}
	}
}

// wantedRequest returns the request that would cover this call.
func (c *call) wantedRequest() (approval.Request, *errors.Error) {
	t, caller := c.tool, c.scope.Caller
	failed := errors.Authorization("consent_failed", "It could not be established what consent this call needs. Nothing ran.")
	want := approval.Request{Consent: t.controls.Consent}
	if t.Consent != nil {
		level, err := c.hook(t.Consent, c.input(), failed)
		if err != nil {
			return want, err
		}
		if want.Consent = level.(sideeffect.Consent); !want.Consent.Valid() {
			return want, failed.Wrap(fmt.Errorf("the tool's Consent returned %s", want.Consent))
		}
	}
	if want.Consent == sideeffect.NoConsent {
		return want, nil
	}
	if caller.ID == "" { // Without one, "someone else" has no meaning.
		return want, missingID()
	}
	canonical, err := c.digestIntent()
	if err != nil {
		return want, err
	}
	want.Intent, want.Tool, want.Tenant, want.CallerID = c.intent, t.root.Name, caller.Tenant, caller.ID
	want.Arguments, want.State, want.TTL = bytes.Clone(c.scope.Arguments), approval.Pending, c.approvalTTL
	if t.Describe == nil {
		want.Description = t.root.Name + " " + string(safetext.MaskJSON(canonical, t.Secrets))
		return want, nil
	}
	text, err := c.hook(t.Describe, c.input(), failed)
	if err != nil {
		return want, err
	}
	if want.Description = text.(string); want.Description == "" {
		return want, failed.Wrap(errors.New("the tool's Describe returned no text"))
	}
	return want, nil
}

// currentRequest returns the request for the call's intent, or nil.
func (c *call) currentRequest(ctx context.Context) (*approval.Request, *errors.Error) {
	switch r, err := c.approvals.Get(ctx, approval.Query{Intent: c.intent}); {
	case errors.Is(err, approval.ErrNotFound):
		return nil, nil
	case err != nil:
		return nil, storeDown(err)
	default:
		return &r, nil
	}
}

// openRequest stores a new request, in place of the void one if there is one.
func (c *call) openRequest(ctx context.Context, want approval.Request, void *approval.Request) (approval.Request, error) {
	want.ID = newID()
	if void == nil {
		return c.approvals.Create(ctx, want)
	}
	want.Version = void.Version
	return c.approvals.Swap(ctx, void.ID, want)
}

// maySpend reports whether this call may use an approval. Whoever runs the
// handler swaps the request first, so what is read here holds if the swap of
// spendApproval succeeds.
func (c *call) maySpend(ctx context.Context, r approval.Request, w *write) (bool, *errors.Error) {
	switch {
	case !r.Spendable():
		return false, nil
	case r.State == approval.Approved:
		return true, nil
	case w == nil || r.Operation == "":
		return false, nil
	case w.earlier != nil && w.earlier.ID == r.Operation:
		return true, nil // It stays with its operation, which has one effect at most.
	}
	released, err := c.ledger.Released(ctx, r.Operation)
	if err != nil {
		return false, storeDown(err)
	}
	return released, nil
}

func (c *call) withheld(r approval.Request) *errors.Error {
	if r.State == approval.Denied {
		c.approver = r.Approver
		message := "This call was denied. Do not ask again or work around it."
		if r.Reason != "" {
			message += " The reason given: " + r.Reason
		}
		return errors.Authorization("approval_denied", message)
	}
	c.result.Approval = r.ID
	whose := "another person's approval"
	if r.Consent == sideeffect.Confirmation {
		whose = "the user's confirmation"
	}
	return errors.Authorization("approval_required",
		"This call needs "+whose+", which no argument or message can give. Nothing ran. Once it is given, send the same call again.")
}

// spendApproval binds c.approval, if there is one, to an attempt. A read names neither.
func (c *call) spendApproval(ctx context.Context, operation, attempt string) *errors.Error {
	if c.approval == nil {
		return nil
	}
	ctx, cancel := context.WithDeadline(ctx, c.scope.Deadline)
	defer cancel()
	if attempt == "" {
		attempt = newID()
	}
	id := c.approval.ID
	spent, err := c.approvals.Swap(ctx, id, c.approval.Spend(operation, attempt))
	if err != nil { // Its answer may have been lost.
		readErr := retry.Do(ctx, func(ctx context.Context) (err error) {
			if spent, err = c.approvals.Get(ctx, approval.Query{ID: id}); errors.Is(err, approval.ErrNotFound) {
				return nil
			}
			return err
		})
		switch {
		case readErr == nil && spent.Attempt == attempt:
		case errors.Is(err, approval.ErrConflict):
			return errAgain
		default:
			return storeDown(err)
		}
	}
	c.scope.Approval, c.approver = &spent, spent.Approver
	return nil
}
