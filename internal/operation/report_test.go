package operation

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/internal/tool"
)

// afterReport returns a running record after its attempt has reported the outcome.
func afterReport(t *testing.T, r store.Record, out invoke.Outcome) store.Record {
	t.Helper()
	r.State, r.Attempt, r.Open, r.Since, r.AsOf = idempotency.Running, "attempt", true, now, now
	plan := Plan{Tool: &invoke.Runnable{Tool: &tool.Tool{IdempotentFor: time.Hour}}}
	r, err := report{Outcome: out, plan: plan, at: now}.apply(r, r.Attempt, time.Minute)
	require.NoError(t, err)
	return r
}

func TestAKeyIsSpentOnlyByARefusalThatWasNeverInDoubt(t *testing.T) {
	refused := invoke.Outcome{State: idempotency.Released, SpentKey: true}
	require.Equal(t, 1, afterReport(t, store.Record{}, refused).SpentKeys)
	require.Zero(t, afterReport(t, store.Record{WasUnknown: true}, refused).SpentKeys)
	require.Zero(t, afterReport(t, store.Record{}, invoke.Outcome{State: idempotency.Released}).SpentKeys)
	require.Zero(t, afterReport(t, store.Record{}, invoke.Outcome{State: idempotency.Done, SpentKey: true}).SpentKeys)
}

func TestAnOperationThatWasEverInDoubtAwaitsItsRetry(t *testing.T) {
	underway := invoke.Outcome{State: idempotency.Unknown, Underway: true, Err: invoke.Underway()}
	lost, done := invoke.Outcome{State: idempotency.Unknown}, invoke.Outcome{State: idempotency.Done}
	for name, c := range map[string]struct {
		outcomes []invoke.Outcome
		isOpen   bool
	}{
		"only underway":            {[]invoke.Outcome{underway, underway, done}, false},
		"lost":                     {[]invoke.Outcome{lost, done}, true},
		"lost, and then underway":  {[]invoke.Outcome{lost, underway, done}, true},
		"underway, and then lost":  {[]invoke.Outcome{underway, lost, done}, true},
		"lost while it is ongoing": {[]invoke.Outcome{underway, lost, underway, done}, true},
	} {
		var r store.Record
		for _, out := range c.outcomes {
			r = afterReport(t, r, out)
		}
		require.Equal(t, c.isOpen, r.Open, name)
	}
}

func TestADoubtOutlastsAWaiterAndAShortRetention(t *testing.T) {
	running := store.Record{State: idempotency.Running}
	running.Doubted = true
	require.True(t, NoteWaiter(running, store.Waiter{Conversation: "c"}, false).Records[0].Doubted)

	done := running
	done.State, done.TTL = idempotency.Done, time.Minute
	require.Equal(t, store.DoubtWindow, withDoubt(running, done).TTL)
}

func TestAMarkOutlastsALaterAttempt(t *testing.T) {
	marked := afterReport(t, store.Record{}, invoke.Outcome{State: idempotency.Unknown, Report: invoke.Report{Marked: true}})
	require.True(t, afterReport(t, marked, invoke.Outcome{State: idempotency.Done}).Marked)
}
