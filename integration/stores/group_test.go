package stores

import (
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
)

// groupWriter sends PostgreSQL concurrent writes, which then share statements.
type groupWriter struct {
	*testing.T
	store.Backend
	db *sql.DB
}

func newGroupWriter(t *testing.T) groupWriter {
	db := newPostgres(t).db(t)
	db.SetMaxIdleConns(16)
	opened, err := source{Driver: "pgx"}.open(t.Context(), db)
	require.NoError(t, err)
	return groupWriter{t, store.BackendOf(opened), db}
}

// write replaces the record with the one that was stored.
func (g groupWriter) write(r *store.Record) error {
	c := withEvent(*r)
	c.Subject.Key = store.Key(r.Tenant, r.Subject)
	c, err := g.Apply(g.Context(), c)
	if err == nil {
		*r = c.Records[0]
	}
	return err
}

func (g groupWriter) writeAll(records []store.Record) []error {
	answers := make([]error, len(records))
	var writers sync.WaitGroup
	for i := range records {
		writers.Go(func() { answers[i] = g.write(&records[i]) })
	}
	writers.Wait()
	return answers
}

// sharedCommits counts the events that were committed together with one of another operation.
func sharedCommits(t testing.TB, db *sql.DB, where string) int {
	return value[int](t, db, `SELECT coalesce(sum(n), 0) FROM (SELECT count(*) AS n FROM toolcontract_events WHERE `+where+`
		GROUP BY xmin::text HAVING count(DISTINCT operation_key) > 1) AS commits`)
}

func manyRunning(round, n int) (records []store.Record) {
	for i := range n {
		records = append(records, running(fmt.Sprint(round, "-", i)))
	}
	return records
}

func TestGroupedWritesStoreWhatSingleOnesDo(t *testing.T) {
	g, odd := newGroupWriter(t), "\x00\xff\"\\' \u2028é"
	for round := 0; sharedCommits(t, g.db, "kind = 'running'") == 0 || sharedCommits(t, g.db, "kind = 'done'") == 0; round++ {
		require.Less(t, round, 100, "no writes were grouped")
		records := manyRunning(round, 12)
		for i := range records {
			if r := &records[i]; i%2 == 0 {
				r.Tool, r.Tenant, r.CallerID, r.Role, r.Subject, r.Scopes, r.Arguments = odd+"1", odd+"2", odd+"3", odd+"4", odd+"5", []string{odd}, []byte(odd+"6")
				r.Parent, r.Releases = "parent", 2
				r.Approval, r.Approver, r.Permanent, r.LeaseEnd = odd+"7", odd+"8", true, time.UnixMicro(1<<53+1)
			}
		}
		for _, state := range []idempotency.State{idempotency.Running, idempotency.Done} {
			require.NoError(t, errors.Join(g.writeAll(records)...))
			for i, want := range records {
				got, err := g.Read(t.Context(), store.Query{Keys: want.Keys})
				require.NoError(t, err)
				want.AsOf = got.AsOf
				require.Equal(t, []store.Record{want}, got.Records)
				events, err := g.Events(t.Context(), store.Selection{Index: store.ByOperation, Key: store.Key(want.Tenant, want.ID), Before: store.Place{Time: 1 << 62}, Limit: 9})
				require.NoError(t, err)
				require.Len(t, events, int(want.Version))
				require.Equal(t, []string{string(state), want.Subject, want.Note}, []string{string(events[0].Kind), events[0].Subject, events[0].Reason})
				r := &records[i]
				r.State, r.Open, r.Note, r.Output, r.Content = idempotency.Done, false, odd+r.ID, []byte(odd), []byte(odd+"9")
			}
		}
	}
}

func TestOfRivalsInAGroupOnlyOneWins(t *testing.T) {
	g, written := newGroupWriter(t), 0
	for round := range 30 {
		records := manyRunning(round, 12)
		for i := 0; i < len(records); i += 2 {
			switch first, second := &records[i], &records[i+1]; round % 3 {
			case 0:
				second.Intent = first.Intent
			case 1:
				second.Keys = first.Keys
			default: // Both swap one version.
				require.NoError(t, g.write(first))
				*second, written = *first, written+1
			}
		}
		answers := g.writeAll(records)
		for i := 0; i < len(records); i += 2 {
			require.ElementsMatch(t, []error{nil, store.ErrConflict}, answers[i:i+2])
			written++
		}
	}
	require.Equal(t, written, value[int](t, g.db, "SELECT count(*) FROM toolcontract_events"))
}

func TestAClaimWhosePositionIsTakenWritesNothing(t *testing.T) {
	g := newGroupWriter(t)
	for round := 0; round < 3 || sharedCommits(t, g.db, "TRUE") == 0; round++ {
		require.Less(t, round, 100, "no writes were grouped")
		var changes []store.Change
		for i, r := range manyRunning(round, 12) {
			c := withEvent(r)
			position := i
			if round%2 == 1 {
				position = i / 2 // Two claims want each.
			}
			c.Entries = []store.Entry{{Key: fmt.Sprint(round, " ", position), Facts: []byte(r.ID), Keeps: r.ID, TTL: time.Hour}}
			changes = append(changes, c)
		}
		for i, err := range applyAll(t, g.Backend, changes) {
			id, key := changes[i].Records[0].ID, changes[i].Entries[0].Key
			found, readErr := g.Read(t.Context(), store.Query{Operations: []string{id}, Entries: []string{key}})
			require.NoError(t, readErr)
			require.EqualValues(t, 1, found.Entry(key).Version)
			if string(found.Entry(key).Facts) == id {
				require.NoError(t, err)
				require.Len(t, found.Records, 1)
			} else {
				require.ErrorIs(t, err, store.ErrConflict)
				require.Empty(t, found.Records)
			}
		}
	}
	require.Zero(t, value[int](t, g.db, "SELECT (SELECT count(*) FROM toolcontract_events) - count(*) FROM toolcontract_entries"))
}

func TestWritesForSubjectsShareCommitsAndOnlyTheErasedAreRefused(t *testing.T) {
	g := newGroupWriter(t)
	noEvents := func([]store.Request, []store.Entry) []store.Event { return nil }
	_, err := g.Erase(t.Context(), store.Erasure{Subject: "erased", Events: noEvents, Remember: time.Hour})
	require.NoError(t, err)
	for round := 0; round < 6 || sharedCommits(t, g.db, "TRUE") == 0; round++ {
		require.Less(t, round, 100, "no writes were grouped")
		records := manyRunning(round, 12)
		want := make([]error, len(records))
		for i := range records {
			records[i].Subject = "ada"
			if round%2 == 1 && i%4 == 0 {
				records[i].Subject, want[i] = "erased", store.ErrErased
			}
		}
		require.Equal(t, want, g.writeAll(records))
	}
}

func TestALockedRowHoldsUpOnlyItsOwnWrite(t *testing.T) {
	g := newGroupWriter(t)
	for round := range 5 {
		records := manyRunning(round, 12)
		require.NoError(t, errors.Join(g.writeAll(records)...))
		tx, err := g.db.BeginTx(t.Context(), nil)
		require.NoError(t, err)
		_, err = tx.ExecContext(t.Context(), "SELECT FROM toolcontract_operations WHERE id IN ($1, $2) FOR UPDATE", records[0].ID, records[1].ID)
		require.NoError(t, err)
		// The first takes the turn and keeps it, so the second is in a group with the rest.
		locked := make(chan error, 2)
		go func() { locked <- g.write(&records[0]) }()
		require.Eventually(t, func() bool {
			return value[int](t, g.db, "SELECT count(*) FROM pg_locks WHERE locktype = 'tuple' AND relation = 'toolcontract_operations'::regclass") > 0
		}, time.Minute, time.Millisecond)
		go func() { locked <- g.write(&records[1]) }()
		giveUp := time.AfterFunc(time.Minute, func() { _ = tx.Rollback() })
		require.NoError(t, errors.Join(g.writeAll(records[2:])...))
		require.True(t, giveUp.Stop(), "the others waited for the lock")
		require.NoError(t, errors.Join(tx.Rollback(), <-locked, <-locked))
	}
}

// A connection keeps its plan while the tables grow, and may make it at any size.
func TestGroupsScanNoTableEvenWhenPlannedForASmallOne(t *testing.T) {
	g := newGroupWriter(t)
	g.db.SetMaxOpenConns(1)
	execute(t, g.db, neverAnalyse)
	const prepared = "FROM pg_prepared_statements WHERE statement LIKE 'WITH given %'"
	for round := 0; value[int](t, g.db, "SELECT count(*) "+prepared) < 2; round++ {
		require.Less(t, round, 100, "no writes were grouped")
		records := manyRunning(round, 6)
		require.NoError(t, errors.Join(append(g.writeAll(records), g.writeAll(records)...)...))
	}
	execute(t, g.db, "SET plan_cache_mode = force_generic_plan")
	for round := range 12 {
		execute(t, g.db, "DISCARD PLANS")
		for _, end := range []string{"min", "max"} {
			name := value[string](t, g.db, "SELECT "+end+"(name) "+prepared)
			plan := lastColumn(t, g.db, fmt.Sprintf("EXPLAIN EXECUTE %q('[]')", name), nil)
			require.Contains(t, plan, "Index")
			require.NotContains(t, plan, "Seq Scan")
		}
		records := manyRunning(100+round, 64)
		require.NoError(t, errors.Join(append(g.writeAll(records), g.writeAll(records)...)...))
	}
}
