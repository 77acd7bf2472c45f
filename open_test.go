package toolcontract_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func TestOpenListsOnlyTheCallersOwnUnsettledOperations(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Reversible)
		states := func(caller contract.Caller) (states []idempotency.State) {
			records, err := r.Open(t.Context(), caller)
			require.NoError(t, err)
			for _, record := range records {
				states = append(states, record.State)
			}
			return states
		}
		forAda, elsewhere := clerk(), clerk()
		forAda.Subject, elsewhere.Tenant = "ada", "other"
		r.will(pays, fails(errRefused()), paysUnheard, paysUnheard, after(time.Second, pays))
		r.call(clerk(), "done", `{"draft":"b"}`)
		r.call(clerk(), "released", `{"draft":"c"}`)
		r.call(clerk(), "unknown", `{"draft":"d"}`)
		r.call(forAda, "for Ada", `{"draft":"e"}`)
		time.Sleep(time.Second)
		running := r.start("running")

		require.Equal(t, []idempotency.State{idempotency.Unknown, idempotency.Running}, states(clerk()))
		require.Equal(t, []idempotency.State{idempotency.Unknown}, states(forAda))
		require.Empty(t, states(colleague()))
		require.Empty(t, states(elsewhere))
		_, err := r.Open(t.Context(), contract.Caller{Tenant: "shop"})
		require.Equal(t, "missing_caller_id", errors.CodeOf(err))

		crashed := r.record((<-running).Operation)
		require.Len(t, states(clerk()), 1)
		crashed.State, crashed.TTL = idempotency.Running, lease
		r.putRecord(crashed)
		time.Sleep(2 * lease)
		require.Equal(t, []idempotency.State{idempotency.Unknown, idempotency.Unknown}, states(clerk()), "a lapsed lease is shown as unknown")
	})
}
