package conform

import (
	"context"
	"time"

	"github.com/toolcontract/toolcontract/internal/guard"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/tool"
)

const (
	handlerName   = "the handler"
	reconcileName = "Reconcile"
	undoName      = "Undo"
	chargesName   = "Charges"
	authorizeName = "Authorize"
)

// The values of input.cancel: before the handler starts, and once it is under way.
const (
	atOnce = time.Nanosecond
	midway = 10 * time.Millisecond
)

// handlerRun is how one run of the handler or a hook ended.
type handlerRun struct {
	name string
	err  error
	took time.Duration
	// cancelled says that its context had ended, and hung that it then did not return.
	cancelled, hung bool
}

// watch returns f, made to report to the trial and to return in time whatever it does.
func (t *trial) watch(name string, f tool.Func, timeout time.Duration) tool.Func {
	if f == nil {
		return nil
	}
	return func(ctx context.Context, in any) (any, error) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		limit := t.Patience
		if name == handlerName && t.cancel > 0 {
			if limit = t.cancel; limit == atOnce {
				cancel()
			}
		}
		defer time.AfterFunc(limit, cancel).Stop()

		var value any
		var err error
		began, done := time.Now(), make(chan struct{})
		go func() {
			returned := false
			defer func() {
				if !returned { // A panic, or runtime.Goexit.
					err = guard.Recovered(recover())
				}
				close(done)
			}()
			value, err = f(ctx, in)
			returned = true
		}()
		select {
		case <-done:
		case <-ctx.Done():
			if !await(done, t.grace()) {
				t.strays.Add(1)
				go func() { <-done; t.strays.Add(-1) }()
				t.note(handlerRun{name: name, err: ctx.Err(), took: time.Since(began), cancelled: true, hung: true})
				return nil, ctx.Err()
			}
		}
		t.note(handlerRun{name: name, err: err, took: time.Since(began), cancelled: ctx.Err() != nil})
		return value, err
	}
}

// grace is how long a function has to return once its context has ended. A tool
// with a short Timeout has promised to be quicker than Patience.
func (t *trial) grace() time.Duration { return min(t.Patience, max(t.original.Timeout, t.Patience/4)) }

// ticks is the number of steps in which patience is counted. A stall of the
// whole process uses up one, so a loaded machine gets longer.
const ticks = 50

// await reports whether done is closed in time.
func await(done <-chan struct{}, patience time.Duration) bool {
	for range ticks {
		select {
		case <-done:
			return true
		case <-time.After(patience / ticks):
		}
	}
	return false
}

// consult calls one of the options' functions. After a panic or a hang, that
// may wait for a lock that will never be released, and so it is given up on.
func consult[T any](s *Suite, f func() T) (value T, ok bool) {
	if !s.shaken.Load() {
		return f(), true
	}
	if !s.stuck {
		answer, done := make(chan T, 1), make(chan struct{})
		go func() {
			defer close(done)
			answer <- f()
		}()
		if s.stuck = !await(done, s.budget()) || len(answer) == 0; !s.stuck {
			return <-answer, true
		}
	}
	return value, false
}

// quiet reports whether the state can be read, and nothing is changing it unbidden.
func (s *Suite) quiet() bool { return !s.stuck && s.strays.Load() == 0 }

func (t *trial) note(r handlerRun) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.runs = append(t.runs, r)
	t.busy.Add(int64(r.took))
	if r.hung || panicked(r) {
		t.shaken.Store(true)
	}
	if r.name == handlerName && t.original.IsWrite() && r.err != nil && t.mayHaveActed(r) {
		t.doubts.Add(1)
	}
	if r.name == reconcileName || r.name == handlerName && t.mayHaveActed(r) {
		t.spent[t.identity] = true
	}
}

func (t *trial) mayHaveActed(r handlerRun) bool { return r.err == nil || !t.verdict(r).NoEffect }

func (t *trial) verdict(r handlerRun) invoke.Meaning {
	return invoke.ReadError(r.err, t.original.Classify, t.Classify)
}
