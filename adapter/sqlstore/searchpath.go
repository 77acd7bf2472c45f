package sqlstore

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
)

// listSchemas counts and names the schemas on the search path that have the tables.
const listSchemas = `SELECT count(*), coalesce(string_agg(quote_ident(schemaname), ', ' ORDER BY schemaname), '')
	FROM pg_catalog.pg_tables WHERE tablename = 'toolcontract_operations' AND schemaname = ANY (current_schemas(false))`

// putOwnSchemaFirst makes a migration create its tables beside those that are
// there already, even if those are in a later schema. It lasts for one transaction.
const putOwnSchemaFirst = `SELECT set_config('search_path', relnamespace::regnamespace::text || ', ' || current_setting('search_path'), true)
	FROM pg_catalog.pg_class WHERE oid = to_regclass('toolcontract_migrations')`

// checkSearchPath refuses a search path on which one set of tables hides another, whose operations would be forgotten.
func checkSearchPath(ctx context.Context, db *sql.DB, prefix string) error {
	var copies int
	var schemas string
	err := db.QueryRowContext(ctx, strings.ReplaceAll(listSchemas, defaultPrefix, prefix)).Scan(&copies, &schemas)
	if err != nil {
		return fmt.Errorf("finding the schema of the tables %s*: %w", prefix, err)
	}
	if copies > 1 {
		return fmt.Errorf("several schemas on the search path have the tables %s* (%s), and the operations in all but one would be forgotten: "+
			"leave only one of them on the path", prefix, schemas)
	}
	return nil
}
