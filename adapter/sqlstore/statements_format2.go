package sqlstore

import (
	"fmt"

	"github.com/toolcontract/toolcontract/internal/store"
)

// addFormat2 adds the statements that only Config.Store uses.
func addFormat2(t *statementTexts) {
	const (
		selectEvents = `SELECT number, happened, coalesce(position, 0), kind, subject_key, facts, personal FROM toolcontract_events `
		stripped     = `subject_key = NULL, arguments = NULL, guard = version + 1, version = version + {one} WHERE subject_key = $1`
	)
	t[listExpiredApprovals] = selectApprovals + `WHERE since + ttl <= {now} ORDER BY since + ttl LIMIT $1`
	t[deleteApproval] = `DELETE FROM toolcontract_approvals WHERE id = $1 AND version = $2` + withStamp

	t[listUnsettledOfSubject] = `SELECT id FROM toolcontract_operations WHERE subject_key = $1 AND state <> 'done' AND state <> 'released' ORDER BY id`
	t[deleteReleasedOfSubject] = `DELETE FROM toolcontract_operations WHERE subject_key = $1 AND state = 'released'`
	t[deleteUnusedOfSubject] = `DELETE FROM toolcontract_approvals WHERE subject_key = $1 AND state IN ('pending', 'approved') RETURNING ` + approvalColumns
	// An open record stays open, so that a retry under a new key still finds it.
	t[stripOperations] = `UPDATE toolcontract_operations SET tombstone = TRUE, details = NULL,
		caller_role = NULL, scopes = NULL, output = NULL, content = NULL, note = NULL, ` + stripped + ` AND state = 'done'`
	t[stripApprovals] = `UPDATE toolcontract_approvals SET details = NULL, description = NULL, reason = NULL, valid_until = NULL, ` +
		stripped + ` AND state IN ('denied', 'spent')`
	t[stripEvents] = `UPDATE toolcontract_events SET personal = NULL WHERE subject_key = $1 AND personal IS NOT NULL`

	const entryColumns = `entry_key, subject_key, facts, personal, version, due, {now}`
	t[getEntries] = `SELECT ` + entryColumns + ` FROM toolcontract_entries WHERE entry_key IN ($1, $2, $3, $4)`
	t[listEntries] = `SELECT ` + entryColumns + ` FROM toolcontract_entries WHERE entry_key > $1 AND entry_key < $2 ORDER BY entry_key LIMIT $3`
	t[listDueEntries] = `SELECT ` + entryColumns + ` FROM toolcontract_entries WHERE due <= {now} ORDER BY due LIMIT $1`
	t[putEntry] = `INSERT INTO toolcontract_entries AS old (entry_key, version, subject_key, facts, personal, due) VALUES ($1, {one}, $3, $4, $5, {now} + $6)
		ON CONFLICT (entry_key) DO UPDATE SET version = old.version + 1, subject_key = excluded.subject_key, facts = excluded.facts,
			personal = excluded.personal, due = excluded.due
		WHERE old.version = $2 OR $2 < 0 RETURNING 1`
	t[deleteEntry] = `DELETE FROM toolcontract_entries WHERE entry_key = $1 AND version = $2 RETURNING 1`
	t[stripEntries] = `UPDATE toolcontract_entries SET subject_key = NULL, personal = NULL, version = version + 1 WHERE subject_key = $1 RETURNING ` + entryColumns
	t[countUnused] = `SELECT count(*) FROM toolcontract_approvals WHERE holder_key = $1 AND state IN ('pending', 'approved') AND since + ttl > {now}`

	t[lockTotal] = `INSERT INTO toolcontract_totals AS old VALUES ($1, 0) ON CONFLICT (budget_key) DO UPDATE SET total = old.total RETURNING total`
	t[setTotal] = `UPDATE toolcontract_totals SET total = $2 WHERE budget_key = $1`
	t[deleteTotal] = `DELETE FROM toolcontract_totals WHERE budget_key = $1`
	t[addCharge] = `INSERT INTO toolcontract_charges (budget_key, operation, amount, ends) VALUES ($1, $2, $3, {now} + $4)`
	t[deleteCharge] = `DELETE FROM toolcontract_charges WHERE budget_key = $1 AND operation = $2 RETURNING amount`
	t[deleteEndedCharges] = `DELETE FROM toolcontract_charges WHERE budget_key = $1 AND ends <= {now} RETURNING amount`
	t[listEndedCharges] = `SELECT budget_key FROM toolcontract_charges WHERE ends <= {now} ORDER BY ends LIMIT $1`
	t[getSpent] = `SELECT total - CAST(coalesce((SELECT sum(amount) FROM toolcontract_charges WHERE budget_key = $1 AND ends <= {now}), 0) AS bigint)
		FROM toolcontract_totals WHERE budget_key = $1`
	t[findRoom] = `SELECT ends - {now} FROM (SELECT ends, sum(amount) OVER (ORDER BY ends ROWS UNBOUNDED PRECEDING) AS freed
		FROM toolcontract_charges WHERE budget_key = $1 AND ends > {now}) AS ending WHERE freed >= CAST($2 AS bigint) LIMIT 1`

	t[addEvent] = insertEvent + `VALUES (` + eventValues(0) + `)`
	t[claimWithEvent], t[swapWithEvent] = withEvent(t[claimOperation], 27), withEvent(t[swapOperation], 20)
	for i, column := range [store.IndexCount]string{"tenant_key", "subject_key", "conversation_key", "operation_key", "approval_key"} {
		t[listEventsBy+statement(i)] = selectEvents + `WHERE ` + column + ` = $1 AND (happened, number) < ($2, $3) AND happened >= $4
			AND ($6 = '' OR tool_key = $6) AND ($7 = '' OR caller_key = $7)
			ORDER BY happened DESC, number DESC LIMIT $5`
	}
	t[deleteEvents] = `DELETE FROM toolcontract_events WHERE happened <= {now} - $2
		AND number {among} SELECT number FROM toolcontract_events ORDER BY number LIMIT $1 {unlocked} RETURNING 1`
	t[listEventsAfter] = selectEvents + `WHERE position > $1 ORDER BY position LIMIT $2`
	t[findUnplacedEvent] = `SELECT number FROM toolcontract_events WHERE position IS NULL ORDER BY number LIMIT 1`
	t[lockPositions] = `UPDATE toolcontract_positions SET latest = latest`
	t[placeEvents] = `UPDATE toolcontract_events SET position = (SELECT latest FROM toolcontract_positions) + batch.place
		FROM (SELECT number, row_number() OVER (ORDER BY number) AS place
			FROM (SELECT number FROM toolcontract_events WHERE position IS NULL ORDER BY number LIMIT 1000) AS unplaced) AS batch
		WHERE toolcontract_events.number = batch.number`
	t[notePosition] = `UPDATE toolcontract_positions SET latest = coalesce((SELECT max(position) FROM toolcontract_events WHERE position > latest), latest)`
	t[holdSubscription] = `INSERT INTO toolcontract_subscribers AS old (name_key, holder, held_until, position) VALUES ($1, $2, {now} + $3, $4)
		ON CONFLICT (name_key) DO UPDATE SET holder = excluded.holder, held_until = excluded.held_until,
			position = CASE WHEN excluded.position > old.position THEN excluded.position ELSE old.position END
		WHERE old.holder = excluded.holder OR old.held_until <= {now} RETURNING position`
}

const insertEvent = `INSERT INTO toolcontract_events
	(happened, kind, facts, personal, tenant_key, subject_key, conversation_key, operation_key, approval_key, tool_key, caller_key) `

// eventValues are an event's parameters, after that many others.
func eventValues(after int) string {
	values := "{now}"
	for i := range 10 {
		values += fmt.Sprintf(", $%d", after+i+1)
	}
	return values
}

// withEvent makes a write of that many parameters add an event too, if it changes its row.
func withEvent(write string, parameters int) string {
	return `WITH changed AS (` + write + `), event AS (` + insertEvent + `SELECT ` + eventValues(parameters) + ` FROM changed) SELECT * FROM changed`
}
