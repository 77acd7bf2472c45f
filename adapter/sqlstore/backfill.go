package sqlstore

import (
	"context"
	"errors"
	"fmt"

	"github.com/toolcontract/toolcontract/internal/store"
)

// The migration to format 3 marks the records that need a [store.RecordIndex] with
// an empty holder. No other record has one, since an empty name is stored as NULL.

func addBackfillStatements(t *statementTexts) {
	t[listUnindexed] = `SELECT ` + recordColumns + ` FROM toolcontract_operations
		WHERE holder = '' AND id > $1 AND ` + isWatched + ` ORDER BY id LIMIT $2`
	// The version stays, since no store reads these records before it has opened.
	t[indexRecord] = `UPDATE toolcontract_operations SET holder = $2, origin = $3, doubted = $4 WHERE id = $1 AND holder = ''`
}

// backfill gives the marked records their index. If it is cut short, the next open does the rest.
// A damaged record keeps its mark, and gets its index at the first open after it is repaired.
func (b backend) backfill(ctx context.Context) error {
	const batchSize = 500
	unindexed := listing[store.Record]{statement: listUnindexed, scan: b.db.keys.scanRecord, id: recordID}
	for after := ""; ; {
		batch, err := unindexed.page(ctx, b.db, after, batchSize)
		if _, isDamaged := errors.AsType[*store.Damaged](err); isDamaged || err == nil {
			err = b.index(ctx, batch)
		}
		if err != nil {
			return fmt.Errorf("indexing the operations of an older format: %w", err)
		}
		if len(batch) < batchSize {
			return nil
		}
		after = batch[len(batch)-1].ID
	}
}

// index writes the records in order of ID, so two nodes that do so at once cannot deadlock.
func (b backend) index(ctx context.Context, records []store.Record) error {
	if len(records) == 0 {
		return nil
	}
	return b.db.transact(ctx, func(tx *database) error {
		for _, r := range records {
			r = r.Indexed()
			if err := tx.execAll(ctx, []any{r.ID, r.Holder, lookup(r.Origin), r.Doubted}, indexRecord); err != nil {
				return err
			}
		}
		return nil
	})
}
