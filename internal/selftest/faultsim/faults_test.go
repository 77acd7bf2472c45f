package faultsim

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/selftest/storelog"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// scene is one tool, over a store whose faults the test scripts.
type scene struct {
	store toolcontract.Store
	t     *testing.T
	exec  *toolcontract.Executor
	log   sharedLog
	runs  atomic.Int32
	// handle is what the handler does before it succeeds.
	handle func() error

	mu sync.Mutex
	// faults are those of the next calls of each kind, and down fails every call.
	faults map[string][]fault
	down   bool
	// beforeClaim, unless it is nil, runs once, just before a claim reaches the store.
	beforeClaim func()
	hasClaimed  bool
}

// readAfterClaim is the kind of every Read that follows the first claim, so that a script need not count those before it.
const readAfterClaim = "Read after a claim"

// sharedLog is written by every node.
type sharedLog struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *sharedLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *sharedLog) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func inScene(t *testing.T, test func(*testing.T, *scene)) {
	synctest.Test(t, func(t *testing.T) {
		s := &scene{store: store.WithManualSweeps(toolcontract.NewMemoryStore()), t: t, faults: map[string][]fault{}, handle: func() error { return nil }}
		s.exec = s.newNode()
		test(t, s)
	})
}

func (s *scene) newNode() *toolcontract.Executor {
	tool := contract.MustNew(contract.Spec[payment, receipt]{
		Name: "pay", Description: "Pays a draft.", Effect: sideeffect.Reversible, Recovery: "Ask for a refund.", Timeout: timeout,
		Handler: func(context.Context, payment) (receipt, error) { return receipt{int(s.runs.Add(1))}, s.handle() },
	})
	exec, err := toolcontract.New(toolcontract.Config{
		Tools: []*contract.Tool{tool}, Store: store.Intercept(s.store, s.scripted), LeaseMargin: margin, Logger: slog.New(slog.NewTextHandler(&s.log, nil)),
	})
	require.NoError(s.t, err)
	return exec
}

func (s *scene) scripted(ctx context.Context, method string, argument any, call func(context.Context) (any, error)) (any, error) {
	kind := storelog.Kind(method, argument)
	f, before := s.next(kind)
	if before != nil {
		before()
	}
	if f == failsBefore {
		return nil, errStore
	}
	answer, err := call(ctx)
	if f == failsAfter {
		return nil, errStore
	}
	return answer, err
}

// next takes from the script a call's fault, and what must happen before it.
func (s *scene) next(kind string) (f fault, before func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.down:
		return failsBefore, nil
	case kind == storelog.Claim:
		s.hasClaimed = true
		before, s.beforeClaim = s.beforeClaim, nil
	case kind == "Read" && s.hasClaimed:
		kind = readAfterClaim
	}
	if next := s.faults[kind]; len(next) > 0 {
		f, s.faults[kind] = next[0], next[1:]
	}
	return f, before
}

func (s *scene) pay(ctx context.Context, key string) contract.Result {
	return s.exec.Execute(ctx, caller("ann"), keyedPayment(key))
}

func keyedPayment(key string) contract.Call {
	return contract.Call{Name: "pay", Key: key, Arguments: []byte(`{"draft":"a","amount":1}`)}
}

func (s *scene) record(operation string) record {
	found, err := store.BackendOf(s.store).Read(s.t.Context(), store.Query{Operations: []string{operation}})
	require.NoError(s.t, err)
	require.Len(s.t, found.Records, 1)
	return found.Records[0]
}

func (s *scene) state(operation string) idempotency.State { return s.record(operation).State }

func TestStoreDownBeforeTheClaimRunsNothing(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.down = true
		res := s.pay(t.Context(), "k")
		require.Equal(t, errors.KindDependency, errors.KindOf(res.Err))
		require.Equal(t, "store_unavailable", errors.CodeOf(res.Err))
		require.Zero(t, s.runs.Load())

		s.down = false
		require.NoError(t, s.pay(t.Context(), "k").Err)
	})
}

func TestLostClaimRunsOnlyAfterReadingBackItsOwnAttempt(t *testing.T) {
	t.Run("it is there", func(t *testing.T) {
		inScene(t, func(t *testing.T, s *scene) {
			s.faults[storelog.Claim], s.faults[readAfterClaim] = []fault{failsAfter}, []fault{failsBefore}
			res := s.pay(t.Context(), "k")
			require.NoError(t, res.Err)
			require.EqualValues(t, 1, s.runs.Load())
			require.Equal(t, idempotency.Done, s.state(res.Operation))
		})
	})
	t.Run("it is not there", func(t *testing.T) {
		inScene(t, func(t *testing.T, s *scene) {
			s.faults[storelog.Claim] = []fault{failsBefore}
			require.Equal(t, "store_unavailable", errors.CodeOf(s.pay(t.Context(), "k").Err))
			require.Zero(t, s.runs.Load())
		})
	})
	t.Run("it cannot be read", func(t *testing.T) {
		inScene(t, func(t *testing.T, s *scene) {
			s.faults[storelog.Claim] = []fault{failsAfter}
			for range 100 {
				s.faults[readAfterClaim] = append(s.faults[readAfterClaim], failsBefore)
			}
			require.Equal(t, "store_unavailable", errors.CodeOf(s.pay(t.Context(), "k").Err))
			require.Zero(t, s.runs.Load())
		})
	})
	t.Run("another attempt is there", func(t *testing.T) {
		inScene(t, func(t *testing.T, s *scene) {
			s.handle = func() error { time.Sleep(timeout / 2); return nil }
			other := s.newNode()
			s.faults[storelog.Claim] = []fault{failsAfter}
			s.beforeClaim = func() {
				go other.Execute(t.Context(), caller("ann"), keyedPayment("k"))
				time.Sleep(time.Millisecond)
			}
			require.Equal(t, "store_unavailable", errors.CodeOf(s.pay(t.Context(), "k").Err))
			require.NoError(t, other.Shutdown(t.Context()))
			require.NoError(t, s.exec.Shutdown(t.Context()))
			require.EqualValues(t, 1, s.runs.Load())
		})
	})
}

func TestOutcomeIsWrittenAgainAfterAStoreFault(t *testing.T) {
	for _, faults := range [][]fault{{failsBefore, failsBefore}, {failsAfter}, {failsBefore, failsAfter}} {
		inScene(t, func(t *testing.T, s *scene) {
			s.faults[storelog.Record] = faults
			res := s.pay(t.Context(), "k")
			require.NoError(t, res.Err)
			require.Equal(t, idempotency.Done, s.state(res.Operation))
			require.NotContains(t, s.log.String(), "level=ERROR")
		})
	}
}

func TestStoreDownForTheWholeLeaseGivesTheTrueResultAndThenUnknown(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.handle = func() error { s.down = true; return nil }
		res := s.pay(t.Context(), "k")
		require.NoError(t, res.Err)
		require.JSONEq(t, `{"number":1}`, string(res.Output))
		require.NoError(t, s.exec.Shutdown(t.Context()))
		require.Contains(t, s.log.String(), "outcome not recorded")

		s.down = false
		for range 2 { // Time does not release it, nor a sweep prune it.
			time.Sleep(365 * day)
			require.NoError(t, s.exec.Sweep(t.Context()))
			require.Equal(t, idempotency.Unknown, s.state(res.Operation))
		}
		for _, key := range []string{"k", "another"} {
			require.Equal(t, "outcome_unknown", errors.CodeOf(s.pay(t.Context(), key).Err))
		}
		require.EqualValues(t, 1, s.runs.Load())
	})
}

func TestCancelledCallerDoesNotStopTheRecord(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		ctx, cancel := context.WithCancel(t.Context())
		s.handle = func() error { cancel(); time.Sleep(time.Second); return nil }
		res := s.pay(ctx, "k")
		require.Equal(t, errors.KindUnknown, errors.KindOf(res.Err))
		require.Equal(t, idempotency.Unknown, s.state(res.Operation))

		time.Sleep(2 * time.Second)
		require.Equal(t, idempotency.Done, s.state(res.Operation))
		require.True(t, s.pay(t.Context(), "k").Replayed)
	})
}

func TestShutdownWaitsForRunningWrites(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.handle = func() error { time.Sleep(3 * timeout); return nil }
		res := s.pay(t.Context(), "k") // Its caller gives up, and the handler runs on.

		brief, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		require.ErrorIs(t, s.exec.Shutdown(brief), context.DeadlineExceeded)
		require.NoError(t, s.exec.Shutdown(t.Context()))
		require.Equal(t, idempotency.Done, s.state(res.Operation))

		require.True(t, s.pay(t.Context(), "retry").Replayed)
		require.Equal(t, "shutting_down", errors.CodeOf(s.pay(t.Context(), "new").Err))
		require.EqualValues(t, 1, s.runs.Load())
	})
}

func TestEveryNodeMaySweepAtOnce(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		const operation = "crashed"
		claim := record{ID: operation, State: idempotency.Running, Open: true, TTL: timeout + margin}
		_, err := store.BackendOf(s.store).Apply(t.Context(), store.Change{Records: []record{claim}})
		require.NoError(t, err)

		ctx, cancel := context.WithCancel(t.Context())
		ended := make(chan error)
		for range 4 {
			node := s.newNode()
			go func() { ended <- node.SweepEvery(ctx, time.Second) }()
		}
		time.Sleep(timeout)
		require.Equal(t, idempotency.Running, s.state(operation), "the lease still holds")
		time.Sleep(margin + 2*time.Second)
		require.Equal(t, idempotency.Unknown, s.state(operation))
		require.EqualValues(t, 2, s.record(operation).Version, "one sweeper's write counts")

		cancel()
		for range 4 {
			require.NoError(t, <-ended)
		}
		require.NotContains(t, s.log.String(), "sweep failed")
	})
}

func TestLateSuccessOverrulesAWrongReleaseLoudly(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.handle = func() error { time.Sleep(3 * timeout); return nil }
		operation := s.pay(t.Context(), "k").Operation

		other := s.newNode()
		listed, err := other.Unsettled(t.Context(), manager())
		require.NoError(t, err)
		wrong := toolcontract.Resolution{Outcome: idempotency.Released, Attempt: listed[0].Attempt}
		require.NoError(t, other.Resolve(t.Context(), manager(), operation, wrong))

		require.NoError(t, s.exec.Shutdown(t.Context()))
		require.Equal(t, idempotency.Done, s.state(operation))
		require.Regexp(t, "level=ERROR.*contradicts the record", s.log.String())
		require.True(t, s.pay(t.Context(), "k").Replayed)
	})
}
