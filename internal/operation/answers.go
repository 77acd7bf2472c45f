package operation

import (
	"encoding/json"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/guard"
	"github.com/toolcontract/toolcontract/internal/run"
	"github.com/toolcontract/toolcontract/internal/store"
)

// Replay answers with the stored result of an operation that is done.
func (c *Call) Replay(r store.Record) *errors.Error {
	c.Approval, c.Approver = r.Approval, r.Approver
	if r.UndoneBy != "" {
		return Undone()
	}
	if r.Tombstone {
		return run.WithNext(errors.Conflict(errors.CodeKeyReused,
			"This was already done, and its result is no longer kept. Nothing ran again."), errors.NextDoNotRetry)
	}
	c.Result.Replayed, c.Report = true, run.Report{Marked: r.Marked, Vouched: r.Vouched}
	// The output is not held to today's schema, which may be newer than it is.
	if len(r.Output) == 0 {
		return c.Tool.InvalidOutput()
	}
	if !json.Valid(r.Output) {
		return c.Tool.InvalidOutput().Wrap(errors.New("the stored output is not JSON"))
	}
	c.Result.Output = r.Output
	if len(r.Content) > 0 {
		if err := json.Unmarshal(r.Content, &c.Result.Content); err != nil {
			return c.Tool.InvalidOutput().Wrap(err)
		}
	}
	return nil
}

func (c *Call) keyReused(r store.Record) *errors.Error {
	if r.CallerID != c.Scope.Caller.ID || r.Subject != c.Scope.Caller.Subject {
		c.Result.Operation, c.Detail = "", "identity held by operation "+r.ID
		return errors.Conflict(errors.CodeKeyReused, "Another caller has already made or begun this operation. Nothing ran.")
	}
	return errors.Conflict(errors.CodeKeyReused, "This operation was already made or begun with other arguments. Nothing ran.")
}

// keepDoubt reports a refused rerun as unknown, because the earlier attempt may
// have had its effect, and may even be the reason for the refusal.
func (c *Call) keepDoubt(step Step, refusal *errors.Error) *errors.Error {
	rerun := step.Action == Start && step.Record != nil && step.Record.State == idempotency.Unknown
	switch {
	case !rerun || refusal == nil || refusal.Kind == errors.KindUnknown:
		return refusal
	case c.Result.Approval != "":
		return errors.Authorization(refusal.Code, refusal.Message+" An earlier attempt may have taken effect; this one would find out.")
	}
	return run.OutcomeUnknown(refusal)
}

// InProgress does not say "retry later": by then the running operation may have
// finished cleanly, and a retry under a new key would be a second one.
func InProgress() *errors.Error {
	return errors.Conflict(errors.CodeInProgress, "The same operation is still running from an earlier call. Check its result before you do anything else.")
}

// Undone answers a call whose operation was taken back.
func Undone() *errors.Error {
	return errors.Conflict(errors.CodeUndone, "This operation was done, and has since been undone. Nothing ran.")
}

// InsideAtomic refuses a call that needs the store under an atomic handler.
func InsideAtomic() *errors.Error {
	return run.WithNext(errors.Conflict(errors.CodeInsideAtomic, "A call that needs the store cannot be made inside an Atomic tool's handler. Nothing ran."), errors.NextStop)
}

// refuseEarlierWithoutSubject stops a retry of a call that was made before its
// program set subjects. That record may be another subject's, so it never replays.
func (c *Call) refuseEarlierWithoutSubject() (progress, bool) {
	if c.WithoutSubject == nil {
		return progress{}, false
	}
	view, err := c.Ledger.look(c.storeContext(), *c.WithoutSubject)
	if view.ByIntent != nil && !awaitsRetry(*view.ByIntent) {
		view.ByIntent = nil
	}
	for _, r := range []*store.Record{view.ByKey, view.ByIntent} {
		if r != nil && r.State != idempotency.Released {
			c.Detail = "operation " + r.ID + " has no subject"
			return answered(run.WithNext(errors.Conflict(errors.CodeKeyReused,
				"The same call was already made or begun without a subject, and may have taken effect. Nothing ran."), errors.NextDoNotRetry)), true
		}
	}
	return progress{err: err}, err != nil
}

// StoreDown reports a store's error from before any effect.
func StoreDown(cause error) *errors.Error {
	if errors.Is(cause, errInsideAtomic) {
		return InsideAtomic()
	}
	if _, panicked := errors.AsType[*guard.Panic](cause); panicked {
		return run.Crashed(storeTrouble{cause})
	}
	return errors.Dependency(errors.CodeStoreUnavailable, "The record of this call could not be read or written. Nothing ran.").Wrap(cause)
}

func (c *Call) storeFailure(err error) *errors.Error {
	if ended := c.storeContext().Err(); ended != nil {
		return run.Interrupted(storeTrouble{errors.Join(ended, err)})
	}
	return StoreDown(err)
}

// storeTrouble marks the cause of an answer whose code does not show that the store failed.
type storeTrouble struct{ error }

func (s storeTrouble) Unwrap() error { return s.error }

// isWorkersTrouble reports whether a failure says more about the worker than about the call.
func isWorkersTrouble(err error) bool {
	_, isStores := errors.AsType[storeTrouble](err)
	code := errors.CodeOf(err)
	return code == errors.CodeStoreUnavailable || code == errors.CodeShuttingDown || isStores && errors.KindOf(err) == errors.KindDependency
}

// LostRace reports whether a store's error only says that another call got in first.
func LostRace(err error) bool {
	return errors.Is(err, ErrGone) || store.IsRefused(err)
}
