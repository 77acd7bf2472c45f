package toolcontract

import (
	"encoding/json"
	"time"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/operation"
)

// settleEarlier deals with any operation that the call's key or intent leads
// to. It answers the call from that operation, refuses it, or lets it go on to
// run: as a new operation, or as w.earlier again.
func (w *write) settleEarlier() (answered bool, _ *errors.Error) {
	w.earlier = nil
	if !w.seen {
		if err := w.look(); err != nil {
			return false, err
		}
	}
	w.seen, w.stale, w.approval, w.result.Operation, w.scope.Key = false, nil, nil, "", ""

	own, open := w.view.ByKey, w.view.ByIntent
	if own != nil && own.State == idempotency.Released && (own.Intent != w.intent || open != nil && open.ID != own.ID) {
		w.stale, own = own, nil // It had no effect, so its key is free to mean something else.
	}
	switch {
	case own != nil && own.Intent != w.intent:
		return false, w.keyReused(own)
	case own != nil:
		return w.follow(*own, true)
	case open == nil:
		return false, nil
	case open.AwaitsRetry():
		return w.follow(*open, false)
	}
	if err := w.ledger.Close(w.store, *open); err != nil {
		return false, w.storeError(err)
	}
	return false, errAgain
}

// look reads what the call's key and intent lead to now.
func (w *write) look() *errors.Error {
	if w.approvalIsKey() {
		request, err := w.currentRequest(w.store)
		if err != nil {
			return err
		}
		if request != nil && !request.Expired() && (request.State == approval.Approved || request.State == approval.Spent) {
			w.key = operation.ApprovalKey(request.ID)
		}
	}
	var err error
	if w.view, err = w.ledger.Look(w.store, w.key, w.intent); err != nil {
		return w.storeError(err)
	}
	return nil
}

// overtaken reports whether the operation has moved since the last look.
func (w *write) overtaken() (bool, *errors.Error) {
	before := w.view
	if err := w.look(); err != nil {
		return false, err
	}
	w.seen = !w.view.Same(before)
	return w.seen, nil
}

// unlessOvertaken returns a refusal only if it still stands. A twin of this
// call may have run meanwhile and be the very reason, as when Check finds the
// draft paid; then the right answer is the twin's.
func (w *write) unlessOvertaken(refusal *errors.Error) *errors.Error {
	if w.interrupted() == nil {
		moved, err := w.overtaken()
		if err != nil {
			return err
		}
		if moved {
			return errAgain
		}
	}
	return refusal
}

// givenDoubt keeps the refusal of a rerun from reading as "it did not happen".
// The attempt in doubt may have had its effect, and be the refusal's very reason.
func (w *write) givenDoubt(refusal *errors.Error) *errors.Error {
	switch {
	case refusal == nil || refusal.Kind == errors.KindUnknown || w.earlier == nil || w.earlier.State != idempotency.Unknown:
		return refusal
	case w.result.Approval != "":
		return errors.Authorization(refusal.Code, refusal.Message+" An earlier attempt may have taken effect; this one would find out.")
	}
	return outcomeUnknown(refusal)
}

// follow takes the call to the operation r, which already has its key if own is set.
func (w *write) follow(r idempotency.Record, own bool) (answered bool, _ *errors.Error) {
	w.result.Operation = r.ID
	var err error
	if r.State == idempotency.Running && !r.Expired() {
		if r, err = w.wait(r); err != nil {
			if w.interrupted() != nil || !time.Now().Before(w.began.Add(w.tool.Timeout)) {
				return false, inProgress()
			}
			return false, w.storeError(err)
		}
		// Only a call that belongs to the finished operation takes its result.
		// With a key of its own, after a clean run, it is another operation.
		if own || r.State != idempotency.Done || !w.keyless && !r.WasUnknown {
			return false, errAgain
		}
	}
	if r, err = w.ledger.Expire(w.store, r); err != nil {
		return false, w.storeError(err)
	}
	if !own {
		if r, err = w.join(r); err != nil {
			return false, w.storeError(err)
		}
	}
	var cause error
	if r.State == idempotency.Unknown {
		r, cause = w.reconcile(w.store, r)
	}

	switch {
	case r.State == idempotency.Running:
		return false, errAgain
	case r.State == idempotency.Done:
		refusal := w.replay(r)
		if refusal == nil && w.retryOf == r.ID {
			w.ledger.Collect(w.store, r)
		}
		return true, refusal
	case r.State == idempotency.Unknown && (!w.tool.Idempotent || w.interrupted() != nil):
		return false, outcomeUnknown(cause)
	}
	w.earlier, w.view = &r, operation.View{}
	if w.key != "" {
		w.view.ByKey = &r
	}
	if r.Open {
		w.view.ByIntent = &r
	}
	return false, nil
}

// wait waits for a running operation, until one timeout after the call began.
// That time is given back, since a write that starts with little left would
// likely end unknown.
func (w *write) wait(r idempotency.Record) (idempotency.Record, error) {
	deadline, from := w.scope.Deadline, time.Now()
	w.setDeadline(w.began.Add(w.tool.Timeout))
	defer func() { w.setDeadline(deadline.Add(time.Since(from))) }()
	return w.ledger.Wait(w.store, r)
}

// join makes the call's key lead to r from now on.
func (w *write) join(r idempotency.Record) (idempotency.Record, error) {
	if err := w.freeKey(); err != nil {
		return r, err
	}
	w.retryOf = r.ID
	return w.ledger.Join(w.store, r, w.key)
}

// freeKey takes the call's key off the stale record, if there is one.
func (w *write) freeKey() error {
	stale := w.stale
	if stale == nil {
		return nil
	}
	w.stale = nil
	return w.ledger.Detach(w.store, *stale, w.key)
}

// replay answers with the stored result of an operation that is done.
func (c *call) replay(r idempotency.Record) *errors.Error {
	c.approver = r.Approver
	if r.Tombstone {
		return withNext(errors.Conflict("key_reused",
			"This was already done, so long ago that its result is no longer kept. Nothing ran again."), errors.NextDoNotRetry)
	}
	c.result.Replayed = true
	if len(r.Output) == 0 {
		return invalidOutput(c.tool)
	}
	c.result.Output = r.Output
	if len(r.Content) > 0 {
		if err := json.Unmarshal(r.Content, &c.result.Content); err != nil {
			return invalidOutput(c.tool).Wrap(err)
		}
	}
	return nil
}

func (w *write) keyReused(r *idempotency.Record) *errors.Error {
	if r.CallerID != w.scope.Caller.ID {
		w.detail = "identity held by operation " + r.ID
		return errors.Conflict("key_reused", "Another caller has already made or begun this operation. Nothing ran.")
	}
	w.result.Operation = r.ID
	return errors.Conflict("key_reused", "This operation was already made or begun with other arguments. Nothing ran.")
}

// inProgress does not say "retry later": by then the running operation may have
// finished cleanly, and a retry under a new key would be a second one.
func inProgress() *errors.Error {
	return errors.Conflict("in_progress", "The same operation is still running from an earlier call. Check its result before you do anything else.")
}
