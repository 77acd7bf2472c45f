package sqlstore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/internal/store"
)

// Most changes are one record with one event. PostgreSQL can write both, and check
// their subject, in one statement, which concurrent changes can share: see [grouper].

// The types of [keyring.recordArguments] and [subjectArguments] in PostgreSQL.
const (
	changeableTypes = "text text text bigint bigint bigint boolean boolean boolean boolean boolean " +
		"text bytea bytea bytea bytea bytea bytea text bigint text text text text text boolean text "
	claimTypes   = changeableTypes + "text bytea bytea bytea bytea bytea bytea text text"
	swapTypes    = changeableTypes + "bigint"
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
	t[claimWithEvent], t[claimGroup] = withEvent(t[claimRecord], strings.Fields(claimTypes))
	t[swapWithEvent], t[swapGroup] = withEvent(t[swapRecord], strings.Fields(swapTypes))
}

// withEvent makes a write, whose parameters have those types, check its subject
// first, and add an event if it changes its row.
func withEvent(write string, types []string) (single, group string) {
	event := insertEvent + `SELECT ` + eventValues(len(types)) + ` FROM changed`
	both := `WITH changed AS (` + write + `), event AS (` + event + `) SELECT * FROM changed`
	types = slices.Concat(types, eventTypes[:], strings.Fields(subjectTypes))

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
	return b.db.nestsWrites && len(c.Records) == 1 && len(c.Events) == 1 && len(c.Requests)+len(c.Entries)+len(c.Uses)+len(c.Charges) == 0 &&
		c.Repeats == (store.Repeats{})
}

// nestedArguments are the parameters for a change's first record and first event.
func (b backend) nestedArguments(c store.Change) []any {
	return slices.Concat(b.db.keys.recordArguments(c.Records[0], c.Unless), b.db.keys.eventArguments(c.Events[0]), subjectArguments(c.Subject))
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
	args := b.nestedArguments(c)
	sendAlone := func() (stamp, error) { return b.db.write(ctx, s, args) }

	var written stamp
	var err error
	if g := b.db.groupers[s]; g != nil && isSmall(args) {
		written, err = g.write(&groupedWrite{ctx: ctx, rows: []string{r.ID}, args: args}, sendAlone)
	} else {
		written, err = sendAlone()
	}
	switch {
	case err == nil:
		c.Records = []store.Record{stampedRecord(r, written)}
		return c, nil
	case sqlState(err) == subjectErased:
		return c, store.ErrErased
	case sqlState(err) == notReadCommitted:
		b.db.hasStrictIsolation.Store(true)
		return c, errNeedsTransaction
	}
	return c, err
}
