package operation

import (
	"context"
	"iter"
	"log/slog"
	"slices"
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

// Prune removes what has expired. The tables take turns, a page at a time, so that none can hold up another.
func (l *Ledger) Prune(ctx context.Context) (err error) {
	table := func(table store.Table) func(context.Context, int) (int, error) {
		return func(ctx context.Context, limit int) (int, error) {
			return awaitLimited(ctx, l.Backend.Prune, store.Pruning{Table: table, Limit: limit, Age: l.HistoryRetention})
		}
	}
	entriesAndRecords := func(ctx context.Context, limit int) (int, error) {
		if n, err := l.sweepEntries(ctx, limit); err != nil || n == limit { // A record that an entry keeps must not go.
			return n, err
		}
		return table(store.Records)(ctx, limit)
	}
	left := []func(context.Context, int) (int, error){entriesAndRecords, l.pruneRequests, table(store.Charges), table(store.Events)}
	for len(left) > 0 {
		left = slices.DeleteFunc(left, func(prune func(context.Context, int) (int, error)) bool {
			n, pageErr := prune(ctx, batch)
			err = errors.Join(err, l.passOverDamage(ctx, pageErr))
			return pageErr != nil || n < batch
		})
	}
	return err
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
