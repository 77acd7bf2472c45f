package sqlstore

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/toolcontract/toolcontract/internal/store"
)

// Concurrent changes that need a transaction share one, and so a commit. A row that all of
// them want, such as a budget's total, is then locked once. If any of them is refused, the
// transaction is rolled back and each is made alone, so each gets the answer that it would have had.

const (
	// togetherWait is the longest that changes wait for the transaction before theirs, which may be stuck.
	togetherWait = 250 * time.Millisecond
	// A larger change goes alone, so that others do not wait for it.
	maxTogetherRows  = 8
	maxTogetherBytes = 16 << 10
)

func addTogetherStatements(t *statementTexts) {
	t[waitLongerForLocks] = `SELECT set_config('lock_timeout', '500ms', true)`
	t[createEntries] = insertEntry + `SELECT p1, p2, p3, p4, p5, {now} + p6, p7, 1 FROM ` + givenRows(strings.Fields(entryTypes)) + ` ON CONFLICT DO NOTHING RETURNING 1`
	t[addCharges] = `INSERT INTO toolcontract_charges (budget_key, operation, amount, ends)
		SELECT p1, p2, p3, {now} + p4 FROM ` + givenRows([]string{"text", "text", "bigint", "bigint"}) + ` ON CONFLICT DO NOTHING RETURNING 1`
}

// applyInTransaction makes the change in a transaction, if it can together with concurrent ones.
func (b backend) applyInTransaction(ctx context.Context, c store.Change) (stored store.Change, err error) {
	alone := func() error {
		return b.db.transact(ctx, func(tx *database) (err error) {
			stored, err = backend{tx}.apply(ctx, c)
			return err
		})
	}
	stored = c
	if b.db.transactions != nil && isSmallChange(c) {
		err = b.db.transactions.do(ctx, &stored, rowsOf(c), alone)
	} else {
		err = alone()
	}
	return stored, err
}

func isSmallChange(c store.Change) bool {
	size := 0
	for _, r := range c.Records {
		size += len(r.Arguments) + len(r.Output) + len(r.Content)
	}
	for _, r := range c.Requests {
		size += len(r.Request.Arguments)
	}
	for _, e := range c.Entries {
		size += len(e.Facts) + len(e.Personal)
	}
	return size <= maxTogetherBytes && len(c.Records)+len(c.Requests)+len(c.Entries) <= maxTogetherRows
}

// rowsOf names the rows that no other change of a group may write.
func rowsOf(c store.Change) (rows []string) {
	for _, r := range c.Records {
		rows = append(rows, r.ID)
		if r.Open {
			rows = append(rows, "open "+r.Intent)
		}
	}
	for _, r := range c.Requests {
		rows = append(rows, "request "+r.Request.Intent)
	}
	for _, e := range c.Entries {
		rows = append(rows, e.Key)
	}
	return rows
}

// sendTogether makes the changes of a group in one transaction.
func (db *database) sendTogether(ctx context.Context, members []*member[*store.Change]) {
	tx, err := db.begin(ctx, ownLimit, db.ownOptions, db.limitLockWaits)
	if err != nil {
		answerAll(members, errGoAlone)
		return
	}
	defer tx.end()

	// Those that have given up while the transaction waited to begin are left out.
	var waiting []*member[*store.Change]
	var changes []store.Change
	for _, m := range members {
		if m.ctx.Err() != nil {
			m.err = errGoAlone
			continue
		}
		waiting, changes = append(waiting, m), append(changes, *m.job)
	}
	if err := (backend{db.inside(tx.run)}).applyTogether(ctx, changes); err != nil {
		answerAll(waiting, errGoAlone)
		return
	}
	switch err := tx.Commit(); {
	case err == nil:
		for i, m := range waiting {
			*m.job, m.err = changes[i], nil
		}
	case db.mayLieWithOneRow(err):
		answerAll(waiting, errGoAlone)
	default:
		answerAll(waiting, fmt.Errorf("sqlstore: %w", err))
	}
}

// applyTogether makes changes that write different rows, and replaces each with its stored form.
func (b backend) applyTogether(ctx context.Context, changes []store.Change) error {
	// left is what each change has yet to write by itself. shared is written for all.
	left := slices.Clone(changes)
	var shared store.Change
	if b.db.nestsWrites {
		if err := b.putRecordsTogether(ctx, changes, left); err != nil {
			return err
		}
		if err := b.createEntriesTogether(ctx, left); err != nil {
			return err
		}
	}
	for i, c := range left {
		shared.Add(store.Change{Uses: c.Uses, Charges: c.Charges})
		c.Uses, c.Charges, c.Repeats = nil, nil, store.Repeats{}
		stored, err := b.apply(ctx, c)
		if err != nil {
			return err
		}
		changes[i].Requests = stored.Requests
		if len(stored.Records) > 0 {
			changes[i].Records = stored.Records
		}
	}
	if err := b.checkRepeats(ctx, changes...); err != nil {
		return err
	}
	if b.db.nestsWrites && !shared.IsEmpty() {
		// Others hold these rows for a whole commit. To give up and go alone would only lengthen their queue.
		if err := b.db.execAll(ctx, nil, waitLongerForLocks); err != nil {
			return err
		}
	}
	_, err := b.apply(ctx, shared)
	return err
}

// putRecordsTogether writes each change's one record as [backend.nestedWriteOf] does, and takes that out of what is left.
func (b backend) putRecordsTogether(ctx context.Context, changes, left []store.Change) error {
	for _, s := range []statement{claimGroup, swapGroup} {
		var writes []*nestedWrite
		var indexes []int
		for i, c := range left {
			if len(c.Records) == 1 && len(c.Events) > 0 && (c.Records[0].Version == 0) == (s == claimGroup) {
				writes, indexes = append(writes, b.nestedWriteOf(c)), append(indexes, i)
			}
		}
		if len(writes) == 0 {
			continue
		}
		if err := b.db.writeAll(ctx, s, writes); err != nil {
			return err
		}
		for n, i := range indexes {
			if !writes[n].isMade() {
				return store.ErrConflict
			}
			c := &left[i]
			changes[i].Records = []store.Record{stampedRecord(c.Records[0], writes[n].stamp)}
			if isClaimWithEntry(*c) {
				c.Entries = nil
			}
			c.Records, c.Events, c.Subject = nil, c.Events[1:], store.SubjectVersion{}
		}
	}
	return nil
}

// createEntriesTogether inserts the new entries of the changes whose subjects have been checked, and takes them out of what is left.
func (b backend) createEntriesTogether(ctx context.Context, left []store.Change) error {
	var rows [][]any
	for i, c := range left {
		if c.Subject.Key != "" {
			continue
		}
		left[i].Entries = nil
		for _, e := range c.Entries {
			if e.Version == 0 && !e.Delete {
				rows = append(rows, b.entryArguments(e))
			} else {
				left[i].Entries = append(left[i].Entries, e)
			}
		}
	}
	return b.insertAll(ctx, createEntries, rows)
}

// insertAll runs a statement that inserts many rows. It is a conflict if one of them is there already.
func (b backend) insertAll(ctx context.Context, s statement, rows [][]any) error {
	if len(rows) == 0 {
		return nil
	}
	inserted, err := b.db.count(ctx, s, groupArgument(rows))
	if err == nil && inserted != len(rows) {
		return store.ErrConflict
	}
	return err
}
