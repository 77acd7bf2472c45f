package pipeline

import (
	"encoding/json"
	"time"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/catalog"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/store"
)

// Answer is a call's result, with what its turn and its Executor need to know of it.
type Answer struct {
	Result contract.Result
	// Report is what the handler, or the answer that is replayed, says besides the result.
	Report invoke.Report
	// Arguments are those that the call ran with or would have, if it came that far.
	Arguments []byte

	// IsJournaled says that the journal has all that it needs of this answer. Otherwise the turn must record it, if it is final.
	IsJournaled bool
	// IsTrouble says that the failure is the worker's own: it was cancelled, is shutting down, or cannot reach the store.
	IsTrouble bool
	// HasSucceeded says that the recorded answer is a success, even if the caller is not shown it or
	// it has since been undone. WasAmended says that an approver changed that call. Later calls go by both.
	HasSucceeded, WasAmended bool

	// HasRun says that a read's handler ran.
	HasRun bool

	FollowUp FollowUp

	// failure is the result's error before it was cut to size.
	failure *errors.Error
	// isFinal says that the failure is recorded, so that every worker gives it.
	isFinal bool
	// These are for the log.
	approval, approver, detail string
	// secrets are the properties that were secret when Arguments were stored.
	secrets []string
}

// FollowUp is the background work that a call leaves behind.
type FollowUp struct {
	// UsedStore says that the call may have left rows to sweep.
	UsedStore bool
	// Unknown is the operation whose outcome the call's own attempt has left unknown.
	Unknown string
	// Underway is an operation whose waiters are to be woken after LookIn.
	Underway string
	LookIn   time.Duration
	// Wake is set if the call waits and no row says so. Its conversation must then get "ready" soon.
	Wake *Wake
}

// Wake is an event "ready" that is owed to a conversation.
type Wake struct {
	Waiter store.Waiter
	// About says what the conversation waits for.
	About history.Event
	After time.Duration
}

// Soon is when a call is worth sending again if its wait could not be stored.
const Soon = time.Second

// PauseAt is when to try again something that has been due for that long, and still fails.
func PauseAt(age time.Duration) time.Duration { return min(max(age/4, Soon), time.Minute) }

func refuse(failure *errors.Error) Answer { return Answer{failure: failure} }

// troubled is the answer of a worker that could not do its part.
func troubled(failure *errors.Error) Answer { return Answer{failure: failure, IsTrouble: true} }

// answerOf returns the answer for what a handler did.
func answerOf(t *catalog.Tool, out invoke.Outcome) Answer {
	return Answer{Result: contract.Result{Output: out.Output, Content: out.Content}, Report: out.Report, HasRun: !out.IsFinal, failure: t.Failure(out)}
}

// WithRetryAfter returns a copy of a failure that says to come back no sooner than d.
func WithRetryAfter(failure *errors.Error, d time.Duration) *errors.Error {
	later := *failure
	later.RetryAfter = max(later.RetryAfter, d)
	return &later
}

// waitBriefly makes a failure a waiting one, although no row would wake the call's conversation.
func (c *call) waitBriefly(a Answer) Answer {
	a.failure = WithRetryAfter(a.failure, Soon)
	a.Result.Waiting = true
	about := history.Event{Tool: c.tool.StoredName(), Subject: c.caller.Subject, Operation: a.Result.Operation}
	a.FollowUp.Wake = &Wake{Waiter: c.inherited.Root, About: about, After: Soon}
	return a
}

// Stored returns the answer as a journal keeps it. It is for a failure, or for the success of a read.
func (a *Answer) Stored() (verdict store.Verdict, stored store.Answer) {
	if failure, failed := errors.AsType[*errors.Error](a.Result.Err); failed {
		verdict, stored = store.SplitFailure(failure)
		stored.Operation, stored.Approval = a.Result.Operation, a.Result.Approval
	} else {
		stored = store.Answer{Arguments: a.Arguments, Output: a.Result.Output, Vouched: a.Report.Vouched}
	}
	if len(a.Result.Content) > 0 {
		stored.Content, _ = json.Marshal(a.Result.Content) // Strings and bytes always marshal.
	}
	verdict.Marked = a.Report.Marked
	stored.Amended, stored.Repairs = string(a.Result.Amended), storedRepairs(a.Result.Repairs)
	return verdict, stored
}

func storedRepairs(repairs []contract.Repair) (stored []store.Repair) {
	for _, r := range repairs {
		stored = append(stored, store.Repair(r))
	}
	return stored
}

// withNotes returns a with the amendment and the repairs that a journal has kept.
func withNotes(a Answer, notes store.Answer) Answer {
	a.Result.Repairs = nil
	for _, r := range notes.Repairs {
		a.Result.Repairs = append(a.Result.Repairs, contract.Repair(r))
	}
	if notes.Amended != "" {
		a.Result.Amended, a.WasAmended = []byte(notes.Amended), true
	}
	return a
}

// replay answers with the stored result of an operation that is done.
func replay(t *catalog.Tool, r store.Record) Answer {
	a := Answer{Result: contract.Result{Operation: r.ID}, approval: r.Approval, approver: r.Approver}
	switch {
	case r.UndoneBy != "":
		a.failure = operation.Undone()
	case r.Tombstone:
		a.failure = operation.NoLongerKept()
	default:
		a.Report = invoke.Report{Marked: r.Marked, Vouched: r.Vouched}
		a.Result.Replayed, a.Result.Output = true, r.Output
		a.Result.Content, a.failure = storedContent(t, r.Output, r.Content)
	}
	return a
}

// storedContent also checks that there is an output to show. That is not held to today's schema, which may be newer than it is.
func storedContent(t *catalog.Tool, output, stored []byte) (content []contract.Content, _ *errors.Error) {
	switch {
	case len(output) == 0:
		return nil, t.InvalidOutput()
	case !json.Valid(output):
		return nil, t.InvalidOutput().Wrap(errors.New("the stored output is not JSON"))
	case len(stored) == 0:
		return nil, nil
	}
	if err := json.Unmarshal(stored, &content); err != nil {
		return nil, t.InvalidOutput().Wrap(err)
	}
	return content, nil
}

// asItStands answers a call whose operation is not settled. whyUnknown is the cause of an unknown outcome, and may be nil.
func asItStands(r store.Record, whyUnknown error) Answer {
	a := Answer{Result: contract.Result{Operation: r.ID, Waiting: operation.IsUnfinished(r)}}
	switch {
	case r.State == idempotency.Running:
		a.failure = operation.InProgress()
	case operation.IsUnderway(r):
		a.failure, a.Result.Approval = operation.Underway(r)
		if at := r.Underway.WakeAt; !at.IsZero() {
			a.FollowUp.Underway, a.FollowUp.LookIn = r.ID, at.Sub(r.AsOf)
		}
	default:
		a.failure = invoke.OutcomeUnknown(whyUnknown)
	}
	return a
}
