package stores

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/adapter/sqlstore"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
)

// versioned opens connections that report another version of SQLite.
type versioned struct {
	*tap
	version string
}

func (v versioned) Connect(context.Context) (driver.Conn, error) {
	conn, err := v.driver.Open(v.DSN)
	return versionedConn{conn, v.version}, err
}

type versionedConn struct {
	driver.Conn
	version string
}

func (c versionedConn) Prepare(query string) (driver.Stmt, error) {
	return c.Conn.Prepare(strings.ReplaceAll(query, "sqlite_version()", "'"+c.version+"'"))
}

func TestASQLiteWithTheWALResetBugIsRefused(t *testing.T) {
	s := newSQLite(t)
	for version, isFixed := range map[string]bool{
		"3.7.0": false, "3.44.5": false, "3.45.9": false, "3.50.6": false, "3.51.2": false, "unknown": false,
		"3.44.6": true, "3.50.7": true, "3.51.3": true, "3.53.0": true, "3.100.0": true,
	} {
		db := sql.OpenDB(versioned{&tap{source: s, driver: s.db(t).Driver()}, version})
		_, err := sqlstore.SQLite(t.Context(), db)
		if isFixed {
			require.NoError(t, err, version)
		} else {
			require.ErrorContains(t, err, "WAL-reset", version)
		}
		require.NoError(t, db.Close())
	}
}

func TestAnotherJournalModeInTheDSNIsRefused(t *testing.T) {
	for _, mode := range []string{"OFF", "MEMORY", "TRUNCATE", "PERSIST"} {
		s := newSQLite(t)
		s.DSN += "?_pragma=journal_mode(" + mode + ")"
		_, err := sqlstore.SQLite(t.Context(), s.db(t))
		require.ErrorContains(t, err, "take journal_mode out", mode)
	}
}

func eraseSubject(t *testing.T, opened store.Store, subject string) error {
	noEvents := func([]store.Request, []store.Entry) []store.Event { return nil }
	unsettled, err := store.BackendOf(opened).Erase(t.Context(), store.Erasure{Subject: subject, Events: noEvents, Remember: time.Hour})
	require.Empty(t, unsettled)
	return err
}

// copiesOf counts text in a SQLite file and its WAL.
func copiesOf(t *testing.T, s source, text string) (copies int) {
	for _, name := range []string{s.DSN, s.DSN + "-wal"} {
		content, err := os.ReadFile(name)
		require.NoError(t, err)
		copies += strings.Count(string(content), text)
	}
	return copies
}

func TestErasedTextLeavesTheSQLiteFileAndItsWAL(t *testing.T) {
	s := newSQLite(t)
	opened := s.store(t)
	subjects := []string{"ada", "bea", "cyd", "dot"}
	// Rows that grow are moved between pages, and leave copies behind. Some fill pages of their own.
	random := rand.New(rand.NewPCG(1, 2))
	var rows store.Change
	for i := range 400 {
		r := running(fmt.Sprint(i))
		r.Subject, r.State = subjects[i%len(subjects)], idempotency.Done
		r.Arguments = []byte(strings.Repeat("<"+r.Subject+">", 1+random.IntN(1+i*i/100)))
		rows.Records = append(rows.Records, r)
	}
	rows = apply(t, opened, rows)
	for i := range rows.Records {
		rows.Records[i].Output = make([]byte, random.IntN(400))
	}
	apply(t, opened, rows)

	for _, subject := range subjects {
		require.Positive(t, copiesOf(t, s, "<"+subject+">"))
		require.NoError(t, eraseSubject(t, opened, subject))
		require.Zero(t, copiesOf(t, s, "<"+subject+">"), subject)
	}
}

func TestAnEraseThatIsCutShortSaysHowFarItGot(t *testing.T) {
	s := newSQLite(t)
	db := s.db(t)
	o := newOffice(t, s.store(t), century)
	o.caller.Subject = "ada"
	o.call("note", "done", "done", "")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorContains(t, o.Erase(ctx, fixtureManager(), "ada"), "may still be there")

	// The context ends as the store starts to rewrite the file, and the store's own answer comes too late.
	ctx, cancel = context.WithCancel(t.Context())
	defer cancel()
	late := store.Intercept(o.store, func(ctx context.Context, _ string, argument any, _ func(context.Context) (any, error)) (any, error) {
		erasure := argument.(store.Erasure)
		tell := erasure.Scrubbing
		erasure.Scrubbing = func() {
			tell()
			cancel()
			<-t.Context().Done()
		}
		return store.BackendOf(o.store).Erase(ctx, erasure)
	})
	err := newOffice(t, late, century).Erase(ctx, fixtureManager(), "ada")
	require.ErrorContains(t, err, "rows were erased")
	require.ErrorIs(t, err, context.Canceled)
	require.True(t, value[bool](t, db, "SELECT tombstone FROM toolcontract_operations"))
}

func TestEraseFailsWhileAReaderHoldsTheWAL(t *testing.T) {
	t.Parallel()
	s := newSQLite(t)
	opened := s.store(t)
	r := ofAda("a", idempotency.Done)
	r.Arguments = []byte("12 Zebra Lane")
	apply(t, opened, ofRecord(r))
	reader, err := s.db(t).BeginTx(t.Context(), nil)
	require.NoError(t, err)
	require.NoError(t, reader.QueryRowContext(t.Context(), "SELECT count(*) FROM toolcontract_operations").Scan(new(int)))

	require.Equal(t, errors.CodeStoreUnavailable, errors.CodeOf(eraseSubject(t, opened, "ada")))
	require.NoError(t, reader.Rollback())
	require.NoError(t, eraseSubject(t, opened, "ada"))
	require.Zero(t, copiesOf(t, s, "Zebra"))
}
