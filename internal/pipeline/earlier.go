package pipeline

import (
	"cmp"
	"context"
	"time"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/store"
)

// This file has the steps of a call that meets an earlier operation.

// replay answers with the result of an operation that is done.
func (l *loop) replay(r store.Record, s snapshot, args *arguments) (Answer, error) {
	a := replay(l.tool, r)
	if !a.Result.Replayed {
		return a, nil
	}
	if err := l.apply(s.position.Claim(r, l.notes(args)), s); err != nil {
		return Answer{}, err
	}
	a.IsJournaled = true
	if a.failure == nil && (l.progress.HasJoined(&r) || r.Underway.Only) {
		l.Ledger.Collect(l.clock.ctx(), r)
	}
	return a, nil
}

// notes returns what a position must keep of the arguments, for its replays to say.
func (l *loop) notes(args *arguments) store.Answer {
	return store.Answer{Amended: string(args.amendment(l.tool)), Repairs: storedRepairs(args.repairs)}
}

// apply writes a change that rests on the snapshot, unless it is empty.
func (l *loop) apply(change store.Change, s snapshot) error {
	if change.IsEmpty() {
		return nil
	}
	_, err := l.Backend.Apply(l.clock.ctx(), guardedBy(change, s))
	return err
}

// guardedBy returns the change such that it cannot bring back a subject who was erased after the snapshot.
// A journal's own guard is older, and stays.
func guardedBy(change store.Change, s snapshot) store.Change {
	change.Subject = cmp.Or(change.Subject, s.subject)
	return change
}

func (l *loop) keyReused(r store.Record) Answer {
	if r.CallerID != l.caller.ID || r.Subject != l.caller.Subject {
		a := refuse(errors.Conflict(errors.CodeKeyReused, "Another caller has already made or begun this operation. Nothing ran."))
		a.detail = "identity held by operation " + r.ID
		return a
	}
	a := refuse(otherArguments())
	a.Result.Operation = r.ID
	return a
}

func otherArguments() *errors.Error {
	return errors.Conflict(errors.CodeKeyReused, "This operation was already made or begun with other arguments. Nothing ran.")
}

// withOtherSubject stops the retry of a call that has gained or lost its subject, as when a program
// begins to set them. The earlier operation may be for someone else, so it never replays.
func withOtherSubject(r store.Record) Answer {
	refusal := errors.Conflict(errors.CodeKeyReused,
		"The same call was already made or begun, once with a subject and once without, and may have taken effect. Nothing ran.")
	a := refuse(invoke.WithNext(refusal, errors.NextDoNotRetry))
	a.detail = "operation " + r.ID + " differs in having a subject"
	return a
}

// hold gives a, which is the answer for the latest step's unsettled operation. First it
// notes the call in the store, so that its conversation is woken and its position follows.
func (l *loop) hold(a Answer, s snapshot, args *arguments) (Answer, error) {
	r := *l.record
	change := operation.NoteWaiter(r, l.inherited.Root, l.turn.IsEnding || !a.Result.Waiting)
	if a.FollowUp.Underway != "" && a.FollowUp.LookIn <= 0 {
		// It is time to run the handler again, and this call may not. To wake its conversation at once would only spin.
		a.failure.RetryAfter, a.FollowUp.Underway = time.Minute, ""
	}
	isOwn := s.records.ByKey != nil && s.records.ByKey.ID == r.ID || l.progress.HasJoined(&r)
	if isOwn && r.State == idempotency.Unknown {
		change.Add(s.position.Claim(r, l.notes(args)))
	} else {
		// If the operation ends with no effect, this call is still free to run.
		change.Add(s.position.Wait(store.Wait{Operation: r.ID}, ""))
	}
	a.Result.Operation, a.IsJournaled = r.ID, true
	return a, l.apply(change, s)
}

// wait waits for the call's turn in the queue, or for the running operation, until one timeout after the call began.
func (l *loop) wait(step operation.Step, s snapshot, args *arguments) (Answer, error) {
	if l.clock.hasWaitedEnough || l.mode.noWaiting {
		if step.Record == nil {
			return l.waitBriefly(refuse(operation.InProgress())), nil
		}
		return l.hold(asItStands(*step.Record, nil), s, args)
	}
	err := l.clock.pause(l.deadline(), func(ctx context.Context) (err error) {
		if step.Action == operation.Wait {
			return l.Ledger.Wait(ctx, *step.Record)
		}
		l.leaveQueue, err = l.Ledger.Queue(ctx, s.intent)
		return err
	})
	return Answer{}, cmp.Or(err, store.ErrStale)
}
