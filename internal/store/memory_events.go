package store

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/toolcontract/toolcontract/history"
)

// memoryEvents is the history of a memory store. It needs the store's lock.
type memoryEvents struct {
	// all and each list of byKey are oldest first.
	all         []*keyedEvent
	byKey       [IndexCount]map[string][]*keyedEvent
	last        Place
	subscribers map[string]subscriber
}

type keyedEvent struct {
	Event
	keys [IndexCount]string
}

type subscriber struct {
	holder   string
	until    time.Time
	position int64
}

func newMemoryEvents() memoryEvents {
	m := memoryEvents{subscribers: map[string]subscriber{}}
	for i := range m.byKey {
		m.byKey[i] = map[string][]*keyedEvent{}
	}
	return m
}

func (m *memoryEvents) add(events []history.Event) {
	for _, e := range events {
		m.last = Place{max(m.last.Time, time.Now().UnixMicro()), m.last.Number + 1}
		e.ID, e.Time, e.Arguments = m.last.ID(), time.UnixMicro(m.last.Time), bytes.Clone(e.Arguments)
		keys := Keys(e)
		stored := &keyedEvent{Event{e, m.last, keys[BySubject], m.last.Number}, keys}
		m.all = append(m.all, stored)
		for i, key := range keys {
			if key != "" {
				m.byKey[i][key] = append(m.byKey[i][key], stored)
			}
		}
	}
}

func (m *memoryEvents) strip(subjectKey string) {
	for _, e := range m.byKey[BySubject][subjectKey] {
		e.Subject, e.Description, e.Reason, e.Arguments = "", "", "", nil
	}
}

func (e *keyedEvent) read() Event {
	c := e.Event
	c.Arguments = bytes.Clone(c.Arguments)
	return c
}

func (m *memory) Events(ctx context.Context, s Selection) (page []Event, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	list := m.events.byKey[s.Index][s.Key]
	end, _ := slices.BinarySearchFunc(list, s.Before, func(e *keyedEvent, p Place) int {
		return cmp.Or(cmp.Compare(e.Place.Time, p.Time), cmp.Compare(e.Place.Number, p.Number))
	})
	for i := end - 1; i >= 0 && len(page) < s.Limit && list[i].Place.Time >= s.From; i-- {
		page = append(page, list[i].read())
	}
	return page, ctx.Err()
}

func (m *memory) PruneEvents(_ context.Context, p Pruning) (pruned int, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for events := &m.events; pruned < p.Limit && len(events.all) > 0 && time.Since(events.all[0].Time) >= p.Age; pruned++ {
		for i, key := range events.all[0].keys {
			if list := events.byKey[i][key]; len(list) > 1 {
				list[0], events.byKey[i][key] = nil, list[1:]
			} else {
				delete(events.byKey[i], key)
			}
		}
		events.all[0], events.all = nil, events.all[1:]
	}
	return pruned, nil
}

func (m *memory) Following(ctx context.Context, position int64) (page []Event, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	all := m.events.all
	for _, e := range all[len(all)-int(min(m.events.last.Number-position, int64(len(all)))):] {
		if page = append(page, e.read()); len(page) == FollowingPage {
			break
		}
	}
	return page, ctx.Err()
}

func (m *memory) Hold(_ context.Context, h Hold) (*int64, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.events.subscribers[h.Name]
	if s.holder != h.Holder && time.Now().Before(s.until) {
		return nil, nil
	}
	s = subscriber{h.Holder, time.Now().Add(h.Lease), max(s.position, h.Position)}
	m.events.subscribers[h.Name] = s
	return &s.position, nil
}
