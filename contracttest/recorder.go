package contracttest

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/toolcontract/toolcontract/contract"
)

// Recorder keeps the calls that an Executor is given, refused ones included. A
// [Harness] has one. For another Executor, set Config.Observe to its Observe
// method. The zero value is ready, and it is safe for concurrent use.
type Recorder struct {
	mu    sync.Mutex
	calls []Recorded
}

// Recorded is one call. Its secret properties are masked.
type Recorded struct {
	Caller contract.Caller
	Call   contract.Call
	// Result is zero until the call is answered.
	Result contract.Result
}

// Observe records a call. It has the type of Config.Observe.
func (r *Recorder) Observe(ctx context.Context, caller contract.Caller, call contract.Call) (context.Context, func(contract.Result)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	i := len(r.calls)
	r.calls = append(r.calls, Recorded{Caller: caller, Call: call})
	return ctx, func(result contract.Result) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.calls[i].Result = result
	}
}

// Calls returns the calls so far, in the order in which they began.
func (r *Recorder) Calls() []Recorded {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.calls)
}

// RequireCalls ends the test unless exactly these calls were made, in this
// order. Each is a tool's name, or a caller's ID, a space and the name.
func (r *Recorder) RequireCalls(t testing.TB, want ...string) {
	t.Helper()
	calls := r.Calls()
	if slices.EqualFunc(calls, want, func(c Recorded, want string) bool { return want == c.Call.Name || want == c.who() }) {
		return
	}
	got := make([]string, len(calls))
	for i, c := range calls {
		got[i] = c.who()
	}
	t.Fatalf("want the calls\n  %s\nbut they were\n  %s", strings.Join(want, "\n  "), strings.Join(got, "\n  "))
}

func (c Recorded) who() string { return c.Caller.ID + " " + c.Call.Name }
