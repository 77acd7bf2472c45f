package stores

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/adapter/sqlstore"
	"github.com/toolcontract/toolcontract/internal/store"
)

// tap opens connections that note each statement with its arguments.
type tap struct {
	source
	driver driver.Driver
	// heard has the statements that were run, and prepared also those that were not.
	heard    map[string][]any
	prepared map[string]bool
	// before, unless it is nil, is called before each statement.
	before func(query string)
}

// openTapped returns a store that must be used by one goroutine at a time.
func openTapped(t *testing.T, s source, opts ...sqlstore.Option) (*sqlstore.Store, *tap) {
	tap := &tap{s, s.db(t).Driver(), map[string][]any{}, map[string]bool{}, nil}
	db := sql.OpenDB(tap)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	opened, err := s.open(t.Context(), db, opts...)
	require.NoError(t, err)
	return opened, tap
}

func (t *tap) Driver() driver.Driver { return t.driver }

func (t *tap) Connect(context.Context) (driver.Conn, error) {
	conn, err := t.driver.Open(t.DSN)
	return tappedConn{conn, t}, err
}

type tappedConn struct {
	driver.Conn
	tap *tap
}

func (c tappedConn) Prepare(query string) (driver.Stmt, error) {
	c.tap.prepared[query] = true
	stmt, err := c.Conn.Prepare(query)
	return tappedStmt{stmt, c.tap, query}, err
}

func (c tappedConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	return c.Conn.(driver.ExecerContext).ExecContext(ctx, query, args)
}

func (c tappedConn) BeginTx(ctx context.Context, o driver.TxOptions) (driver.Tx, error) {
	return c.Conn.(driver.ConnBeginTx).BeginTx(ctx, o)
}

type tappedStmt struct {
	driver.Stmt
	tap   *tap
	query string
}

func (s tappedStmt) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	var values []any
	for _, arg := range args {
		values = append(values, arg.Value)
	}
	s.tap.heard[s.query] = values
	if s.tap.before != nil {
		s.tap.before(s.query)
	}
	return s.Stmt.(driver.StmtQueryContext).QueryContext(ctx, args)
}

// heardStatements runs every statement, except those of groups and those that work round damage.
func heardStatements(t *testing.T, s source) *tap {
	opened, tap := openTapped(t, s)
	useEveryMethod(t, opened)

	// Opening the store again runs the statements that fill in the index of an older format's record.
	execute(t, s.db(t), "UPDATE toolcontract_operations SET holder = '', doubted = TRUE")
	db := sql.OpenDB(tap)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	_, err := s.open(t.Context(), db)
	require.NoError(t, err)

	// To re-encrypt has to go through whole tables, but finds each row that it rewrites by an index.
	apply(t, opened, ofEntry(store.Entry{Key: "plain"}))
	keyed, err := s.open(t.Context(), db, sqlstore.WithKeys(newKey()))
	require.NoError(t, err)
	_, err = keyed.Reencrypt(t.Context())
	require.NoError(t, err)
	listsStaleRows := regexp.MustCompile(`> .1 AND coalesce\(key_id`).MatchString
	maps.DeleteFunc(tap.heard, func(query string, _ []any) bool { return listsStaleRows(query) })
	maps.DeleteFunc(tap.prepared, func(query string, _ bool) bool { return listsStaleRows(query) })

	readsCatalog := regexp.MustCompile(`(?i)pragma_database_list|^PRAGMA|sqlite_master|sqlite_version|pg_catalog|pg_is_in_recovery|toolcontract_migrations`)
	maps.DeleteFunc(tap.heard, func(query string, _ []any) bool { return readsCatalog.MatchString(query) })
	return tap
}

func TestNoSQLiteStatementScansATable(t *testing.T) {
	s := newSQLite(t)
	tap := heardStatements(t, s)
	for query := range tap.prepared {
		if strings.Contains(query, " toolcontract_") && !regexp.MustCompile("json_valid|sqlite_master|toolcontract_migrations").MatchString(query) {
			require.Contains(t, tap.heard, query, "useEveryMethod must run this statement")
		}
	}
	db := s.db(t)
	for query, args := range tap.heard {
		plan := lastColumn(t, db, "EXPLAIN QUERY PLAN "+query, args)
		// The index of unplaced events is read from its start, and holds only what is wanted.
		plan = strings.ReplaceAll(plan, "SCAN toolcontract_events USING INDEX toolcontract_events_unplaced", "")
		assert.NotRegexp(t, `SCAN (toolcontract_|due_record|elder)|AUTOMATIC|operations USING INDEX sqlite_autoindex\w+ \(id>`, plan, query)
	}
}

// neverAnalyse keeps the tables as young ones are, of which the planner knows only the size.
const neverAnalyse = `ALTER TABLE toolcontract_operations SET (autovacuum_enabled = FALSE);
	ALTER TABLE toolcontract_keys SET (autovacuum_enabled = FALSE)`

// A connection keeps a generic plan until the tables are next analysed. So the
// statements that calls wait for must use indexes even if they were planned for empty or small tables.
func TestNoPostgresStatementScansATable(t *testing.T) {
	tap := heardStatements(t, newPostgres(t))
	s := newPostgres(t)
	s.store(t)
	s.DSN += "&plan_cache_mode=force_generic_plan&default_query_exec_mode=simple_protocol"
	db := s.db(t)
	db.SetMaxOpenConns(1)
	requireIndexes := func(isExempt func(query string) bool) {
		for query, args := range tap.heard {
			if isExempt(query) {
				continue
			}
			execute(t, db, "DEALLOCATE ALL; PREPARE heard AS "+query)
			explain := "EXPLAIN EXECUTE heard"
			if len(args) > 0 {
				explain += "(NULL" + strings.Repeat(", NULL", len(args)-1) + ")"
			}
			plan := strings.ReplaceAll(lastColumn(t, db, explain, nil), "Seq Scan on toolcontract_positions", "") // It has one row.
			assert.NotRegexp(t, `Seq Scan|_pkey .*\n.*id > `, plan, query)
		}
	}
	isPruningOrListing := regexp.MustCompile(`SKIP LOCKED|FROM toolcontract_operations\s+WHERE state <> `).MatchString
	requireIndexes(isPruningOrListing)
	execute(t, db, neverAnalyse)
	for first := 10_001; first < 10_500; first += 100 {
		addRecords(t, s, db, first, first+99)
		requireIndexes(isPruningOrListing)
	}

	fill(t, s, db, 10_000)
	fillHistory(t, s, 10_000)
	requireIndexes(func(string) bool { return false })
}

// EXPLAIN does not show what a trigger does, so this counts its scans.
func TestChangingTheKeysOfAnOperationScansNoTable(t *testing.T) {
	s := newPostgres(t)
	s.store(t)
	db := s.db(t)
	execute(t, db, neverAnalyse)
	const scans = "pg_stat_get_xact_numscans('toolcontract_keys'::regclass)"
	for first := 1; first < 1000; first += 100 {
		addRecords(t, s, db, first, first+99)
		execute(t, db, "SET plan_cache_mode = force_generic_plan; DISCARD PLANS; "+fmt.Sprintf(`DO $$
			DECLARE earlier bigint := %[1]s;
			BEGIN
				UPDATE toolcontract_operations SET key_list = '["%[2]d"]' WHERE id = (SELECT max(id) FROM toolcontract_operations);
				ASSERT FOUND;
				ASSERT %[1]s = earlier, 'the table of keys was scanned';
			END $$`, scans, first))
	}
}

func TestAReadIsOneStatement(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		opened, tap := openTapped(t, empty(t))
		clear(tap.heard)
		a := []string{"a"}
		snapshot(t, opened, store.Query{
			Operations: a, Keys: a, Intents: a, Requests: a, RequestIntents: a, Entries: a, Prefix: "a",
			Aliases: a, Parents: a, Repeats: store.Repeats{Origin: "a", Holder: "a", SameCall: "a"},
		})
		require.Len(t, tap.heard, 1)
	})
}

func useEveryMethod(t *testing.T, opened store.Store) {
	ctx, b := t.Context(), store.BackendOf(opened)
	ok := func(_ any, err error) { require.NoError(t, err) }
	for _, c := range everyKindOfWrite() {
		apply(t, opened, c)
	}
	apply(t, opened, ofEntry(store.Entry{Key: "used"}))
	apply(t, opened, store.Change{Uses: []store.Use{{Key: "used", Version: 1, Count: 1, Most: 1}}})
	charge := store.Charge{Amount: store.Amount{Key: "total", Value: 1}, Operation: "a", Limit: 1}
	apply(t, opened, store.Change{
		Requests: []store.RequestChange{{Request: store.Request{ID: "b", Intent: "b"}, Most: 1}},
		Charges:  []store.Charge{charge},
		Subject:  store.SubjectVersion{Key: "subject"},
	})
	ok(b.Quote(ctx, charge))
	charge.Return = true
	apply(t, opened, store.Change{Charges: []store.Charge{charge}})

	for kinds := range 32 {
		name := func(kind int) string { return strings.Repeat("a", kinds>>kind&1) }
		ok(b.Read(ctx, store.Query{
			Keys: []string{name(0)}, Requests: []string{name(1)}, Entries: []string{name(2)}, Prefix: name(3), Aliases: []string{name(4)},
		}))
	}
	ok(b.Unsettled(ctx, store.Page{AllTenants: true, Limit: 500}))
	ok(b.Unsettled(ctx, store.Page{Tenant: "acme", Limit: 500}))
	ok(b.Unsettled(ctx, store.Page{Tenant: "acme", Holder: "a", Limit: 500}))
	ok(b.Pending(ctx, store.Page{Tenant: "acme", Limit: 500}))
	ok(b.Pending(ctx, store.Page{Tenant: "acme", SubjectKey: "a", Limit: 500}))
	ok(b.Pending(ctx, store.Page{Tenant: "acme", Tool: "a", Limit: 500}))
	ok(b.ExpiredRequests(ctx, 500))
	ok(b.Entries(ctx, store.EntryPage{Prefix: "a", Limit: 500}))
	ok(b.Entries(ctx, store.EntryPage{Due: true, Limit: 500}))
	for index := range store.IndexCount {
		ok(b.Events(ctx, store.Selection{Index: index, Key: "a", Limit: 500}))
	}
	ok(b.Following(ctx, 0))
	ok(b.Hold(ctx, store.Hold{Name: "a", Holder: "a"}))
	for _, table := range []store.Table{store.Records, store.Charges, store.Events} {
		ok(b.Prune(ctx, store.Pruning{Table: table, Limit: 500}))
	}
	oneEvent := func([]store.Request, []store.Entry) []store.Event { return []store.Event{{}} }
	ok(b.Erase(ctx, store.Erasure{Subject: "ada", Events: oneEvent}))
}

func lastColumn(t *testing.T, db *sql.DB, query string, args []any) string {
	rows, err := db.Query(query, args...)
	require.NoError(t, err)
	columns, err := rows.Columns()
	require.NoError(t, err)
	var text strings.Builder
	for rows.Next() {
		var last any
		each := make([]any, len(columns))
		for i := range each {
			each[i] = &last
		}
		require.NoError(t, rows.Scan(each...))
		fmt.Fprintln(&text, last)
	}
	require.NoError(t, rows.Err())
	return text.String()
}
