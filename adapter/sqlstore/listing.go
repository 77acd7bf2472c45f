package sqlstore

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/toolcontract/toolcontract/internal/store"
)

// listing reads a table in pages, in order of ID.
type listing[T any] struct {
	// statement takes the ID to start after, a limit, and then filter.
	statement statement
	filter    []any
	// scan reads the ID first, so that even a row that fails has one.
	scan func(*sql.Rows) (T, error)
	id   func(T) string
}

// page returns up to limit rows. It reads further rows in place of those that
// cannot be scanned, and names those in a *store.Damaged.
func (l listing[T]) page(ctx context.Context, db *database, after string, limit int) ([]T, error) {
	type scanned struct {
		row T
		err error
	}
	var page []T
	var damaged store.Damaged
	for len(page) < limit {
		missing, start := limit-len(page), after
		batch, err := query(ctx, db, l.statement, append([]any{start, missing}, l.filter...), func(rows *sql.Rows) (scanned, error) {
			row, err := l.scan(rows)
			return scanned{row, err}, nil // A failure of the connection is also in rows.Err.
		})
		if err != nil {
			return nil, err
		}
		for _, s := range batch {
			after = l.id(s.row)
			if s.err == nil {
				page = append(page, s.row)
				continue
			}
			if damaged.IDs = append(damaged.IDs, after); damaged.Err == nil {
				damaged.Err = s.err
			}
		}
		// SQLite sorts an ID that is not text after all text, so it could be read forever.
		if len(batch) < missing || after <= start {
			break
		}
	}
	if damaged.Err != nil {
		return page, fmt.Errorf("sqlstore: %w", &damaged)
	}
	return page, nil
}
