package sqlstore

import (
	"context"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/internal/store"
)

// Most changes are one record with one event. PostgreSQL can write both in one
// statement, which concurrent changes can then share: see [grouper].

// The types of [recordArguments] in PostgreSQL.
const (
	changeableTypes = "text text text bigint bigint bigint boolean boolean boolean boolean boolean " +
		"text bytea bytea bytea bytea bytea bytea text bigint "
	claimTypes = changeableTypes + "text bytea bytea bytea bytea bytea bytea text"
	swapTypes  = changeableTypes + "bigint"
)

func addNestedStatements(t *statementTexts) {
	t[claimWithEvent], t[claimGroup] = withEvent(t[claimRecord], strings.Fields(claimTypes))
	t[swapWithEvent], t[swapGroup] = withEvent(t[swapRecord], strings.Fields(swapTypes))
}

// withEvent makes a write, whose parameters have those types, add an event too if it changes its row.
func withEvent(write string, types []string) (single, group string) {
	event := insertEvent + `SELECT ` + eventValues(len(types)) + ` FROM changed`
	single = `WITH changed AS (` + write + `), event AS (` + event + `) SELECT * FROM changed`
	return single, forGroup(single, slices.Concat(types, eventTypes[:]))
}

// isRecordWithEvent reports whether [backend.putRecordWithEvent] can write the change's rows.
func (b backend) isRecordWithEvent(c store.Change) bool {
	return b.db.nestsWrites && len(c.Records) == 1 && len(c.Events) == 1 && len(c.Requests)+len(c.Entries)+len(c.Charges) == 0
}

// putRecordWithEvent claims or swaps r, adds the event, and returns r as stored.
func (b backend) putRecordWithEvent(ctx context.Context, r store.Record, e store.Event) (store.Record, error) {
	s := swapWithEvent
	if r.Version == 0 {
		s = claimWithEvent
	}
	args := append(recordArguments(r), eventArguments(e)...)
	send := func() (stamp, error) { return b.db.write(ctx, s, args) }

	var written stamp
	var err error
	if g := b.db.groupers[s]; g != nil && isSmall(args) {
		written, err = g.write(&groupedWrite{ctx: ctx, id: r.ID, args: args}, send)
	} else {
		written, err = send()
	}
	return stampedRecord(r, written), err
}
