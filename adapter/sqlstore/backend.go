package sqlstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/toolcontract/toolcontract/internal/store"
)

// backend is the tables, as a [store.Backend] and a [store.Transactor].
type backend struct{ db *database }

// errFirstRecord is the conflict of a change's first record, before which nothing is written.
var errFirstRecord = fmt.Errorf("%w", store.ErrConflict)

func (b backend) Apply(ctx context.Context, c store.Change) (stored store.Change, err error) {
	if isOneRow(c) {
		return b.apply(ctx, c)
	}
	if b.isRecordWithEvent(c) {
		stored, err = b.applyNested(ctx, c)
		if !errors.Is(err, errNeedsTransaction) {
			return stored, err
		}
	}
	return b.applyInTransaction(ctx, c)
}

// isOneRow reports whether the change is one statement, which needs no transaction round it.
func isOneRow(c store.Change) bool {
	if len(c.Records)+len(c.Requests)+len(c.Entries) != 1 || len(c.Uses)+len(c.Charges)+len(c.Events) != 0 || c.Subject.Key != "" {
		return false
	}
	if c.Repeats != (store.Repeats{}) {
		return false
	}
	// A deletion is synced only in a transaction.
	return !slices.ContainsFunc(c.Requests, func(r store.RequestChange) bool { return r.Delete || r.Most != 0 }) &&
		!slices.ContainsFunc(c.Entries, func(e store.Entry) bool { return e.Delete })
}

// apply writes the tables in a fixed order, and entries and charges in order of
// key, so that two changes seldom wait for each other's locks. It adds the events
// last. It then holds the rows' locks, so the events of one operation or request
// are numbered in the order of their commits.
func (b backend) apply(ctx context.Context, c store.Change) (store.Change, error) {
	if err := b.checkSubject(ctx, c.Subject); err != nil {
		return c, err
	}
	if err := b.lockHolders(ctx, c.Requests); err != nil {
		return c, err
	}
	if b.isRecordWithEvent(c) {
		checked := c
		checked.Subject = store.SubjectVersion{}
		stored, err := b.applyNested(ctx, checked)
		stored.Subject = c.Subject
		return stored, markFirstRecord(err)
	}

	stored := c
	var err error
	stored.Records = slices.Clone(c.Records)
	for i, r := range c.Records {
		stored.Records[i], err = b.putRecord(ctx, r, c.Unless)
		if i == 0 {
			err = markFirstRecord(err)
		}
		if err != nil {
			return c, err
		}
	}
	stored.Requests = slices.Clone(c.Requests)
	for i, r := range c.Requests {
		stored.Requests[i].Request, err = b.putRequest(ctx, r)
		if err != nil {
			return c, err
		}
	}
	for _, e := range sortedBy(c.Entries, func(e store.Entry) string { return e.Key }) {
		if err := b.putEntry(ctx, e); err != nil {
			return c, err
		}
	}
	for _, r := range c.Requests {
		if err := b.checkRoom(ctx, r); err != nil {
			return c, err
		}
	}
	if err := b.checkRepeats(ctx, c); err != nil {
		return c, err
	}
	for uses := range runsBy(c.Uses, func(u store.Use) string { return u.Key }) {
		if err := b.useEntry(ctx, uses); err != nil {
			return c, err
		}
	}
	for charges := range runsBy(c.Charges, func(c store.Charge) string { return c.Key }) {
		if err := b.charge(ctx, charges); err != nil {
			return c, err
		}
	}
	return stored, b.addEvents(ctx, c.Events)
}

func markFirstRecord(err error) error {
	if errors.Is(err, store.ErrConflict) {
		return errFirstRecord
	}
	return err
}

func sortedBy[T any](rows []T, key func(T) string) []T {
	return slices.SortedStableFunc(slices.Values(rows), func(a, b T) int { return cmp.Compare(key(a), key(b)) })
}

// runsBy yields the rows of each key together, in order of key.
func runsBy[T any](rows []T, key func(T) string) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		for left := sortedBy(rows, key); len(left) > 0; {
			n := 1
			for n < len(left) && key(left[n]) == key(left[0]) {
				n++
			}
			if !yield(left[:n]) {
				return
			}
			left = left[n:]
		}
	}
}

func (b backend) Prune(ctx context.Context, p store.Pruning) (int, error) {
	p.Limit = max(p.Limit, 0) // SQLite takes a negative limit for none.
	switch p.Table {
	case store.Records:
		return b.pruneRecords(ctx, p.Limit)
	case store.Charges:
		return b.pruneCharges(ctx, p.Limit)
	case store.Events:
		return b.pruneEvents(ctx, p)
	}
	return 0, fmt.Errorf("sqlstore: there is no table %q", p.Table)
}
