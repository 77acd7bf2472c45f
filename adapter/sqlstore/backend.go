package sqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"slices"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
)

// backend is the tables in format 2, as Config.Store uses them.
type backend struct{ db *database }

func (b backend) Operations() idempotency.Store { return operations(b) }
func (b backend) Approvals() approval.Store     { return approvals(b) }

func (b backend) Apply(ctx context.Context, c store.Change) (stored store.Change, err error) {
	if len(c.Records)+len(c.Requests) == 1 && len(c.Events)+len(c.Entries)+len(c.Charges) == 0 || b.fitsOneStatement(c) { // That needs no transaction.
		return b.apply(ctx, c)
	}
	err = b.db.transact(ctx, func(tx *database) (err error) {
		stored, err = backend{tx}.apply(ctx, c)
		return err
	})
	return stored, err
}

// fitsOneStatement reports whether the change is a record with its event, as most are, and the database can write both at once.
func (b backend) fitsOneStatement(c store.Change) bool {
	return b.db.nestsWrites && len(c.Records) == 1 && len(c.Events) == 1 && len(c.Requests)+len(c.Entries)+len(c.Charges) == 0
}

// apply adds the events last. It then holds the rows' locks, so the events of
// one operation or request are numbered in the order of their commits.
func (b backend) apply(ctx context.Context, c store.Change) (_ store.Change, err error) {
	c.Records, c.Requests = slices.Clone(c.Records), slices.Clone(c.Requests)
	if b.fitsOneStatement(c) {
		c.Records[0], err = operations(b).writeWithEvent(ctx, c.Records[0], c.Events[0])
		return c, err
	}
	for i, r := range c.Records {
		write := operations(b).Swap
		if r.Version == 0 {
			write = operations(b).Claim
		}
		if c.Records[i], err = write(ctx, r); err != nil {
			return c, err
		}
	}
	for i, r := range c.Requests {
		switch {
		case r.Delete:
			_, err = b.db.write(ctx, deleteApproval, []any{r.ID, r.Request.Version}, approval.ErrConflict)
		case r.ID == "":
			c.Requests[i].Request, err = approvals(b).Create(ctx, r.Request)
		default:
			c.Requests[i].Request, err = approvals(b).Swap(ctx, r.ID, r.Request)
		}
		if err != nil {
			return c, err
		}
	}
	// Locks are taken in order of key, so that no two changes wait for each other.
	for _, e := range slices.SortedFunc(slices.Values(c.Entries), func(a, b store.Entry) int { return cmp.Compare(a.Key, b.Key) }) {
		if err := b.putEntry(ctx, e); err != nil {
			return c, err
		}
	}
	for _, r := range c.Requests {
		if err := b.checkRoom(ctx, r); err != nil {
			return c, err
		}
	}
	for _, charge := range slices.SortedFunc(slices.Values(c.Charges), func(a, b store.Charge) int { return cmp.Compare(a.Key, b.Key) }) {
		if err := b.charge(ctx, charge); err != nil {
			return c, err
		}
	}
	return c, b.addEvents(ctx, c.Events)
}

// checkRoom counts the holder's requests, under the lock of an entry that exists for this alone.
func (b backend) checkRoom(ctx context.Context, r store.RequestChange) error {
	if r.Most == 0 {
		return nil
	}
	key := store.HolderKey(r.Request)
	if err := b.putEntry(ctx, store.Entry{Key: "holder " + key, Version: store.AnyVersion}); err != nil {
		return err
	}
	counts, err := query(ctx, b.db, countUnused, []any{key}, scanOne[int])
	if err == nil && counts[0] > r.Most {
		return store.ErrFull
	}
	return err
}

// ExpiredRequests leaves out damaged rows, and names them.
func (b backend) ExpiredRequests(ctx context.Context, limit int) ([]approval.Request, error) {
	var damaged store.Damaged
	all, err := query(ctx, b.db, listExpiredApprovals, []any{limit}, func(rows *sql.Rows) (approval.Request, error) {
		r, err := scanApproval(rows)
		if err != nil {
			damaged.IDs, damaged.Err, r.ID = append(damaged.IDs, r.ID), err, ""
		}
		return r, nil
	})
	if err == nil && damaged.Err != nil {
		err = &damaged
	}
	return slices.DeleteFunc(all, func(r approval.Request) bool { return r.ID == "" }), err
}

func (b backend) Erase(ctx context.Context, e store.Erasure) (unsettled []string, err error) {
	key := []any{store.Key(e.Tenant, e.Subject)}
	err = b.db.transact(ctx, func(tx *database) (err error) {
		if unsettled, err = query(ctx, tx, listUnsettledOfSubject, key, scanOne[string]); err != nil || unsettled != nil {
			return err
		}
		if err := tx.execAll(ctx, key, deleteReleasedOfSubject, stripOperations); err != nil {
			return err
		}
		withdrawn, err := query(ctx, tx, deleteUnusedOfSubject, key, scanApproval)
		if err != nil {
			return err
		}
		stripped, err := query(ctx, tx, stripEntries, key, scanEntry)
		if err == nil {
			err = backend{tx}.addEvents(ctx, e.Events(withdrawn, stripped))
		}
		if err != nil {
			return err
		}
		return tx.execAll(ctx, key, stripApprovals, stripEvents)
	})
	return unsettled, err
}

func scanOne[T any](rows *sql.Rows) (value T, err error) {
	err = rows.Scan(&value)
	return value, err
}

// execAll runs each statement with the same arguments.
func (db *database) execAll(ctx context.Context, args []any, all ...statement) error {
	for _, s := range all {
		if _, err := query(ctx, db, s, args, scanOne[any]); err != nil {
			return err
		}
	}
	return nil
}
