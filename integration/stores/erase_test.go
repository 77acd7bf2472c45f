package stores

import (
	"database/sql"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
)

// The conformance suite races changes against Erase. These tests stop an erasure
// at a chosen point, by a lock, so that the worst order happens every time.

type erased struct {
	unsettled []string
	err       error
}

// eraseUntilLocked erases the subject "ada", and returns once that waits for a lock on the
// row that is selected. The erasure goes on when release is called.
func eraseUntilLocked(t *testing.T, db *sql.DB, opened store.Store, selectRow string) (release func() erased) {
	tx, err := db.BeginTx(t.Context(), nil)
	require.NoError(t, err)
	var blocker int
	require.NoError(t, tx.QueryRowContext(t.Context(), "SELECT pg_backend_pid() FROM "+selectRow+" FOR UPDATE").Scan(&blocker))
	ended := make(chan erased, 1)
	go func() {
		noEvents := func([]store.Request, []store.Entry) []store.Event { return nil }
		unsettled, err := store.BackendOf(opened).Erase(t.Context(), store.Erasure{Subject: "ada", Events: noEvents, Remember: time.Hour})
		ended <- erased{unsettled, err}
	}()
	awaitWaiters(t, db, 1)
	return func() erased {
		require.NoError(t, tx.Rollback())
		return <-ended
	}
}

// awaitWaiters returns once that many of the test's connections wait for a lock.
func awaitWaiters(t *testing.T, db *sql.DB, count int) {
	const waiters = `SELECT count(*) FROM pg_stat_activity
		WHERE wait_event_type = 'Lock' AND application_name = current_setting('application_name')`
	require.Eventually(t, func() bool { return value[int](t, db, waiters) == count }, time.Minute, 5*time.Millisecond)
}

// newNamedPostgres has connections that can be told from those of other tests.
func newNamedPostgres(t *testing.T) source {
	s := newPostgres(t)
	s.DSN += "&application_name=" + s.schema(t)
	return s
}

func ofAda(id string, state idempotency.State) store.Record {
	r := running(id)
	r.Subject, r.State = "ada", state
	return r
}

func TestAChangeThatWaitedForAnErasureIsRefused(t *testing.T) {
	for _, isolation := range []string{"read%20committed", "repeatable%20read"} {
		s := newNamedPostgres(t)
		s.DSN += "&default_transaction_isolation=" + isolation
		opened, db := s.store(t), s.db(t)
		apply(t, opened, ofRecord(ofAda("old", idempotency.Done)))
		release := eraseUntilLocked(t, db, opened, "toolcontract_operations")

		changes := []store.Change{withEvent(ofAda("new", idempotency.Running)), ofEntry(store.Entry{Key: "new"})}
		answers := make(chan error, len(changes))
		for _, c := range changes {
			c.Subject.Key = store.Key("", "ada")
			go func() { answers <- tryApply(t.Context(), opened, c) }()
		}
		awaitWaiters(t, db, 1+len(changes))
		require.Zero(t, release())
		for range changes {
			require.ErrorIs(t, <-answers, store.ErrErased, isolation)
		}
	}
}

func TestAnErasureSeesAClaimThatOvertookIt(t *testing.T) {
	s := newNamedPostgres(t)
	opened, db := s.store(t), s.db(t)
	apply(t, opened, ofRecord(ofAda("old", idempotency.Done)))
	request := store.Request{ID: "r", Intent: "r", Subject: "ada", State: approval.Approved, TTL: time.Hour}
	request = apply(t, opened, ofRequest(store.RequestChange{Request: request})).Requests[0].Request
	release := eraseUntilLocked(t, db, opened, "toolcontract_operations")

	// The erasure has found nothing unsettled, and has yet to withdraw the request.
	spending := withEvent(ofAda("new", idempotency.Running))
	spending.Add(ofRequest(store.RequestChange{ID: "r", Request: request.Spend("new", "attempt")}))
	apply(t, opened, spending)
	require.Equal(t, erased{unsettled: []string{"new"}}, release())
	require.Equal(t, "ada", storedRecord(t, opened, "old").Subject, "an erasure that is refused changes nothing")
}
