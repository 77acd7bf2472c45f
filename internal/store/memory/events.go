package memory

import (
	"bytes"
	"cmp"
	"context"
	"time"

	"github.com/tidwall/btree"

	"github.com/toolcontract/toolcontract/internal/store"
)

// events are the history. They need the store's lock.
type events struct {
	// all is in the order of writing, which is also that of places and positions.
	all *btree.BTreeG[*event]
	// byKey has each event once for every key that it has, and byEnd each by the end of its retention.
	byKey *btree.BTreeG[keyed]
	byEnd *btree.BTreeG[*event]

	last        store.Place
	subscribers map[string]subscriber
}

type event struct {
	store.Event
	keys [store.IndexCount]string
}

// end is in microseconds. An event without a retention sorts first.
func (e *event) end() int64 {
	if e.Retention == 0 {
		return 0
	}
	return e.Place.Time + e.Retention.Microseconds()
}

type keyed struct {
	index store.Index
	key   string
	place store.Place
	event *event
}

type subscriber struct {
	holder   string
	until    time.Time
	position int64
}

func newEvents() events {
	options := btree.Options{NoLocks: true}
	return events{
		all: btree.NewBTreeGOptions(func(a, b *event) bool { return a.Position < b.Position }, options),
		byKey: btree.NewBTreeGOptions(func(a, b keyed) bool {
			if a.index != b.index || a.key != b.key {
				return a.index < b.index || a.index == b.index && a.key < b.key
			}
			return a.place.Time < b.place.Time || a.place.Time == b.place.Time && a.place.Number < b.place.Number
		}, options),
		byEnd: btree.NewBTreeGOptions(func(a, b *event) bool {
			return cmp.Or(cmp.Compare(a.end(), b.end()), cmp.Compare(a.Position, b.Position)) < 0
		}, options),
		subscribers: map[string]subscriber{},
	}
}

func (t *events) add(added []store.Event, now time.Time) {
	for _, e := range added {
		t.last = store.Place{Time: max(t.last.Time, now.UnixMicro()), Number: t.last.Number + 1}
		keys := store.Keys(e.Event)
		e.ID, e.Time = t.last.ID(), time.UnixMicro(t.last.Time)
		e.Place, e.Position = t.last, t.last.Number
		e.SubjectKey = keys[store.BySubject]
		e.Arguments = bytes.Clone(e.Arguments)

		stored := &event{e, keys}
		t.all.Set(stored)
		t.byEnd.Set(stored)
		for index, key := range keys {
			if key != "" {
				t.byKey.Set(keyed{store.Index(index), key, e.Place, stored})
			}
		}
	}
}

func (t *events) strip(subjectKey string) {
	t.byKey.Ascend(keyed{index: store.BySubject, key: subjectKey}, func(k keyed) bool {
		if k.index != store.BySubject || k.key != subjectKey {
			return false
		}
		k.event.Subject, k.event.Description, k.event.Reason, k.event.Arguments = "", "", "", nil
		return true
	})
}

func (t *events) prune(p store.Pruning, now time.Time) int {
	var due []*event
	t.byEnd.Scan(func(e *event) bool {
		if len(due) >= p.Limit || e.end() > now.UnixMicro() {
			return false
		}
		if e.Retention != 0 || now.Sub(e.Time) >= p.Age {
			due = append(due, e)
		}
		return true
	})
	for _, e := range due {
		t.all.Delete(e)
		t.byEnd.Delete(e)
		for index, key := range e.keys {
			t.byKey.Delete(keyed{index: store.Index(index), key: key, place: e.Place})
		}
	}
	return len(due)
}

func (e *event) read() store.Event {
	c := e.Event
	c.Arguments = bytes.Clone(c.Arguments)
	c.Retention = 0
	return c
}

func (b *backend) Events(ctx context.Context, s store.Selection) (page []store.Event, _ error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.events.byKey.Descend(keyed{index: s.Index, key: s.Key, place: s.Before}, func(k keyed) bool {
		if k.index != s.Index || k.key != s.Key || k.place.Time < s.From || len(page) >= s.Limit {
			return false
		}
		if k.place != s.Before {
			page = append(page, k.event.read())
		}
		return true
	})
	return page, ctx.Err()
}

func (b *backend) Following(ctx context.Context, position int64) (page []store.Event, _ error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	next := &event{Event: store.Event{Position: position + 1}}
	b.events.all.Ascend(next, func(e *event) bool {
		page = append(page, e.read())
		return len(page) < store.FollowingPage
	})
	return page, ctx.Err()
}

func (b *backend) Hold(ctx context.Context, h store.Hold) (*int64, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := b.events.subscribers[h.Name]
	if ctx.Err() != nil || s.holder != h.Holder && time.Now().Before(s.until) {
		return nil, ctx.Err()
	}
	s = subscriber{holder: h.Holder, until: time.Now().Add(h.Lease), position: max(s.position, h.Position)}
	b.events.subscribers[h.Name] = s
	return &s.position, nil
}
