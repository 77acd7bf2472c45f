package sqlstore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/internal/store"
)

// Most changes are one record with one event, and a claim in a turn adds one new entry. PostgreSQL can write
// these, and check their subject, in one statement, which concurrent changes can share: see [grouper].

// The types of [keyring.recordArguments], [backend.entryArguments] and [subjectArguments] in PostgreSQL.
const (
	changeableTypes = "text text text bigint bigint bigint boolean boolean boolean boolean boolean " +
		"text bytea bytea bytea bytea bytea bytea text bigint text text text text text boolean text "
	claimTypes   = changeableTypes + "text bytea bytea bytea bytea bytea bytea text text"
	swapTypes    = changeableTypes + "bigint"
	entryTypes   = "text text text bytea bytea bigint text"
	subjectTypes = "bigint text bigint"
)

// The codes with which the function toolcontract_check_subject fails its statement.
const (
	subjectErased    = "TC001"
	notReadCommitted = "TC002"
)

// errNeedsTransaction says that nothing was written, because the connection's
// isolation level would hide from the statement an erasure that it had waited for.
var errNeedsTransaction = errors.New("the subject cannot be checked in one statement")

func addNestedStatements(t *statementTexts) {
	t[claimWithEvent], t[claimGroup] = withEvent(t[claimRecord], strings.Fields(claimTypes), true)
	t[swapWithEvent], t[swapGroup] = withEvent(t[swapRecord], strings.Fields(swapTypes), false)
}

// withEvent makes a write, whose parameters have those types, check its subject
// first, and add an event if it changes its row. With takesEntry it may add an entry too.
func withEvent(write string, types []string, takesEntry bool) (single, group string) {
	both := `WITH changed AS (` + write + `), event AS (` + insertEvent + `SELECT ` + eventValues(len(types)) + ` FROM changed)`
	types = slices.Concat(types, eventTypes[:])
	if takesEntry {
		// If the entry is there already, its primary key fails the whole statement.
		n := len(types)
		both += fmt.Sprintf(`, entry AS (%sSELECT $%d, $%d, $%d, $%d, $%d, {now} + $%d, $%d, 1 FROM changed WHERE $%[2]d::text IS NOT NULL)`,
			insertEntry, n+1, n+2, n+3, n+4, n+5, n+6, n+7)
		types = append(types, strings.Fields(entryTypes)...)
	}
	both += ` SELECT * FROM changed`
	types = append(types, strings.Fields(subjectTypes)...)

	// The function is not called if its arguments are NULL. As a subquery, it is called before any row is looked at.
	last := len(types)
	check := fmt.Sprintf(`toolcontract_check_subject($%d, $%d, $%d) IS NOT FALSE`, last-2, last-1, last)
	single = strings.Replace(both, "{and subject stands}", `AND (SELECT `+check+`)`, 1)
	return single, forGroup(both, check, types)
}

func subjectArguments(s store.SubjectVersion) []any {
	if s.Key == "" {
		return []any{nil, nil, nil}
	}
	return []any{subjectLock(s.Key), store.ErasureKey(s.Key), s.Erasures}
}

// isRecordWithEvent reports whether the change has the shape that [backend.applyNested] takes.
func (b backend) isRecordWithEvent(c store.Change) bool {
	return b.db.nestsWrites && len(c.Records) == 1 && len(c.Events) == 1 && (len(c.Entries) == 0 || isClaimWithEntry(c)) &&
		len(c.Requests)+len(c.Uses)+len(c.Charges) == 0 && c.Repeats == (store.Repeats{})
}

// isClaimWithEntry reports whether the change's first record is new, and so is its only entry.
func isClaimWithEntry(c store.Change) bool {
	return c.Records[0].Version == 0 && len(c.Entries) == 1 && c.Entries[0].Version == 0 && !c.Entries[0].Delete
}

// nestedWrite writes a record with an event.
type nestedWrite struct {
	id string
	// args are those of the statement that would write it alone.
	args  []any
	stamp stamp
}

func (w *nestedWrite) isMade() bool { return w.stamp.version != 0 }

// nestedWriteOf returns the write of a change's first record and first event, and of its entry if [isClaimWithEntry].
func (b backend) nestedWriteOf(c store.Change) *nestedWrite {
	keys := b.db.keys
	var entry []any
	switch {
	case isClaimWithEntry(c):
		entry = b.entryArguments(c.Entries[0])
	case c.Records[0].Version == 0:
		entry = make([]any, strings.Count(entryTypes, " ")+1)
	}
	args := slices.Concat(keys.recordArguments(c.Records[0], c.Unless), keys.eventArguments(c.Events[0]), entry, subjectArguments(c.Subject))
	return &nestedWrite{id: c.Records[0].ID, args: args}
}

// applyNested makes the change in one statement, if it can together with concurrent ones.
func (b backend) applyNested(ctx context.Context, c store.Change) (store.Change, error) {
	if c.Subject.Key != "" && b.db.hasStrictIsolation.Load() {
		return c, errNeedsTransaction
	}
	r := c.Records[0]
	s := swapWithEvent
	if r.Version == 0 {
		s = claimWithEvent
	}
	w := b.nestedWriteOf(c)
	sendAlone := func() (err error) {
		w.stamp, err = b.db.write(ctx, s, w.args)
		return err
	}

	rows := []string{w.id}
	for _, e := range c.Entries {
		rows = append(rows, e.Key)
	}

	var err error
	if g := b.db.groupers[s]; g != nil && isSmall(w.args) {
		err = g.do(ctx, w, rows, sendAlone)
	} else {
		err = sendAlone()
	}
	switch {
	case err == nil:
		c.Records = []store.Record{stampedRecord(r, w.stamp)}
		return c, nil
	case sqlState(err) == subjectErased:
		return c, store.ErrErased
	case sqlState(err) == notReadCommitted:
		b.db.hasStrictIsolation.Store(true)
		return c, errNeedsTransaction
	}
	return c, err
}
