package sqlstore

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"strings"
)

// findTables describes the tables that the search path leads to, and their
// trigger function. A function with settings has been replaced already, by the
// store or by its owner.
const findTables = `SELECT t.relnamespace::regnamespace::text, quote_ident(current_schema()),
	(SELECT count(*) FROM pg_catalog.pg_tables WHERE tablename = 'toolcontract_operations' AND schemaname = ANY (current_schemas(false))),
	coalesce((SELECT f.pronamespace::regnamespace::text || '.' || f.proname FROM pg_catalog.pg_trigger g JOIN pg_catalog.pg_proc f ON f.oid = g.tgfoid
		WHERE g.tgrelid = t.oid AND f.proname = 'toolcontract_keys_follow' AND f.proconfig IS NULL AND NOT f.prosecdef LIMIT 1), '')
	FROM pg_catalog.pg_class t WHERE t.oid = 'toolcontract_operations'::regclass`

// The first migration's trigger function looks for the table of keys on the
// session's search path, where it may find none, or that of another store.
// ownSchemaTrigger does the same work in the schema of the table that fired it,
// even after that schema is renamed. Its SET clause restores the session's path.
const ownSchemaTrigger = `CREATE OR REPLACE FUNCTION {function}() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog AS $$
BEGIN
    PERFORM set_config('search_path', quote_ident(TG_TABLE_SCHEMA) || ', pg_temp', true);
    IF TG_OP <> 'INSERT' THEN
        DELETE FROM toolcontract_keys
        WHERE digest = ANY (ARRAY (SELECT json_array_elements_text(OLD.key_list::json))) AND operation = OLD.id;
    END IF;
    IF TG_OP <> 'DELETE' THEN
        INSERT INTO toolcontract_keys SELECT json_array_elements_text(NEW.key_list::json), NEW.id;
    END IF;
    RETURN NULL;
END
$$`

// checkSearchPath warns of a search path that could lead to other tables, and
// makes the trigger independent of the path if it may. It never chooses other
// tables than the path does, because that would forget the operations in them.
func checkSearchPath(ctx context.Context, db *sql.DB, s settings) error {
	var schema, firstSchema, oldFunction string
	var copies int
	err := db.QueryRowContext(ctx, strings.ReplaceAll(findTables, defaultPrefix, s.prefix)).Scan(&schema, &firstSchema, &copies, &oldFunction)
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
	if oldFunction == "" {
		return nil
	}
	if s.migrate {
		replace := strings.NewReplacer("{function}", oldFunction, defaultPrefix, s.prefix).Replace(ownSchemaTrigger)
		if _, err = db.ExecContext(ctx, lockMigrations+"; "+replace); err == nil {
			return nil
		}
		log = log.With("error", err) // The store's own writes work with either function.
	}
	log.WarnContext(ctx, "sqlstore: rows can be changed by hand only with the tables' schema first on the search path: to lift that, run this SQL as their owner",
		"sql", fmt.Sprintf("ALTER FUNCTION %s() SET search_path = %s, pg_temp", oldFunction, schema))
	return ctx.Err()
}
