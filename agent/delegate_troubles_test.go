package agent_test

import (
	"context"
	"io"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/agent"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
)

func TestAnUnknownDelegationIsRunAgainAFewTimesAfterTheModelIsTold(t *testing.T) {
	for _, text := range []string{"delegate pay bob 5", "delegate delegate pay bob 5"} {
		inBubble(t, func(r *rig) {
			told := time.Now().Add(30 * time.Second)
			var runsSince atomic.Int32
			r.losesResult = func(t task) bool {
				return t.Task == "pay bob 5" && (time.Now().Before(told) || runsSince.Add(1) <= 3)
			}
			r.serve(r.start())
			r.send(text)
			require.Empty(r, r.after(10*time.Minute).Unknown, text)
			require.Len(r, r.payments(), 1)
			r.requireNothingPending()
		})
	}
}

func TestADelegationThatStaysUnknownIsLeftToAnOperator(t *testing.T) {
	for _, text := range []string{"delegate pay bob 5", "delegate delegate pay bob 5"} {
		inBubble(t, func(r *rig) {
			r.losesResult = func(t task) bool { return t.Task == "pay bob 5" }
			r.serve(r.start())
			r.send(text)
			s := r.after(10 * time.Minute)
			require.Equal(r, agent.Idle, s.State, text)
			require.Len(r, s.Unknown, 1)
			quiet := r.changes.Load()
			r.after(10 * time.Minute)
			require.Equal(r, quiet, r.changes.Load())
		})
	}
}

func TestASubAgentKeepsADelegationThatTheStoreStopsItFromRunningAgain(t *testing.T) {
	inBubble(t, func(r *rig) {
		var isLost atomic.Bool
		r.losesResult = func(t task) bool { return t.Task == "pay bob 5" && !isLost.Swap(true) }
		mended := time.Now().Add(5 * time.Minute)
		r.config.Store = store.Intercept(r.config.Store, func(ctx context.Context, _ string, in any, call func(context.Context) (any, error)) (any, error) {
			change, _ := in.(store.Change)
			isInnerRerun := slices.ContainsFunc(change.Records, func(record store.Record) bool {
				return record.Parent != "" && record.Version > 0 && record.State == idempotency.Running
			})
			if isInnerRerun && time.Now().Before(mended) {
				return nil, io.EOF
			}
			return call(ctx)
		})
		r.serve(r.start())
		r.send("delegate delegate pay bob 5")
		r.after(time.Minute)
		r.send("any news?")
		require.Empty(r, r.after(30*time.Minute).Unknown)
		require.Len(r, r.payments(), 1)
		r.requireNothingPending()
	})
}

func TestStatusHasARequestThatASubAgentLeftOpenInAnEarlierTurn(t *testing.T) {
	for _, text := range []string{"delegate pay bob 6", "delegate delegate pay bob 6"} {
		inBubble(t, func(r *rig) {
			r.subModel = func(ctx context.Context, sent request) (reply, error) {
				if len(sent.Last().Results) > 0 {
					return reply{Calls: callsIn("pay eve 500")}, nil
				}
				return obedient(ctx, sent)
			}
			r.loseAnswers()
			r.ask("pay bob 5")
			s := r.ask(text) // The first call may be a repeat, so it asks, and does not wait. The second waits.
			require.Equal(r, agent.Waiting, s.State)
			require.Len(r, s.Approvals, 2, text)
		})
	}
}

func TestASubAgentGoesOnThoughTheWakeForItsFailedCallIsLost(t *testing.T) {
	for _, text := range []string{"delegate pay bob 5", "delegate delegate pay bob 5"} {
		inBubble(t, func(r *rig) {
			var hasBegun, hasFailed atomic.Bool
			r.pay.Idempotent = true
			r.pay.Handler = func(_ context.Context, p payment) (string, error) {
				if !hasBegun.Swap(true) {
					return "", contract.ErrUnderway
				}
				return r.makePayment(p), nil
			}
			r.config.Store = store.Intercept(r.config.Store, func(ctx context.Context, _ string, in any, call func(context.Context) (any, error)) (any, error) {
				change, _ := in.(store.Change)
				isRerun := len(change.Records) == 1 && change.Records[0].Tool == "pay" && change.Records[0].State == idempotency.Running && hasBegun.Load()
				switch {
				case isRerun && !hasFailed.Swap(true):
					return nil, io.EOF
				case len(change.Events) == 1 && len(change.Records)+len(change.Entries) == 0:
					return change, nil // As if the node that owed it had died.
				}
				return call(ctx)
			})
			r.serve(r.start())
			r.send(text)
			require.Contains(r, r.after(10*time.Minute).Answer, "paid", text)
			require.True(r, hasFailed.Load())
			r.requireNothingPending()
		})
	}
}
