package sqlstore

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/toolcontract/toolcontract/internal/store"
)

// Some rules span rows that may not exist yet, so no row's lock can guard them.
// On PostgreSQL they have advisory locks, which end with their transaction.
// A transaction takes a subject's lock first, then holders' locks, and then those
// of rows. SQLite needs none of this, since it has one writer at a time.

func addLockStatements(t *statementTexts) {
	t[lockRecord] = `SELECT 1 FROM toolcontract_operations WHERE id = $1 FOR UPDATE`
	t[lockShared] = `SELECT 1 FROM pg_advisory_xact_lock_shared($1::bigint)`
	t[lockExclusive] = `SELECT 1 FROM pg_advisory_xact_lock($1::bigint)`
}

// lockNumber is the same in every release, since nodes of two releases may share the tables.
// If two names have one number, their transactions only wait for each other.
func lockNumber(name string) int64 {
	sum := sha256.Sum256([]byte("toolcontract " + name))
	return int64(binary.BigEndian.Uint64(sum[:]) >> 1)
}

func subjectLock(subjectKey string) int64 { return lockNumber("subject " + subjectKey) }

// lock takes an advisory lock by lockShared or lockExclusive.
func (b backend) lock(ctx context.Context, mode statement, number int64) error {
	if !b.db.hasManyWriters {
		return nil
	}
	return b.db.execAll(ctx, []any{number}, mode)
}

// lockHolders lets one change at a time count a holder's requests.
func (b backend) lockHolders(ctx context.Context, changes []store.RequestChange) error {
	var numbers []int64
	for _, c := range changes {
		if c.Most != 0 {
			numbers = append(numbers, lockNumber("holder "+c.Request.HolderKey()))
		}
	}
	slices.Sort(numbers)
	for _, number := range slices.Compact(numbers) {
		if err := b.lock(ctx, lockExclusive, number); err != nil {
			return err
		}
	}
	return nil
}
