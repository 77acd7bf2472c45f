package sqlstore

import (
	"context"
	"fmt"

	"github.com/toolcontract/toolcontract/internal/store"
)

const insertEntry = `INSERT INTO toolcontract_entries AS old (entry_key, subject_key, keeps, facts, personal, due, key_id, version) `

// entryColumns are in the order that a snapshot needs.
const entryColumns = `entry_key, {now}, key_id, subject_key, keeps, version, due, facts, personal, CAST(uses AS text)`

func (k keyring) scanEntry(scan scanFunc) (e store.Entry, err error) {
	var keyID *string
	var personal []byte
	err = scan(&e.Key, (*instant)(&e.AsOf), &keyID, (*text)(&e.SubjectKey), (*text)(&e.Keeps),
		&e.Version, (*instant)(&e.Due), &e.Facts, &personal, &e.Uses)
	if err == nil {
		e.Personal, err = k.readPersonalColumn(keyID, personal, func() binding { return entryBinding(e) })
	}
	if err != nil {
		return e, fmt.Errorf("entry %q: %w", e.Key, err)
	}
	return e, nil
}

func (k keyring) entryPersonal(e store.Entry) []byte {
	return k.personalColumn(e.Personal, func() binding { return entryBinding(e) })
}

func addEntryStatements(t *statementTexts) {
	const selectEntries = `SELECT ` + entryColumns + ` FROM toolcontract_entries `
	t[listEntries] = selectEntries + `WHERE entry_key >= $1 AND entry_key < $2 ORDER BY entry_key LIMIT $3`
	t[listDueEntries] = selectEntries + `WHERE due <= {now} ORDER BY due LIMIT $1`
	t[getEntryVersion] = `SELECT version FROM toolcontract_entries WHERE entry_key = $1`

	const insert = insertEntry + `VALUES ($1, $2, $3, $4, $5, {now} + $6, $7, {one}) `
	t[createEntry] = insert + `ON CONFLICT DO NOTHING RETURNING 1`
	t[overwriteEntry] = insert + `ON CONFLICT (entry_key) DO UPDATE SET
		subject_key = excluded.subject_key, keeps = excluded.keeps, facts = excluded.facts, personal = excluded.personal,
		due = excluded.due, key_id = excluded.key_id, version = old.version + 1 RETURNING 1`
	t[swapEntry] = `UPDATE toolcontract_entries SET
		subject_key = $2, keeps = $3, facts = $4, personal = $5, due = {now} + $6, key_id = $7, version = version + {one}
		WHERE entry_key = $1 AND version = $8 RETURNING 1`
	t[useEntry] = `UPDATE toolcontract_entries SET uses = uses + $3 WHERE entry_key = $1 AND version = $2 AND uses + $3 <= $4 RETURNING 1`
	t[deleteEntry] = `DELETE FROM toolcontract_entries
		WHERE entry_key = $1 AND (version = $2 OR $2 < 0) RETURNING 1`
}

// A prefix with prefixEnd after it is greater than every key that starts with the prefix, since no key has a '~'.
const prefixEnd = "~"

func (b backend) Entries(ctx context.Context, p store.EntryPage) ([]store.Entry, error) {
	if p.Due {
		l := listing[store.Entry]{statement: listDueEntries, scan: b.db.keys.scanEntry, id: func(e store.Entry) string { return e.Key }}
		return l.earliest(ctx, b.db, p.Limit)
	}
	if p.Prefix != "" && !isName(p.Prefix) {
		return nil, ctx.Err()
	}
	from := p.Prefix
	if p.After >= from {
		from = p.After + " " // No key lies between the two.
	}
	return query(ctx, b.db, listEntries, []any{from, p.Prefix + prefixEnd, p.Limit}, b.db.keys.scanEntry)
}

func (b backend) putEntry(ctx context.Context, e store.Entry) error {
	if e.Delete {
		return b.removeEntry(ctx, e)
	}
	args := b.entryArguments(e)
	switch e.Version {
	case 0:
		return b.db.changeOne(ctx, createEntry, args...)
	case store.AnyVersion:
		return b.db.changeOne(ctx, overwriteEntry, args...)
	default:
		return b.db.changeOne(ctx, swapEntry, append(args, e.Version)...)
	}
}

func (b backend) entryArguments(e store.Entry) []any {
	return []any{e.Key, lookup(e.SubjectKey), lookup(e.Keeps), e.Facts, b.db.keys.entryPersonal(e), e.TTL.Microseconds(), b.db.keys.idColumn()}
}

// useEntry adds up uses of one entry.
func (b backend) useEntry(ctx context.Context, uses []store.Use) error {
	all := store.Use{Key: uses[0].Key, Version: uses[0].Version, Most: uses[0].Most}
	for _, u := range uses {
		if u.Version != all.Version {
			return store.ErrConflict
		}
		all.Count, all.Most = all.Count+u.Count, min(all.Most, u.Most)
	}
	return b.db.changeOne(ctx, useEntry, all.Key, all.Version, all.Count, all.Most)
}

func (b backend) removeEntry(ctx context.Context, e store.Entry) error {
	switch e.Version {
	case 0:
		// The entry must not exist. Only an insert waits for a rival's that is not yet committed.
		if err := b.putEntry(ctx, store.Entry{Key: e.Key}); err != nil {
			return err
		}
		return b.db.changeOne(ctx, deleteEntry, e.Key, int64(1))
	case store.AnyVersion:
		return b.db.execAll(ctx, []any{e.Key, e.Version}, deleteEntry)
	default:
		return b.db.changeOne(ctx, deleteEntry, e.Key, e.Version)
	}
}
