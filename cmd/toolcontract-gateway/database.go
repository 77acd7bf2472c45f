package main

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"io"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite" // The driver "sqlite".

	"github.com/toolcontract/toolcontract/adapter/sqlstore"
	"github.com/toolcontract/toolcontract/errors"
)

const postgresConnections = 16

// openStore opens and migrates the database. The caller closes it.
func (c *config) openStore(ctx context.Context) (*sqlstore.Store, *sql.DB, error) {
	db, err := c.openDatabase()
	if err != nil {
		return nil, nil, fmt.Errorf("database: %w", err)
	}
	open := sqlstore.SQLite
	if c.Database.Postgres != "" {
		open = sqlstore.Postgres
	}
	store, err := open(ctx, db, c.Database.options()...)
	if err != nil {
		return nil, nil, errors.Join(fmt.Errorf("database: %w", err), db.Close())
	}
	return store, db, nil
}

func (c *config) openDatabase() (*sql.DB, error) {
	if c.Database.Postgres == "" {
		return sql.Open("sqlite", c.path(cmp.Or(c.Database.SQLite, "gateway.db")))
	}
	settings, err := pgx.ParseConfig(string(c.Database.Postgres))
	if err != nil {
		// The driver's error quotes the string, and cannot always find the password in a malformed one.
		return nil, errors.New("postgres must be a connection string, such as postgres://user:password@host/name, whose files can be read")
	}
	db := stdlib.OpenDB(*settings)
	db.SetMaxOpenConns(postgresConnections)
	db.SetMaxIdleConns(postgresConnections)
	return db, nil
}

func (d database) options() []sqlstore.Option {
	if d.PlainSecrets {
		return []sqlstore.Option{sqlstore.WithPlainSecrets()}
	}
	if d.Keys == nil {
		return nil
	}
	var keys [][32]byte
	for _, k := range d.Keys {
		keys = append(keys, k)
	}
	options := []sqlstore.Option{sqlstore.WithKeys(keys...)}
	if d.RefusePlainRows {
		options = append(options, sqlstore.WithoutPlainRows())
	}
	return options
}

// reencrypt puts every row under the first key. Gateways can serve meanwhile.
func reencrypt(ctx context.Context, c *config, out io.Writer) error {
	if c.Database.Keys == nil {
		return errors.New("-reencrypt needs database.keys")
	}
	store, db, err := c.openStore(ctx)
	if err != nil {
		return err
	}
	defer db.Close() //nolint:errcheck // Every write was synced.
	rewritten, err := store.Reencrypt(ctx)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "Rewrote %d rows. No row needs another key than the first.\n", rewritten)
	return err
}
