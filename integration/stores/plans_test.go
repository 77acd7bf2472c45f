package stores

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/adapter/sqlstore"
	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/idempotency"
)

// tap opens connections that note each statement with its arguments.
type tap struct {
	source
	driver driver.Driver
	heard  map[string][]any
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
	stmt, err := c.Conn.Prepare(query)
	return tappedStmt{stmt, c.tap, query}, err
}

func (c tappedConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	return c.Conn.(driver.ExecerContext).ExecContext(ctx, query, args)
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
	return s.Stmt.(driver.StmtQueryContext).QueryContext(ctx, args)
}

func TestNoStatementScansATable(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		s := empty(t)
		db := s.db(t)
		tap := &tap{s, db.Driver(), map[string][]any{}}
		tapped := sql.OpenDB(tap)
		defer func() { require.NoError(t, tapped.Close()) }()
		store, err := s.open(t.Context(), tapped)
		require.NoError(t, err)
		execute(t, db, `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 10000)
			INSERT INTO toolcontract_approvals (id, version, state, since, ttl, consent, intent, operation, attempt, tenant_digest)
			SELECT 'r' || i, 1, 'spent', 9000000000000000 + i, 1, 3, 'i' || i, '', '', '' FROM n`)
		execute(t, db, "ANALYZE toolcontract_approvals")
		fill(t, s, db, 10_000)

		clear(tap.heard)
		useEveryMethod(t, store)
		require.Len(t, tap.heard, 13)
		explain, scan := "EXPLAIN QUERY PLAN ", `SCAN toolcontract_\w+\b(\n| USING (COVERING )?INDEX)|TEMP B-TREE|operations USING INDEX sqlite_autoindex\w+ \(id>`
		if s.Driver == "pgx" {
			explain, scan = "EXPLAIN ", `Seq Scan|_pkey .*\n.*id > `
		}
		for query, args := range tap.heard {
			require.NotRegexp(t, scan, lastColumn(t, db, explain+query, args), query)
		}
	})
}

func useEveryMethod(t *testing.T, store *sqlstore.Store) {
	ctx, operations, approvals := t.Context(), store.Operations(), store.Approvals()
	ok := func(_ any, err error) { require.NoError(t, err) }
	record, err := operations.Claim(ctx, running("a"))
	require.NoError(t, err)
	ok(operations.Swap(ctx, record))
	ok(operations.Get(ctx, idempotency.Query{ID: "a", Key: "key-a", Intent: "for-a"}))
	ok(operations.List(ctx, idempotency.Page{AllTenants: true, Limit: 500}))
	ok(operations.List(ctx, idempotency.Page{Tenant: "acme", Limit: 500}))
	ok(operations.Prune(ctx, 500))
	request, err := approvals.Create(ctx, approval.Request{ID: "a", Intent: "for-a"})
	require.NoError(t, err)
	ok(approvals.Swap(ctx, "a", request))
	ok(approvals.Get(ctx, approval.Query{ID: "a"}))
	ok(approvals.Get(ctx, approval.Query{Intent: "for-a"}))
	ok(approvals.List(ctx, approval.Page{Tenant: "acme", Limit: 500}))
	ok(approvals.Prune(ctx, 500))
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
