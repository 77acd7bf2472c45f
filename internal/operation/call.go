package operation

import (
	"context"
	"time"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/run"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// Stages are the parts of a call that the Executor supplies.
type Stages interface {
	// Check runs the tool's checks.
	Check() *errors.Error
	// Rule returns what the tool's rule and the call's targets ask for.
	Rule() (Need, *errors.Error)
	// Charges returns what the call takes from each budget.
	Charges() ([]Reservation, *errors.Error)
	// Describe returns the call as a request, without its level, and sets the call's Intent.
	Describe() (store.Request, *errors.Error)
	// Use gives the call amended arguments and their Intent, or with nil its own again.
	Use(amended []byte) *errors.Error
	// LogStart is called just before the handler.
	LogStart()
	// LogProblem warns of a record, with the call's secrets masked.
	LogProblem(message string, r store.Record, err *errors.Error)
}

// Call is an authorised call with valid arguments, on its way to an answer.
type Call struct {
	run.Invocation
	Ledger *Ledger
	Stages Stages
	Began  time.Time
	// Intent is set for writes, and for reads that need consent. Key is the
	// digest of a write's key, or empty if it brought none.
	Intent, Key string

	// CallKey and Identity are digests, and
	// either may be Key. Turn is the call's own, if it has one.
	CallKey, Identity, ConversationKey string
	Turn                               *Turn
	run.Inheritance
	// Report is what the handler, or the record that is replayed, says besides the result.
	Report run.Report

	// WithoutSubject is set if the caller has a subject: it is the call's key and intent without one.
	WithoutSubject *Lookup
	// Undoing is set if the call takes an operation back.
	Undoing *Undoing

	// Result is the answer, apart from its error.
	Result contract.Result
	// Approval, Approver and Detail are for the log.
	Approval, Approver, Detail string

	request Request
	trail   Trail
	// asked is the Intent that the call came with.
	asked string
	sight *sight
	// isSightStale says that a step has been taken since the sight was read.
	isSightStale bool
	reservations []Reservation
	// waitsForOperation says that the answer is "in progress" or "underway".
	waitsForOperation bool
	// stillUnknown is why Reconcile did not settle the operation.
	stillUnknown error
	// store ends at the call's deadline. See storeContext.
	store      context.Context
	closeStore context.CancelFunc
	// leaveQueue is set while it is this call's turn in its intent's queue.
	leaveQueue func()
}

// Undoing says which operation a call takes back, and who asked for that.
type Undoing struct{ Operation, Actor string }

// progress is what came of a step: an answer, a store's error, or else a newer view.
type progress struct {
	answered bool
	refusal  *errors.Error // nil for a success
	err      error
	view     View
}

func answered(refusal *errors.Error) progress { return progress{answered: true, refusal: refusal} }

// Run takes steps until the call has its answer. A read has no record, so its
// first step is Start.
func (c *Call) Run() *errors.Error {
	defer c.cleanUp()
	t := c.Tool
	c.request = Request{Intent: c.Intent, Key: c.Key, Keyless: c.Key == "", Idempotent: t.Idempotent, CanReconcile: t.Reconcile != nil, Overwrites: t.Overwrites}

	c.asked = c.Intent

	// If nothing stands between here and the claim, the claim itself finds any
	// earlier operation, and the store is spared a read.
	var now progress
	if t.HasChecks() || t.MayNeedConsent() || t.Gate != nil || t.Charges != nil || c.hasSight() {
		now = c.look()
	}
	var step Step
	for {
		switch {
		case now.answered && c.waitsForOperation:
			return c.waitForOperation(now.refusal)
		case now.answered:
			return c.keepDoubt(step, now.refusal)
		case now.err == nil:
			step = Decide(c.request, now.view, c.trail)
			now = c.take(step, now.view)
		case !LostRace(now.err):
			now = answered(c.storeFailure(now.err))
		case t.IsWrite() && c.Interrupted() != nil:
			now = c.inProgress()
		default:
			now = c.look()
		}
	}
}

func (c *Call) inProgress() progress {
	c.waitsForOperation = true
	return answered(InProgress())
}

func (c *Call) cleanUp() {
	c.setDeadline(c.Scope.Deadline)
	if c.leaveQueue != nil {
		c.leaveQueue()
	}
}

// take takes one step.
func (c *Call) take(step Step, view View) progress {
	before := c.trail
	c.trail, c.Result.Operation, c.Scope.Key = before.After(step), "", ""
	var r store.Record
	if step.Record != nil {
		r = *step.Record
		c.Result.Operation = r.ID
	}
	var err error
	c.isSightStale = c.isSightStale || step.Action != Start
	switch step.Action {
	case Start:
		return c.start(step, view)
	case Replay:
		refusal := c.Replay(r)
		if refusal == nil && (c.trail.joined(&r) || r.Underway.Only) {
			c.Ledger.collect(c.storeContext(), r)
		}
		return answered(refusal)
	case RefuseReused:
		return answered(c.keyReused(r))
	case RefuseUnknown:
		if c.waitsForOperation = IsUnderway(r); c.waitsForOperation {
			return answered(run.Underway())
		}
		return answered(run.OutcomeUnknown(c.stillUnknown))
	case Queue:
		return c.waiting(func() progress { return c.queue(view) })
	case Wait:
		return c.waiting(func() progress { return c.wait(r) })
	case Close:
		c.Result.Operation, r.Open = "", false
		r, err = c.Ledger.write(c.storeContext(), *step.Record, r, "")
	case Expire:
		r, err = c.Ledger.Expire(c.storeContext(), r)
	case Join:
		if r, err = c.join(step); err != nil {
			c.trail = before
		}
	case Reconcile:
		r, c.stillUnknown = c.Reconcile(c.storeContext(), r, nil)
	}
	return progress{view: view.With(c.query(), r), err: err}
}

// start takes the call through Check and consent, and then makes an attempt.
func (c *Call) start(step Step, view View) progress {
	if c.sight != nil && c.isSightStale {
		return c.look()
	}
	if now, refused := c.refuseEarlierWithoutSubject(); refused {
		return now
	}
	if ended := c.doubtEnding(); ended != nil {
		return c.waiting(func() progress {
			select {
			case <-ended:
			case <-c.storeContext().Done():
			}
			return c.look()
		})
	}
	if refusal := c.Stages.Check(); refusal != nil {
		return c.refuseUnlessMoved(view, refusal)
	}
	need, refusal := c.need(step.Record != nil && step.Record.State == idempotency.Unknown)
	if refusal != nil {
		return c.refuseUnlessMoved(view, refusal)
	}
	given, instead := c.seekConsent(need, step, view)
	if instead != nil {
		return *instead
	}
	switch keyedByApproval := given.request != nil && c.approvalIsKey(); {
	case keyedByApproval && ApprovalKey(given.request.ID) != c.request.Key:
		return c.look() // The approval was given after the last look, which so had no key.
	case !keyedByApproval && c.Tool.IsWrite() && c.request.Keyless && c.Tool.Controls.RequireKey:
		return answered(run.WithNext(errors.Validation(errors.CodeMissingKey,
			"This call has no idempotency key, so a resend could repeat it. The host program must set Call.Key, or the tool an Identity."), errors.NextStop))
	}
	return c.attempt(step, view, given)
}

// approvalIsKey reports whether the call takes the approval that it spends as its key.
func (c *Call) approvalIsKey() bool {
	t := c.Tool
	return t.IsWrite() && c.request.Keyless && t.MayNeedConsent() && (t.Controls.RequireKey || t.Effect == sideeffect.Irreversible)
}

func (c *Call) keyByApproval(r *store.Request) {
	if c.approvalIsKey() && r != nil && !r.Expired() && (r.State == approval.Approved || r.State == approval.Spent) {
		c.request.Key = ApprovalKey(r.ID)
	}
}

func (c *Call) query() Lookup {
	return Lookup{ID: c.trail.Follows, Key: c.request.Key, Intent: c.Intent}
}

// look reads what the call's key and intent lead to now.
func (c *Call) look() progress {
	if c.isSightStale = false; c.hasSight() {
		return c.lookWhole()
	}
	if !c.Tool.IsWrite() {
		return progress{}
	}
	view, err := c.Ledger.look(c.storeContext(), c.query())
	return progress{view: view, err: err}
}

// unlessMoved goes on with next only if the view still holds.
func (c *Call) unlessMoved(view View, next func() progress) progress {
	if now := c.look(); now.err != nil || now.answered || !now.view.Same(view) {
		return now
	}
	return next()
}

// refuseUnlessMoved refuses the call only if the view still holds. A twin of
// this call may have run meanwhile and be the very reason, as when Check finds
// the draft paid. The right answer is then the twin's.
func (c *Call) refuseUnlessMoved(view View, refusal *errors.Error) progress {
	if c.Interrupted() != nil {
		return answered(refusal)
	}
	return c.unlessMoved(view, func() progress { return answered(refusal) })
}

// join makes the call's key lead to the step's record from now on.
func (c *Call) join(step Step) (store.Record, error) {
	r := withKey(*step.Record, c.request.Key)
	if err := c.freeKey(step); err != nil || len(r.Keys) == len(step.Record.Keys) {
		return r, err
	}
	return c.Ledger.write(c.storeContext(), *step.Record, r, "")
}

// freeKey takes the call's key off the step's stale record, if there is one.
func (c *Call) freeKey(step Step) (err error) {
	if step.Stale != nil {
		_, err = c.Ledger.write(c.storeContext(), *step.Stale, withoutKey(*step.Stale, c.request.Key), "")
	}
	return err
}

// storeContext returns the context for store calls. Most reads never need one.
func (c *Call) storeContext() context.Context {
	if c.store == nil {
		c.store, c.closeStore = context.WithDeadline(c.Ctx, c.Scope.Deadline)
	}
	return c.store
}

func (c *Call) setDeadline(deadline time.Time) {
	if c.store != nil {
		c.closeStore()
	}
	c.Scope.Deadline, c.store = deadline, nil
}
