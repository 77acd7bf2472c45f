package sqlstore

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/toolcontract/toolcontract/internal/store"
)

// A snapshot is read by one statement, since both databases answer a statement
// from one moment. It is a UNION ALL of the parts that the query needs, and of a
// last row that has only the clock.
//
// So that one result can hold rows of three tables, the columns of an entry have
// the same types as the first columns of a request, and those of a request as the
// first of a record. The shorter rows are filled up with NULL.

// snapshotParts is a set of the parts of a [store.Query]. Each row of the result starts with its part.
type snapshotParts int

const (
	recordsPart snapshotParts = 1 << iota
	// relatedPart has the records that are found by an alias, by their parent, or as possible repeats.
	relatedPart
	requestsPart
	entriesPart
	prefixPart

	allParts  = recordsPart | relatedPart | requestsPart | entriesPart | prefixPart
	clockPart = snapshotParts(0)
)

// clockColumns have the clock where every other row has it.
const clockColumns = `NULL, {now}`

func addSnapshotStatements(t *statementTexts, d dialect) {
	for parts := range allParts + 1 {
		t[readSnapshot+statement(parts)] = snapshotStatement(d, parts)
	}
}

// snapshotStatement takes the parameters that [snapshotArguments] returns.
func snapshotStatement(d dialect, parts snapshotParts) string {
	parameters := 0
	nextParameter := func() string {
		parameters++
		return fmt.Sprint("$", parameters)
	}
	// names selects an expression for each value in the next list.
	names := func(expression string) string {
		return `SELECT ` + expression + ` AS name FROM ` + fmt.Sprintf(d.listValues, nextParameter())
	}
	lookUp := func(table, column string, names ...string) string {
		return ` FROM (` + strings.Join(names, ` UNION ALL `) + `) AS wanted ` + fmt.Sprintf(d.joinByName, table, column)
	}

	var selects []string
	width := 0
	// The widest row must be added first. It gives the others' NULLs their types.
	add := func(part snapshotParts, columns, from string) {
		count := strings.Count(columns, ",") + 1
		width = max(width, count)
		selects = append(selects, fmt.Sprintf(`SELECT %d, %s%s%s`, part, columns, strings.Repeat(", NULL", width-count), from))
	}
	if parts&recordsPart != 0 {
		add(recordsPart, recordColumns, lookUp("toolcontract_operations", "id",
			names(`value`),
			names(`(SELECT operation FROM toolcontract_keys WHERE digest = value)`),
			names(`(SELECT id FROM toolcontract_operations WHERE is_open AND intent = value)`)))
	}
	if parts&relatedPart != 0 {
		var ids []string
		for _, condition := range relatedConditions() {
			ids = append(ids, `SELECT id AS name`+lookUp("toolcontract_operations", condition, names(`value`)))
		}
		add(relatedPart, recordColumns, lookUp("toolcontract_operations", "id", ids...))
	}
	if parts&requestsPart != 0 {
		add(requestsPart, requestColumns, lookUp("toolcontract_approvals", "id",
			names(`value`),
			names(`(SELECT id FROM toolcontract_approvals WHERE intent = value)`)))
	}
	if parts&entriesPart != 0 {
		add(entriesPart, entryColumns, lookUp("toolcontract_entries", "entry_key", names(`value`)))
	}
	if parts&prefixPart != 0 {
		add(prefixPart, entryColumns, ` FROM toolcontract_entries WHERE entry_key >= `+nextParameter()+` AND entry_key < `+nextParameter())
	}
	add(clockPart, clockColumns, "")
	return strings.Join(selects, "\nUNION ALL ")
}

// snapshotArguments returns the parts that q needs, and their parameters.
func snapshotArguments(q store.Query) (parts snapshotParts, args []any) {
	add := func(part snapshotParts, lists ...[]string) {
		isNeeded := slices.ContainsFunc(lists, func(list []string) bool { return slices.ContainsFunc(list, isName) })
		if !isNeeded {
			return
		}
		parts |= part
		for _, list := range lists {
			args = append(args, nameList(list))
		}
	}
	add(recordsPart, q.Operations, q.Keys, q.Intents)
	add(relatedPart, relatedNames(q)...)
	add(requestsPart, q.Requests, q.RequestIntents)
	add(entriesPart, q.Entries)
	if isName(q.Prefix) {
		parts |= prefixPart
		args = append(args, q.Prefix, prefixEnd(q.Prefix))
	}
	return parts, args
}

func (b backend) Read(ctx context.Context, q store.Query) (store.Snapshot, error) {
	parts, args := snapshotArguments(q)
	var reader snapshotReader
	err := b.db.whileBusy(ctx, func() error {
		reader = snapshotReader{keys: b.db.keys}
		return b.db.runOnce(ctx, readSnapshot+statement(parts), args, reader.scan)
	})
	if err != nil {
		return store.Snapshot{}, fmt.Errorf("sqlstore: %w", err)
	}
	return reader.finish(q), nil
}

// snapshotReader gathers the rows of a snapshot's statement.
type snapshotReader struct {
	keys  keyring
	found store.Snapshot
	// related are the rows of [relatedPart], of which the query may not select all.
	related []store.Record
	// targets has a place for each column of the result.
	targets []any
}

func (s *snapshotReader) scan(rows *sql.Rows) error {
	if s.targets == nil {
		columns, err := rows.Columns()
		if err != nil {
			return err
		}
		s.targets = make([]any, len(columns))
	}
	// The row is scanned twice: for its part, and then as a row of that part.
	var part int64
	var clock instant
	if err := s.scanStart(rows, &part, ignored{}, &clock); err != nil {
		return err
	}
	rest := func(targets ...any) error {
		return s.scanStart(rows, append([]any{ignored{}}, targets...)...)
	}
	switch snapshotParts(part) {
	case recordsPart:
		r, err := s.keys.scanRecord(rest)
		s.found.Records = append(s.found.Records, r)
		return err
	case relatedPart:
		r, err := s.keys.scanRecord(rest)
		s.related = append(s.related, r)
		return err
	case requestsPart:
		r, err := s.keys.scanRequest(rest)
		s.found.Requests = append(s.found.Requests, r)
		return err
	case entriesPart, prefixPart:
		e, err := s.keys.scanEntry(rest)
		s.found.Entries = append(s.found.Entries, e)
		return err
	default:
		s.found.AsOf = time.Time(clock)
		return nil
	}
}

// scanStart scans the first columns of the row, and ignores the others.
func (s *snapshotReader) scanStart(rows *sql.Rows, targets ...any) error {
	for i := copy(s.targets, targets); i < len(s.targets); i++ {
		s.targets[i] = ignored{}
	}
	return rows.Scan(s.targets...)
}

// finish returns each row once, though several names may have led to it.
// It gives all rows one time, because SQLite reads its clock anew for each.
func (s *snapshotReader) finish(q store.Query) store.Snapshot {
	found := s.found
	found.Records = append(found.Records, selectRelated(q, s.related, found.AsOf)...)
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
	return found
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
