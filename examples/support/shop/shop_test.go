package shop_test

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/examples/support/shop"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/idempotency"
)

// inShop runs a test on a fake clock, with the agents at work.
func inShop(t *testing.T, test func(*testing.T, *shop.Shop)) {
	synctest.Test(t, func(t *testing.T) {
		s, err := shop.Open(toolcontract.Config{Store: toolcontract.NewMemoryStore(), Logger: slog.New(slog.DiscardHandler)}, new(shop.Memory))
		require.NoError(t, err)
		var running sync.WaitGroup
		running.Go(func() { assert.NoError(t, s.Run(t.Context())) })
		t.Cleanup(func() {
			running.Wait()
			require.NoError(t, s.Exec.Shutdown(context.Background()))
		})
		test(t, s)
	})
}

// latestAfter lets time pass, and returns the latest ticket.
func latestAfter(t *testing.T, s *shop.Shop, pause time.Duration) shop.Ticket {
	time.Sleep(pause)
	tickets, err := s.Tickets(t.Context())
	require.NoError(t, err)
	return tickets[len(tickets)-1]
}

func TestAnOperatorsResolutionReachesTheTicket(t *testing.T) {
	for name, c := range map[string]struct {
		wait          time.Duration
		outcome       idempotency.State
		before, after string
	}{
		"while the model is kept waiting": {5 * time.Second, idempotency.Done, "^$", "confirmed that the refund was paid"},
		"after the model has answered":    {time.Minute, idempotency.Done, "not confirmed", "confirmed that the refund was paid"},
		"a release":                       {time.Minute, idempotency.Released, "not confirmed", "was not paid"},
	} {
		t.Run(name, func(t *testing.T) {
			inShop(t, func(t *testing.T, s *shop.Shop) {
				require.NoError(t, s.Receive(t.Context(), 1, "dana", "Refund 1000 euros for order "+shop.UntraceableOrder+"."))
				request := latestAfter(t, s, 0).Approvals[0]
				require.NoError(t, s.Exec.Approve(t.Context(), shop.Supervisor("sue"), request))
				require.NoError(t, s.Exec.Approve(t.Context(), shop.Supervisor("max"), request))
				ticket := latestAfter(t, s, c.wait)
				require.Regexp(t, c.before, ticket.Answer)
				require.Len(t, ticket.Unknown, 1)

				unsettled, err := s.Exec.Unsettled(t.Context(), shop.Operator())
				require.NoError(t, err)
				for _, r := range unsettled {
					if r.ID == ticket.Unknown[0] {
						resolution := toolcontract.Resolution{Outcome: c.outcome, Attempt: r.Attempt}
						require.NoError(t, s.Exec.Resolve(t.Context(), shop.Operator(), r.ID, resolution))
					}
				}
				ticket = latestAfter(t, s, 2*time.Second)
				require.Contains(t, ticket.Answer, c.after)
				require.Empty(t, ticket.Unknown)
				refunds, err := shop.Entries[shop.Refund](t.Context(), s, "refund/")
				require.NoError(t, err)
				require.Len(t, refunds, 1)
			})
		})
	}
}

func TestAVoucherThatWasGivenUnderAGrantCanBeUndone(t *testing.T) {
	inShop(t, func(t *testing.T, s *shop.Shop) {
		require.NoError(t, s.Receive(t.Context(), 1, "fay", "A voucher of 10 euros for order 3001, please."))
		_, err := s.Exec.Grant(t.Context(), shop.Supervisor("sue"), latestAfter(t, s, 0).Approvals[0], 1, time.Hour)
		require.NoError(t, err)
		require.Equal(t, "Your voucher is GIFT-3001.", latestAfter(t, s, 2*time.Second).Answer)

		require.NoError(t, s.Receive(t.Context(), 2, "fay", "A voucher of 10 euros for order 3002, please."))
		require.Equal(t, "Your voucher is GIFT-3002.", latestAfter(t, s, 0).Answer)

		for newest, err := range s.Exec.History(t.Context(), shop.Auditor(), history.Query{Tool: "give_voucher"}) {
			require.NoError(t, err)
			require.NoError(t, s.Exec.Undo(t.Context(), shop.Operator(), newest.Operation).Err)
			break
		}
		void, err := shop.Entries[string](t.Context(), s, "voucher void/")
		require.NoError(t, err)
		require.Equal(t, []string{"GIFT-3002"}, void)
	})
}
