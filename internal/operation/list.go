package operation

import (
	"context"
	"iter"
	"log/slog"
	"time"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
)

// batch is how many rows one call to list or prune handles.
const batch = 500

// StoreLimit is the deadline of a store call that has no tool's timeout to go by.
const StoreLimit = 15 * time.Second

// Unsettled yields each record, of the page's tenants, that is unknown or whose lease has expired.
func (l *Ledger) Unsettled(ctx context.Context, page store.Page) iter.Seq2[store.Record, error] {
	rows := listAll(ctx, l, page.After, func(ctx context.Context, after string) ([]store.Record, error) {
		page.After, page.Limit = after, batch
		return l.Backend.Unsettled(ctx, page)
	}, func(r store.Record) string { return r.ID })
	return func(yield func(store.Record, error) bool) {
		for r, err := range rows {
			if (err != nil || r.State == idempotency.Unknown || r.Expired()) && !yield(r, err) {
				return
			}
		}
	}
}

// Pending yields the pending requests of the page's tenant.
func (l *Ledger) Pending(ctx context.Context, page store.Page) iter.Seq2[store.Request, error] {
	return listAll(ctx, l, page.After, func(ctx context.Context, after string) ([]store.Request, error) {
		page.After, page.Limit = after, batch
		return l.Backend.Pending(ctx, page)
	}, func(r store.Request) string { return r.ID })
}

// listAll yields the rows of one page after another. An error ends it.
func listAll[T any](ctx context.Context, l *Ledger, start string, list func(context.Context, string) ([]T, error), id func(T) string) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for after := start; ; {
			limited, cancel := context.WithTimeout(ctx, StoreLimit)
			rows, err := list(limited, after)
			cancel()
			if err = l.passOverDamage(ctx, err); err != nil {
				var none T
				yield(none, err)
				return
			}
			for _, row := range rows {
				if after = id(row); !yield(row, nil) {
					return
				}
			}
			if len(rows) < batch {
				return
			}
		}
	}
}

// prune calls a store's Prune until nothing is left.
func (l *Ledger) prune(ctx context.Context, prune func(context.Context, int) (int, error)) error {
	for {
		limited, cancel := context.WithTimeout(ctx, StoreLimit)
		n, err := prune(limited, batch)
		cancel()
		if err != nil || n < batch {
			return l.passOverDamage(ctx, err)
		}
	}
}

func (l *Ledger) pruneTable(ctx context.Context, table store.Table) error {
	return l.prune(ctx, func(ctx context.Context, limit int) (int, error) {
		return l.Backend.Prune(ctx, store.Pruning{Table: table, Limit: limit, Age: l.HistoryRetention})
	})
}

// passOverDamage logs an error that only names unreadable rows, and returns any other.
func (l *Ledger) passOverDamage(ctx context.Context, err error) error {
	damaged, ok := errors.AsType[*store.Damaged](err)
	if !ok {
		return err
	}
	l.log(ctx, slog.LevelError, "damaged rows passed over", "ids", damaged.IDs, "error", damaged.Err)
	return nil
}
