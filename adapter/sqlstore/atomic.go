package sqlstore

import (
	"context"
	"errors"

	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/retry"
	"github.com/toolcontract/toolcontract/internal/store"
)

// handlerSavepoint is set when an atomic tool's transaction begins. At the end it shows that this is still the same one.
const handlerSavepoint = "SAVEPOINT toolcontract_handler"

// toolTx is the transaction of an atomic tool.
type toolTx struct {
	tx transaction
	// db runs the store's own statements in it, and handler the tool's.
	db      *database
	handler *handlerQuerier
}

func (b backend) Begin(ctx context.Context, beginning store.Beginning) (store.Tx, error) {
	var t toolTx
	err := b.db.whileBusy(ctx, func() (err error) {
		t.tx, err = b.db.begin(ctx, beginning.Limit, nil, handlerSavepoint)
		if err != nil {
			return err
		}
		t.db = b.db.inside(t.tx.run)
		if beginning.IsRerun && t.db.hasManyWriters {
			err = t.db.execAll(ctx, []any{beginning.Operation}, lockRecord)
		}
		if err != nil {
			t.tx.end()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	t.handler = newHandlerQuerier(ctx, t.tx.Tx, t.db, beginning.Operation)
	return t, nil
}

func (t toolTx) Querier() store.Querier { return t.handler }

func (t toolTx) Rollback(ctx context.Context, cause error) error {
	mayHaveEscaped := t.handler.close()
	// A statement of an abandoned handler may hold the connection for longer than ctx lasts.
	_, err := retry.Await(ctx, func() (struct{}, error) {
		defer t.tx.end()
		if !mayHaveEscaped {
			return struct{}{}, nil
		}
		t.handler.awaitStatements()
		_, err := t.tx.ExecContext(ctx, "ROLLBACK TO "+handlerSavepoint)
		return struct{}{}, err
	}, nil)
	if mayHaveEscaped && err != nil {
		return errors.Join(store.ErrTxEnded, err)
	}
	if lost := t.handler.lossAmong(cause); lost != nil {
		return errors.Join(store.ErrTxConflict, lost)
	}
	return nil
}

func (t toolTx) Commit(ctx context.Context, c store.Commit) (store.Change, error) {
	t.handler.close()
	t.handler.awaitStatements()
	if _, err := t.tx.ExecContext(ctx, "RELEASE "+handlerSavepoint); err != nil {
		// The handler has passed over a failed statement, or the transaction is gone.
		return c.Change, errors.Join(t.Rollback(ctx, err), err)
	}
	defer t.tx.end()
	stored, err := t.applyAndCommit(ctx, c)
	if t.db.lostToRival(err) {
		err = errors.Join(store.ErrTxConflict, err)
	}
	return stored, err
}

func (t toolTx) applyAndCommit(ctx context.Context, c store.Commit) (store.Change, error) {
	change := c.Change
	for {
		stored, err := backend{t.db}.apply(ctx, change)
		if err == nil {
			return stored, t.tx.Commit()
		}
		if !errors.Is(err, errFirstRecord) || c.Redo == nil {
			return change, err
		}
		current, hasChanged := t.changedWhileRunning(ctx, change.Records[0])
		if !hasChanged {
			return change, err
		}
		next, ok := c.Redo(current)
		if !ok {
			return change, err
		}
		change = next
	}
}

// changedWhileRunning returns r as it stands, if it has another version and is still running.
func (t toolTx) changedWhileRunning(ctx context.Context, r store.Record) (store.Record, bool) {
	found, err := backend{t.db}.Read(ctx, store.Query{Operations: []string{r.ID}})
	current := found.Record(r.ID)
	if err != nil || current == nil {
		return r, false
	}
	return *current, current.Version != r.Version && current.State == idempotency.Running
}
