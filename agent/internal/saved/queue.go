package saved

import (
	"context"
	"fmt"
	"time"

	"github.com/toolcontract/toolcontract/internal/digest"
	"github.com/toolcontract/toolcontract/internal/store"
)

// QueueOf returns the queue of the agents with a name.
func QueueOf(agent string) string { return digest.Of("queue", agent)[:16] }

// placeKey returns the key of the head's place in its queue, or "" if it has none. Keys sort by time.
func (h *Head) placeKey() string {
	if h.Queue == "" || h.Due.IsZero() {
		return ""
	}
	roundedUp := h.Due.Add(time.Microsecond - 1).UnixMicro()
	return fmt.Sprintf("%s%s %016x %s", queueEntry, h.Queue, roundedUp, h.Name.Key)
}

// Place is a conversation's place in a queue.
type Place struct {
	Key  string
	Name Name
	// In is the time until the conversation is due. It is not positive for one that is.
	In time.Duration
}

// Places returns up to limit places of a queue, the earliest first, from after a key.
// Conversations that are idle, or wait with no alarm, have none.
func (s Store) Places(ctx context.Context, queue, after string, limit int) ([]Place, error) {
	prefix := queueEntry + queue + " "
	entries, err := store.Limited(ctx, s.Backend.Entries, store.EntryPage{Prefix: prefix, After: after, Limit: limit})
	if err != nil {
		return nil, err
	}
	places := make([]Place, len(entries))
	for i, e := range entries {
		var due int64
		if _, err := fmt.Sscanf(e.Key[len(prefix):], "%x %s", &due, &places[i].Name.Key); err != nil {
			return nil, fmt.Errorf("the queue has the damaged key %q: %w", e.Key, err)
		}
		places[i].Key, places[i].In = e.Key, time.UnixMicro(due).Sub(e.AsOf)
	}
	return places, nil
}

// IsAt reports whether the head has that place.
func (h *Head) IsAt(p Place) bool { return h.placeKey() == p.Key }

// Vacate removes a place that its conversation does not have, as when that has been erased or pruned.
func (s Store) Vacate(ctx context.Context, p Place) error {
	ctx, cancel := store.Limit(ctx)
	defer cancel()
	_, err := store.Update(ctx, s.Backend, func(r *store.Reading) store.Change {
		place := r.Entry(p.Key)
		if s.Read(r, p.Name).IsAt(p) || place.Version == 0 {
			return store.Change{}
		}
		place.Delete = true
		return store.Change{Entries: []store.Entry{place}}
	})
	return err
}
