package stores

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/adapter/sqlstore"
	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
)

// privateText is in every personal field of [rowsOfAda].
const privateText = "Zebra"

// rowsOfAda returns a row for each table, with that name.
func rowsOfAda(name string) store.Change {
	text := []byte(privateText)
	r := ofAda(name, idempotency.Done)
	r.Arguments, r.Output, r.Content, r.Note, r.Conversation, r.TTL = text, text, text, privateText, privateText, century
	request := store.Request{
		ID: name, Intent: name, Subject: "ada", State: approval.Denied, TTL: century,
		Arguments: text, Description: privateText, Reason: privateText, Causes: []string{privateText},
	}
	event := history.Event{Kind: history.Done, Operation: name, Subject: "ada", Description: privateText, Reason: privateText, Arguments: text}
	return store.Change{
		Records:  []store.Record{r},
		Requests: []store.RequestChange{{Request: request}},
		Entries:  []store.Entry{{Key: name, SubjectKey: store.Key("", "ada"), Facts: []byte("{}"), Personal: text, TTL: century}},
		Events:   []store.Event{{Event: event}},
	}
}

// readRow reads one of [rowsOfAda].
func readRow(ctx context.Context, s store.Store, table, name string) (err error) {
	b, names := store.BackendOf(s), []string{name}
	switch table {
	case "operations":
		_, err = b.Read(ctx, store.Query{Keys: []string{"key-" + name}})
	case "approvals":
		_, err = b.Read(ctx, store.Query{RequestIntents: names})
	case "entries":
		_, err = b.Read(ctx, store.Query{Prefix: name})
	default:
		_, err = b.Events(ctx, store.Selection{Index: store.ByOperation, Key: store.Key("", name), Before: store.Place{Time: math.MaxInt64}, Limit: 1})
	}
	return err
}

func encryptedTables() []string { return []string{"operations", "approvals", "entries", "events"} }

// rowNamed is the condition that selects one of [rowsOfAda].
func rowNamed(table, name string) string {
	column := map[string]string{"operations": "id", "approvals": "id", "entries": "entry_key", "events": "operation_key"}[table]
	if table == "events" {
		name = store.Key("", name)
	}
	return fmt.Sprintf(" WHERE %s = '%s'", column, name)
}

// changeByte flips a bit of the byte at that index. A negative one counts from the end.
func changeByte(t *testing.T, db *sql.DB, table, column, where string, index int) {
	bytes := value[[]byte](t, db, "SELECT "+column+" FROM toolcontract_"+table+where)
	bytes[(index+len(bytes))%len(bytes)] ^= 1
	_, err := db.ExecContext(t.Context(), "UPDATE toolcontract_"+table+" SET "+column+" = $1"+where, bytes)
	require.NoError(t, err)
}

func TestAnAlteredRowIsAnError(t *testing.T) {
	t.Parallel()
	ciphertexts := map[string][]string{"operations": {"details", "content"}, "approvals": {"details"}, "entries": {"personal"}, "events": {"personal"}}
	assignments := map[string][]string{
		"operations": {
			"id = id || '-moved'", "state = 'released'", "attempt = 'x'", "intent = intent || 'x'", `key_list = replace(key_list, ']', ',"x"]')`,
			"tool = 'x'", "tenant = 'x'", "caller_id = 'x'", "approver = 'x'", "approval = 'x'", "parent = 'x'",
			"releases = 1", "ttl = ttl + 1", "lease_end = 1", "is_open = FALSE", "in_doubt = TRUE", "was_unknown = TRUE", "permanent = TRUE",
			"tombstone = TRUE, content = NULL", "arguments = '{}'", "output = '{}'", "note = 'x'", "caller_role = 'x'", "scopes = 'x'",
			"key_id = NULL",
		},
		"approvals": {
			"id = id || '-moved'", "state = 'approved'", "operation = 'x'", "attempt = 'x'", "tool = 'x'", "tenant = 'x'", "caller_id = 'x'",
			"approver = 'x'", "consent = 2", "ttl = ttl + 1", "valid_until = 1", "arguments = '{}'", "reason = 'x'", "description = 'x'",
			"key_id = NULL",
		},
		"entries": {"entry_key = entry_key || '-moved'", "facts = '[]'", "keeps = 'x'", "subject_key = NULL", "subject_key = NULL, personal = NULL"},
		"events":  {"kind = 'approved'", "facts = ''", "tenant_key = 'x'", "subject_key = NULL"},
	}
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		s := empty(t)
		opened, db := s.store(t, sqlstore.WithKeys(newKey())), s.db(t)
		apply(t, opened, rowsOfAda("other"))
		count := 0
		check := func(table, what string, alter func(where string)) {
			count++
			name := fmt.Sprintf("row-%03d", count)
			apply(t, opened, rowsOfAda(name))
			require.NoError(t, readRow(t.Context(), opened, table, name))
			alter(rowNamed(table, name))
			require.Error(t, readRow(t.Context(), opened, table, name), "%s: %s", table, what)
		}
		for _, table := range encryptedTables() {
			all := append([]string{"key_id = ''", "key_id = 'x'"}, assignments[table]...)
			for _, column := range ciphertexts[table] {
				another := "(SELECT " + column + " FROM toolcontract_" + table + rowNamed(table, "other") + ")"
				all = append(all, column+" = NULL", column+" = ''", column+" = '{}'", column+" = "+another)
				for _, index := range []int{0, 20, 29, -1} {
					check(table, fmt.Sprint(column, index), func(where string) { changeByte(t, db, table, column, where, index) })
				}
			}
			for _, assignment := range all {
				check(table, assignment, func(where string) { execute(t, db, "UPDATE toolcontract_"+table+" SET "+assignment+where) })
			}
		}
	})
}

func TestAPlainRowOpensUnlessPlainRowsAreRefused(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		s := empty(t)
		apply(t, s.store(t), rowsOfAda("a"))
		lenient, strict := s.store(t, sqlstore.WithKeys(newKey())), s.store(t, onlyUnder(newKey())...)
		_, err := strict.Reencrypt(t.Context())
		require.ErrorContains(t, err, "WithoutPlainRows", "a row that was made up must not come out encrypted")
		for _, table := range encryptedTables() {
			require.NoError(t, readRow(t.Context(), lenient, table, "a"))
			require.ErrorContains(t, readRow(t.Context(), strict, table, "a"), "WithoutPlainRows")
		}
	})
}

func TestACallWhoseRecordCannotBeDecryptedDoesNotPayAgain(t *testing.T) {
	t.Parallel()
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		for name, c := range map[string]struct {
			assignment string
			options    []sqlstore.Option
		}{
			"no keys":         {"version = version", nil},
			"another key":     {"version = version", []sqlstore.Option{sqlstore.WithKeys(newKey())}},
			"moved":           {"id = 'moved'", []sqlstore.Option{sqlstore.WithKeys(oldKey())}},
			"marked released": {"state = 'released'", []sqlstore.Option{sqlstore.WithKeys(oldKey())}},
			"emptied":         {"details = NULL, content = NULL", []sqlstore.Option{sqlstore.WithKeys(oldKey())}},
			"made plain":      {"key_id = NULL, details = NULL, content = NULL, state = 'released'", onlyUnder(oldKey())},
		} {
			s := empty(t)
			newOffice(t, s.store(t, sqlstore.WithKeys(oldKey())), century).call("draft", "rent", "", "")
			execute(t, s.db(t), "UPDATE toolcontract_operations SET "+c.assignment)

			o := newOffice(t, s.store(t, c.options...), century)
			res := o.Execute(t.Context(), o.caller, memoCall("draft", "rent", ""))
			require.Equal(t, errors.CodeStoreUnavailable, errors.CodeOf(res.Err), name)
			require.Zero(t, o.runs, name)
		}
	})
}

func TestAMissingKeyFailsAListingAndDoesNotStopASweep(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		s := empty(t)
		lost, opened := s.store(t, sqlstore.WithKeys(oldKey())), s.store(t, sqlstore.WithKeys(newKey()))
		claim(t, lost, "lost")
		apply(t, lost, ofRequest(store.RequestChange{Request: store.Request{ID: "lost", Intent: "lost", State: approval.Pending, TTL: time.Hour}}))
		apply(t, lost, ofEntry(store.Entry{Key: "lost", TTL: -time.Hour}))
		apply(t, opened, ofEntry(store.Entry{Key: "due", TTL: -time.Minute}))

		_, unsettledErr := store.BackendOf(opened).Unsettled(t.Context(), store.Page{Limit: 10})
		_, pendingErr := store.BackendOf(opened).Pending(t.Context(), store.Page{Limit: 10})
		for _, err := range []error{unsettledErr, pendingErr} {
			require.ErrorContains(t, err, "WithKeys")
			require.NotErrorAs(t, err, new(*store.Damaged), "that would only be logged")
		}
		require.NoError(t, newOffice(t, opened, century).Sweep(t.Context()))
		require.Equal(t, "lost\n", lastColumn(t, s.db(t), "SELECT entry_key FROM toolcontract_entries", nil))
	})
}

func TestEraseRemovesEncryptedRowsEvenIfTheyCannotBeRead(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		s := empty(t)
		opened := s.store(t, onlyUnder(newKey())...)
		apply(t, opened, rowsOfAda("a"))
		apply(t, s.store(t, sqlstore.WithKeys(oldKey())), rowsOfAda("b"))
		require.NoError(t, eraseSubject(t, opened, "ada"))
		require.NotContains(t, decrypted(t, opened, "a", "b"), privateText)
	})
}

// decrypted returns, as text, all that a store reads of those [rowsOfAda], apart from its clock.
func decrypted(t *testing.T, s store.Store, names ...string) string {
	var all []byte
	for _, name := range names {
		one := []string{name}
		found := snapshot(t, s, store.Query{Operations: one, Requests: one, Entries: one})
		events, err := store.BackendOf(s).Events(t.Context(), store.Selection{
			Index: store.ByOperation, Key: store.Key("", name), Before: store.Place{Time: math.MaxInt64}, Limit: 1,
		})
		require.NoError(t, err)
		record, request, entry := found.Records[0], found.Requests[0], found.Entries[0]
		record.AsOf, request.AsOf, entry.AsOf = time.Time{}, time.Time{}, time.Time{}
		all = fmt.Appendf(all, "%s\n%s\n%s %s %d\n%s\n", store.Encode(record), store.Encode(request), entry.Facts, entry.Personal, entry.Version, store.Encode(events))
	}
	return string(all)
}
