package stores

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/adapter/sqlstore"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/store"
)

// These tests are about PostgreSQL, where the transactions of atomic handlers overlap.

// raceTwo makes two different calls. Each handler runs before, and then after. On their first runs they meet in between.
func raceTwo(t *testing.T, j *journal, before, after func(ctx context.Context, racer int) error) {
	type racerKey struct{}
	var runs atomic.Int32
	var met, ended sync.WaitGroup
	met.Add(2)
	j.after = func(ctx context.Context) (int, error) {
		racer := ctx.Value(racerKey{}).(int)
		err := before(ctx, racer)
		if runs.Add(1) <= 2 {
			met.Done()
			met.Wait()
		}
		if err != nil {
			return 0, err
		}
		return 1, after(ctx, racer)
	}
	errs := make([]error, 2)
	for racer := range errs {
		ended.Go(func() {
			call := contract.Call{Name: "add", Key: fmt.Sprint(racer), Arguments: fmt.Appendf(nil, `{"name":"%d"}`, racer)}
			errs[racer] = j.Execute(context.WithValue(t.Context(), racerKey{}, racer), clerk(), call).Err
		})
	}
	ended.Wait()
	require.Equal(t, []error{nil, nil}, errs)
	require.Equal(t, 2, j.rows())
	require.Greater(t, runs.Load(), int32(2), "one of them had to run again")
}

func newAccounts(t *testing.T, settings string) *journal {
	s := newPostgres(t)
	s.DSN += settings
	j := newJournal(t, s)
	execute(t, j.db, "CREATE TABLE account (id int PRIMARY KEY, balance int); INSERT INTO account VALUES (0, 100), (1, 100)")
	return j
}

func TestConcurrentAtomicHandlersLoseNoUpdate(t *testing.T) {
	t.Parallel()
	const update = "UPDATE account SET balance = $1 WHERE id = 0"
	for name, write := range map[string]func(context.Context, int) error{
		"the error is reworded": func(ctx context.Context, balance int) error {
			if _, err := sqlstore.Tx(ctx).ExecContext(ctx, update, balance); err != nil {
				return errors.Business("not_booked", "It was not booked.")
			}
			return nil
		},
		"the error is passed over": func(ctx context.Context, balance int) error {
			_ = sqlstore.Tx(ctx).QueryRowContext(ctx, update+" RETURNING id", balance).Scan(new(int))
			return nil
		},
		"the statement is prepared": func(ctx context.Context, balance int) error {
			prepared, err := sqlstore.Tx(ctx).PrepareContext(ctx, update)
			if err != nil {
				return err
			}
			_, err = prepared.ExecContext(ctx, balance)
			return errors.Join(err, prepared.Close())
		},
	} {
		t.Run(name, func(t *testing.T) {
			j := newAccounts(t, "")
			var seen [2]int
			raceTwo(t, j, func(ctx context.Context, racer int) error {
				return sqlstore.Tx(ctx).QueryRowContext(ctx, "SELECT balance FROM account WHERE id = 0").Scan(&seen[racer])
			}, func(ctx context.Context, racer int) error { return write(ctx, seen[racer]-10) })
			require.Equal(t, 80, value[int](t, j.db, "SELECT balance FROM account WHERE id = 0"))
		})
	}
}

func TestADeadlockedHandlerRunsAgain(t *testing.T) {
	t.Parallel()
	j := newAccounts(t, "&deadlock_timeout=20ms")
	debit := func(ctx context.Context, id int) error {
		_, err := sqlstore.Tx(ctx).ExecContext(ctx, "UPDATE account SET balance = balance - 10 WHERE id = $1", id)
		return err
	}
	raceTwo(t, j, debit, func(ctx context.Context, racer int) error { return debit(ctx, 1-racer) })
	require.Equal(t, 160, value[int](t, j.db, "SELECT sum(balance) FROM account"))
}

func TestASerializableDefaultIsKeptForHandlers(t *testing.T) {
	t.Parallel()
	j := newAccounts(t, "&default_transaction_isolation=serializable")
	// Each takes 150 from its own account if the two together have that much.
	raceTwo(t, j, func(ctx context.Context, racer int) error {
		const take = "UPDATE account SET balance = balance - 150 WHERE id = $1 AND (SELECT sum(balance) FROM account) >= 150"
		_, err := sqlstore.Tx(ctx).ExecContext(ctx, take, racer)
		return err
	}, func(context.Context, int) error { return nil })
	require.Equal(t, 50, value[int](t, j.db, "SELECT sum(balance) FROM account"))
}

func TestAHandlerThatAlwaysLosesIsRolledBackAtItsDeadline(t *testing.T) {
	t.Parallel()
	j := newJournal(t, newPostgres(t))
	execute(t, j.db, "CREATE PROCEDURE lose() LANGUAGE plpgsql AS 'BEGIN RAISE serialization_failure; END'")
	j.after = func(ctx context.Context) (int, error) {
		_, err := sqlstore.Tx(ctx).ExecContext(ctx, "CALL lose()")
		return 1, err
	}
	failed := j.add(t.Context(), "k")
	require.Equal(t, errors.KindDependency, errors.KindOf(failed.Err))
	require.Contains(t, failed.Text(), "Nothing changed")
	require.Zero(t, j.rows())
}

func TestWaitersCostAHandlerOneMoreRunAtMost(t *testing.T) {
	t.Parallel()
	j := newJournal(t, newPostgres(t))
	waiter := store.Waiter{Conversation: "talk"}
	var noted []error
	j.after = func(ctx context.Context) (int, error) {
		r := storedRecord(t, j.store, value[string](t, j.db, "SELECT id FROM toolcontract_operations"))
		r.Unaware = append(r.Unaware, waiter)
		if len(noted) > 0 { // This change is held up, so it must give up.
			brief, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
			defer cancel()
			ctx = brief
		}
		noted = append(noted, tryApply(ctx, j.store, ofRecord(r)))
		return 1, nil
	}
	made := j.add(t.Context(), "k")
	require.NoError(t, made.Err)
	require.Equal(t, 1, j.rows())
	require.Len(t, noted, 2)
	require.NoError(t, noted[0])
}
