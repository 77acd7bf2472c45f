// Package invoke calls a tool's handlers and hooks. [Call] keeps one from crashing
// its caller or holding it past the deadline, [Gate] enforces the tool's rate and
// concurrency limits, and [ReadError] works out what a returned error means.
package invoke

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/internal/guard"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/internal/tool"
)

// Scope is what the function can learn from its context.
type Scope struct {
	Caller contract.Caller
	Key    string
	// Releases counts the times that the operation was released and started again.
	Releases int
	Approval *approval.Request
	Deadline time.Time
	// Querier is the transaction of an atomic handler.
	Querier store.Querier
	// Family is set for a handler or Reconcile, whose calls are then its children.
	Family *Family
	// Arguments are the call's, repaired and complete.
	Arguments []byte
	// CanBeUnderway says that the function may return contract.ErrUnderway.
	CanBeUnderway bool
}

// Return is how a function ended.
type Return struct {
	Value any
	// Err is the function's error, a *guard.Panic, or the context's if Call gave up.
	Err error
	// Content is what the function attached, and ContentFault the first fault in it.
	Content      []contract.Content
	ContentFault error
	Family       *Family
	// SpentKey says that the function called [SpendKey].
	SpentKey bool
}

// run is one call of a function, and the context that its function is given.
type run struct {
	parent context.Context
	scope  Scope
	f      tool.Func
	in     any
	late   func(Return)
	// wake is done when f has returned, or its time is up.
	wake      sync.WaitGroup
	isAwaited atomic.Bool

	mu        sync.Mutex
	ret       Return
	returned  bool
	abandoned bool
	timed     context.Context
	cancel    context.CancelFunc
}

// Call calls f on a goroutine of its own. If ctx ends or the deadline passes
// first, Call reports false at once, and f's return goes to late, if that is not
// nil, whenever it comes.
func Call(ctx context.Context, scope Scope, f tool.Func, in any, late func(Return)) (Return, bool) {
	r := &run{parent: ctx, scope: scope, f: f, in: in, late: late}
	r.ret.Family = scope.Family
	r.wake.Add(1)
	r.isAwaited.Store(true)
	// A bare timer is cheaper than the context with a deadline, which most
	// functions never ask for.
	wakeUp := r.wakeUp
	defer time.AfterFunc(time.Until(scope.Deadline), wakeUp).Stop()
	if ctx.Done() != nil {
		defer context.AfterFunc(ctx, wakeUp)()
	}
	go r.call()

	// Blocking hands this core straight to f, and f's return hands it back.
	// Yielding would queue this goroutine behind every busy one in the process.
	r.wake.Wait()
	if r.hasReturned() {
		return r.ret, true
	}
	<-r.Done() // From here on, f's context reports why it ended.

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.returned {
		return r.ret, true
	}
	r.abandoned = true
	return Return{Err: r.timed.Err(), Family: scope.Family}, false
}

func (r *run) wakeUp() {
	if r.isAwaited.Swap(false) {
		r.wake.Done()
	}
}

func (r *run) hasReturned() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.returned
}

func (r *run) call() {
	var value any
	var err error
	normal := false
	defer func() {
		if !normal { // A panic, or runtime.Goexit.
			err = guard.Recovered(recover())
		}
		r.finish(value, err)
	}()
	value, err = r.f(r, r.in)
	normal = true
}

func (r *run) finish(value any, err error) {
	r.mu.Lock()
	r.ret.Value, r.ret.Err, r.returned = value, err, true
	cancel, abandoned := r.cancel, r.abandoned
	r.mu.Unlock()
	if cancel != nil {
		cancel()
	}
	r.wakeUp()
	if abandoned && r.late != nil {
		r.late(r.ret)
	}
}
