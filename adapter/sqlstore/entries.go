package sqlstore

import (
	"context"
	"database/sql"

	"github.com/toolcontract/toolcontract/internal/store"
)

func (b backend) Entries(ctx context.Context, q store.EntryQuery) ([]store.Entry, error) {
	switch {
	case q.Due:
		return query(ctx, b.db, listDueEntries, []any{q.Limit}, scanEntry)
	case q.Prefix != "": // No key has a character after '~'.
		return query(ctx, b.db, listEntries, []any{max(q.Prefix, q.After), q.Prefix + "~", q.Limit}, scanEntry)
	}
	return query(ctx, b.db, getEntries, []any{lookup(q.Keys[0]), lookup(q.Keys[1]), lookup(q.Keys[2]), lookup(q.Keys[3])}, scanEntry)
}

func scanEntry(rows *sql.Rows) (e store.Entry, err error) {
	err = rows.Scan(&e.Key, (*text)(&e.SubjectKey), &e.Facts, &e.Personal, &e.Version, (*instant)(&e.Due), (*instant)(&e.AsOf))
	return e, err
}

func (b backend) putEntry(ctx context.Context, e store.Entry) error {
	s, args := deleteEntry, []any{e.Key, e.Version}
	if !e.Delete {
		s, args = putEntry, append(args, lookup(e.SubjectKey), e.Facts, e.Personal, e.TTL.Microseconds())
	}
	written, err := query(ctx, b.db, s, args, scanOne[any])
	if err == nil && written == nil {
		return store.ErrConflict
	}
	return err
}
