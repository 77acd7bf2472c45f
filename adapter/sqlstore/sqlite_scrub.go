package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/toolcontract/toolcontract/internal/retry"
)

// readerPatience is how long a scrub, which holds up all writes, waits for readers to leave the WAL.
const readerPatience = 3 * time.Second

// scrub rewrites the file from its rows, and empties the WAL.
//
// The setting secure_delete would cost less, and is not enough. When SQLite moves rows
// between pages, it leaves copies in their unused space even under that setting.
func (r *sqliteRunner) scrub(ctx context.Context) error {
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	conn, err := r.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close() //nolint:errcheck // It only goes back to the pool.
	err = sqlite().whileBusy(ctx, func() error {
		if err := ensureSyncing(ctx, conn); err != nil {
			return err
		}
		_, err := conn.ExecContext(ctx, "VACUUM")
		return err
	})
	if err != nil {
		return fmt.Errorf("rewriting the file: %w", err)
	}
	if err := truncateWAL(ctx, conn); err != nil {
		return fmt.Errorf("emptying the WAL: %w", err)
	}
	return nil
}

func truncateWAL(ctx context.Context, conn *sql.Conn) error {
	for began := time.Now(); time.Since(began) < readerPatience; {
		// A checkpoint that is held up does not fail. It says so in its first column.
		var isHeldUp bool
		err := conn.QueryRowContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)").Scan(&isHeldUp, ignored{}, ignored{})
		if err != nil || !isHeldUp {
			return err
		}
		if !retry.Sleep(ctx, 2*time.Millisecond) {
			return ctx.Err()
		}
	}
	return errors.New("another connection is still using it")
}
