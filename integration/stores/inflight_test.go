package stores

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/history"
)

// inFlightDir holds databases of format 2 with work of every kind in flight, and the notes that go with each.
// Its name does not start with "v", because those folders were written by another program.
const inFlightDir = "testdata/in-flight-v2"

// workInFlight is one piece of work. The release of format 2 ran begin, and every later one must pass finish.
type workInFlight struct {
	name          string
	begin, finish func(*depot)
}

// allWorkInFlight is in the order in which the work was begun. Each piece can be finished alone.
func allWorkInFlight() []workInFlight {
	return slices.Concat(
		agedWork(), // Its sweeps come first, so that they settle nothing else.
		requestsInFlight(),
		[]workInFlight{subscriptionInFlight()},
		operationsInFlight(),
		turnsInFlight(),
		conversationsInFlight(),
	)
}

func notesFile(s source) string {
	if s.Driver == "sqlite" {
		return "sqlite.json"
	}
	return "postgres.json"
}

func TestFormat2WorkInFlightFinishesWithNoSecondEffect(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		t.Run("as it was left", func(t *testing.T) {
			finishAllWork(openInFlight(t, empty(t)))
		})
		t.Run("after a sweep", func(t *testing.T) {
			d := openInFlight(t, empty(t))
			require.NoError(t, d.Sweep(t.Context()))
			finishAllWork(d)
		})
	})
}

func finishAllWork(d *depot) {
	d.t.Run("everything is there", func(t *testing.T) { requireAllNoted(d.in(t)) })
	for _, work := range allWorkInFlight() {
		d.t.Run(work.name, func(t *testing.T) { work.finish(d.in(t)) })
	}
	require.NoError(d.t, d.Sweep(d.t.Context()))
	for name, effects := range d.Downstream.Effects {
		require.Len(d.t, effects, 1, "the effects of %q", name)
	}
}

// requireAllNoted wants this release to read what the one that wrote the fixture did.
func requireAllNoted(d *depot) {
	for _, want := range d.UnknownRecords {
		require.Equal(d.t, want, noteRecord(d.unsettled(want.ID)))
	}
	for _, want := range d.StoredRequests {
		require.Equal(d.t, want, noteRequest(d.request(want.ID)))
	}

	// A sweep may have added events, but the old ones keep their order.
	events := slices.DeleteFunc(noteEvents(d.events(history.Query{})), func(e notedEvent) bool {
		return !slices.ContainsFunc(d.Events, func(old notedEvent) bool { return old.ID == e.ID })
	})
	require.Equal(d.t, d.Events, events)
}

// openInFlight starts a node on a copy of the fixture.
func openInFlight(t *testing.T, s source) *depot {
	s.restore(t, inFlightDir)
	endLeases(t, s)
	prolongGrants(t, s)

	notes := newDepotNotes()
	require.NoError(t, json.Unmarshal(fixture(t, inFlightDir, notesFile(s)), notes))
	d := newDepot(t, s, notes)
	t.Cleanup(d.stop)
	return d
}

// The next two functions make the test independent of the date. They change the copy
// before any store opens it, so they rely only on format 2's tables, which cannot change.

// endLeases matters only where the clock is behind the fixture's, or less than an hour ahead.
func endLeases(t *testing.T, s source) {
	db, past := s.db(t), time.Now().Add(-time.Hour).UnixMicro()
	for _, statement := range []string{
		// A trigger refuses an update that leaves guard as it was, and guard goes in step with version.
		`UPDATE toolcontract_operations SET since = %[1]d, version = version + 1, guard = guard + 1
			WHERE state = 'running' AND since > %[1]d`,
		"UPDATE toolcontract_subscribers SET held_until = %[1]d WHERE held_until > %[1]d",
	} {
		execute(t, db, fmt.Sprintf(statement, past))
	}
}

// prolongGrants moves the end of each grant on by a century, because none can be given for more than a year.
func prolongGrants(t *testing.T, s source) {
	const isGrant = "entry_key LIKE 'grant %'"
	db, expires := s.db(t), regexp.MustCompile(`("Expires":")20`)
	for i := range value[int](t, db, "SELECT count(*) FROM toolcontract_entries WHERE "+isGrant) {
		var key string
		var facts []byte
		query := "SELECT entry_key, facts FROM toolcontract_entries WHERE " + isGrant + " ORDER BY entry_key LIMIT 1 OFFSET $1"
		require.NoError(t, db.QueryRowContext(t.Context(), query, i).Scan(&key, &facts))
		require.Regexp(t, expires, string(facts))

		const update = "UPDATE toolcontract_entries SET facts = $1, due = due + $2 WHERE entry_key = $3"
		facts = expires.ReplaceAll(facts, []byte("${1}21"))
		_, err := db.ExecContext(t.Context(), update, facts, century.Microseconds(), key)
		require.NoError(t, err)
	}
}
