package maintenance

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/consent"
	"github.com/toolcontract/toolcontract/internal/guard"
	"github.com/toolcontract/toolcontract/internal/store"
)

// damagePause is how long an entry is kept, each time that its lifetime cannot be worked out.
const damagePause = time.Hour

// renewOrDelete gives each due entry the time that is left of its lifetime, or deletes it.
// An entry whose lifetime rests on a row that cannot be read is kept, and holds up no other.
func (k *Keeper) renewOrDelete(ctx context.Context, due []store.Entry) error {
	err := k.renewOrDeleteTogether(ctx, due)
	if !errors.Is(err, store.ErrUnreadable) {
		return err
	}
	if half := len(due) / 2; half > 0 {
		return errors.Join(k.renewOrDelete(ctx, due[:half]), k.renewOrDelete(ctx, due[half:]))
	}
	kept := due[0]
	guard.Log(ctx, k.Log, slog.LevelError, "damaged rows passed over", "ids", []string{kept.Key}, "error", err)
	kept.TTL = damagePause
	_, err = store.Limited(ctx, k.Backend.Apply, store.Change{Entries: []store.Entry{kept}})
	if errors.Is(err, store.ErrConflict) {
		return nil // It has been written since it was listed.
	}
	return err
}

func (k *Keeper) renewOrDeleteTogether(ctx context.Context, due []store.Entry) error {
	_, err := store.Retry(func() (store.Change, error) {
		journals, err := k.readJournals(ctx, due)
		if err != nil {
			return store.Change{}, err
		}
		change, err := store.Read(ctx, limited{k.Backend}, func(r *store.Reading) store.Change {
			return k.renewals(r, due, journals)
		})
		if err != nil || change.IsEmpty() {
			return change, err
		}
		return store.Limited(ctx, k.Backend.Apply, change)
	})
	return err
}

// limited gives each read of a backend a deadline of its own.
type limited struct{ store.Backend }

func (l limited) Read(ctx context.Context, q store.Query) (store.Snapshot, error) {
	return store.Limited(ctx, l.Backend.Read, q)
}

// lifeOf returns an entry's lifetime, whatever its kind.
func lifeOf(e store.Entry) (store.Lifetime, error) {
	var facts struct {
		Life store.Lifetime `json:"Life"`
	}
	err := store.Decode(e.Facts, &facts)
	return facts.Life, err
}

// readJournals returns the entries of each turn that one of the due entries belongs to. It logs the damaged ones among those.
func (k *Keeper) readJournals(ctx context.Context, due []store.Entry) (map[string][]store.Entry, error) {
	journals := map[string][]store.Entry{}
	for _, e := range due {
		life, err := lifeOf(e)
		if err != nil {
			guard.Log(ctx, k.Log, slog.LevelError, "damaged rows passed over", "ids", []string{e.Key}, "error", err)
		}
		if _, isRead := journals[life.Parent]; isRead || life.Parent == "" {
			continue
		}
		found, err := store.Limited(ctx, k.Backend.Read, store.Query{Prefix: store.TurnEntry + life.Parent})
		if err != nil {
			return nil, err
		}
		journals[life.Parent] = found.Entries
	}
	return journals, nil
}

// renewals leaves out an entry that has been written since it was listed.
func (k *Keeper) renewals(r *store.Reading, due []store.Entry, journals map[string][]store.Entry) (change store.Change) {
	journalEnds := map[string]time.Time{}
	for turn, positions := range journals {
		journalEnds[turn] = k.journalEnd(r, positions)
	}
	for _, listed := range due {
		e := r.Entry(listed.Key)
		life, damage := lifeOf(listed)
		end := later(k.endOf(r, life), journalEnds[life.Parent])
		if e.Version != listed.Version {
			continue
		}
		if damage != nil {
			end = r.AsOf().Add(damagePause)
		}
		e.TTL, e.Delete = max(end.Sub(r.AsOf()), time.Millisecond), !end.After(r.AsOf())
		change.Entries = append(change.Entries, e)
		if e.Delete {
			change.Events = append(change.Events, k.Consent.GrantExpired(e)...)
		}
	}
	return change
}

// journalEnd is when the last of a turn's entries would end by itself.
func (k *Keeper) journalEnd(r *store.Reading, positions []store.Entry) (end time.Time) {
	for _, e := range positions {
		life, _ := lifeOf(e) // A damaged one is kept, and logged when it is due.
		end = later(end, k.endOf(r, life))
		if life.Written.IsZero() {
			end = later(end, e.Due) // Format 2 kept one entry for the turn, and renewed that.
		}
	}
	return end
}

// endOf returns the time until which a lifetime keeps its entry, apart from its turn's journal.
// While something is open it answers Retention from now, when the sweep will look again.
func (k *Keeper) endOf(r *store.Reading, life store.Lifetime) time.Time {
	retention := cmp.Or(life.Retention, k.Retention)
	last := life.Written
	for _, w := range life.Waits {
		last = later(last, lastActive(r, w))
	}
	end := later(last.Add(retention), endAbove(r, life))

	switch owner := r.Record(life.Owner); {
	case owner == nil || owner.Tombstone:
	case !owner.Settled():
		end = later(end, r.AsOf().Add(retention))
	case owner.Expired():
		end = later(end, r.AsOf().Add(min(retention, time.Hour))) // Something else may keep the record.
	default:
		end = later(end, owner.Since.Add(owner.TTL))
	}
	return end
}

// endAbove returns when the entry that a lifetime is under may have gone, or zero if it has.
func endAbove(r *store.Reading, life store.Lifetime) time.Time {
	above := r.Entry(life.Under)
	aboveLife, damage := lifeOf(above)
	if above.Version == 0 || damage == nil && aboveLife.Epoch != life.Epoch {
		return time.Time{}
	}
	// One that is due may yet be renewed, so it must go first.
	return later(above.Due, r.AsOf().Add(time.Minute))
}

// lastActive returns when a request was decided or an operation settled, or now if it is still open or unsettled.
func lastActive(r *store.Reading, w store.Wait) time.Time {
	if w.Request != "" {
		fate := consent.Fate(r, w.Request)
		if fate.State == approval.Pending || fate.State == approval.Approved {
			return r.AsOf()
		}
		return fate.At
	}
	switch record := r.Record(w.Operation); {
	case record == nil:
		return time.Time{}
	case record.Settled():
		return record.Since
	}
	return r.AsOf()
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
