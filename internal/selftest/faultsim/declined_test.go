package faultsim

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// One worker is told "declined". Another conversation then pays the same Identity, which starts the same
// operation again. A second worker on the first turn must not take that payment for the turn's answer.
//
// The second worker is held before each of its store calls in turn, while those two things happen.
// Its store then fails at each later call in turn, once or from then on.
func TestDeclinedTurnStaysDeclinedAfterAnotherConversationPaysItsIdentity(t *testing.T) {
	for heldAt := 1; ; heldAt++ {
		calls, isInTime := playDeclined(t, secondWorker{heldAt: heldAt})
		if !isInTime {
			require.Greater(t, heldAt, 2, "it must have been held after reading an empty position")
			return
		}
		for failsAt := heldAt; failsAt <= calls; failsAt++ {
			for _, how := range []fault{failsBefore, failsAfter} {
				playDeclined(t, secondWorker{heldAt: heldAt, failsAt: failsAt, how: how})
				playDeclined(t, secondWorker{heldAt: heldAt, failsAt: failsAt, how: how, staysDown: true})
			}
		}
	}
}

// secondWorker is the script of that worker's store. Its calls are numbered from 1.
type secondWorker struct {
	heldAt, failsAt int
	how             fault
	staysDown       bool
}

// playDeclined returns how many store calls the second worker made. isInTime is false if it ran the handler before it could be held.
func playDeclined(t *testing.T, script secondWorker) (calls int, isInTime bool) {
	synctest.Test(t, func(t *testing.T) {
		defer time.Sleep(time.Minute) // The event "ready" may still be owed.
		scripted := fmt.Sprintf("%+v", script)
		var runs atomic.Int32
		tool := contract.MustNew(contract.Spec[payment, receipt]{
			Name: "pay", Effect: sideeffect.Irreversible, Scopes: []string{"pay"},
			Identity: func(in payment) string { return in.Draft },
			Consent:  func(payment) sideeffect.Consent { return sideeffect.NoConsent },
			Handler: func(context.Context, payment) (receipt, error) {
				if runs.Add(1) == 1 {
					return receipt{}, errors.Business("declined", "The bank declined.")
				}
				return receipt{1}, nil
			},
		})
		execute := func(s toolcontract.Store, conversation string) contract.Result {
			exec, err := toolcontract.New(toolcontract.Config{Tools: []*contract.Tool{tool}, Store: s, Logger: slog.New(slog.DiscardHandler)})
			require.NoError(t, err)
			talk, err := exec.Conversation(conversation, caller("ann", "pay"))
			require.NoError(t, err)
			return talk.Execute(t.Context(), "1", []contract.Call{payment{"a", 60}.call("pay")})[0]
		}

		shared := store.WithManualSweeps(toolcontract.NewMemoryStore())
		var first, other contract.Result
		var made atomic.Int32
		var isMended atomic.Bool
		faulty := store.Intercept(shared, func(ctx context.Context, _ string, _ any, call func(context.Context) (any, error)) (any, error) {
			n := int(made.Add(1))
			if n == script.heldAt && runs.Load() == 0 {
				first, other, isInTime = execute(shared, "first"), execute(shared, "other"), true
			}
			isDown := n == script.failsAt || script.staysDown && n > script.failsAt
			if !isDown || isMended.Load() {
				return call(ctx)
			}
			if script.how == failsAfter {
				_, _ = call(ctx)
			}
			return nil, errStore
		})

		second := execute(faulty, "first")
		calls = int(made.Load())
		isMended.Store(true)
		if !isInTime {
			return
		}
		require.Equal(t, "declined", errors.CodeOf(first.Err), scripted)
		require.NoError(t, other.Err, scripted)
		require.Equal(t, first.Operation, other.Operation, scripted)

		// A worker that cannot reach the store has no answer yet.
		if script.failsAt > 0 && second.Waiting {
			require.Positive(t, errors.EnvelopeOf(second.Err).RetryAfter, scripted)
			second = execute(faulty, "first")
		}
		require.Equal(t, "declined", errors.CodeOf(second.Err), scripted)
		require.False(t, second.Waiting, scripted)
		require.Equal(t, first.Text(), second.Text(), scripted)
		require.EqualValues(t, 2, runs.Load(), scripted)
	})
	return calls, isInTime
}
