package operation

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/internal/store"
)

// entry is a stored entry with its facts decoded. One that does not exist has Version 0.
type entry[F any] struct {
	store.Entry
	facts F
}

// pick finds the entry of a kind among those that were read. With an empty name it is the zero entry.
func pick[F any](found []store.Entry, kind, name string) (e entry[F], _ error) {
	e.Key = entryKey(kind, name)
	if i := slices.IndexFunc(found, func(s store.Entry) bool { return s.Key == e.Key }); i >= 0 {
		e.Entry = found[i]
	}
	err := store.Decode(e.Facts, &e.facts)
	return e, err
}

func entryKey(kind, name string) string {
	if name == "" {
		return ""
	}
	return kind + name
}

func readEntry[F any](ctx context.Context, l *Ledger, kind, name string) (entry[F], error) {
	found, err := l.Backend.Read(ctx, store.Query{Entries: []string{entryKey(kind, name)}})
	if err != nil {
		return entry[F]{}, err
	}
	return pick[F](found.Entries, kind, name)
}

// put returns the entry for a change. No sweep looks at it for that long.
func (e entry[F]) put(ttl time.Duration) store.Entry {
	e.Facts, e.TTL = store.Encode(e.facts), ttl
	return e.Entry
}

// link returns an entry that takes the place of any other with its key.
func link(kind, name string, facts store.LinkFacts, ttl time.Duration) store.Entry {
	return entry[store.LinkFacts]{store.Entry{Key: kind + name, Version: store.AnyVersion}, facts}.put(ttl)
}

// outlastRequests is a TTL that is longer than a request and its decision together.
func (l *Ledger) outlastRequests() time.Duration {
	return max(l.Retention, l.ApprovalTTL, 2*l.ApprovalTTL)
}

// sweepEntries renews or deletes up to limit entries that are due. Each gets its own deadline.
func (l *Ledger) sweepEntries(ctx context.Context, limit int) (int, error) {
	due, err := awaitLimited(ctx, l.Backend.Entries, store.EntryPage{Due: true, Limit: limit})
	for i := 0; i < len(due) && err == nil; i += 50 {
		var c store.Change
		for _, e := range due[i:min(i+50, len(due))] {
			if err := l.renewOrDelete(ctx, &c, e); err != nil {
				return 0, err
			}
		}
		_, err = awaitLimited(ctx, l.Backend.Apply, c)
		err = ignoreLostRace(err) // Whoever got in first has dealt with one, and the rest stay due.
	}
	return len(due), err
}

func (l *Ledger) renewOrDelete(ctx context.Context, c *store.Change, e store.Entry) error {
	ctx, cancel := context.WithTimeout(ctx, StoreLimit)
	defer cancel()
	var facts struct{ Life store.Lifetime }
	if err := store.Decode(e.Facts, &facts); err != nil {
		l.log(ctx, slog.LevelError, "damaged rows passed over", "ids", []string{e.Key}, "error", err)
		e.TTL = time.Hour
		c.Entries = append(c.Entries, e)
		return nil
	}
	until, err := l.keptUntil(ctx, facts.Life, e.AsOf)
	e.TTL, e.Delete = max(until.Sub(e.AsOf), time.Second), !until.After(e.AsOf)
	if c.Entries = append(c.Entries, e); e.Delete && strings.HasPrefix(e.Key, store.GrantEntry) {
		c.Events = append(c.Events, l.grantEnding(e, history.Expired, "")...)
	}
	if err != nil || e.Delete || facts.Life.Keeps == "" {
		return err
	}
	// The record outlasts the entry a little, so that a sweep comes to the entry first.
	r, err := l.Get(ctx, facts.Life.Keeps)
	if err == nil {
		_, _, err = l.update(ctx, r, "", func(r store.Record) (store.Record, bool) {
			was := r.TTL
			r.TTL = until.Add(time.Minute).Sub(r.Since)
			return r, r.Settled() && !r.Tombstone && r.TTL > was
		})
	}
	return ignoreGone(err)
}

func (l *Ledger) keptUntil(ctx context.Context, life store.Lifetime, now time.Time) (until time.Time, _ error) {
	extend := func(t time.Time) {
		if t.After(until) {
			until = t
		}
	}
	for _, w := range life.Waits {
		open, ended, err := l.waitState(ctx, w, 0)
		if err != nil {
			return until, err
		} else if open {
			ended = now
		}
		extend(ended.Add(cmp.Or(life.Retention, l.Retention)))
	}
	if life.Owner != "" {
		switch r, err := l.Get(ctx, life.Owner); {
		case ignoreGone(err) != nil:
			return until, err
		case err == nil && !r.Settled():
			extend(now.Add(l.Retention))
		case err == nil:
			extend(r.Since.Add(r.TTL))
		}
	}
	if life.Parent == "" {
		return until, nil
	}
	parent, err := readEntry[turnFacts](ctx, l, store.TurnEntry, life.Parent)
	if extend(parent.Due); err != nil || parent.Due.After(now) {
		return until, err
	}
	longer, err := l.keptUntil(ctx, parent.facts.Life, now)
	extend(longer)
	return until, err
}

func ignoreLostRace(err error) error {
	if LostRace(err) {
		return nil
	}
	return err
}

func ignoreGone(err error) error {
	if errors.Is(err, ErrGone) {
		return nil
	}
	return err
}
