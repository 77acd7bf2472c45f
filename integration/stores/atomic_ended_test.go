package stores

import (
	"context"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/adapter/sqlstore"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/store"
)

// These tests are about transactions that end before their handler does.

const addRow = "INSERT INTO journal VALUES ('later')"

// endlessWrite is a statement that only a cancellation ends.
func endlessWrite(s source) string {
	if s.Driver == "pgx" {
		return "INSERT INTO journal SELECT 'slow' FROM pg_sleep(600)"
	}
	return "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) INSERT INTO journal SELECT 'slow' FROM n WHERE i < 0"
}

// send runs each statement in the handler's transaction, and passes over their errors.
func send(ctx context.Context, statements ...string) {
	for _, statement := range statements {
		_, _ = sqlstore.Tx(ctx).ExecContext(ctx, statement)
	}
}

func TestAHandlerThatEndsItsTransactionIsUnknownHoweverItGoesOn(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		for _, ending := range []string{"COMMIT", "ROLLBACK; " + addRow} {
			for _, then := range []string{"refuses", "panics", "fails a statement", "is abandoned", "is cut off in a statement"} {
				s := empty(t)
				j := newJournal(t, s)
				ctx, cancel := context.WithCancel(t.Context())
				j.after = func(ctx context.Context) (int, error) {
					send(ctx, ending)
					switch then {
					case "refuses":
						return 0, errors.Business("no_room", "There is no room.")
					case "panics":
						panic("a bug")
					case "fails a statement":
						send(ctx, "BEGIN", "SELECT no_such_column")
					case "is abandoned":
						cancel()
						<-t.Context().Done()
					default:
						time.AfterFunc(20*time.Millisecond, cancel)
						_, err := sqlstore.Tx(ctx).ExecContext(ctx, endlessWrite(s))
						return 0, err
					}
					return 1, nil
				}
				require.Equal(t, errors.CodeOutcomeUnknown, errors.CodeOf(j.add(ctx, "k").Err), "%s, and %s", ending, then)
				require.Equal(t, errors.KindUnknown, errors.KindOf(j.add(t.Context(), "k").Err), "%s, and %s", ending, then)
				require.Equal(t, 1, j.rows())
				cancel()
			}
		}
	})
}

func TestAHandlerThatIsCutOffInAStatementHasChangedNothing(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		s := empty(t)
		j := newJournal(t, s)
		ctx, cancel := context.WithCancel(t.Context())
		returned := make(chan struct{})
		j.after = func(ctx context.Context) (int, error) {
			defer close(returned)
			time.AfterFunc(20*time.Millisecond, cancel)
			send(context.WithoutCancel(ctx), endlessWrite(s), addRow, "COMMIT")
			return 1, nil
		}
		require.Contains(t, j.add(ctx, "k").Text(), "Nothing changed")
		<-returned
		require.Zero(t, j.rows())
	})
}

func TestAHandlerMayUseSavepointsAndSemicolons(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		j := newJournal(t, empty(t))
		var failure error = errors.Business("no_room", "There is no room.")
		j.after = func(ctx context.Context) (int, error) {
			send(ctx, "SAVEPOINT own", addRow, "ROLLBACK TO own", "INSERT INTO journal VALUES ('a; commit')")
			return 1, failure
		}
		require.Equal(t, "no_room", errors.CodeOf(j.add(t.Context(), "k").Err))
		require.Zero(t, j.rows())
		failure = nil
		made := j.add(t.Context(), "k")
		require.NoError(t, made.Err)
		require.Equal(t, 2, j.rows())
		require.True(t, storedRecord(t, j.store, made.Operation).Atomic)
	})
}

func TestAHandlerThatCommitsAndIsNeverHeardFromIsNotReleased(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		j := newJournal(t, empty(t))
		var dead store.Interceptor = func(context.Context, string, any, func(context.Context) (any, error)) (any, error) {
			return nil, io.ErrUnexpectedEOF
		}
		j.after = func(ctx context.Context) (int, error) {
			send(ctx, "COMMIT")
			j.fault.Store(&dead)
			return 1, nil
		}
		defer j.fault.Store(nil)
		left := storedRecord(t, j.store, j.add(t.Context(), "k").Operation)
		require.False(t, left.Settled())
		require.False(t, left.Atomic, "an atomic record is released when its lease runs out")
	})
}

func TestNothingIsCommittedAfterSQLiteRollsBackByItself(t *testing.T) {
	const refused = "INSERT INTO journal VALUES ('refused')"
	j := newJournal(t, newSQLite(t))
	execute(t, j.db, "CREATE TRIGGER refuse BEFORE INSERT ON journal WHEN new.name = 'refused' BEGIN SELECT RAISE(ROLLBACK, 'no'); END")
	for _, failure := range []error{nil, io.ErrUnexpectedEOF} {
		j.after = func(ctx context.Context) (int, error) {
			send(ctx, refused, addRow, addRow)
			return 1, failure
		}
		require.Contains(t, j.add(t.Context(), "k").Text(), "Nothing changed")
		require.Zero(t, j.rows())
	}

	j.after = func(ctx context.Context) (int, error) {
		prepared, err := sqlstore.Tx(ctx).PrepareContext(ctx, addRow)
		if err != nil {
			return 0, err
		}
		send(ctx, refused)
		_, err = prepared.ExecContext(ctx)
		return 0, errors.Join(err, prepared.Close(), io.ErrUnexpectedEOF)
	}
	require.Equal(t, errors.KindUnknown, errors.KindOf(j.add(t.Context(), "k").Err), "a prepared statement cannot be stopped")
	require.Equal(t, 1, j.rows())
}
