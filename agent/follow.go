package agent

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/toolcontract/toolcontract/agent/internal/saved"
	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/consent"
	"github.com/toolcontract/toolcontract/internal/digest"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/store"
)

// A call is followed if the model was given its result before it had finished. When it has, the model gets a notice.
// A call that had not begun is never run from here: the model must make it again.

// maxArgumentBytes bounds the arguments that a notice repeats.
const maxArgumentBytes = 8 << 10

// shortPause puts off a look that no wake would bring.
const shortPause = 5 * time.Second

// maxReruns is how often a delegation whose outcome stays unknown is run again with no wake. It is then left to an operator.
const maxReruns = 3

// toFollow returns what is unfinished of a call: the call itself, or what its sub-agents have left.
func toFollow(r *store.Reading, turn saved.TurnName, index int, call contract.Call, result contract.Result) []saved.Followed {
	f := followedCall(call)
	f.Wait = waitOf(index, result)
	left, _ := saved.IsDelegation(r, result.Operation)
	// A success that is not recorded yet becomes an unknown outcome if its node dies first.
	record := r.Record(result.Operation)
	isUnrecorded := result.Err == nil && record != nil && !record.Settled()
	switch {
	case call.Duplicate:
		return nil
	case result.Operation != "" && (result.Waiting || isUnknown(result) || isUnrecorded):
		f.Turn, f.Told = turn, digest.Of(result.Text())
		return []saved.Followed{f}
	case awaitsApproval(result):
		f.Operation = ""
		return []saved.Followed{f}
	}
	return left.Followed
}

func followedCall(call contract.Call) saved.Followed {
	return saved.Followed{Tool: safetext.Name(call.Name), Arguments: safetext.Cut(string(call.Arguments), maxArgumentBytes)}
}

// awaitsApproval reports whether a call has not begun, and has left its request open.
func awaitsApproval(r contract.Result) bool {
	code := errors.CodeOf(r.Err)
	return r.Approval != "" && (code == errors.CodeNotRun || code == errors.CodeApprovalRequired)
}

// withoutCall drops what a later call has taken over: the same request, or the same operation.
func withoutCall(followed []saved.Followed, later saved.Wait) []saved.Followed {
	return slices.DeleteFunc(followed, func(f saved.Followed) bool {
		if f.Operation != "" {
			return f.Operation == later.Operation && later.Code == ""
		}
		return f.Approval == later.Approval
	})
}

// finding is what has become of a followed call.
type finding struct {
	// still is what is left to follow.
	still []saved.Followed
	// line, unless it is nil, tells the watchers and the model.
	line *saved.Line
	// result is that of a call which is still at work.
	result contract.Result
}

// followAs looks at the followed calls, which it is given as they are to be treated.
func (w *worker) followAs(ctx context.Context, followed []saved.Followed) error {
	wakes := w.head.Wakes
	findings := make([]finding, len(followed))
	var results []contract.Result
	for i, f := range followed {
		look := w.lookAtOperation
		if f.Operation == "" {
			look = w.lookAtRequest
		}
		var err error
		if findings[i], err = look(ctx, f); err != nil {
			return err
		}
		results = append(results, findings[i].result)
	}
	return w.save(ctx, func(h *saved.Head, _ *store.Reading) {
		h.Followed, h.Follow = nil, saved.Alarm{Wakes: wakes, At: alarmFor(h.Now, results)}
		for i, found := range findings {
			h.Followed = append(h.Followed, found.still...)
			if found.line == nil {
				continue
			}
			h.Add(*found.line)
			h.HasNews = h.HasNews || !followed[i].IsCancelled && h.Failure == nil
			if len(found.still) > 0 {
				h.Follow.At = h.Now // What has just been handed up may be over already.
			}
		}
	})
}

// lookAtRequest looks at a call that had not begun.
func (w *worker) lookAtRequest(ctx context.Context, f saved.Followed) (finding, error) {
	type standing struct {
		id, reason string
		state      approval.State
	}
	now, err := read(ctx, w.Agent, func(r *store.Reading) (s standing) {
		var fate store.Ending
		s.id, fate = consent.Latest(r, f.Approval)
		s.state = fate.State
		if request := consent.Find(r, s.id); request != nil {
			s.reason = request.Reason
		}
		return s
	})
	switch {
	case err != nil:
		return finding{}, err
	case f.IsCancelled && (now.state == approval.Pending || now.state == approval.Approved):
		refusal := w.config.Executor.Withdraw(ctx, w.caller(), now.id)
		if refusal != nil && (ctx.Err() != nil || errors.KindOf(refusal) == errors.KindDependency) {
			return finding{}, refusal
		}
		if refusal != nil { // It was decided or used meanwhile.
			w.warn(ctx, "a request was not withdrawn", refusal)
			return finding{}, nil
		}
		now.state = approval.Withdrawn
	case now.state == approval.Pending:
		return finding{still: []saved.Followed{f}}, nil
	case now.state == approval.Spent:
		return finding{}, nil // The call has been made again.
	}
	return finding{line: requestNotice(f, now.state, now.reason)}, nil
}

// lookAtOperation looks at a call that had begun. An outcome that the model knows to be unknown
// is not run again from here, unless it is a delegation or has since proved to be underway.
func (w *worker) lookAtOperation(ctx context.Context, f saved.Followed) (finding, error) {
	type standing struct {
		state idempotency.State
		age   time.Duration
		// isLeased says that it is running, and that its lease holds.
		isLeased, isUnderway, isDelegation bool
		left                               saved.Bequest
	}
	now, err := read(ctx, w.Agent, func(r *store.Reading) (s standing) {
		s.left, s.isDelegation = saved.IsDelegation(r, f.Operation)
		if record := r.Record(f.Operation); record != nil {
			s.state, s.isUnderway = record.State, operation.IsUnderway(*record)
			s.age = record.AsOf.Sub(record.Since)
			s.isLeased = record.State == idempotency.Running && !record.Expired()
		}
		return s
	})
	isOpen := now.state == idempotency.Running || now.state == idempotency.Unknown
	mayRun := isOpen && f.Turn.Name != "" && (isAtWork(f.Code) || now.isUnderway || now.isDelegation)
	withoutOutput := finding{line: stateNotice(f, now.state), still: inheriting(f, now.left.Followed)}
	switch {
	case err != nil:
		return finding{}, err
	case now.isLeased && f.Code == "":
		return lookAgain(f, shortPause), nil // Its success is being recorded, which wakes nobody.
	case isOpen && !mayRun:
		f.Code = cmp.Or(f.Code, errors.CodeOutcomeUnknown)
		return finding{still: []saved.Followed{f}}, nil
	case f.Turn.Name == "":
		return withoutOutput, nil
	}

	c, refusal := w.begin(ctx)
	onlyStops := c != nil && isOpen && f.IsCancelled && now.isDelegation
	switch {
	case refusal == nil || onlyStops:
	case ctx.Err() != nil:
		return finding{}, ctx.Err()
	case errors.KindOf(refusal) == errors.KindDependency:
		return lookAgain(f, shortPause), nil
	case isOpen:
		return lookAgain(f, min(max(now.age, shortPause), time.Hour)), nil // The pauses double, in case access comes back.
	default:
		return withoutOutput, nil // The caller has lost access.
	}

	// The state that this brings is not saved, since it is that of an old turn. The store itself keeps an untrusted mark.
	var result contract.Result
	if mayRun {
		result = w.execute(ctx, c, f.Turn, w.orderFor(f))[f.Index]
	} else {
		result = c.End(ctx, f.Turn.Name, w.callsOf(f.Turn))[f.Index]
	}
	if result.Waiting {
		f.Approval = result.Approval
		if code := errors.CodeOf(result.Err); isAtWork(code) {
			f.Code = code
		}
		return finding{still: []saved.Followed{f}, result: result}, nil
	}
	found, err := w.findingOf(ctx, f, result, isOpen)
	if mayRun && now.isDelegation && isUnknown(result) && len(found.still) == 1 {
		found.still[0].Reruns = f.Reruns + 1
		if f.Reruns < maxReruns {
			found.result = comeBackIn(shortPause)
		}
	}
	return found, err
}

// orderFor returns what is wanted of the sub-agents of a followed call. They do no work while the user waits for an answer.
func (w *worker) orderFor(f saved.Followed) order {
	switch {
	case f.IsCancelled:
		return cancel
	case len(w.head.Inbox) > 0 || w.order == interrupt:
		return interrupt
	case w.head.OwesAnswer && !w.head.IsWaiting() || w.order == standBy:
		return standBy
	}
	return goOn
}

// lookAgain puts off the look at a call.
func lookAgain(f saved.Followed, pause time.Duration) finding {
	return finding{still: []saved.Followed{f}, result: comeBackIn(pause)}
}

// comeBackIn returns a result that only sets the alarm.
func comeBackIn(pause time.Duration) contract.Result {
	later := errors.Dependency(CodeRefused, "The look was put off.")
	later.RetryAfter = pause
	return contract.Result{Waiting: true, Err: later}
}

// inheriting returns the calls that take a followed call's place. They are cancelled if it is.
func inheriting(f saved.Followed, calls []saved.Followed) []saved.Followed {
	calls = slices.Clone(calls)
	for i := range calls {
		calls[i].IsCancelled = f.IsCancelled
	}
	return calls
}

// findingOf describes a result that is no longer waiting.
func (w *worker) findingOf(ctx context.Context, f saved.Followed, result contract.Result, wasOpen bool) (found finding, _ error) {
	if digest.Of(result.Text()) != f.Told {
		found.line = resultNotice(f, result)
	}
	if isUnknown(result) && !wasOpen {
		return found, nil // It is settled, and this is all that can be said of it.
	}
	still, err := read(ctx, w.Agent, func(r *store.Reading) []saved.Followed {
		return toFollow(r, f.Turn, f.Index, w.callsOf(f.Turn)[f.Index], result)
	})
	found.still = inheriting(f, still)
	if result.Err == nil && len(still) > 0 {
		found.result = comeBackIn(shortPause)
	}
	return found, err
}
