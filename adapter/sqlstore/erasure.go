package sqlstore

import (
	"context"
	"errors"

	"github.com/toolcontract/toolcontract/internal/store"
)

func addErasureStatements(t *statementTexts) {
	// A stripped row is plain, so that even one which cannot be decrypted is erased. See [backend.strip].
	const stripped = `key_id = NULL, subject_key = NULL, details = NULL, arguments = NULL, version = version + 1 WHERE subject_key = $1`
	t[listUnsettledOfSubject] = `SELECT id FROM toolcontract_operations
		WHERE subject_key = $1 AND state NOT IN ('done', 'released') ORDER BY id`
	t[deleteReleasedOfSubject] = `DELETE FROM toolcontract_operations WHERE subject_key = $1 AND state = 'released'`
	// An open record stays open, so that a retry under a new key still finds it.
	t[stripRecords] = `UPDATE toolcontract_operations SET tombstone = TRUE,
		caller_role = NULL, scopes = NULL, output = NULL, content = NULL, note = NULL, ` + stripped + ` AND state = 'done' RETURNING id`
	t[deleteUnusedOfSubject] = `DELETE FROM toolcontract_approvals
		WHERE subject_key = $1 AND (state = 'pending' OR state = 'approved') RETURNING ` + requestColumns
	t[stripRequests] = `UPDATE toolcontract_approvals SET description = NULL, reason = NULL, valid_until = NULL, ` +
		stripped + ` AND state NOT IN ('pending', 'approved') RETURNING id`
	t[stripEntries] = `UPDATE toolcontract_entries SET key_id = NULL, subject_key = NULL, personal = NULL, version = version + 1
		WHERE subject_key = $1 RETURNING ` + entryColumns
	t[stripEvents] = `UPDATE toolcontract_events SET key_id = NULL, personal = NULL WHERE subject_key = $1 AND personal IS NOT NULL RETURNING number`
	t[findRowsOfSubject] = `SELECT id FROM toolcontract_operations WHERE subject_key = $1
		UNION ALL SELECT id FROM toolcontract_approvals WHERE subject_key = $1`
}

// checkSubject refuses a change whose subject has been erased since it was read.
// From here until the transaction ends, the subject cannot be erased.
func (b backend) checkSubject(ctx context.Context, s store.SubjectVersion) error {
	if s.Key == "" {
		return nil
	}
	if err := b.lock(ctx, lockShared, subjectLock(s.Key)); err != nil {
		return err
	}
	// This is a statement of its own, so that it sees an erasure that the lock has waited for.
	versions, err := query(ctx, b.db, getEntryVersion, []any{store.ErasureKey(s.Key)}, scanOne[int64])
	if len(versions) > 0 && versions[0] > s.Erasures {
		return store.ErrErased
	}
	return err
}

// errEraseAgain rolls back an erasure that a change has overtaken.
var errEraseAgain = errors.New("the subject got a new row while it was being erased")

func (b backend) Erase(ctx context.Context, e store.Erasure) (unsettled []string, err error) {
	for {
		err = b.db.transact(ctx, func(tx *database) (err error) {
			unsettled, err = backend{tx}.erase(ctx, e)
			return err
		})
		if !errors.Is(err, errEraseAgain) {
			break
		}
	}
	if err != nil || unsettled != nil || b.db.scrub == nil {
		return unsettled, err
	}
	if e.Scrubbing != nil {
		e.Scrubbing()
	}
	if err := b.db.scrub(ctx); err != nil {
		return nil, store.NotScrubbed(err)
	}
	return nil, nil
}

func (b backend) erase(ctx context.Context, e store.Erasure) (unsettled []string, err error) {
	key := store.Key(e.Tenant, e.Subject)
	args := []any{key}
	if err := b.lock(ctx, lockExclusive, subjectLock(key)); err != nil {
		return nil, err
	}
	unsettled, err = query(ctx, b.db, listUnsettledOfSubject, args, scanOne[string])
	if err != nil || unsettled != nil {
		return unsettled, err
	}

	if err := b.db.execAll(ctx, args, deleteReleasedOfSubject); err != nil {
		return nil, err
	}
	if err := b.strip(ctx, stripRecords, recordTable(), key); err != nil {
		return nil, err
	}
	withdrawn, err := query(ctx, b.db, deleteUnusedOfSubject, args, b.db.keys.scanRequest)
	if err != nil {
		return nil, err
	}
	if err := b.strip(ctx, stripRequests, requestTable(), key); err != nil {
		return nil, err
	}
	stripped, err := query(ctx, b.db, stripEntries, args, b.db.keys.withPlainRows().scanEntry)
	if err != nil {
		return nil, err
	}
	for _, entry := range stripped {
		if err := b.encryptStripped(ctx, entryTable(), entry.Key); err != nil {
			return nil, err
		}
	}

	// A change that does not name the subject takes no lock, so it may have spent an
	// approval or a grant meanwhile. Those rows are locked by now, and so it has
	// either been committed, and is seen here, or will meet a conflict.
	overtaken, err := query(ctx, b.db, findRowsOfSubject, args, scanOne[string])
	if err != nil {
		return nil, err
	}
	if overtaken != nil {
		return nil, errEraseAgain
	}

	count := store.Entry{Key: store.ErasureKey(key), Version: store.AnyVersion, TTL: e.Remember}
	if err := b.putEntry(ctx, count); err != nil {
		return nil, err
	}
	if err := b.addEvents(ctx, e.Events(withdrawn, stripped)); err != nil {
		return nil, err
	}
	return nil, b.strip(ctx, stripEvents, eventTable(), key)
}

// strip runs a statement that strips the subject's rows of a table and returns their names. It then encrypts what is left of them.
func (b backend) strip(ctx context.Context, s statement, t encryptedTable, subjectKey string) error {
	names, err := query(ctx, b.db, s, []any{subjectKey}, scanOne[string])
	if err != nil {
		return err
	}
	return b.encryptStripped(ctx, t, names...)
}

// encryptStripped binds the rows again, if the store has keys, so that they are not taken for rows which
// somebody else has emptied. One whose other columns are damaged stays plain, and does not stop the erasure.
func (b backend) encryptStripped(ctx context.Context, t encryptedTable, names ...string) error {
	if !b.db.keys.encrypts() {
		return nil
	}
	for _, name := range names {
		if _, _, err := t.rewriteRow(ctx, b.db, b.db.keys.withPlainRows(), name); err != nil {
			return err
		}
	}
	return nil
}
