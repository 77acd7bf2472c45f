package sqlstore

import "strings"

// statement names one piece of SQL. In format 1 each is atomic without a
// transaction around it, so a client that freezes between two holds no lock.
type statement int

const (
	getOperations statement = iota
	listOperations
	listTenantOperations
	getApprovalByID
	getApprovalByIntent
	listApprovals
	listUndeletableOperations
	listExpiredApprovals
	listUnsettledOfSubject
	getEntries
	listEntries
	listDueEntries
	countUnused
	getSpent
	findRoom
	listEndedCharges
	listEventsAfter
	findUnplacedEvent
	listEventsBy // and one more for each further store.Index
	_
	_
	_
	_

	claimOperation
	swapOperation
	claimWithEvent
	swapWithEvent
	claimGroup
	swapGroup
	buryOperations
	deleteOperations
	deleteReadableOperations
	createApproval
	swapApproval
	deleteApprovals
	deleteApproval
	deleteReleasedOfSubject
	deleteUnusedOfSubject
	stripOperations
	stripApprovals
	stripEvents
	stripEntries
	putEntry
	deleteEntry
	lockTotal
	setTotal
	deleteTotal
	addCharge
	deleteCharge
	deleteEndedCharges
	addEvent
	deleteEvents
	lockPositions
	placeEvents
	notePosition
	holdSubscription

	statementCount
)

func (s statement) writes() bool { return s >= claimOperation }

type statementTexts [statementCount]string

// statements returns the SQL with each dialect's words in braces. A condition
// that selects a partial index repeats that index's own, word for word. A write
// takes its version from {one}, which also makes sure that the write is synced.
// Burying passes over a row whose version cannot grow, which would fail the batch.
func statements(format int) statementTexts {
	texts := sharedStatements()
	// These are what format 2 adds to a statement of format 1.
	additions := []string{
		"{details}", "details",
		"{new columns}", ", details, subject_key, guard",
		"{holder}", ", holder_key",
		"{new operation values}", ", $25, $26, $27",
		"{new approval values}", ", $18, $19, $20, $21",
		"{new assignments}", ", details = $19, guard = CASE WHEN $20 OR guard IS NOT NULL THEN version + 1 END",
		"{new subject}", ", subject_key = $21, holder_key = $22",
	}
	if format == 1 {
		for i := 1; i < len(additions); i += 2 {
			additions[i] = ""
		}
		additions[1] = "NULL"
	} else {
		addFormat2(&texts)
	}
	for i, text := range texts {
		texts[i] = strings.NewReplacer(additions...).Replace(text)
	}
	texts[claimGroup], texts[swapGroup] = forGroup(texts[claimWithEvent], claimTypes), forGroup(texts[swapWithEvent], swapTypes)
	return texts
}

const (
	approvalColumns = `id, state, since, ttl, valid_until, consent, operation, attempt,
		tool, tenant, caller_id, approver, reason, description, arguments, intent, version, {now}, {details}`
	selectApprovals = `SELECT ` + approvalColumns + ` FROM toolcontract_approvals `
	withStamp       = ` RETURNING version, since, {now}`
)

func sharedStatements() statementTexts {
	const (
		selectOperations = `SELECT id, key_list, state, since, ttl, lease_end, is_open, in_doubt, was_unknown, permanent, tombstone,
			attempt, approval, approver, note, output, content, intent, tool, tenant, caller_id, caller_role, scopes, arguments,
			version, {now}, {details} FROM toolcontract_operations `
		unsettled = selectOperations + `WHERE state <> 'done' AND state <> 'released' AND id > $1 `

		expired   = ` since + ttl <= {now} ORDER BY since + ttl LIMIT $1 {unlocked} RETURNING 1`
		deletable = `SELECT id FROM toolcontract_operations
			WHERE NOT tombstone AND (state = 'released' OR state = 'done' AND NOT permanent) AND`
	)
	return statementTexts{
		getOperations: selectOperations + `WHERE id IN ($1,
			(SELECT operation FROM toolcontract_keys WHERE digest = $2),
			(SELECT id FROM toolcontract_operations WHERE is_open AND intent = $3))`,
		listOperations:       unsettled + `ORDER BY id LIMIT $2`,
		listTenantOperations: unsettled + `AND tenant = $3 ORDER BY id LIMIT $2`,

		claimOperation: `INSERT INTO toolcontract_operations (
			id, key_list, state, since, ttl, lease_end, is_open, in_doubt, was_unknown, permanent, tombstone,
			attempt, approval, approver, note, output, content, intent, tool, tenant, caller_id, caller_role, scopes, arguments, version{new columns})
			{row} $1, $2, $3, coalesce($4, {now}), $5, $6, $7, $8, $9, $10, $11,
			$12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22, $23, $24, {one}{new operation values} {unless key taken}
			ON CONFLICT DO NOTHING` + withStamp,
		swapOperation: `UPDATE toolcontract_operations SET
			key_list = $2, state = $3, since = coalesce($4, {now}), ttl = $5, lease_end = $6,
			is_open = $7, in_doubt = $8, was_unknown = $9, permanent = $10, tombstone = $11,
			attempt = $12, approval = $13, approver = $14, note = $15, output = $16, content = $17, version = version + {one}{new assignments}
			WHERE id = $1 AND version = $18` + withStamp,
		buryOperations: `UPDATE toolcontract_operations SET
			tombstone = TRUE, is_open = FALSE, version = version + {one},
			caller_role = NULL, scopes = NULL, arguments = NULL, output = NULL, content = NULL, note = NULL
			WHERE id {among} SELECT id FROM toolcontract_operations
			WHERE NOT tombstone AND state = 'done' AND permanent AND version < 9223372036854775807 AND` + expired,
		deleteOperations:          `DELETE FROM toolcontract_operations WHERE id {among} ` + deletable + expired,
		deleteReadableOperations:  `DELETE FROM toolcontract_operations WHERE id {among} ` + deletable + ` {keys readable} AND` + expired,
		listUndeletableOperations: deletable + ` NOT ({keys readable}) AND since + ttl <= {now} ORDER BY since + ttl LIMIT $1`,

		getApprovalByID:     selectApprovals + `WHERE id = $1`,
		getApprovalByIntent: selectApprovals + `WHERE intent = $1`,
		listApprovals:       selectApprovals + `WHERE state = 'pending' AND tenant_digest = $3 AND id > $1 AND since + ttl > {now} ORDER BY id LIMIT $2`,

		createApproval: `INSERT INTO toolcontract_approvals (
			id, state, since, ttl, valid_until, consent, operation, attempt,
			tool, tenant, caller_id, approver, reason, description, arguments, tenant_digest, intent, version{new columns}{holder})
			VALUES ($1, $2, coalesce($3, {now}), $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, {one}{new approval values})
			ON CONFLICT DO NOTHING` + withStamp,
		swapApproval: `UPDATE toolcontract_approvals SET
			id = $1, state = $2, since = coalesce($3, {now}), ttl = $4, valid_until = $5, consent = $6, operation = $7, attempt = $8,
			tool = $9, tenant = $10, caller_id = $11, approver = $12, reason = $13, description = $14, arguments = $15,
			tenant_digest = $16, version = version + {one}{new assignments}{new subject}
			WHERE id = $17 AND version = $18` + withStamp,
		deleteApprovals: `DELETE FROM toolcontract_approvals WHERE id {among} SELECT id FROM toolcontract_approvals WHERE` + expired,
	}
}
