package agent

import (
	"context"
	"slices"
	"time"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/agent/internal/saved"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/retry"
	"github.com/toolcontract/toolcontract/internal/store"
)

// This file has the steps that run a turn's calls, or give up on them.

// executeTurn runs the turn, and saves either its results or what it waits for.
func (w *worker) executeTurn(ctx context.Context) error {
	c, err := w.begin(ctx)
	if err != nil {
		return w.failOrRetry(ctx, refusedStep(err))
	}
	// Begin, or a pause of this process, may have outlasted a message, a cancellation, an erasure or the lease.
	if isWanted, err := w.mayExecute(ctx); !isWanted {
		return err
	}
	turn, wakes := *w.head.Turn, w.head.Wakes
	results := w.execute(ctx, c, turn.TurnName, goOn)
	held, err := w.heldUnknowns(ctx, c, results)
	if err != nil {
		return err
	}
	waits := waitsOf(results, func(i int) bool { return results[i].Waiting || held[i] })
	if len(waits) == 0 {
		return w.closeTurn(ctx, c, results, nil)
	}

	return w.saveWith(ctx, c, func(h *saved.Head, r *store.Reading) {
		for _, wait := range waits {
			if !slices.Contains(turn.Waits, wait) {
				h.Add(eventOf(turn.Line, wait.Index, results[wait.Index]))
			}
			h.Followed = withoutCall(h.Followed, wait)
		}
		h.Turn.Waits, h.Turn.Others = waits, nil
		for i, call := range w.callsOf(turn.TurnName) {
			for _, f := range toFollow(r, turn.TurnName, i, call, results[i]) {
				if !slices.Contains(waits, f.Wait) {
					h.Turn.Others = append(h.Turn.Others, f.Wait)
				}
			}
		}
		h.Turn.Alarm = saved.Alarm{Wakes: wakes, At: alarmFor(h.Now, results)}
		if len(held) > 0 {
			w.hold(h)
		}
	})
}

// hold sets the alarm for an unknown outcome. The pauses double, and the last ends with HoldUnknown.
func (w *worker) hold(h *saved.Head) {
	if h.Turn.HeldSince.IsZero() {
		h.Turn.HeldSince = h.Now
	}
	held := h.Now.Sub(h.Turn.HeldSince)
	h.Turn.Alarm.At = h.Now.Add(min(max(held, time.Second/2), w.config.HoldUnknown-held))
}

// heldUnknowns returns the indexes of the unknown outcomes that may yet settle by themselves, unless their time is up.
func (w *worker) heldUnknowns(ctx context.Context, c *toolcontract.Conversation, results []contract.Result) (map[int]bool, error) {
	var unknown []int
	for i, result := range results {
		if isUnknown(result) && canSettle(c.Tools(), result.Name) {
			unknown = append(unknown, i)
		}
	}
	since := w.head.Turn.HeldSince
	return read(ctx, w.Agent, func(r *store.Reading) map[int]bool {
		held := map[int]bool{}
		for _, i := range unknown {
			record := r.Record(results[i].Operation)
			hasTime := since.IsZero() || r.AsOf().Sub(since) < w.config.HoldUnknown
			// The outcome of one that has just been settled is known by the next execution.
			isOpen := record != nil && (!record.Settled() || errors.CodeOf(results[i].Err) == errors.CodeOutcomeUnknown)
			if hasTime && isOpen {
				held[i] = true
			}
		}
		return held
	})
}

func isUnknown(r contract.Result) bool {
	return r.Operation != "" && !r.Waiting && errors.KindOf(r.Err) == errors.KindUnknown
}

func canSettle(tools []contract.Definition, name string) bool {
	return slices.ContainsFunc(tools, func(d contract.Definition) bool {
		return (d.Name == name || d.OriginalName == name) && (d.Idempotent || d.HasReconcile)
	})
}

// endTurn gives up on the turn, because a message has come or the conversation is cancelled.
func (w *worker) endTurn(ctx context.Context) error {
	c, err := w.resume()
	if err != nil {
		return w.dropTurn(ctx)
	}
	turn, calls := *w.head.Turn, w.callsOf(w.head.Turn.TurnName)
	order := interrupt
	if w.head.IsCancelling {
		order = cancel
	}

	// A delegation that is settled before End is never in doubt. But that could let a later call begin, so it must be the last.
	if len(turn.Waits) == 1 && turn.Waits[0].Index == len(calls)-1 {
		if _, err := w.tellDelegations(ctx, c, turn.TurnName, turn.Waits, order); err != nil {
			return err
		}
	}
	results := c.End(ctx, turn.Name, calls)
	if err := troubleIn(results); err != nil {
		return err
	}
	open := waitsOf(results, func(i int) bool { return results[i].Waiting || isUnknown(results[i]) })
	after, err := w.tellDelegations(ctx, c, turn.TurnName, open, order)
	if err != nil {
		return err
	}
	if after != nil && troubleIn(after) == nil {
		results = after
	}
	return w.closeTurn(ctx, c, results, func(h *saved.Head) { h.OwesAnswer = false })
}

// dropTurn gives up on a turn that cannot be ended, because the conversation cannot be resumed.
// It is never executed again, and what it waited for is followed.
func (w *worker) dropTurn(ctx context.Context) error {
	var line saved.Line
	turn, calls := *w.head.Turn, []contract.Call(nil)
	if w.damage == nil { // The role may come back, and the model must then find a result for each call.
		calls = w.callsOf(turn.TurnName)
		lost := errors.Unknown(CodeRefused, "The work was stopped, and this call's result is not known. It may have taken effect.")
		var results []contract.Result
		for _, call := range calls {
			results = append(results, contract.Result{CallID: call.ID, Name: call.Name, Err: lost})
		}
		var err error
		if line.Messages, err = w.format.Results(results); err != nil {
			return err
		}
	}
	return w.save(ctx, func(h *saved.Head, _ *store.Reading) {
		h.Add(line)
		h.Turn, h.OwesAnswer, h.Follow.At = nil, false, h.Now
		for i, wait := range slices.Concat(turn.Waits, turn.Others) {
			var f saved.Followed
			if calls != nil && i < len(turn.Waits) {
				f = followedCall(calls[wait.Index])
			}
			if wait.Operation != "" {
				f.Wait = saved.Wait{Index: wait.Index, Code: wait.Code, Operation: wait.Operation}
				h.Followed = append(h.Followed, f)
			}
			if wait.Approval != "" {
				f.Wait = saved.Wait{Index: wait.Index, Code: wait.Code, Approval: wait.Approval}
				h.Followed = append(h.Followed, f)
			}
		}
	})
}

// tellDelegations executes the turn with an order for its sub-agents, if one of the calls has any. Otherwise it returns nil.
func (w *worker) tellDelegations(ctx context.Context, c *toolcontract.Conversation, turn saved.TurnName, waits []saved.Wait, o order) ([]contract.Result, error) {
	hasAny, err := read(ctx, w.Agent, func(r *store.Reading) (found bool) {
		for _, wait := range waits {
			_, isDelegation := saved.IsDelegation(r, wait.Operation)
			found = found || isDelegation
		}
		return found
	})
	if err != nil || !hasAny {
		return nil, err
	}
	return w.execute(ctx, c, turn, o), nil
}

// troubleIn returns the error of a result that says nothing of its call, because the worker was cancelled or could not reach the store.
func troubleIn(results []contract.Result) error {
	for _, r := range results {
		if r.Waiting && !isAtWork(errors.CodeOf(r.Err)) {
			return r.Err
		}
	}
	return nil
}

// isAtWork reports whether a result's code says that its operation has begun, and goes on.
func isAtWork(code string) bool { return code == errors.CodeUnderway || code == errors.CodeInProgress }

// closeTurn gives the model the turn's results, and follows the calls that are not finished.
func (w *worker) closeTurn(ctx context.Context, c *toolcontract.Conversation, results []contract.Result, also func(*saved.Head)) error {
	turn, calls := *w.head.Turn, w.callsOf(w.head.Turn.TurnName)
	messages, err := w.format.Results(results)
	if err != nil {
		return err
	}
	return w.saveWith(ctx, c, func(h *saved.Head, r *store.Reading) {
		h.Add(saved.Line{Messages: messages})
		h.Turn, h.Follow.At = nil, h.Now
		for i, result := range results {
			if event := eventOf(turn.Line, i, result); !slices.Contains(turn.Waits, event.Wait) {
				h.Add(event)
			}
			h.Followed = withoutCall(h.Followed, waitOf(i, result))
		}
		// These are added last, or a duplicate call would drop its original.
		for i, result := range results {
			h.Followed = append(h.Followed, toFollow(r, turn.TurnName, i, calls[i], result)...)
		}
		if also != nil {
			also(h)
		}
	})
}

// execute runs a turn's calls. The sub-agents among them are given the order.
func (w *worker) execute(ctx context.Context, c *toolcontract.Conversation, turn saved.TurnName, o order) []contract.Result {
	if !w.isSubAgent() { // A sub-agent must return before its parent's deadline.
		var stop context.CancelFunc
		ctx, stop = retry.Linger(ctx, callGrace)
		defer stop()
	}
	return c.Execute(withParent(ctx, parent{root: w.root, order: o}), turn.Name, w.callsOf(turn))
}

func (w *worker) callsOf(turn saved.TurnName) (calls []contract.Call) {
	for _, call := range w.line(turn.Line).Calls {
		calls = append(calls, contract.Call(call))
	}
	return calls
}

func waitOf(index int, r contract.Result) saved.Wait {
	return saved.Wait{Index: index, Code: errors.CodeOf(r.Err), Approval: r.Approval, Operation: r.Operation}
}

// waitsOf describes the chosen results.
func waitsOf(results []contract.Result, isChosen func(index int) bool) (waits []saved.Wait) {
	for i, result := range results {
		if isChosen(i) {
			waits = append(waits, waitOf(i, result))
		}
	}
	return waits
}

// alarmFor returns when waiting results are worth another look, or zero if a wake will say.
func alarmFor(now time.Time, results []contract.Result) (at time.Time) {
	for _, r := range results {
		failure, failed := errors.AsType[*errors.Error](r.Err)
		if !r.Waiting || !failed {
			continue
		}
		pause := failure.RetryAfter
		switch {
		case failure.Code == errors.CodeInProgress:
			pause = max(pause, time.Second) // If its worker has died, only another look notices before the next sweep.
		case pause == 0:
			continue
		case failure.Code != errors.CodeUnderway:
			pause += 4 * pollInterval // The Executor sends a wake too, and one look should serve both.
		}
		if at.IsZero() || now.Add(pause).Before(at) {
			at = now.Add(pause)
		}
	}
	return at
}
