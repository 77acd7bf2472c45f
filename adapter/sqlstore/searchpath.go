package sqlstore

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"strings"
)

// findTables returns the schema of the tables that the search path leads to, the
// first schema on that path, and how many on it have such tables.
const findTables = `SELECT relnamespace::regnamespace::text, quote_ident(current_schema()),
	(SELECT count(*) FROM pg_catalog.pg_tables WHERE tablename = 'toolcontract_operations' AND schemaname = ANY (current_schemas(false)))
	FROM pg_catalog.pg_class WHERE oid = 'toolcontract_operations'::regclass`

// putOwnSchemaFirst makes a migration create its tables beside those that are
// there already, even if those are in a later schema. It lasts for one transaction.
const putOwnSchemaFirst = `SELECT set_config('search_path', relnamespace::regnamespace::text || ', ' || current_setting('search_path'), true)
	FROM pg_catalog.pg_class WHERE oid = to_regclass('toolcontract_migrations')`

// checkSearchPath warns of a search path that could lead to other tables. The store never
// chooses other tables than the path does, because that would forget the operations in them.
func checkSearchPath(ctx context.Context, db *sql.DB, s settings) error {
	var schema, firstSchema string
	var copies int
	err := db.QueryRowContext(ctx, strings.ReplaceAll(findTables, defaultPrefix, s.prefix)).Scan(&schema, &firstSchema, &copies)
	if err != nil {
		return fmt.Errorf("finding the schema of the tables %s*: %w", s.prefix, err)
	}
	log := slog.With("schema", schema, "prefix", s.prefix)
	switch {
	case copies > 1:
		log.WarnContext(ctx, "sqlstore: several schemas on the search path have the tables, and only the first one's operations are seen: put one schema on the path")
	case schema != firstSchema:
		log.WarnContext(ctx, "sqlstore: using tables from a later schema on the search path, which new tables in an earlier one would hide: put their schema first, or use WithPrefix for separate tables")
	}
	return nil
}
