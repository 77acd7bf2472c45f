package stores

import (
	"context"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/history"
)

// subscriptionInFlight is a subscriber that stopped half way through the in-flight fixture's events.
func subscriptionInFlight() workInFlight {
	return workInFlight{
		name: "a subscription goes on from its position",
		begin: func(d *depot) {
			d.Delivered = d.receive(idsOfNoted(noteEvents(d.events(history.Query{}))))
		},
		finish: func(d *depot) {
			wasDelivered := func(id string) bool { return slices.Contains(d.Delivered, id) }
			undelivered := slices.DeleteFunc(idsOfNoted(d.Events), wasDelivered)
			require.NotEmpty(d.t, d.Delivered)
			require.NotEmpty(d.t, undelivered)

			received := d.receive(undelivered)
			require.False(d.t, slices.ContainsFunc(received, wasDelivered), "the subscription lost its position")
		},
	}
}

// receive subscribes until the events with those ids have come, and returns the ids of all that came.
func (d *depot) receive(ids []string) []string {
	ctx, cancel := context.WithTimeout(d.t.Context(), time.Minute)
	defer cancel()
	var received []string
	missing := slices.Clone(ids)
	err := d.Subscribe(ctx, "audit", func(_ context.Context, e history.Event) error {
		received = append(received, e.ID)
		missing = slices.DeleteFunc(missing, func(id string) bool { return id == e.ID })
		if len(missing) == 0 {
			cancel()
		}
		return nil
	})
	require.NoError(d.t, err)
	require.Empty(d.t, missing, "these events were never delivered")
	return received
}

func idsOfNoted(events []notedEvent) []string {
	var ids []string
	for _, e := range events {
		ids = append(ids, e.ID)
	}
	return ids
}
