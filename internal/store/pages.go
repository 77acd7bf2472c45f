package store

import (
	"context"
	"iter"
	"log/slog"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/guard"
)

// PageSize is how many rows one call to list or prune handles.
const PageSize = 500

// Pages yields the rows of one page after another, from after start. An error ends it.
// Unreadable rows are passed over, and logged. list is given the last name of the page before.
func Pages[Row any](ctx context.Context, log *slog.Logger, start string, list func(ctx context.Context, after string) ([]Row, error), name func(Row) string) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		for after := start; ; {
			rows, err := Limited(ctx, list, after)
			if err := PassOverDamage(ctx, log, err); err != nil {
				var none Row
				yield(none, err)
				return
			}
			for _, row := range rows {
				after = name(row)
				if !yield(row, nil) {
					return
				}
			}
			if len(rows) < PageSize {
				return
			}
		}
	}
}

// PassOverDamage logs an error that only names unreadable rows, and returns any other.
func PassOverDamage(ctx context.Context, log *slog.Logger, err error) error {
	damaged, ok := errors.AsType[*Damaged](err)
	if !ok {
		return err
	}
	guard.Log(ctx, log, slog.LevelError, "damaged rows passed over", "ids", damaged.IDs, "error", damaged.Err)
	return nil
}
