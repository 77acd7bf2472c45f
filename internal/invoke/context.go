package invoke

import (
	"bytes"
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/internal/tool"
)

// A run behaves as context.WithDeadline(parent, deadline), cancelled when the
// function returns. That context is only made once someone asks for it.
func (r *run) arm() context.Context {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.timed == nil {
		r.timed, r.cancel = context.WithDeadline(r.parent, r.scope.Deadline)
		if r.returned {
			r.cancel()
		}
	}
	return r.timed
}

func (r *run) Done() <-chan struct{} { return r.arm().Done() }

func (r *run) Err() error { return r.arm().Err() }

func (r *run) Deadline() (time.Time, bool) {
	if earlier, ok := r.parent.Deadline(); ok && earlier.Before(r.scope.Deadline) {
		return earlier, true
	}
	return r.scope.Deadline, true
}

func (r *run) Value(key any) any {
	if key == (tool.ScopeKey{}) {
		return r
	}
	if key == (store.QuerierKey{}) { // A call inside an atomic handler does not get its transaction.
		return r.scope.Querier
	}
	if key == (familyKey{}) && r.scope.Family != nil {
		return r.scope.Family
	}
	if key == (store.AtomicKey{}) && r.scope.Querier != nil {
		return r
	}
	r.mu.Lock()
	next := r.timed
	r.mu.Unlock()
	if next == nil {
		next = r.parent
	}
	return next.Value(key)
}

// IsRunning serves store.InsideAtomic.
func (r *run) IsRunning() bool { return !r.hasReturned() }

// Depth counts the handlers and hooks that ctx has come through.
func Depth(ctx context.Context) (depth int) {
	for {
		r, ok := ctx.Value(tool.ScopeKey{}).(*run)
		if !ok {
			return depth
		}
		depth++
		ctx = r.parent
	}
}

// Arguments returns the arguments of the call that ctx belongs to, or nil. They must not be changed.
func Arguments(ctx context.Context) []byte {
	if r, ok := ctx.Value(tool.ScopeKey{}).(*run); ok {
		return r.scope.Arguments
	}
	return nil
}

// Releases returns how often the operation that ctx belongs to was released before its latest attempt.
func Releases(ctx context.Context) int {
	if r, ok := ctx.Value(tool.ScopeKey{}).(*run); ok {
		return r.scope.Releases
	}
	return 0
}

// SpendKey says that a service has refused the request, and may replay that refusal under the same
// idempotency key. If the attempt is then released, and the operation was never in doubt,
// contract.OperationFrom gives the next attempt, and its Reconcile, a new UUID.
func SpendKey(ctx context.Context) {
	r, ok := ctx.Value(tool.ScopeKey{}).(*run)
	if !ok {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.returned {
		r.ret.SpentKey = true
	}
}

// CanBeUnderway reports whether the handler or Reconcile that ctx belongs to may return contract.ErrUnderway.
func CanBeUnderway(ctx context.Context) bool {
	r, ok := ctx.Value(tool.ScopeKey{}).(*run)
	return ok && r.scope.CanBeUnderway
}

// InputType returns the type of the input that the function of ctx was given, or nil.
func InputType(ctx context.Context) reflect.Type {
	if r, ok := ctx.Value(tool.ScopeKey{}).(*run); ok {
		return reflect.TypeOf(r.in)
	}
	return nil
}

// The methods below serve package contract's CallerFrom, OperationFrom, ApprovalFrom and Attach.

func (r *run) Caller() contract.Caller {
	caller := r.scope.Caller
	caller.Scopes = slices.Clone(caller.Scopes)
	return caller
}

func (r *run) Key() string { return r.scope.Key }

func (r *run) Approval() (approval.Request, bool) {
	if r.scope.Approval == nil {
		return approval.Request{}, false
	}
	request := *r.scope.Approval
	request.Arguments = bytes.Clone(request.Arguments)
	return request, true
}

func (r *run) Attach(c contract.Content, fault error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.returned {
		return
	}
	r.ret.Content = append(r.ret.Content, c)
	if r.ret.ContentFault == nil {
		r.ret.ContentFault = fault
	}
}
