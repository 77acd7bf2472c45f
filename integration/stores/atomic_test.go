package stores

import (
	"context"
	"database/sql"
	"io"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/sqlstore"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

type entry struct {
	Name string `json:"name" minLength:"1" maxLength:"20"`
}

// journal is an Executor with an atomic tool that adds a row.
type journal struct {
	*toolcontract.Executor
	t     *testing.T
	db    *sql.DB
	store *sqlstore.Store
	// after is how the handler goes on once it has written.
	after func(context.Context) (int, error)
	// fault, if set, is called in place of each store call.
	fault atomic.Pointer[store.Interceptor]
}

func newJournal(t *testing.T, s source) *journal {
	j := &journal{t: t, db: s.db(t), after: func(context.Context) (int, error) { return 1, nil }}
	execute(t, j.db, "CREATE TABLE journal (name text)")
	var err error
	j.store, err = s.open(t.Context(), j.db)
	require.NoError(t, err)
	peek := contract.MustNew(contract.Spec[struct{}, bool]{
		Name: "peek", Effect: sideeffect.ReadOnly, Handler: func(ctx context.Context, _ struct{}) (bool, error) { return sqlstore.Tx(ctx) != nil, nil },
	})
	j.Executor, err = toolcontract.New(toolcontract.Config{
		Tools: []*contract.Tool{contract.MustNew(j.spec()), peek}, Logger: slog.New(slog.DiscardHandler),
		Store: store.Intercept(store.WithManualSweeps(j.store), func(ctx context.Context, method string, argument any, call func(context.Context) (any, error)) (any, error) {
			if fault := j.fault.Load(); fault != nil {
				return (*fault)(ctx, method, argument, call)
			}
			return call(ctx)
		}),
	})
	require.NoError(t, err)
	return j
}

func (j *journal) spec() contract.Spec[entry, int] {
	return contract.Spec[entry, int]{
		Name: "add", Effect: sideeffect.Reversible, Atomic: true,
		Handler: func(ctx context.Context, in entry) (int, error) {
			if _, err := sqlstore.Tx(ctx).ExecContext(ctx, "INSERT INTO journal VALUES ($1)", in.Name); err != nil {
				return 0, err
			}
			return j.after(ctx)
		},
		Timeout: 2 * time.Second, OutputSchema: []byte(`{"type":"integer","minimum":1}`),
		Undo: func(ctx context.Context, in entry, _ int) error {
			_, err := sqlstore.Tx(ctx).ExecContext(ctx, "DELETE FROM journal WHERE name = $1", in.Name)
			return err
		},
	}
}

func (j *journal) add(ctx context.Context, key string) contract.Result {
	return j.Execute(ctx, clerk(), contract.Call{Name: "add", Key: key, Arguments: []byte(`{"name":"a"}`)})
}

func (j *journal) rows() int { return value[int](j.t, j.db, "SELECT count(*) FROM journal") }

func TestAnAtomicToolCommitsWithItsRecordOrNotAtAll(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		j, ctx := newJournal(t, empty(t)), t.Context()
		j.db.SetMaxOpenConns(1)
		succeed := j.after
		for name, fail := range map[string]func(context.Context) (int, error){
			"an error of no kind": func(context.Context) (int, error) { return 0, errors.New("a bug") },
			"a panic":             func(context.Context) (int, error) { panic("a bug") },
			"an invalid output":   func(context.Context) (int, error) { return 0, nil },
			"a timeout":           func(ctx context.Context) (int, error) { <-ctx.Done(); return 0, ctx.Err() },
		} {
			j.after = fail
			failed := j.add(ctx, "k")
			require.Equal(t, errors.KindDependency, errors.KindOf(failed.Err), name)
			require.Contains(t, failed.Text(), "Nothing changed", name)
			require.Zero(t, j.rows(), name)
			if name == "an invalid output" {
				require.Equal(t, errors.NextDoNotRetry, errors.EnvelopeOf(failed.Err).Next)
			}
		}
		j.after = succeed
		made := j.add(ctx, "k")
		require.NoError(t, made.Err)
		require.True(t, j.add(ctx, "k").Replayed)
		require.Equal(t, 1, j.rows())
		require.NoError(t, j.Undo(ctx, clerk(), made.Operation).Err)
		require.Zero(t, j.rows())
		require.Equal(t, errors.CodeUndone, errors.CodeOf(j.add(ctx, "k").Err))
	})
}

func TestAnAtomicHandlerKeepsItsTransactionToItself(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		j := newJournal(t, empty(t))
		require.Nil(t, sqlstore.Tx(t.Context()))
		var write, read contract.Result
		var approving error
		j.after = func(ctx context.Context) (int, error) {
			write, read = j.add(ctx, "inner"), j.Execute(ctx, clerk(), contract.Call{Name: "peek", Arguments: []byte("{}")})
			approving = j.Approve(ctx, manager(), "any")
			return 1, nil
		}
		require.NoError(t, j.add(t.Context(), "outer").Err)
		require.Equal(t, errors.CodeInsideAtomic, errors.CodeOf(approving))
		require.Equal(t, errors.CodeInsideAtomic, errors.CodeOf(write.Err))
		require.Equal(t, "false", string(read.Output))

		j.after = func(ctx context.Context) (int, error) {
			_, err := sqlstore.Tx(ctx).ExecContext(ctx, "COMMIT")
			return 1, err
		}
		require.Equal(t, errors.KindUnknown, errors.KindOf(j.add(t.Context(), "commits").Err), "its row is there, so the answer must not deny it")
	})
}

func TestACommitWhoseAnswerIsLostIsUnknownOnlyUntilTheDatabaseAnswers(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		for _, arrives := range []bool{true, false} {
			j := newJournal(t, empty(t))
			var down atomic.Bool
			j.fault.Store(new(store.Interceptor(func(ctx context.Context, method string, _ any, call func(context.Context) (any, error)) (any, error) {
				if method == "Commit" && !down.Swap(true) && arrives {
					_, _ = call(ctx)
				}
				if down.Load() {
					return nil, io.ErrUnexpectedEOF
				}
				return call(ctx)
			})))
			require.Equal(t, errors.KindUnknown, errors.KindOf(j.add(t.Context(), "k").Err))
			j.fault.Store(nil)
			retried := j.add(t.Context(), "a model's retry")
			for errors.CodeOf(retried.Err) == errors.CodeInProgress {
				retried = j.add(t.Context(), "a model's retry")
			}
			require.NoError(t, retried.Err)
			require.Equal(t, arrives, retried.Replayed)
			require.Equal(t, 1, j.rows())
		}
	})
}

func TestACommitThatFailsIsLookedUpBeforeTheAnswer(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		for _, c := range []struct {
			fails   string
			arrives bool
			want    string
		}{{"Begin", false, errors.CodeStoreUnavailable}, {"Commit", false, errors.CodeStoreUnavailable}, {"Commit", true, ""}} {
			j := newJournal(t, empty(t))
			j.fault.Store(new(store.Interceptor(func(ctx context.Context, method string, _ any, call func(context.Context) (any, error)) (any, error) {
				if method != c.fails {
					return call(ctx)
				} else if c.arrives {
					_, _ = call(ctx)
				}
				return nil, io.ErrUnexpectedEOF
			})))
			require.Equal(t, c.want, errors.CodeOf(j.add(t.Context(), "k").Err), "%v", c)
			require.Equal(t, c.arrives, j.rows() == 1)
			j.fault.Store(nil)
			require.False(t, j.add(t.Context(), "another").Replayed, "the first caller has had its answer")
		}
	})
}

func TestACommitOfALaterAttemptIsNotTakenForOnesOwn(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		j := newJournal(t, empty(t))
		var hasFailed atomic.Bool
		j.fault.Store(new(store.Interceptor(func(ctx context.Context, method string, _ any, call func(context.Context) (any, error)) (any, error) {
			switch {
			case method == "Commit":
				hasFailed.Store(true)
			case !hasFailed.Load():
				return call(ctx)
			default: // The release is stored and its answer lost, and meanwhile a retry commits.
				_, _ = call(ctx)
				j.fault.Store(nil)
				j.after = func(context.Context) (int, error) { return 2, nil }
				j.add(t.Context(), "k")
			}
			return nil, io.ErrUnexpectedEOF
		})))
		require.Equal(t, errors.CodeStoreUnavailable, errors.CodeOf(j.add(t.Context(), "k").Err), "the output 1 was rolled back")
		require.Equal(t, "2", string(j.add(t.Context(), "k").Output))
		require.Equal(t, 1, j.rows())
	})
}
