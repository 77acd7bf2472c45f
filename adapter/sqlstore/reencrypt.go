package sqlstore

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/toolcontract/toolcontract/internal/retry"
	"github.com/toolcontract/toolcontract/internal/store"
)

// Reencrypt rewrites every plain row, and every row under an older key, under the first key
// of [WithKeys]. It returns how many it rewrote. Call it once every node has that key first.
// When it returns no error, no row needs another key.
//
// The service can go on meanwhile: it locks a few rows at a time, and changes nothing but their
// encryption. If it is cancelled or its process dies, the next call does what is left. It passes
// over rows that it cannot decrypt, and then fails with an error that names some of them.
//
// On SQLite it ends by rewriting the file, as Erase does, so that no old copy of a row stays there.
//
// PostgreSQL's files keep the old copies until it reuses their space and its WAL. The column key_id of
// the tables operations, approvals, entries and events shows how far the work has come.
func (s *Store) Reencrypt(ctx context.Context) (rewritten int, err error) {
	if s == nil || s.db == nil || !s.db.keys.encrypts() {
		return 0, errors.New("sqlstore: Reencrypt needs a store that was opened WithKeys")
	}
	var unreadable error
	for _, t := range []encryptedTable{recordTable(), requestTable(), entryTable(), eventTable()} {
		job := reencryption{db: s.db, table: t, isDamaged: map[string]bool{}}
		err := job.run(ctx)
		rewritten += job.rewritten
		if err != nil {
			return rewritten, errors.Join(err, ctx.Err()) // A driver may report only that it was interrupted.
		}
		unreadable = errors.Join(unreadable, damageError(job.damaged))
	}
	if s.db.scrub != nil {
		if err := s.db.scrub(ctx); err != nil {
			err = fmt.Errorf("sqlstore: the file may still hold old copies of the rewritten rows, so call Reencrypt again: %w", err)
			return rewritten, errors.Join(unreadable, err, ctx.Err())
		}
	}
	return rewritten, unreadable
}

// reencryption is the work of [Store.Reencrypt] on one table.
type reencryption struct {
	db        *database
	table     encryptedTable
	rewritten int
	// isDamaged has the names of all rows that could not be read, and damaged the first of them.
	isDamaged map[string]bool
	damaged   store.Damaged
}

// run goes through the table until it finds nothing to do. A pass misses the rows that others have locked.
func (j *reencryption) run(ctx context.Context) error {
	for {
		hadWork, err := j.pass(ctx)
		if err != nil || !hadWork {
			return err
		}
	}
}

func (j *reencryption) pass(ctx context.Context) (hadWork bool, _ error) {
	const batchSize = 64
	for after := j.table.beforeAll; ; {
		names, err := query(ctx, j.db, j.table.listStale, []any{j.table.argument(after), j.db.keys.idColumn(), batchSize}, scanOne[string])
		if err != nil || len(names) == 0 {
			return hadWork, err
		}
		last := names[len(names)-1]
		if last == after { // SQLite sorts a name that is not text after all text, so it would be listed forever.
			return hadWork, fmt.Errorf("sqlstore: the primary key of the row %q is not stored as text", last)
		}
		var batch []string
		for _, name := range names {
			if !j.isDamaged[name] {
				batch = append(batch, name)
			}
		}
		if len(batch) > 0 {
			hadWork = true
			if err := j.rewrite(ctx, batch); err != nil {
				return hadWork, err
			}
		}
		after = last
	}
}

// rewrite does one batch in a transaction. It then rests for as long as that took, to leave the database to the service.
func (j *reencryption) rewrite(ctx context.Context, names []string) error {
	const mostNamed, shortestRest = 100, 10 * time.Millisecond
	began := time.Now()
	var rewritten int
	err := j.db.transact(ctx, func(tx *database) error {
		rewritten = 0
		for _, name := range names {
			isRewritten, damage, err := j.table.rewriteRow(ctx, tx, tx.keys, name)
			if err != nil {
				return err
			}
			if isRewritten {
				rewritten++
			}
			if damage != nil && !j.isDamaged[name] {
				j.isDamaged[name] = true
				if len(j.damaged.IDs) < mostNamed {
					noteDamage(&j.damaged, name, damage)
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	j.rewritten += rewritten
	if !retry.Sleep(ctx, max(time.Since(began), shortestRest)) {
		return ctx.Err()
	}
	return nil
}

// encryptedTable says how a table's rows are rewritten. A row is stale unless it is under the first key.
type encryptedTable struct {
	// listStale takes the name to start after, the first key's ID and a limit.
	// lockStale takes a name and that ID. update takes those, and then the columns of reencrypt.
	listStale, lockStale, update statement
	// A row's name is its primary key, as text. beforeAll is less than every name, and argument makes a parameter of one.
	beforeAll string
	argument  func(name string) any
	// reencrypt reads a row of lockStale, and returns its personal columns under the first key.
	reencrypt func(keyring, scanFunc) ([]any, error)
}

func addReencryptionStatements(t *statementTexts) {
	add := func(e encryptedTable, table, name, columns, assignments string) {
		const isStale = ` AND coalesce(key_id, '') <> $2 `
		t[e.listStale] = `SELECT ` + name + ` FROM ` + table + ` WHERE ` + name + ` > $1` + isStale + `ORDER BY ` + name + ` LIMIT $3`
		t[e.lockStale] = `SELECT ` + columns + ` FROM ` + table + ` WHERE ` + name + ` = $1` + isStale + `{unless locked}`
		t[e.update] = `UPDATE ` + table + ` SET key_id = $2, ` + assignments + ` WHERE ` + name + ` = $1`
	}
	add(recordTable(), "toolcontract_operations", "id", recordColumns,
		`details = $3, content = $4, caller_role = NULL, scopes = NULL, arguments = NULL, output = NULL, note = NULL`)
	add(requestTable(), "toolcontract_approvals", "id", requestColumns, `details = $3, arguments = NULL, reason = NULL, description = NULL`)
	add(entryTable(), "toolcontract_entries", "entry_key", entryColumns, `personal = $3`)
	add(eventTable(), "toolcontract_events", "number", eventColumns, `personal = $3`)
}

func textArgument(name string) any { return name }

func recordTable() encryptedTable {
	return encryptedTable{
		listStale: listStaleRecords, lockStale: lockStaleRecord, update: reencryptRecord, argument: textArgument,
		reencrypt: func(k keyring, scan scanFunc) ([]any, error) {
			r, err := k.scanRecord(scan)
			p := k.recordPartOf(r)
			return []any{p.details, p.content}, err
		},
	}
}

func requestTable() encryptedTable {
	return encryptedTable{
		listStale: listStaleRequests, lockStale: lockStaleRequest, update: reencryptRequest, argument: textArgument,
		reencrypt: func(k keyring, scan scanFunc) ([]any, error) {
			r, err := k.scanRequest(scan)
			return []any{k.requestPartOf(r).details}, err
		},
	}
}

func entryTable() encryptedTable {
	return encryptedTable{
		listStale: listStaleEntries, lockStale: lockStaleEntry, update: reencryptEntry, argument: textArgument,
		reencrypt: func(k keyring, scan scanFunc) ([]any, error) {
			e, err := k.scanEntry(scan)
			return []any{k.entryPersonal(e)}, err
		},
	}
}

func eventTable() encryptedTable {
	return encryptedTable{
		listStale: listStaleEvents, lockStale: lockStaleEvent, update: reencryptEvent, beforeAll: "0",
		argument: func(name string) any {
			number, _ := strconv.ParseInt(name, 10, 64) // It was read from a column of integers.
			return number
		},
		reencrypt: func(k keyring, scan scanFunc) ([]any, error) {
			e, tenantKey, err := k.scanEventWithTenantKey(scan)
			return []any{k.eventPersonal(e, tenantKey, e.SubjectKey)}, err
		},
	}
}

// rewriteRow puts a row under the first key, unless it is there already, is gone, or is locked by another transaction.
//
// It holds the row's lock from the read to the write, so it cannot undo another write. It leaves
// the version alone, so whoever read the row before can still swap it.
func (t encryptedTable) rewriteRow(ctx context.Context, tx *database, k keyring, name string) (isRewritten bool, damage, err error) {
	args := []any{t.argument(name), k.idColumn()}
	rows, err := queryLeniently(ctx, tx, t.lockStale, args, func(scan scanFunc) ([]any, error) { return t.reencrypt(k, scan) })
	switch {
	case err != nil || len(rows) == 0:
		return false, nil, err
	case rows[0].err != nil:
		return false, rows[0].err, nil
	}
	return true, nil, tx.execAll(ctx, append(args, rows[0].row...), t.update)
}
