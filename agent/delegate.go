package agent

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/toolcontract/toolcontract/agent/internal/saved"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/digest"
	"github.com/toolcontract/toolcontract/internal/pipeline"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/store"
)

// order is what a conversation wants of the sub-agents that work for its turn.
type order int

const (
	goOn      order = iota
	standBy         // start nothing
	interrupt       // end a turn that waits, and start nothing
	cancel
)

// parent is what a conversation tells its sub-agents, through the context of its calls.
type parent struct {
	// root is the key of the outermost conversation.
	root  string
	order order
}

type parentKey struct{}

func withParent(ctx context.Context, p parent) context.Context {
	return context.WithValue(ctx, parentKey{}, p)
}

// Delegate has the agent do a task as a sub-agent, and returns its answer. Call it from the handler of an
// Idempotent write, and return what it returns. The tool's Executor must have the same store as the agent's.
//
// The sub-agent works only while Delegate runs. Its calls are children of the handler's call, so subjects,
// budgets and untrusted marks pass through. If it must wait, or half of the handler's time has gone, Delegate
// returns contract.ErrUnderway, and goes on when the tool is run again. The tool's Timeout must be longer than a model call.
//
// If the sub-agent is stopped, or fails after it may have changed something, the answer says so, and lists its calls.
// If the handler's process dies before the task is stored, and the turn is then ended, nothing shows that the
// tool delegates. Its outcome is then unknown like any other write's, and is in [Status.Unknown] until it is settled.
func (a *Agent) Delegate(ctx context.Context, caller contract.Caller, task string) (string, error) {
	operation := contract.OperationFrom(ctx)
	if operation == "" {
		return "", errors.New("agent: Delegate must be called from the handler of an Idempotent write")
	}
	caller = pipeline.Inheriting(ctx, caller)
	id := "task/" + operation + "/" + digest.Of(a.config.Name, caller.Role, task)[:8]
	if err := a.checkMessage(caller, id, Message{Text: task}); err != nil {
		return "", err
	}
	above, _ := ctx.Value(parentKey{}).(parent)
	ctx, hasTime, stop := beforeDeadline(ctx)
	defer stop()

	holder := rand.Text()
	h, err := a.update(ctx, a.nameOf(caller, id), func(h *saved.Head, r *store.Reading) error {
		if err := a.assign(h, r, operation, caller, id, task); err != nil {
			return err
		}
		obey(h, above.order)
		h.Wakes++
		if h.IsHeld() {
			return nil
		}
		h.Holder, h.Due = holder, h.Now.Add(leaseTime)
		return nil
	})
	if errors.KindOf(err) == errors.KindValidation {
		return "", err
	}
	if err != nil || h.Holder != holder {
		return "", underway(troublePause)
	}

	w := a.newWorker(h)
	w.root, w.order = above.root, above.order
	w.mayGoOn = func() bool {
		isWindingUp := w.head.IsCancelling || w.head.Stopped != ""
		// One that is interrupted while it does not wait goes on after the user's answer.
		return isWindingUp || above.order == goOn && hasTime()
	}
	if err := w.run(ctx); err != nil || w.head.Holder != "" {
		return "", underway(troublePause)
	}
	return w.conclude(ctx, operation)
}

// beforeDeadline returns a context that ends in time for a handler to return, and says whether half of its time is left.
func beforeDeadline(ctx context.Context) (_ context.Context, hasTime func() bool, _ context.CancelFunc) {
	deadline, hasDeadline := ctx.Deadline()
	if !hasDeadline {
		return ctx, func() bool { return true }, func() {}
	}
	left := time.Until(deadline)
	ctx, stop := context.WithDeadline(ctx, deadline.Add(-min(left/5, 2*time.Second)))
	return ctx, func() bool { return time.Until(deadline) > left/2 }, stop
}

// assign gives a sub-agent its task, unless it has it. One that failed without effect is given it anew.
func (a *Agent) assign(h *saved.Head, r *store.Reading, operation string, caller contract.Caller, id, task string) error {
	noted, _ := saved.IsDelegation(r, operation)
	if r.Record(operation) == nil {
		return errors.Validation(errors.CodeInternalError, "The sub-agent does not have the same store as the tool that calls it.")
	}
	if !slices.Contains(noted.SubAgents, h.Name.Key) {
		h.Bequeath(r, operation, nil)
	}
	if h.Exists() && h.Stopped != gaveUp {
		h.Caller.Scopes = caller.Scopes
		return nil
	}
	h.Stopped = ""
	return a.deliver(h, caller, id, Message{Text: task})
}

// gaveUp is why a sub-agent has stopped whose failure was returned as an error. Its operation may be run again.
const gaveUp = "it failed without effect"

// obey passes an order on to a sub-agent that is not finished.
func obey(h *saved.Head, o order) {
	switch {
	case o == cancel && (stateOf(h) == Working || len(h.Waits()) > 0):
		beginCancelling(h)
	case o == interrupt && h.IsWaiting():
		h.Stopped = "the user wrote while it waited"
	}
}

// conclude returns the answer of a sub-agent that has nothing to do now.
func (w *worker) conclude(ctx context.Context, operation string) (string, error) {
	h := w.head
	// Only this conversation can take further what is at work, what has succeeded and is not recorded yet, or what it means to run again.
	willLookAgain := !h.Follow.At.IsZero()
	isBusy := func(f saved.Followed) bool {
		return f.Turn.Name != "" && (isAtWork(f.Code) || f.Code == "" || willLookAgain)
	}
	if stateOf(h) == Working || h.Turn != nil || slices.ContainsFunc(h.Followed, isBusy) {
		if h.Due.IsZero() {
			return "", contract.ErrUnderway
		}
		return "", underway(max(h.Due.Sub(h.Now), time.Millisecond))
	}

	if err := w.catchUp(ctx); err != nil {
		return "", underway(troublePause)
	}
	c, err := w.resume()
	if err != nil {
		return "", fmt.Errorf("agent: the sub-agent cannot be resumed: %s", err.Error()) // It may have had effects, so the error has no kind.
	}
	// A turn without calls passes the sub-agent's untrusted mark up, though this attempt may have run none.
	c.Execute(ctx, "", nil)

	isEmptyFailure := h.Failure != nil && !slices.ContainsFunc(w.lines, func(l saved.Line) bool { return l.HadEffect })
	_, err = w.update(ctx, w.name, func(h *saved.Head, r *store.Reading) error {
		left := slices.Clone(h.Followed)
		for i := range left {
			left[i].Turn = saved.TurnName{}
		}
		h.Bequeath(r, operation, left)
		h.Followed, h.HasNews = nil, false
		if isEmptyFailure {
			h.Stopped = gaveUp
		}
		return nil
	})
	switch {
	case err != nil:
		return "", underway(troublePause)
	case isEmptyFailure:
		return "", errors.Business(h.Failure.Code, "The sub-agent failed, and changed nothing: "+h.Failure.Message)
	case h.Failure != nil:
		return w.report("it failed: " + h.Failure.Message), nil
	case h.Stopped != "":
		return w.report(h.Stopped), nil
	}
	return w.line(h.Answer).Text, nil
}

// report says what has become of each call of a sub-agent that gave no answer.
func (w *worker) report(why string) string {
	type call struct {
		turn  int64
		index int
	}
	latest := map[call]saved.Line{}
	for _, l := range w.lines {
		if l.Of != 0 {
			latest[call{l.Of, l.Wait.Index}] = l
		}
	}
	var text strings.Builder
	fmt.Fprintf(&text, "The task is not finished. The sub-agent stopped (%s). Its calls so far:", why)
	for _, l := range w.lines {
		for i, made := range l.Calls {
			event := latest[call{l.Position, i}]
			if event.Wait.Code == errors.CodeNotRun {
				event.Text = event.Tool + ": had not begun"
			}
			fmt.Fprintf(&text, "\n- %s. Arguments: %s", event.Text, safetext.Cut(string(made.Arguments), maxArgumentBytes))
		}
	}
	if len(latest) == 0 {
		text.WriteString(" none.")
	}
	return text.String()
}

// underway says to run the tool again after a pause.
func underway(pause time.Duration) error {
	later := errors.Dependency(errors.CodeUnderway, "The sub-agent is not finished.")
	later.RetryAfter = pause
	return later.Wrap(contract.ErrUnderway)
}
