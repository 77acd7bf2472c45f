package storetest

import (
	"errors"
	"fmt"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
)

func erasureRules() []rule {
	return []rule{
		{"erasing strips one subject's rows", "what is personal must go, and what stops a second effect must stay.", probe.erasesRows},
		{"an unsettled operation stops an erasure", "its arguments are needed to find out what happened.", probe.refusesErasure},
		{"a change is refused once its subject is erased", "a call that was in flight must not bring the data back.", probe.refusesErasedSubject},
		{"erasing excludes a change that names the subject", "a change that overlaps an erasure must not outlive it.", probe.excludesChanges},
		{"erasing does not miss a racing claim", "an approval from before an erasure must not run after it.", probe.seesRacingClaims},
	}
}

// erasure records itself in one event, which has the subject in it.
func erasure(subject string) store.Erasure {
	return store.Erasure{
		Tenant: "acme", Subject: subject, Remember: time.Hour,
		Events: func([]store.Request, []store.Entry) []store.Event { return []store.Event{eventOf(subject, "erasure")} },
	}
}

func eventOf(subject, operation string) store.Event {
	e := event(operation)
	e.Subject, e.Description, e.Reason, e.Arguments = subject, "a description", "a reason", []byte(`{}`)
	return e
}

func doneFor(subject, id string) store.Record {
	r := running(id)
	r.State, r.Open, r.Subject, r.Conversation = idempotency.Done, false, subject, "talk"
	r.Output, r.Content, r.Note = []byte(`{}`), []byte(`[]`), "a note"
	return r
}

func (p probe) erase(subject string) {
	p.Helper()
	unsettled, err := p.backend.Erase(p.Context(), erasure(subject))
	require.NoError(p, err)
	require.Empty(p, unsettled)
}

// hasStrippedEvents wants that many events of the subject, with nothing personal left in them.
func (p probe) hasStrippedEvents(subject string, count int) {
	p.Helper()
	events := p.events(selection(store.BySubject, store.Key("acme", subject)))
	require.Len(p, events, count)
	for _, e := range events {
		want := history.Event{ID: e.ID, Time: e.Time, Kind: history.Started, Tenant: "acme", Operation: e.Operation}
		p.same("an erased subject's event", want, e.Event)
	}
}

// rowsOf are a subject's rows in each state.
type rowsOf struct {
	done, released store.Record
	requests       map[approval.State]store.Request
	entry          store.Entry
}

func (p probe) putRowsOf(tenant, subject string) rowsOf {
	name := tenant + " " + subject + " "
	done, released := doneFor(subject, name+"done"), doneFor(subject, name+"released")
	done.Tenant, done.Open, done.Parent, done.Releases = tenant, true, "parent", 1
	released.Tenant, released.State = tenant, idempotency.Released
	rows := rowsOf{done: p.putRecord(done), released: p.putRecord(released), requests: map[approval.State]store.Request{}}
	for _, state := range []approval.State{approval.Pending, approval.Approved, approval.Denied, approval.Spent} {
		r := pending(name + string(state))
		r.Tenant, r.Subject, r.State, r.Role, r.Asked = tenant, subject, state, "clerk", "what was asked"
		r.Approver, r.Reason, r.Operation, r.ValidUntil = "bob", "a reason", "operation-1", longAgo()
		rows.requests[state] = p.putRequest("", r)
	}
	e := entry(name)
	e.SubjectKey, e.Personal, e.Keeps = store.Key(tenant, subject), []byte("personal"), done.ID
	rows.entry = p.putEntry(e, 1)
	return rows
}

func (p probe) erasesRows() {
	ada, others := p.putRowsOf("acme", "ada"), []rowsOf{p.putRowsOf("acme", "eve"), p.putRowsOf("other", "ada")}
	p.apply(ofEvents(eventOf("ada", "hers"), eventOf("eve", "another's")))
	e := erasure("ada")
	var withdrawn []store.Request
	var stripped []store.Entry
	e.Events = func(requests []store.Request, entries []store.Entry) []store.Event {
		withdrawn, stripped = requests, entries
		return []store.Event{eventOf("ada", "erasure")}
	}
	unsettled, err := p.backend.Erase(p.Context(), e)
	require.NoError(p, err)
	require.Empty(p, unsettled)

	ada.done.Version++
	p.hasRecord(ada.done.Erased())
	p.finds(store.Query{Keys: ada.done.Keys}, ada.done.ID)
	p.finds(store.Query{Intents: one(ada.done.Intent)}, ada.done.ID)
	p.finds(store.Query{Operations: one(ada.released.ID), Keys: ada.released.Keys})
	require.Len(p, withdrawn, 2)
	for _, r := range withdrawn {
		require.True(p, r.Unused())
		p.same("a withdrawn request", ada.requests[r.State], r)
		p.finds(store.Query{Requests: one(r.ID), RequestIntents: one(r.Intent)})
	}
	for _, r := range []store.Request{ada.requests[approval.Denied], ada.requests[approval.Spent]} {
		r.Version++
		p.hasRequest(r.Erased())
	}
	ada.entry.SubjectKey, ada.entry.Personal, ada.entry.Version = "", nil, 2
	p.same("the stripped entry", ada.entry, p.entry(ada.entry.Key))
	require.Len(p, stripped, 1)
	p.same("the entry that Events is given", ada.entry, stripped[0])
	p.hasStrippedEvents("ada", 2)

	for _, other := range others {
		p.hasRecord(other.done)
		p.hasRecord(other.released)
		for _, r := range other.requests {
			p.hasRequest(r)
		}
		p.same("another's entry", other.entry, p.entry(other.entry.Key))
	}
	require.Equal(p, "a reason", p.events(selection(store.BySubject, store.Key("acme", "eve")))[0].Reason)
}

func (p probe) refusesErasure() {
	rows := p.putRowsOf("acme", "ada")
	for _, state := range []idempotency.State{idempotency.Unknown, idempotency.Running} {
		r := expired(string(state), state)
		r.Subject = "ada"
		p.putRecord(r)
	}
	unsettled, err := p.backend.Erase(p.Context(), erasure("ada"))
	require.NoError(p, err)
	require.Equal(p, []string{"running", "unknown"}, unsettled)

	p.hasRecord(rows.done)
	p.hasRequest(rows.requests[approval.Pending])
	require.Empty(p, p.allEvents())
	p.finds(store.Query{Entries: one(store.ErasureKey(store.Key("acme", "ada")))})
}

// naming returns the change as one that read the subject after that many erasures.
func naming(c store.Change, subject string, erasures int64) store.Change {
	c.Subject = store.SubjectVersion{Key: store.Key("acme", subject), Erasures: erasures}
	return c
}

func (p probe) refusesErasedSubject() {
	done := p.applyRecord(naming(withEvent(doneFor("ada", "done")), "ada", 0))
	for erasures := range int64(2) {
		p.erase("ada")
		count := p.entry(store.ErasureKey(store.Key("acme", "ada")))
		require.Equal(p, erasures+1, count.Version)
		require.WithinDuration(p, count.AsOf.Add(time.Hour), count.Due, time.Minute)

		name := fmt.Sprint(erasures)
		p.refuses(naming(withEvent(done), "ada", erasures), store.ErrErased, "a swap from before the erasure")
		for _, c := range []store.Change{withEvent(doneFor("ada", "a"+name)), ofEntries(entry("b" + name)), ofEveryKind("c" + name)} {
			p.refuses(naming(c, "ada", erasures), store.ErrErased, "a change from before the erasure")
			p.apply(naming(c, "ada", erasures+1))
		}
		p.apply(naming(withEvent(running("d"+name)), "eve", 0))
	}

	p.apply(ofEntries(store.Entry{Key: store.ErasureKey(store.Key("acme", "ada")), Version: 2, Delete: true}))
	p.apply(naming(withEvent(running("after the count was pruned")), "ada", 2))
}

// duringErasure makes the changes while the subject is erased, after a head start for one side that varies by round.
func (p probe) duringErasure(round int, subject string, changes ...store.Change) (unsettled []string, answers []error) {
	p.Helper()
	delay := time.Duration(round/2) * 200 * time.Microsecond
	answers = atOnce(len(changes)+1, func(i int) (err error) {
		isErasure := i == len(changes)
		if isErasure == (round%2 == 0) {
			time.Sleep(delay)
		}
		if isErasure {
			unsettled, err = p.backend.Erase(p.Context(), erasure(subject))
			return err
		}
		return p.try(changes[i])
	})
	require.NoError(p, answers[len(changes)])
	return unsettled, answers[:len(changes)]
}

func (p probe) excludesChanges() {
	for round := range 20 {
		subject := fmt.Sprint("subject ", round)
		var changes []store.Change
		for i := range 4 {
			id := fmt.Sprint(round, "-", i)
			c := ofEvents(eventOf(subject, id))
			if i > 0 {
				c.Add(ofRecords(doneFor(subject, id)))
			}
			changes = append(changes, naming(c, subject, 0))
		}
		unsettled, answers := p.duringErasure(round, subject, changes...)
		require.Empty(p, unsettled)

		events := 1
		for i, err := range answers {
			if err == nil {
				events++
			} else {
				require.ErrorIs(p, err, store.ErrErased)
			}
			for _, r := range p.read(store.Query{Operations: recordIDs(changes[i].Records)}).Records {
				require.Empty(p, r.Subject)
			}
		}
		p.hasStrippedEvents(subject, events)
	}
}

func (p probe) seesRacingClaims() {
	for round := range 30 {
		subject := fmt.Sprint("subject ", round)
		approved := pending(subject)
		approved.Subject, approved.State = subject, approval.Approved
		approved = p.putRequest("", approved)
		r := running(subject)
		r.Subject = subject

		// The claim does not name its subject, so only the request ties it to the erasure.
		claim := withEvent(r)
		claim.Add(replacing(approved.ID, approved.Spend(r.ID, r.Attempt)))
		unsettled, answers := p.duringErasure(round, subject, claim)
		if errors.Is(answers[0], store.ErrConflict) {
			require.Empty(p, unsettled)
		} else {
			require.NoError(p, answers[0])
			require.Equal(p, one(r.ID), unsettled, "the claim was made, so the erasure must be refused")
		}
	}
}
