package memory_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/internal/store/memory"
)

func TestTheStoreIsIdleUntilASweepWouldFindSomething(t *testing.T) {
	for name, rows := range map[string]store.Change{
		"unsettled": {Records: []store.Record{{ID: "a", State: idempotency.Unknown, TTL: 2 * time.Hour}}},
		"record":    {Records: []store.Record{{ID: "a", State: idempotency.Done, TTL: time.Hour}}},
		"request":   {Requests: []store.RequestChange{{Request: store.Request{ID: "a", Intent: "i", State: approval.Pending, TTL: time.Hour}}}},
		"entry":     {Entries: []store.Entry{{Key: "a", TTL: time.Hour}}},
		"charge":    {Charges: []store.Charge{{Amount: store.Amount{Key: "a", Value: 1, Window: time.Hour}, Operation: "a", Limit: 1}}},
		"event":     {Events: []store.Event{{Retention: time.Hour}}},
	} {
		synctest.Test(t, func(t *testing.T) {
			backend := store.BackendOf(memory.New())
			_, err := backend.Apply(t.Context(), rows)
			require.NoError(t, err)
			time.Sleep(time.Hour - time.Second)
			require.Equal(t, name != "unsettled", backend.(store.InProcess).IsIdle(), name)
			time.Sleep(time.Second)
			require.False(t, backend.(store.InProcess).IsIdle(), name)
		})
	}
}
