package operation

import (
	"context"
	"sync"

	"github.com/toolcontract/toolcontract/errors"
)

// local knows the writes that this Executor is attempting, from before their
// claim until their handler has returned and been recorded.
type local struct {
	mu       sync.Mutex
	attempts map[string]*Attempt // by ID
	claiming map[string]*Attempt // by intent, until the claim is answered
	doubting map[string]*Attempt // by intent, while a commit is in doubt
	closed   bool
}

// begin takes the attempt's slot and rate token, and registers it with one
// hold that it must drop. A refusal by the limit comes with a channel
// if a call with the same intent is claiming, which is closed when that is over.
func (l *local) begin(a *Attempt) (otherClaimed <-chan struct{}, _ *errors.Error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil, errors.Dependency(errors.CodeShuttingDown, "The service is shutting down. Nothing ran.")
	}
	if refusal := a.Tool.Gate.Enter(); refusal != nil {
		if other := l.claiming[a.Intent]; other != nil {
			otherClaimed = other.claimed
		}
		return otherClaimed, refusal
	}
	a.holds, a.claimed, a.ended = 1, make(chan struct{}), make(chan struct{})
	l.attempts[a.ID], l.claiming[a.Intent] = a, a
	return nil, nil
}

// endClaim notes that the attempt's claim has succeeded or failed.
func (l *local) endClaim(a *Attempt) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if a.claim == claimed {
		a.operation = a.record.ID
	}
	if l.claiming[a.Intent] == a {
		delete(l.claiming, a.Intent)
	}
	close(a.claimed)
}

// hold keeps the attempt registered until drop is first called.
func (l *local) hold(a *Attempt) (drop func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if a.holds == 0 { // A late handler has ended the attempt already.
		return func() {}
	}
	a.holds++
	return sync.OnceFunc(func() { l.drop(a) })
}

// drop gives up one hold. The last one wakes all who wait for the attempt.
func (l *local) drop(a *Attempt) {
	l.mu.Lock()
	defer l.mu.Unlock()
	a.holds--
	if a.holds == 0 {
		close(a.ended)
		delete(l.attempts, a.ID)
	}
}

// ending returns a channel that is closed when the attempt ends, or nil if it is not running here.
func (l *local) ending(attempt string) <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	if a := l.attempts[attempt]; a != nil {
		return a.ended
	}
	return nil
}

// Busy reports whether any attempt of the operation runs here, be it the latest or not.
func (l *Ledger) Busy(operation string) bool {
	l.local.mu.Lock()
	defer l.local.mu.Unlock()
	for _, a := range l.local.attempts {
		if a.operation == operation {
			return true
		}
	}
	return false
}

// Drain admits no more writes, and waits for those that run. If ctx ends first,
// it returns how many are left.
func (l *Ledger) Drain(ctx context.Context) (left int) {
	for {
		var next *Attempt
		l.local.mu.Lock()
		l.local.closed, left = true, len(l.local.attempts)
		for _, next = range l.local.attempts {
			break
		}
		l.local.mu.Unlock()
		if left == 0 || ctx.Err() != nil {
			return left
		}
		select {
		case <-next.ended:
		case <-ctx.Done():
		}
	}
}

// setDoubt notes whether an atomic attempt's commit is in doubt.
func (l *local) setDoubt(a *Attempt, inDoubt bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if inDoubt {
		l.doubting[a.Intent] = a
	} else if l.doubting[a.Intent] == a {
		delete(l.doubting, a.Intent)
	}
}

// CommitInDoubt returns nil, or a channel that is closed when this Executor has learnt what came of a commit with the intent.
func (l *Ledger) CommitInDoubt(intent string) <-chan struct{} {
	l.local.mu.Lock()
	defer l.local.mu.Unlock()
	if a := l.local.doubting[intent]; a != nil {
		return a.ended
	}
	return nil
}
