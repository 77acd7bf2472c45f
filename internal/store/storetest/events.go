package storetest

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/internal/store"
)

func eventRules() []rule {
	return []rule{
		{"every field of an event comes back", "history is what an auditor goes by.", probe.eventsKeepFields},
		{"events are found by each index", "an auditor must see all of one tenant's events, and no others.", probe.findsEvents},
		{"events are listed in pages", "a page must neither repeat nor skip an event.", probe.listsEvents},
		{"a follower misses no event", "a conversation whose ready event is skipped waits for good.", probe.followsEvents},
		{"a subscription has one holder", "two holders would deliver each event twice, and out of order.", probe.holdsSubscriptions},
	}
}

// event is told from others by its operation.
func event(operation string) store.Event {
	return store.Event{Event: history.Event{Kind: history.Started, Tenant: "acme", Operation: operation}, Retention: time.Hour}
}

func ofEvents(events ...store.Event) store.Change { return store.Change{Events: events} }

func operationsOf(events []store.Event) []string {
	return namesOf(events, func(e store.Event) string { return e.Operation })
}

func selection(index store.Index, key string) store.Selection {
	return store.Selection{Index: index, Key: key, Before: store.Place{Time: math.MaxInt64}, Limit: 1000}
}

func (p probe) events(s store.Selection) []store.Event {
	p.Helper()
	found, err := p.backend.Events(p.Context(), s)
	require.NoError(p, err)
	return found
}

// allEvents are those of the tenant that the suite's rows have, newest first.
func (p probe) allEvents() []store.Event {
	p.Helper()
	return p.events(selection(store.ByTenant, store.TenantKey("acme")))
}

func (p probe) following(position int64) []store.Event {
	p.Helper()
	found, err := p.backend.Following(p.Context(), position)
	require.NoError(p, err)
	require.LessOrEqual(p, len(found), store.FollowingPage)
	return found
}

func (p probe) eventsKeepFields() {
	var position int64
	for _, text := range awkwardTexts() {
		want := history.Event{
			Kind: history.Denied, Tenant: text, Tool: text + "1", CallerID: text + "2", Role: text + "3", Subject: text + "4",
			Conversation: text + "5", Operation: text + "6", Approval: text + "7", Grant: text + "8", Actor: text + "9",
			Description: text + "10", Reason: text + "11", Arguments: []byte(text),
		}
		p.apply(ofEvents(store.Event{Event: want}))
		listed, followed := p.events(selection(store.ByTenant, store.TenantKey(text))), p.following(position)
		require.Len(p, listed, 1)
		require.Len(p, followed, 1)
		want.ID, want.Time = listed[0].Place.ID(), time.UnixMicro(listed[0].Place.Time)
		require.WithinDuration(p, p.read(store.Query{}).AsOf, want.Time, time.Minute)
		p.same("the listed event", want, listed[0].Event)
		p.same("the followed event", want, followed[0].Event)
		require.Equal(p, store.Key(text, want.Subject), followed[0].SubjectKey)
		position = followed[0].Position
	}
}

func (p probe) findsEvents() {
	wanted := event("wanted")
	wanted.Subject, wanted.Conversation, wanted.Approval, wanted.Tool, wanted.CallerID = "ada", "talk", "request", "pay", "ann"
	otherTenant := wanted
	otherTenant.Tenant = "Acme"
	p.apply(ofEvents(wanted, otherTenant, event("bare")))

	for index, key := range store.Keys(wanted.Event) {
		s := selection(store.Index(index), key)
		want := one("wanted")
		if s.Index == store.ByTenant {
			want = []string{"bare", "wanted"}
		}
		require.Equal(p, want, operationsOf(p.events(s)), "index %d", index)
		s.Tool, s.CallerID = "pay", "ann"
		require.Contains(p, operationsOf(p.events(s)), "wanted", "index %d", index)
		require.Empty(p, p.events(selection(s.Index, "")), "index %d", index)
	}
}

func (p probe) listsEvents() {
	p.apply(ofEvents(event("a"), event("b"), event("c")))
	p.tick()
	p.apply(ofEvents(event("d"), event("e")))

	s := selection(store.ByTenant, store.TenantKey("acme"))
	s.Limit = 2
	for _, want := range [][]string{{"e", "d"}, {"c", "b"}, {"a"}} {
		page := p.events(s)
		require.Equal(p, want, operationsOf(page))
		s.Before = page[len(page)-1].Place
	}
	require.Empty(p, p.events(s))

	s = selection(store.ByTenant, store.TenantKey("acme"))
	s.From = p.allEvents()[1].Place.Time
	require.Equal(p, []string{"e", "d"}, operationsOf(p.events(s)))
}

func (p probe) followsEvents() {
	const writers, changes, each = 4, 10, 4
	var heard []string
	var position int64
	follow := func() {
		for page := p.following(position); len(page) > 0; page = p.following(position) {
			for _, e := range page {
				require.Greater(p, e.Position, position)
				position = e.Position
				heard = append(heard, e.Operation)
			}
		}
	}
	p.during(follow, writers, func(writer int) error {
		for range changes {
			if err := p.try(ofEvents(slices.Repeat([]store.Event{event(fmt.Sprint(writer))}, each)...)); err != nil {
				return err
			}
		}
		return nil
	})
	follow()
	require.Len(p, heard, writers*changes*each)

	first := heard
	heard, position = nil, 0
	follow()
	require.Equal(p, first, heard, "a later follower hears the same order")
}

func (p probe) holdsSubscriptions() {
	hold := func(name, holder string, position int64, lease time.Duration) *int64 {
		stored, err := p.backend.Hold(p.Context(), store.Hold{Name: name, Holder: holder, Position: position, Lease: lease})
		require.NoError(p, err)
		return stored
	}
	const name = "mail \x00\xff"
	require.Equal(p, new(int64(0)), hold(name, "first", 0, time.Hour))
	require.Equal(p, new(int64(5)), hold(name, "first", 5, time.Hour))
	require.Nil(p, hold(name, "second", 9, time.Hour))
	require.Equal(p, new(int64(0)), hold("another", "second", 0, time.Hour))

	require.Equal(p, new(int64(5)), hold(name, "first", 3, time.Microsecond), "a position never goes back")
	p.tick()
	require.Equal(p, new(int64(5)), hold(name, "second", 0, time.Hour))
	require.Nil(p, hold(name, "first", 6, time.Hour))
}
