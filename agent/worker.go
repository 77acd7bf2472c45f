package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/agent/internal/saved"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/guard"
	"github.com/toolcontract/toolcontract/internal/retry"
	"github.com/toolcontract/toolcontract/internal/store"
)

const (
	// callGrace is how long running calls outlast the worker's context. To cancel a write would leave its outcome unknown.
	callGrace = 5 * time.Second
	// troublePause is how long a conversation rests after a failure of the store.
	troublePause = time.Second
)

// errLost ends a worker whose conversation has been erased, or taken over by another.
var errLost = errors.Conflict(errors.CodeErased, "The conversation was erased or taken over meanwhile.")

// worker takes the steps of one conversation, for as long as it holds the lease.
type worker struct {
	*Agent
	name   saved.Name
	holder string
	// head is as this worker last saved it. lines and state are nil until they are read.
	head  *saved.Head
	lines []saved.Line
	state saved.State

	// root is the key of the outermost conversation, which is another for a sub-agent.
	root string
	// order is what a sub-agent's parent wants of it, and of those below it.
	order order
	// mayGoOn, unless it is nil, is asked before each step.
	mayGoOn func() bool
	// lastStep is the one that this worker took last.
	lastStep step
	// cause is the error behind a failure that this worker recorded.
	cause error
	// damage is set once a line has proved to be missing or unreadable.
	damage error
}

func (a *Agent) newWorker(h *saved.Head) *worker {
	return &worker{Agent: a, name: h.Name, holder: h.Holder, head: h, root: h.Name.Key}
}

func (w *worker) isSubAgent() bool { return w.head.Queue == "" }

func (w *worker) caller() contract.Caller { return contract.Caller(w.head.Caller) }

// run takes steps until there is none to take now, and then gives up the lease. To lose the lease is no error.
func (w *worker) run(ctx context.Context) error {
	err := w.whileHeld(ctx, w.takeSteps)
	if errors.Is(err, errLost) {
		err = nil
	}
	isTrouble := err != nil && ctx.Err() == nil
	releaseErr := w.save(ctx, func(h *saved.Head, _ *store.Reading) {
		h.Holder = ""
		if isTrouble {
			h.NotBefore = later(h.NotBefore, h.Now.Add(troublePause))
		}
	})
	if errors.Is(releaseErr, errLost) {
		lost := *w.head
		lost.Holder = "another"
		w.head, releaseErr = &lost, nil
	}
	if err != nil {
		return err
	}
	return releaseErr
}

// takeSteps gives the model a context of its own, which also ends when the conversation is cancelled.
func (w *worker) takeSteps(ctx, modelCtx context.Context) error {
	for hasWork(w.head) && (w.mayGoOn == nil || w.mayGoOn()) {
		err := w.takeStep(ctx, modelCtx)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil:
			return err
		case modelCtx.Err() != nil && !w.head.IsCancelling:
			return nil // The cancelling is over, and the next message needs a new context.
		}
	}
	return nil
}

func (w *worker) takeStep(ctx, modelCtx context.Context) error {
	if err := cmp.Or(ctx.Err(), w.catchUp(ctx)); err != nil {
		return err
	}
	ctx = w.head.Guard(ctx)
	next := nextStep(w.head)
	if next == follow && w.lastStep == follow {
		// Looks at followed calls can wake each other without end, and must not keep the user waiting.
		next = cmp.Or(stepToAnswer(w.head), follow)
	}
	w.lastStep = next
	switch next {
	case endTurn:
		return w.endTurn(ctx)
	case stop:
		return w.stop(ctx)
	case follow:
		return w.followAs(ctx, w.head.Followed)
	case executeTurn:
		return w.executeTurn(ctx)
	case takeMessage:
		return w.takeMessage(ctx)
	case callModel:
		return w.callModel(modelCtx)
	case rest:
	}
	return nil
}

// whileHeld renews the lease while work runs, and ends work's contexts if it is lost.
func (w *worker) whileHeld(ctx context.Context, work func(ctx, modelCtx context.Context) error) error {
	var renewing sync.WaitGroup
	defer renewing.Wait()
	ctx, lose := context.WithCancelCause(ctx)
	defer lose(nil)
	modelCtx, cancelModel := context.WithCancel(ctx)
	defer cancelModel()

	// The lease is renewed for as long as work runs, which may be after ctx has ended.
	leaseCtx, stopRenewing := context.WithCancel(context.WithoutCancel(ctx))
	defer stopRenewing()
	renewing.Go(func() {
		for retry.Sleep(leaseCtx, leaseTime/4) {
			h, err := w.edit(leaseCtx, func(h *saved.Head, _ *store.Reading) { h.Due = h.Now.Add(leaseTime) })
			switch {
			case errors.Is(err, errLost):
				lose(errLost)
				return
			case err == nil && h.IsCancelling:
				cancelModel()
			}
		}
	})
	return work(ctx, modelCtx)
}

// edit changes the conversation, if this worker still has it.
func (w *worker) edit(ctx context.Context, change func(*saved.Head, *store.Reading)) (*saved.Head, error) {
	return w.update(ctx, w.name, func(h *saved.Head, r *store.Reading) error {
		isRootCancelling := saved.IsCancelling(r, w.root)
		if h.Holder != w.holder {
			return errLost
		}
		h.Due = later(h.Due, h.Now.Add(leaseTime/4)) // A lease that has lapsed untaken is still this worker's.
		change(h, r)
		if isRootCancelling && w.root != w.name.Key && h.Stopped == "" {
			beginCancelling(h)
		}
		return nil
	})
}

// save is edit for the end of a step. What a step has done is saved even if ctx has ended.
func (w *worker) save(ctx context.Context, change func(*saved.Head, *store.Reading)) error {
	ctx, cancel := retry.Linger(ctx, callGrace+time.Second)
	defer cancel()
	h, err := w.edit(ctx, change)
	if err != nil {
		return err
	}
	if w.state != nil && len(h.Added) > 0 && h.Added[0].Position == w.head.Erased+int64(len(w.lines))+1 {
		w.lines = append(w.lines, h.Added...)
	}
	w.head = h
	return nil
}

// mayExecute reads the conversation again, and reports whether this worker still has it, and its turn is still wanted.
func (w *worker) mayExecute(ctx context.Context) (bool, error) {
	h, err := w.store.Get(ctx, w.name)
	switch {
	case err != nil:
		return false, storeFailure(ctx, err)
	case h.Holder != w.holder:
		return false, errLost
	}
	w.head = h
	return nextStep(h) != endTurn, nil
}

// saveWith also saves the state of the Executor's conversation.
func (w *worker) saveWith(ctx context.Context, c *toolcontract.Conversation, change func(*saved.Head, *store.Reading)) error {
	var state saved.State
	if err := json.Unmarshal(c.State(), &state); err != nil {
		return err
	}
	err := w.save(ctx, func(h *saved.Head, r *store.Reading) {
		h.SetState(w.state, state)
		h.Failures = 0
		change(h, r)
	})
	if err == nil {
		w.state = state
	}
	return err
}

// catchUp reads what this worker does not have yet: at first everything, and then only the messages that have come.
func (w *worker) catchUp(ctx context.Context) (err error) {
	if w.state == nil {
		if w.state, err = read(ctx, w.Agent, w.head.State); err != nil {
			w.state = nil
			return err
		}
	}
	more, err := w.store.Lines(ctx, w.head, w.head.Erased+int64(len(w.lines)))
	if errors.Is(err, saved.ErrDamaged) {
		w.damage = errors.Conflict(CodeDamaged, "Part of the conversation is lost. Start a new one.").Wrap(err)
		return nil // Each step gives up when it cannot resume, since another try would find the same.
	}
	w.lines = append(w.lines, more...)
	return storeFailure(ctx, err)
}

func (w *worker) line(position int64) saved.Line { return w.lines[position-w.head.Erased-1] }

// resume returns the Executor's conversation as it was saved. It fails if the role has gone, or the conversation is damaged.
func (w *worker) resume() (*toolcontract.Conversation, error) {
	if w.damage != nil {
		return nil, w.damage
	}
	if len(w.state) == 0 {
		return w.config.Executor.Conversation(w.head.ID, w.caller())
	}
	state, err := json.Marshal(w.state)
	if err != nil {
		return nil, err
	}
	return w.config.Executor.Resume(state, w.caller())
}

// begin resumes the conversation for a step, and asks Config.Begin.
func (w *worker) begin(ctx context.Context) (*toolcontract.Conversation, error) {
	c, err := w.resume()
	if err != nil || w.config.Begin == nil {
		return c, err
	}
	ctx, cancel := store.Limit(ctx)
	defer cancel()
	_, err = retry.Await(ctx, func() (struct{}, error) { return struct{}{}, w.config.Begin(ctx, c, w.caller()) }, nil)
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.Dependency(errors.CodeTimeout, "Begin did not return in time.").Wrap(err)
	}
	if _, isPanic := errors.AsType[*guard.Panic](err); isPanic {
		err = errors.Unknown(errors.CodeInternalError, "Begin panicked.").Wrap(err)
	}
	return c, err
}

// read is store.Read, with a deadline and a classified error.
func read[T any](ctx context.Context, a *Agent, look func(*store.Reading) T) (T, error) {
	limited, cancel := store.Limit(ctx)
	defer cancel()
	value, err := store.Read(limited, a.store.Backend, look)
	return value, storeFailure(ctx, err)
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
