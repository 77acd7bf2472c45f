package sqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/toolcontract/toolcontract/internal/store"
)

// maxSharedNames is the most names that a query may have if it shares a statement, so that others do not wait for it.
const maxSharedNames = 32

// reading is a query, and the rows that have been found for it.
type reading struct {
	query store.Query
	found store.Snapshot
	// related are the rows of [relatedPart], of which the query may not select all.
	related []store.Record
	// damage is the error of the first row that could not be read.
	damage error
}

// Read may share a statement with concurrent reads. That is sent after all of them have begun, so none misses an earlier write.
func (b backend) Read(ctx context.Context, q store.Query) (store.Snapshot, error) {
	r := &reading{query: q}
	alone := func() error { return b.db.readAll(ctx, r) }
	var err error
	if b.db.reads != nil && countNames(q) <= maxSharedNames {
		err = b.db.reads.do(ctx, r, nil, alone)
	} else {
		err = alone()
	}
	if err != nil {
		return store.Snapshot{}, err
	}
	return r.result()
}

func countNames(q store.Query) int {
	return len(q.Operations) + len(q.Keys) + len(q.Intents) + len(q.Aliases) + len(q.Parents) + len(q.Requests) + len(q.RequestIntents) + len(q.Entries)
}

// sendReads reads for a group. If that fails, each member tries by itself, since a read can do no harm.
func (db *database) sendReads(ctx context.Context, members []*member[*reading]) {
	readings := make([]*reading, len(members))
	for i, m := range members {
		readings[i] = m.job
	}
	if err := db.readAll(ctx, readings...); err != nil {
		answerAll(members, errGoAlone)
		return
	}
	answerAll(members, nil)
}

// readAll gives each reading its rows, by one statement. A damaged row fails only the readings that want it.
func (db *database) readAll(ctx context.Context, readings ...*reading) error {
	parts, args := snapshotArguments(readings)
	err := db.whileBusy(ctx, func() error {
		for _, r := range readings {
			*r = reading{query: r.query}
		}
		scanner := snapshotScanner{keys: db.keys, readings: readings}
		return db.runOnce(ctx, readSnapshot+statement(parts), args, scanner.scan)
	})
	if err != nil {
		return fmt.Errorf("sqlstore: %w", err)
	}
	return nil
}

// snapshotScanner hands the rows of a snapshot's statement to their readings.
type snapshotScanner struct {
	keys     keyring
	readings []*reading
	// targets has a place for each column of the result.
	targets []any
}

func (s *snapshotScanner) scan(rows *sql.Rows) error {
	if s.targets == nil {
		columns, err := rows.Columns()
		if err != nil {
			return err
		}
		s.targets = make([]any, len(columns))
	}
	// The row is scanned twice: for its part, and then as a row of that part.
	var part, reader int64
	var clock instant
	if err := s.scanStart(rows, &part, &reader, ignored{}, &clock); err != nil {
		return err
	}
	if snapshotParts(part) == clockPart {
		for _, r := range s.readings {
			r.found.AsOf = time.Time(clock)
		}
		return nil
	}
	r := s.readings[reader]
	err := r.add(snapshotParts(part), s.keys, func(targets ...any) error {
		return s.scanStart(rows, append([]any{ignored{}, ignored{}}, targets...)...)
	})
	r.damage = cmp.Or(r.damage, err) // A failure of the connection is also in rows.Err.
	return nil
}

// scanStart scans the first columns of the row, and ignores the others.
func (s *snapshotScanner) scanStart(rows *sql.Rows, targets ...any) error {
	for i := copy(s.targets, targets); i < len(s.targets); i++ {
		s.targets[i] = ignored{}
	}
	return rows.Scan(s.targets...)
}

// add scans a row of a part.
func (r *reading) add(part snapshotParts, keys keyring, scan scanFunc) error {
	switch part {
	case recordsPart:
		record, err := keys.scanRecord(scan)
		r.found.Records = append(r.found.Records, record)
		return err
	case relatedPart:
		record, err := keys.scanRecord(scan)
		r.related = append(r.related, record)
		return err
	case requestsPart:
		request, err := keys.scanRequest(scan)
		r.found.Requests = append(r.found.Requests, request)
		return err
	default:
		entry, err := keys.scanEntry(scan)
		r.found.Entries = append(r.found.Entries, entry)
		return err
	}
}

// result returns each row once, though several names may have led to it.
// It gives all rows one time, because SQLite reads its clock anew for each.
func (r *reading) result() (store.Snapshot, error) {
	if r.damage != nil {
		return store.Snapshot{}, fmt.Errorf("sqlstore: %w: %w", store.ErrUnreadable, r.damage)
	}
	found := r.found
	found.Records = append(found.Records, selectRelated(r.query, r.related, found.AsOf)...)
	found.Records = distinct(found.Records, func(r *store.Record) string { return r.ID })
	found.Requests = distinct(found.Requests, func(r *store.Request) string { return r.ID })
	found.Entries = distinct(found.Entries, func(e *store.Entry) string { return e.Key })
	for i := range found.Records {
		found.Records[i].AsOf = found.AsOf
	}
	for i := range found.Requests {
		found.Requests[i].AsOf = found.AsOf
	}
	for i := range found.Entries {
		found.Entries[i].AsOf = found.AsOf
	}
	return found, nil
}

// distinct keeps the first row of each name, in place.
func distinct[Row any](rows []Row, name func(*Row) string) []Row {
	if len(rows) < 2 {
		return rows
	}
	seen := make(map[string]bool, len(rows))
	kept := rows[:0]
	for i := range rows {
		key := name(&rows[i])
		if !seen[key] {
			seen[key] = true
			kept = append(kept, rows[i])
		}
	}
	return kept
}
