package toolcontract_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func retried(_ *rig, s *spec) { s.Retry = contract.Retry{Attempts: 3, Backoff: time.Second} }

func TestARetryHappensOnlyWhereItCannotDoubleAnEffect(t *testing.T) {
	for name, c := range map[string]struct {
		effect     sideeffect.Class
		idempotent bool
		err        error
		runs       int
	}{
		"read, dependency":         {sideeffect.ReadOnly, false, errDropped(), 3},
		"read, refusal":            {sideeffect.ReadOnly, false, errRefused(), 1},
		"write, not applied":       {sideeffect.Reversible, false, errNotSent(), 3},
		"write, dropped":           {sideeffect.Reversible, false, errDropped(), 1},
		"idempotent, dropped":      {sideeffect.Reversible, true, errDropped(), 3},
		"idempotent, unclassified": {sideeffect.Reversible, true, errors.New("bug"), 1},
	} {
		bubble(t, name, func(t *testing.T) {
			r := newRig(t, c.effect, retried, func(_ *rig, s *spec) { s.Idempotent = c.idempotent })
			r.will(fails(c.err), fails(c.err), fails(c.err))
			require.Error(t, r.pay("k").Err)
			r.requireCounts(c.runs, 0)
		})
	}
}

func TestARefusalAfterALostTryStaysUnknown(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Reversible, retried, idempotent)
		r.will(paysUnheard, fails(errRefused()))
		requireUnknown(t, r.pay("k"))
	})
}

func TestPausesGrowWithJitterAndHonourRetryAfter(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.ReadOnly, retried)
		took := func(plans ...plan) (time.Duration, error) {
			began := time.Now()
			r.will(plans...)
			err := r.pay("").Err
			return time.Since(began), err
		}
		seen := map[time.Duration]bool{}
		for range 20 {
			d, err := took(fails(errDropped()), fails(errDropped()))
			require.NoError(t, err)
			require.InDelta(t, 2250*time.Millisecond, d, float64(750*time.Millisecond))
			seen[d] = true
		}
		require.Greater(t, len(seen), 1)

		d, err := took(fails(&errors.Error{Kind: errors.KindDependency, RetryAfter: 7 * time.Second}))
		require.NoError(t, err)
		require.Equal(t, 7*time.Second, d)
		d, err = took(fails(&errors.Error{Kind: errors.KindDependency, RetryAfter: time.Hour}))
		require.Equal(t, int64(3600), errors.EnvelopeOf(err).RetryAfter)
		require.Zero(t, d, "a pause past the deadline is not begun")
	})
}

func TestARateLimitRefusesWithATimeAndSparesReplays(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Reversible, func(_ *rig, s *spec) { s.Limit = contract.Limit{Calls: 2, Per: time.Minute} })
		requireReceipt(t, r.pay("1"), 1, false)
		requireReceipt(t, r.pay("2"), 2, false)
		require.Equal(t, int64(30), requireFailure(t, r.pay("3"), errors.KindDependency, "rate_limited").RetryAfter)
		requireReceipt(t, r.pay("1"), 1, true)
		time.Sleep(30 * time.Second)
		requireReceipt(t, r.pay("3"), 3, false)
	})
}

func TestAConcurrencyLimitCountsHandlersThatOutliveTheirCall(t *testing.T) {
	for _, effect := range []sideeffect.Class{sideeffect.ReadOnly, sideeffect.Reversible} {
		bubble(t, effect.String(), func(t *testing.T) {
			r := newRig(t, effect, func(_ *rig, s *spec) { s.Limit.Concurrent = 1 })
			r.will(after(time.Minute, pays), func(context.Context, *rig) (receipt, error) { panic("boom") })
			require.Error(t, r.pay("1").Err)
			refused := r.call(clerk(), "2", `{"draft":"b"}`)
			require.Positive(t, requireFailure(t, refused, errors.KindDependency, "too_many_concurrent_calls").RetryAfter)
			time.Sleep(time.Minute)
			require.Equal(t, errors.KindUnknown, errors.KindOf(r.call(clerk(), "2", `{"draft":"b"}`).Err))
			requireReceipt(t, r.call(clerk(), "3", `{"draft":"c"}`), 2, false)
		})
	}
}
