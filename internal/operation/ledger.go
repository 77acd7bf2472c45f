// Package ledger applies the rules of package idempotency to a store that may
// be contended, slow or down, and whose answers may be lost.
package operation

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/retry"
)

// Ledger is one Executor's use of a store.
type Ledger struct {
	Store     idempotency.Store
	Retention time.Duration
	Log       *slog.Logger
	Local     Local
}

// View is what a call's key and intent lead to. Either may be nil, and both may
// be the same record.
type View struct {
	ByKey, ByIntent *idempotency.Record
}

// Same reports whether nothing happened between two views.
func (v View) Same(w View) bool {
	same := func(a, b *idempotency.Record) bool {
		return a == b || a != nil && b != nil && a.ID == b.ID && a.Version == b.Version
	}
	return same(v.ByKey, w.ByKey) && same(v.ByIntent, w.ByIntent)
}

// Look reads the view of a key, which may be empty, and an intent.
func (l *Ledger) Look(ctx context.Context, key, intent string) (View, error) {
	records, err := l.Store.Get(ctx, idempotency.Query{Key: key, Intent: intent})
	var v View
	for i, r := range records {
		if slices.Contains(r.Keys, key) {
			v.ByKey = &records[i]
		}
		if r.Open && r.Intent == intent {
			v.ByIntent = &records[i]
		}
	}
	return v, err
}

// ErrGone says that there is no such record.
var ErrGone = errors.New("no such operation")

// Get reads one record.
func (l *Ledger) Get(ctx context.Context, id string) (idempotency.Record, error) {
	records, err := l.Store.Get(ctx, idempotency.Query{ID: id})
	if err != nil {
		return idempotency.Record{}, err
	}
	if len(records) == 0 {
		return idempotency.Record{}, ErrGone
	}
	return records[0], nil
}

// Released reports whether an operation is on record as having had no effect.
// One that was pruned is not.
func (l *Ledger) Released(ctx context.Context, id string) (bool, error) {
	r, err := l.Get(ctx, id)
	if errors.Is(err, ErrGone) {
		return false, nil
	}
	return r.State == idempotency.Released, err
}

// Claim stores a record that was just started. If it lost a race, it returns
// idempotency.ErrConflict and the view that it lost to.
func (l *Ledger) Claim(ctx context.Context, r idempotency.Record, key string) (idempotency.Record, View, error) {
	write := l.Store.Swap
	if r.Version == 0 {
		write = l.Store.Claim
	}
	claimed, err := write(ctx, r)
	if err == nil {
		return claimed, View{}, nil
	}
	// The write may have happened and its answer been lost. Only the sight of
	// this very attempt permits a run.
	var view View
	if readErr := retry.Do(ctx, func(ctx context.Context) (err error) {
		view, err = l.Look(ctx, key, r.Intent)
		return err
	}); readErr != nil {
		return r, view, fmt.Errorf("reading back a claim that failed with %q: %w", err.Error(), readErr)
	}
	if own := view.ByIntent; own != nil && own.Attempt == r.Attempt && own.State == idempotency.Running {
		return *own, view, nil
	}
	return r, view, err
}

// Join stores key as an alias of r. Like Detach and Close, it returns
// idempotency.ErrConflict if r has changed since it was read.
func (l *Ledger) Join(ctx context.Context, r idempotency.Record, key string) (idempotency.Record, error) {
	if key == "" {
		return r, nil
	}
	r.Keys = append(slices.Clip(r.Keys), key)
	return l.Store.Swap(ctx, r)
}

// Detach takes key off a released record, so that it can lead to another.
func (l *Ledger) Detach(ctx context.Context, r idempotency.Record, key string) error {
	r.Keys = slices.DeleteFunc(slices.Clone(r.Keys), func(k string) bool { return k == key })
	_, err := l.Store.Swap(ctx, r)
	return err
}

// Close ends a settled record's hold on its intent.
func (l *Ledger) Close(ctx context.Context, r idempotency.Record) error {
	r.Open = false
	_, err := l.Store.Swap(ctx, r)
	return err
}

// Collect closes a done record whose retry is about to be answered. It is
// final, so it does not fail: if the record stays open, the next new key is
// answered the same, which is safe.
func (l *Ledger) Collect(ctx context.Context, r idempotency.Record) {
	_, err := l.update(ctx, r, func(r idempotency.Record) (idempotency.Record, bool) {
		wasOpen := r.Open
		r.Open = false
		return r, wasOpen
	})
	if err != nil {
		l.Log.WarnContext(ctx, "operation stays open to one more retry", "operation", r.ID, "error", err)
	}
}

// update swaps in a change of r, and makes the change again on a fresh copy for
// as long as others get in first. It returns the record as it then stands.
func (l *Ledger) update(ctx context.Context, r idempotency.Record, change func(idempotency.Record) (idempotency.Record, bool)) (idempotency.Record, error) {
	for {
		next, changed := change(r)
		if !changed {
			return r, nil
		}
		stored, err := l.Store.Swap(ctx, next)
		if err == nil {
			return stored, nil
		}
		if errors.Is(err, idempotency.ErrConflict) {
			stored, err = l.Get(ctx, r.ID)
		}
		if err != nil {
			return r, err
		}
		r = stored
	}
}

// Unsettled calls visit for each record, of the page's tenants, that is unknown
// or whose lease has expired.
func (l *Ledger) Unsettled(ctx context.Context, page idempotency.Page, visit func(idempotency.Record)) error {
	page.Limit = retry.Batch
	for {
		records, err := l.Store.List(ctx, page)
		if err != nil {
			return err
		}
		for _, r := range records {
			if err := ctx.Err(); err != nil {
				return err
			}
			if r.State == idempotency.Unknown || r.Expired() {
				visit(r)
			}
			page.After = r.ID
		}
		if len(records) < page.Limit {
			return nil
		}
	}
}
