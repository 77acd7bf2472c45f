package operation

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/retry"
	"github.com/toolcontract/toolcontract/internal/run"
	"github.com/toolcontract/toolcontract/internal/store"
)

// This file is about calls that end before their work does, and how their conversations are woken.

// withWaiter returns the waiters with w among them. A call outside any conversation is none.
func withWaiter(waiters []store.Waiter, w store.Waiter) []store.Waiter {
	if w.Conversation == "" || slices.Contains(waiters, w) {
		return waiters
	}
	return append(slices.Clip(waiters), w)
}

// readyEvents returns an event for each waiter. about says what it waited for.
func (l *Ledger) readyEvents(waiters []store.Waiter, about history.Event) (events []store.Event) {
	for _, w := range waiters {
		e := about
		if e.Kind, e.Tenant, e.CallerID, e.Role, e.Conversation = history.Ready, w.Tenant, w.CallerID, w.Role, w.Conversation; !w.HasSubject {
			e.Subject = ""
		}
		events = append(events, l.event(e))
	}
	return events
}

// isWaitedFor reports whether a call to the operation can only wait.
func isWaitedFor(r store.Record) bool {
	return r.State == idempotency.Running || IsUnderway(r)
}

// waitForOperation makes an answer of "in progress" or "underway" a waiting one,
// and puts the call's conversation among the operation's waiters.
func (c *Call) waitForOperation(answer *errors.Error) *errors.Error {
	l := c.Ledger
	c.Result.Waiting = true
	ctx, cancel := retry.Linger(c.storeContext(), claimGrace)
	defer cancel()
	r, err := l.Get(ctx, c.Result.Operation)
	if err == nil && c.NoteWait != nil {
		err = c.NoteWait(ctx, store.Wait{Operation: r.ID})
	}
	if err == nil && c.Turn != nil && c.CallKey != "" {
		err = c.noteOperation(ctx, r.ID)
	}
	if err == nil {
		r, _, err = l.update(ctx, r, "", func(r store.Record) (store.Record, bool) {
			before := len(r.Waiters)
			r.Waiters = withWaiter(r.Waiters, c.Root)
			return r, isWaitedFor(r) && len(r.Waiters) > before
		})
	}
	switch u := r.Underway; {
	case err == nil && r.State == idempotency.Unknown && !u.Now && answer.Code == errors.CodeUnderway:
		c.Result.Waiting = false
		return run.OutcomeUnknown(errors.New("it has been underway for longer than UnderwayFor"))
	case err != nil || !isWaitedFor(r):
		return l.wakeSoon(c.Ctx, c.Root, history.Event{Tool: c.Tool.Base.Name, Subject: c.Scope.Caller.Subject, Operation: c.Result.Operation}, answer)
	case IsUnderway(r):
		c.Result.Approval = childApproval(r)
		answer = underwayAnswer(r)
		l.wakeOnTime(c.Ctx, r)
	}
	return answer
}

// noteOperation tells later executions of the turn which operation the call's key waits for.
func (c *Call) noteOperation(ctx context.Context, id string) error {
	for {
		key, err := readEntry[store.KeyFacts](ctx, c.Ledger, store.KeyEntry, c.CallKey)
		if f := key.facts; err != nil || f.Turn == c.Turn.key && (f.Final || f.Operation == id) {
			return err
		}
		key.facts.Turn, key.facts.Operation, key.facts.Final = c.Turn.key, id, false
		if _, err = c.Ledger.Backend.Apply(ctx, store.Change{Entries: []store.Entry{c.putKey(key)}}); !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
}

// soon is when a call is worth sending again if its wait could not be stored, or is over already.
const soon = time.Second

// wakeSoon gives the conversation its "ready" once the store answers, and returns the answer with a time to come back.
func (l *Ledger) wakeSoon(ctx context.Context, root store.Waiter, about history.Event, answer *errors.Error) *errors.Error {
	if events := l.readyEvents(withWaiter(nil, root), about); events != nil {
		time.AfterFunc(soon, func() {
			retry.Keep(ctx, time.Hour, func(ctx context.Context) error {
				_, err := l.Backend.Apply(ctx, store.Change{Events: events})
				return err
			}, func(error) {})
		})
	}
	answer = new(*answer)
	answer.RetryAfter = max(answer.RetryAfter, soon)
	return answer
}

// maxDepth bounds how far down a wait is followed through children.
const maxDepth = 32

// waitState reports whether a wait is open, and otherwise when it ended: the zero time if that is long ago.
func (l *Ledger) waitState(ctx context.Context, w store.Wait, depth int) (open bool, ended time.Time, _ error) {
	if w.Request != "" {
		fate, err := l.fate(ctx, w.Request)
		return fate.State == approval.Pending, fate.At, err
	}
	r, err := l.Get(ctx, w.Operation)
	u := r.Underway
	switch {
	case err != nil || depth > maxDepth:
		return false, ended, ignoreGone(err)
	case r.State == idempotency.Running:
		return !r.Expired(), r.Since.Add(r.TTL), nil
	case !IsUnderway(r):
		return false, r.Since, nil
	case len(u.Children) == 0:
		ended = cmp.Or(u.WakeAt, u.Until)
		return r.AsOf.Before(ended), ended, nil
	}
	for _, child := range u.Children {
		if open, ended, err = l.waitState(ctx, child, depth+1); !open || err != nil {
			break
		}
	}
	return open, ended, err
}

// Await returns when the wait is over, or with the error of ctx. It outlasts a store that is down.
func (l *Ledger) Await(ctx context.Context, w store.Wait) error {
	for try := 1; ; try++ {
		limited, cancel := context.WithTimeout(ctx, StoreLimit)
		open, _, err := l.waitState(limited, w, 0)
		if cancel(); err == nil && !open {
			return nil
		}
		if !retry.Sleep(ctx, retry.Backoff(20*time.Millisecond, pollInterval, try)) {
			return errors.Join(ctx.Err(), err)
		}
	}
}
