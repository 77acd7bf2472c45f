package sqlstore

import (
	"context"
	"errors"
	"time"

	"github.com/toolcontract/toolcontract/internal/store"
)

// recordColumns are in the order that a snapshot needs.
const recordColumns = `id, {now}, key_id, state, attempt, version, since, details, arguments,
	intent, key_list, ttl, lease_end, releases, tool, tenant, caller_id, approver, note, approval,
	parent, caller_role, scopes, output, content, is_open, in_doubt, was_unknown, permanent, tombstone,
	holder, origin, same_call, sent_intent, bare_intent, doubted`

func (k keyring) scanRecord(scan scanFunc) (r store.Record, err error) {
	var p recordPart
	err = scan(
		&r.ID, (*instant)(&r.AsOf), &p.keyID, (*string)(&r.State), &r.Attempt, &r.Version, (*instant)(&r.Since),
		&p.details, &p.arguments,
		&r.Intent, (*keyList)(&r.Keys), (*span)(&r.TTL), (*instant)(&r.LeaseEnd), &r.Releases,
		(*text)(&r.Tool), (*text)(&r.Tenant), (*text)(&r.CallerID),
		(*text)(&r.Approver), &p.note, (*text)(&r.Approval),
		(*text)(&r.Parent), &p.role, &p.scopes, &p.output, &p.content,
		&r.Open, &r.InDoubt, &r.WasUnknown, &r.Permanent, &r.Tombstone,
		(*text)(&r.Holder), (*text)(&r.Origin), (*text)(&r.SameCall), (*text)(&r.SentIntent), (*text)(&r.BareIntent), &r.Doubted,
	)
	if err == nil {
		err = k.readRecordPart(&r, p)
	}
	return r, err
}

func addRecordStatements(t *statementTexts) {
	const unsettled = `SELECT ` + recordColumns + ` FROM toolcontract_operations
		WHERE state <> 'done' AND state <> 'released' AND id > $1 `
	t[listUnsettled] = unsettled + `ORDER BY id LIMIT $2`
	t[listUnsettledOfTenant] = unsettled + `AND tenant = $3 ORDER BY id LIMIT $2`
	// The CASE keeps the planner from the index of everyone's unsettled records.
	t[listUnsettledOfHolder] = `SELECT ` + recordColumns + ` FROM toolcontract_operations
		WHERE holder = $3 AND id > $1 AND ` + isWatched + `
		AND CASE state WHEN 'done' THEN FALSE WHEN 'released' THEN FALSE ELSE TRUE END ORDER BY id LIMIT $2`

	t[claimRecord] = `INSERT INTO toolcontract_operations (
		id, key_list, state, since, ttl, lease_end, is_open, in_doubt, was_unknown, permanent, tombstone,
		attempt, approval, approver, note, output, content, details, subject_key, releases,
		holder, origin, same_call, sent_intent, bare_intent, doubted, key_id,
		intent, tool, tenant, caller_id, caller_role, scopes, arguments, parent, version)
		SELECT $1, $2, $3, coalesce($4, {now}), $5, $6, $7, $8, $9, $10, $11,
		$12, $13, $14, $15, $16, $17, $18, $19, $20,
		$21, $22, $23, $24, $25, $26, $27,
		$28, $29, $30, $31, $32, $33, $34, $35, {one} {unless key taken}
		AND NOT EXISTS (SELECT 1 FROM toolcontract_entries WHERE entry_key = $36 {row by row}) {and subject stands}
		ON CONFLICT DO NOTHING` + withStamp
	// An encrypted record has its role, scopes and arguments in its content. A store without keys
	// does not write those again, so it must not swap a record that was encrypted after it was read.
	const staysPlain = `NOT $11 AND CAST($27 AS text) IS NULL`
	t[swapRecord] = `UPDATE toolcontract_operations SET
		key_list = $2, state = $3, since = coalesce($4, {now}), ttl = $5, lease_end = $6,
		is_open = $7, in_doubt = $8, was_unknown = $9, permanent = $10, tombstone = $11,
		attempt = $12, approval = $13, approver = $14, note = $15, output = $16, content = $17,
		details = $18, subject_key = $19, releases = $20, version = version + {one},
		holder = $21, origin = $22, same_call = $23, sent_intent = $24, bare_intent = $25, doubted = $26, key_id = $27,
		caller_role = CASE WHEN ` + staysPlain + ` THEN caller_role END,
		scopes = CASE WHEN ` + staysPlain + ` THEN scopes END,
		arguments = CASE WHEN ` + staysPlain + ` THEN arguments END
		WHERE id = $1 AND version = $28 AND (key_id IS NULL OR CAST($27 AS text) IS NOT NULL) {and subject stands}` + withStamp

	const (
		prunable = ` since + ttl <= {now}
			AND NOT EXISTS (SELECT 1 FROM toolcontract_entries WHERE keeps = due_record.id {row by row})
			AND NOT EXISTS (SELECT 1 FROM toolcontract_operations AS elder
				WHERE elder.id = due_record.parent AND NOT elder.tombstone {row by row})
			ORDER BY since + ttl LIMIT $1`
		batch     = prunable + ` {unlocked} RETURNING 1`
		selectDue = `SELECT id FROM toolcontract_operations AS due_record WHERE NOT tombstone AND `
		deletable = selectDue + `(state = 'released' OR state = 'done' AND NOT permanent) AND`
	)
	// A row whose version cannot grow is passed over, since it would fail the batch.
	t[buryRecords] = `UPDATE toolcontract_operations SET
		tombstone = TRUE, is_open = FALSE, doubted = FALSE, version = version + {one},
		caller_role = NULL, scopes = NULL, arguments = NULL, output = NULL, content = NULL, note = NULL
		WHERE id {among} ` + selectDue + `state = 'done' AND permanent AND version < 9223372036854775807 AND` + batch
	t[deleteRecords] = `DELETE FROM toolcontract_operations WHERE id {among} ` + deletable + batch
	t[deleteReadableRecords] = `DELETE FROM toolcontract_operations WHERE id {among} ` + deletable + ` {keys readable} AND` + batch
	t[listUndeletableRecords] = deletable + ` NOT ({keys readable}) AND` + prunable
}

// recordArguments are the parameters of claimRecord if r is new, and otherwise of swapRecord. unless is that of the change.
func (k keyring) recordArguments(r store.Record, unless string) []any {
	p := k.recordPartOf(r)
	args := []any{
		r.ID, keyListOf(r.Keys), string(r.State), instantOf(r.Since), r.TTL.Microseconds(), instantOf(r.LeaseEnd),
		r.Open, r.InDoubt, r.WasUnknown, r.Permanent, r.Tombstone,
		r.Attempt, []byte(r.Approval), []byte(r.Approver), p.note, p.output, p.content,
		p.details, lookup(store.Key(r.Tenant, r.Subject)), int64(r.Releases),
		lookup(r.Holder), lookup(r.Origin), lookup(r.SameCall), lookup(r.SentIntent), lookup(r.BareIntent), r.Doubted, k.idColumn(),
	}
	if r.Version != 0 {
		return append(args, r.Version)
	}
	return append(args,
		r.Intent, []byte(r.Tool), []byte(r.Tenant), []byte(r.CallerID), p.role,
		p.scopes, p.arguments, lookup(r.Parent), lookup(unless))
}

// putRecord claims or swaps r, and returns it as stored.
func (b backend) putRecord(ctx context.Context, r store.Record, unless string) (store.Record, error) {
	s := swapRecord
	if r.Version == 0 {
		s = claimRecord
	}
	written, err := b.db.write(ctx, s, b.db.keys.recordArguments(r, unless))
	return stampedRecord(r, written), err
}

func stampedRecord(r store.Record, s stamp) store.Record {
	r.Version, r.Since, r.AsOf = s.version, s.since, s.asOf
	r.TTL = r.TTL.Truncate(time.Microsecond)
	r.LeaseEnd = r.LeaseEnd.Truncate(time.Microsecond)
	return r
}

func recordID(r store.Record) string { return r.ID }

func (b backend) Unsettled(ctx context.Context, p store.Page) ([]store.Record, error) {
	l := listing[store.Record]{statement: listUnsettled, scan: b.db.keys.scanRecord, id: recordID}
	l.needsEveryKey = !p.AllTenants // A sweep logs what it cannot read, and settles the rest.
	switch {
	case p.Holder != "": // A holder's digest covers its tenant.
		l.statement, l.filter = listUnsettledOfHolder, []any{lookup(p.Holder)}
	case !p.AllTenants:
		l.statement, l.filter = listUnsettledOfTenant, []any{[]byte(p.Tenant)}
	}
	return l.page(ctx, b.db, p.After, p.Limit)
}

func (b backend) pruneRecords(ctx context.Context, limit int) (int, error) {
	buried, err := b.db.count(ctx, buryRecords, limit)
	if err != nil || buried == limit {
		return buried, err
	}
	deleted, err := b.db.count(ctx, deleteRecords, limit-buried)
	if err != nil && b.db.badData(err) {
		deleted, err = b.deleteAroundDamage(ctx, limit-buried)
	}
	return buried + deleted, err
}

// deleteAroundDamage deletes the expired records whose keys the trigger can
// read. It names the others only with the last batch, so that a caller who stops
// at an error has by then pruned all that it can.
func (b backend) deleteAroundDamage(ctx context.Context, limit int) (int, error) {
	deleted, err := b.db.count(ctx, deleteReadableRecords, limit)
	if err != nil || deleted == limit {
		return deleted, err
	}
	const mostNamed = 100
	ids, err := query(ctx, b.db, listUndeletableRecords, []any{mostNamed}, scanOne[string])
	if err != nil || len(ids) == 0 {
		return deleted, err
	}
	return deleted, &store.Damaged{IDs: ids, Err: errors.New("key_list is not a JSON array of keys")}
}
