package sqlstore

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"embed"
	"fmt"
	"strings"
)

// A migration that was released never changes. A new one is the next file in
// both folders, and ends by recording its number.
//
//go:embed migrations
var migrationFiles embed.FS

// Migration is one step of the tables' history. To migrate with your own tools,
// run each step's SQL in one transaction, in order, and open the store
// [WithoutMigrating].
//
// Steps hold triggers, so a tool must not split them at semicolons. The subscribers of logical
// replication need the same new columns.
//
// When the store migrates by itself, all the steps that are due are one transaction. Any number of
// processes may open at once. A database that a newer release has migrated is refused, and one that is
// up to date needs only SELECT, INSERT, UPDATE and DELETE.
//
// Stop the nodes of older releases first. One of format 2 fails its writes afterwards, but one of
// format 1 could change rows that it does not understand.
//
// The step to format 3 reads every operation, entry and event. On PostgreSQL it takes ACCESS EXCLUSIVE
// locks on the tables, so it waits for a running pg_dump, and reads wait for it. On SQLite it holds the
// write lock, and needs room for a copy of the operations and approvals. After it, opening the store
// indexes the older operations that are unsettled or await a retry. That needs only UPDATE, also
// happens [WithoutMigrating], and goes on at the next open if it is cut short.
type Migration struct {
	// Version counts from 1.
	Version int
	// SQL is several statements. The last records that the step was made.
	SQL string
}

// SQLiteMigrations returns the steps that [SQLite] makes with these options.
func SQLiteMigrations(opts ...Option) ([]Migration, error) { return exportMigrations(sqlite(), opts) }

// PostgresMigrations returns the steps that [Postgres] makes with these options.
func PostgresMigrations(opts ...Option) ([]Migration, error) {
	return exportMigrations(postgres(), opts)
}

func exportMigrations(d dialect, opts []Option) ([]Migration, error) {
	s, err := newSettings(opts)
	if err != nil {
		return nil, err
	}
	return d.migrations(s.prefix), nil
}

func (d dialect) migrations(prefix string) []Migration {
	var steps []Migration
	for version := 1; ; version++ {
		text, err := migrationFiles.ReadFile(fmt.Sprintf("migrations/%s/%04d.sql", d.name, version))
		if err != nil {
			return steps
		}
		steps = append(steps, Migration{version, strings.ReplaceAll(string(text), defaultPrefix, prefix)})
	}
}

// migrate brings the tables up to date. If they are, it only reads, so it needs
// no lock and no right to create tables.
func (d dialect) migrate(ctx context.Context, db *sql.DB, s settings) error {
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close() //nolint:errcheck // It only goes back to the pool.
	due, err := d.dueMigrations(ctx, conn, s.prefix)
	switch {
	case err != nil || len(due) == 0:
		return err
	case !s.migrate:
		return fmt.Errorf("the tables %s* are at version %d, and this release needs version %d: run the migrations, or leave out WithoutMigrating",
			s.prefix, due[0].Version-1, due[len(due)-1].Version)
	}
	if err := d.applyMigrations(ctx, conn, s.prefix); err != nil {
		// To close the connection rolls back, whatever state it was left in.
		_ = conn.Raw(func(any) error { return driver.ErrBadConn })
		return err
	}
	return nil
}

func (d dialect) applyMigrations(ctx context.Context, conn *sql.Conn, prefix string) error {
	if _, err := conn.ExecContext(ctx, strings.ReplaceAll(d.beginMigration, defaultPrefix, prefix)); err != nil {
		return fmt.Errorf("starting to migrate: %w", err)
	}
	due, err := d.dueMigrations(ctx, conn, prefix) // Another process may have got in first.
	if err != nil {
		return err
	}
	for _, step := range due {
		if _, err := conn.ExecContext(ctx, step.SQL); err != nil {
			return fmt.Errorf("migrating the tables %s* to version %d: %w", prefix, step.Version, err)
		}
	}
	_, err = conn.ExecContext(ctx, "COMMIT")
	return err
}

func (d dialect) dueMigrations(ctx context.Context, conn *sql.Conn, prefix string) ([]Migration, error) {
	var tables int
	var version uint
	err := conn.QueryRowContext(ctx, strings.ReplaceAll(d.hasMigrations, defaultPrefix, prefix)).Scan(&tables)
	if err == nil && tables > 0 {
		err = conn.QueryRowContext(ctx, "SELECT coalesce(max(version), 0) FROM "+prefix+"migrations").Scan(&version)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the version of the tables %s*: %w", prefix, err)
	}
	steps := d.migrations(prefix)
	if version > uint(len(steps)) {
		return nil, fmt.Errorf("the tables %s* are at version %d, which is newer than this release knows (%d): upgrade toolcontract", prefix, version, len(steps))
	}
	return steps[version:], nil
}
