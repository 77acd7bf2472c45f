package sqlstore

import (
	"context"
	"errors"
	"fmt"

	"github.com/toolcontract/toolcontract/internal/store"
)

// listing reads many rows of a table, of which some may be damaged.
type listing[T any] struct {
	// For a page, statement takes the ID to start after, a limit, and then filter.
	statement statement
	filter    []any
	// scan reads the ID first, so that even a row that fails has one.
	scan func(scanFunc) (T, error)
	id   func(T) string
	// needsEveryKey makes a missing key fail the listing. That is a fault of the node's settings and
	// not of one row, and would otherwise show a person an empty list.
	needsEveryKey bool
}

// page returns up to limit rows, in order of ID. It reads further rows in place of those that
// cannot be scanned, and names those in a *store.Damaged.
func (l listing[T]) page(ctx context.Context, db *database, after string, limit int) ([]T, error) {
	var page []T
	var damaged store.Damaged
	for len(page) < limit {
		missing, start := limit-len(page), after
		batch, err := queryLeniently(ctx, db, l.statement, append([]any{start, missing}, l.filter...), l.scan)
		if err != nil {
			return nil, err
		}
		for _, s := range batch {
			if l.needsEveryKey && errors.Is(s.err, errKeyMissing) {
				return nil, fmt.Errorf("sqlstore: %w", s.err)
			}
			after = l.id(s.row)
			if s.err != nil {
				noteDamage(&damaged, after, s.err)
			} else {
				page = append(page, s.row)
			}
		}
		// SQLite sorts an ID that is not text after all text, so it could be read forever.
		if len(batch) < missing || after <= start {
			break
		}
	}
	return page, damageError(damaged)
}

// earliest returns up to limit rows of a statement that takes only a limit. It reads on past the
// rows that cannot be scanned, which stay at the head of such a listing for good, and names those in a *store.Damaged.
func (l listing[T]) earliest(ctx context.Context, db *database, limit int) ([]T, error) {
	for passedOver := 0; ; {
		rows, err := queryLeniently(ctx, db, l.statement, []any{limit + passedOver}, l.scan)
		if err != nil {
			return nil, err
		}
		var found []T
		var damaged store.Damaged
		for _, s := range rows {
			if s.err != nil {
				noteDamage(&damaged, l.id(s.row), s.err)
			} else if len(found) < limit {
				found = append(found, s.row)
			}
		}
		if len(found) == limit || len(rows) < limit+passedOver {
			return found, damageError(damaged)
		}
		passedOver = 2 * len(damaged.IDs)
	}
}

// scanned is a row, or as much of it as could be read before err.
type scanned[T any] struct {
	row T
	err error
}

// queryLeniently is [query] for a listing, which goes on after a row that cannot be scanned.
func queryLeniently[T any](ctx context.Context, db *database, s statement, args []any, scanRow func(scanFunc) (T, error)) ([]scanned[T], error) {
	return query(ctx, db, s, args, func(scan scanFunc) (scanned[T], error) {
		row, err := scanRow(scan)
		return scanned[T]{row, err}, nil // A failure of the connection is also in rows.Err.
	})
}

func noteDamage(damaged *store.Damaged, id string, err error) {
	damaged.IDs = append(damaged.IDs, id)
	if damaged.Err == nil {
		damaged.Err = err
	}
}

// damageError returns nil if no damage was noted.
func damageError(damaged store.Damaged) error {
	if damaged.Err == nil {
		return nil
	}
	return fmt.Errorf("sqlstore: %w", &damaged)
}
