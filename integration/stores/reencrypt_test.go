package stores

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/adapter/sqlstore"
	"github.com/toolcontract/toolcontract/internal/store"
)

func bothKeys() sqlstore.Option { return sqlstore.WithKeys(newKey(), oldKey()) }

// isRewrite reports whether the statement puts a row of a table with that prefix under the first key.
func isRewrite(query, table string) bool {
	return strings.HasPrefix(query, "UPDATE toolcontract_"+table) && strings.Contains(query, "SET key_id = ") && !strings.Contains(query, "subject_key")
}

func TestReencryptLetsAKeyBeRetired(t *testing.T) {
	s := newSQLite(t)
	ctx, db, newKey, oldKey := t.Context(), s.db(t), newKey(), oldKey()
	apply(t, s.store(t), rowsOfAda("plain"))
	apply(t, s.store(t, sqlstore.WithKeys(oldKey)), rowsOfAda("old"))
	oldCiphertext := value[string](t, db, "SELECT content FROM toolcontract_operations WHERE id = 'old'")
	require.Positive(t, copiesOf(t, s, privateText))
	require.Positive(t, copiesOf(t, s, oldCiphertext))

	store, err := sqlstore.SQLite(ctx, db, sqlstore.WithKeys(newKey, oldKey))
	require.NoError(t, err)
	apply(t, store, rowsOfAda("new"))
	before := decrypted(t, store, "plain", "old", "new")
	rewritten, err := store.Reencrypt(ctx)
	require.NoError(t, err)

	require.Equal(t, 8, rewritten)
	require.Equal(t, before, decrypted(t, s.store(t, onlyUnder(newKey)...), "plain", "old", "new"))
	require.Zero(t, copiesOf(t, s, privateText))
	require.Zero(t, copiesOf(t, s, oldCiphertext))
}

func TestReencryptPassesOverWhatItCannotReadAndNamesIt(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		s := empty(t)
		old := s.store(t, sqlstore.WithKeys(oldKey()))
		apply(t, old, rowsOfAda("a"))
		apply(t, old, rowsOfAda("b"))
		execute(t, s.db(t), "UPDATE toolcontract_approvals SET state = 'approved' WHERE id = 'a'")

		opened := s.store(t, bothKeys())
		rewritten, err := opened.Reencrypt(t.Context())
		require.Equal(t, []string{"a"}, damagedIDs(t, err))
		require.Equal(t, 7, rewritten)
		require.Error(t, readRow(t.Context(), opened, "approvals", "a"))
	})
}

func TestReencryptEndsAtASQLiteIDThatIsNotText(t *testing.T) {
	s := newSQLite(t)
	claim(t, s.store(t), "a")
	execute(t, s.db(t), "UPDATE toolcontract_operations SET id = CAST(id AS BLOB)")
	_, err := s.store(t, bothKeys()).Reencrypt(t.Context())
	require.ErrorContains(t, err, "not stored as text")
}

func TestAWriterNeedNotReadAgainAfterReencrypt(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		s := empty(t)
		plain, keyed := s.store(t), s.store(t, bothKeys())
		r := apply(t, plain, rowsOfAda("a")).Records[0]
		_, err := keyed.Reencrypt(t.Context())
		require.NoError(t, err)

		require.ErrorIs(t, tryApply(t.Context(), plain, withEvent(r)), store.ErrConflict, "a store without keys would drop the arguments")
		apply(t, keyed, withEvent(r))
		require.Equal(t, privateText, string(storedRecord(t, keyed, "a").Arguments))
	})
}

func TestReencryptUndoesNoWriteOrErasure(t *testing.T) {
	t.Parallel()
	rivals := map[string]func(context.Context, store.Store, store.Change) error{
		"write": func(ctx context.Context, s store.Store, rows store.Change) error {
			r, request := &rows.Records[0], &rows.Requests[0]
			r.Note, request.ID, request.Request.Reason = "changed", "a", "changed"
			rows.Entries[0].Personal, rows.Entries[0].Version, rows.Events = []byte("changed"), 1, nil
			return tryApply(ctx, s, rows)
		},
		"erasure": func(ctx context.Context, s store.Store, _ store.Change) error {
			noEvents := func([]store.Request, []store.Entry) []store.Event { return nil }
			_, err := store.BackendOf(s).Erase(ctx, store.Erasure{Subject: "ada", Events: noEvents, Remember: time.Hour})
			return err
		},
	}
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		for name, rival := range rivals {
			for _, table := range encryptedTables() {
				s := empty(t)
				rows := apply(t, s.store(t, sqlstore.WithKeys(oldKey())), rowsOfAda("a"))
				other := s.store(t, bothKeys())
				opened, tap := openTapped(t, s, bothKeys())

				// The rival starts between the read of a row and its rewriting. If nothing held it up, it would finish there.
				finished := make(chan struct{})
				start := sync.OnceFunc(func() {
					go func() {
						defer close(finished)
						assert.NoError(t, rival(t.Context(), other, rows))
					}()
					select {
					case <-finished:
					case <-time.After(100 * time.Millisecond):
					}
				})
				tap.before = func(query string) {
					if isRewrite(query, table) {
						start()
					}
				}
				_, err := opened.Reencrypt(t.Context())
				require.NoError(t, err)
				<-finished

				after := decrypted(t, s.store(t, onlyUnder(newKey())...), "a")
				if name == "write" {
					require.Equal(t, 3, strings.Count(after, "changed"), table)
				} else {
					require.NotContains(t, after, privateText, table)
				}
			}
		}
	})
}

func TestReencryptComesBackForARowThatWasLocked(t *testing.T) {
	s := newPostgres(t)
	apply(t, s.store(t), rowsOfAda("a"))
	apply(t, s.store(t), rowsOfAda("b"))
	lock, err := s.db(t).BeginTx(t.Context(), nil)
	require.NoError(t, err)
	_, err = lock.ExecContext(t.Context(), "SELECT FROM toolcontract_operations WHERE id = 'a' FOR UPDATE")
	require.NoError(t, err)

	opened, tap := openTapped(t, s, bothKeys())
	tap.before = func(query string) {
		if isRewrite(query, "operations") { // It has passed over the first row.
			_ = lock.Rollback()
		}
	}
	rewritten, err := opened.Reencrypt(t.Context())
	require.NoError(t, err)
	require.Equal(t, 8, rewritten)
}

// reencryptVariable, when set, makes TestReencryptSurvivesAKill the process that is killed.
const reencryptVariable = "TOOLCONTRACT_TEST_REENCRYPT"

// reencryptUntilKilled dies in the second transaction of its work, after part of that is written.
func reencryptUntilKilled(t *testing.T, sourceJSON string) {
	var s source
	require.NoError(t, json.Unmarshal([]byte(sourceJSON), &s))
	opened, tap := openTapped(t, s, bothKeys())
	rewrites := 0
	tap.before = func(query string) {
		if isRewrite(query, "") {
			rewrites++
		}
		if rewrites == 67 {
			self, _ := os.FindProcess(os.Getpid())
			must(self.Kill())
			select {}
		}
	}
	_, err := opened.Reencrypt(t.Context())
	require.NoError(t, err)
}

func TestReencryptSurvivesAKill(t *testing.T) {
	if sourceJSON := os.Getenv(reencryptVariable); sourceJSON != "" {
		reencryptUntilKilled(t, sourceJSON)
		return
	}
	t.Parallel()
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		const rowsPerTable = 70
		s := empty(t)
		writers := []store.Store{s.store(t), s.store(t, sqlstore.WithKeys(oldKey()))}
		var names []string
		for i := range rowsPerTable {
			names = append(names, fmt.Sprint("row-", i))
			apply(t, writers[i%2], rowsOfAda(names[i]))
		}
		opened := s.store(t, bothKeys())
		before := decrypted(t, opened, names...)

		self, err := os.Executable()
		require.NoError(t, err)
		encoded, err := json.Marshal(s)
		require.NoError(t, err)
		cmd := exec.Command(self, "-test.run=^TestReencryptSurvivesAKill$")
		cmd.Env = append(os.Environ(), reencryptVariable+"="+string(encoded))
		out, err := cmd.CombinedOutput()
		require.EqualError(t, err, "signal: killed", "%s", out)
		require.Equal(t, before, decrypted(t, opened, names...))

		rewritten, err := opened.Reencrypt(t.Context())
		require.NoError(t, err)
		require.Equal(t, 4*rowsPerTable-64, rewritten, "the first batch is not done again")
		require.Equal(t, before, decrypted(t, s.store(t, onlyUnder(newKey())...), names...))
		require.NotContains(t, everyCell(t, s), privateText)
	})
}
