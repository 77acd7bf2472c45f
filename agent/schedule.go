package agent

import (
	"context"
	"time"

	"github.com/toolcontract/toolcontract/agent/internal/saved"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/store"
)

const (
	// leaseTime is how long a conversation stays with a node that has died.
	leaseTime = 10 * time.Second
	// pollInterval is how soon a node notices what another has stored.
	pollInterval = 500 * time.Millisecond
)

// step is something that a worker does to a conversation. Each ends in one change of the store.
type step int

const (
	rest        step = iota // nothing, until a message, a wake or an alarm
	endTurn                 // give up on the turn
	stop                    // finish cancelling
	follow                  // look at the calls that are followed
	executeTurn             // run the turn's calls
	takeMessage             // give the model the next message
	callModel
)

// nextStep says what a conversation needs now. The first case that matches decides.
func nextStep(h *saved.Head) step {
	isWaiting := h.IsWaiting()
	switch {
	case !h.Exists() || h.Now.Before(h.NotBefore):
		return rest
	case h.Turn != nil && h.IsCancelling, isWaiting && (len(h.Inbox) > 0 || h.Stopped != ""):
		return endTurn
	case h.IsCancelling:
		return stop
	case len(h.Followed) > 0 && rings(h.Follow, h):
		return follow
	}
	return stepToAnswer(h)
}

// stepToAnswer is the rest of [nextStep]: what brings the conversation nearer to its next answer.
func stepToAnswer(h *saved.Head) step {
	switch {
	case h.Turn != nil && (!h.IsWaiting() || rings(h.Turn.Alarm, h)):
		return executeTurn
	case h.Turn != nil || h.Stopped != "":
		return rest
	case h.OwesAnswer:
		return callModel
	case len(h.Inbox) > 0:
		return takeMessage // It comes before any news, since it may say that a call is no longer wanted.
	case h.HasNews:
		return callModel
	}
	return rest
}

func hasWork(h *saved.Head) bool { return nextStep(h) != rest }

func rings(alarm saved.Alarm, h *saved.Head) bool {
	return alarm.Wakes != h.Wakes || !alarm.At.IsZero() && !h.Now.Before(alarm.At)
}

// dueAt returns when a conversation next needs a worker, or zero if only a message or a wake will make it.
func dueAt(h *saved.Head) (due time.Time) {
	switch {
	case hasWork(h) && !h.Due.IsZero() && h.Due.Before(h.Now):
		return h.Due // It keeps its place in the queue.
	case hasWork(h):
		return h.Now
	case h.Now.Before(h.NotBefore):
		return h.NotBefore
	}
	if len(h.Followed) > 0 {
		due = h.Follow.At
	}
	if h.Turn != nil && (due.IsZero() || !h.Turn.Alarm.At.IsZero() && h.Turn.Alarm.At.Before(due)) {
		due = h.Turn.Alarm.At
	}
	return due
}

// takeLease gives the conversation to a worker, if it has work and no other has it.
func takeLease(h *saved.Head, holder string) bool {
	if h.IsHeld() || !hasWork(h) {
		return false
	}
	h.Holder, h.Due = holder, h.Now.Add(leaseTime)
	return true
}

// acquire is [takeLease] in the store. It returns the head, whoever holds it.
func (a *Agent) acquire(ctx context.Context, name saved.Name, holder string) (*saved.Head, error) {
	return a.update(ctx, name, func(h *saved.Head, _ *store.Reading) error {
		// If its time has come and there is no work, as after a lapsed lease or a pause, it is only scheduled anew.
		isOverdue := !h.Due.IsZero() && !h.Now.Before(h.Due)
		if takeLease(h, holder) || isOverdue {
			return nil
		}
		return saved.ErrUnchanged
	})
}

// update changes a conversation, and schedules its next work in the same write.
// So one that has become due cannot be parked, whatever a worker had meant to do.
func (a *Agent) update(ctx context.Context, name saved.Name, edit func(*saved.Head, *store.Reading) error) (*saved.Head, error) {
	a.parts.StartSweeps()
	isChanged := false
	h, err := a.store.Update(ctx, name, func(h *saved.Head, r *store.Reading) error {
		err := edit(h, r)
		isChanged = err == nil
		if isChanged && !h.IsHeld() {
			h.Holder, h.Due = "", dueAt(h)
		}
		return err
	})
	if err != nil {
		return nil, storeFailure(ctx, err)
	}
	if isChanged {
		a.news.tell(name.Key)
	}
	if isChanged && h.Holder == "" && !h.Due.IsZero() {
		a.news.tell(h.Queue)
	}
	return h, nil
}

// storeFailure classifies an error of the store. A refusal stays as it is.
func storeFailure(ctx context.Context, err error) error {
	_, isRefusal := errors.AsType[*errors.Error](err)
	switch {
	case err == nil || isRefusal:
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, store.ErrErased):
		return errLost
	}
	return errors.Dependency(errors.CodeStoreUnavailable, "The conversation could not be read or saved.").Wrap(err)
}
