package sqlstore

import (
	"context"
	"fmt"
	"time"

	"github.com/toolcontract/toolcontract/internal/store"
)

const insertEvent = `INSERT INTO toolcontract_events (happened, expires, kind, facts, personal,
	tenant_key, subject_key, conversation_key, operation_key, approval_key, tool_key, caller_key) `

// eventValues are the values of insertEvent, from parameters that follow that many others.
func eventValues(after int) string {
	values := fmt.Sprintf("{now}, {now} + $%d", after+1)
	for i := 2; i <= len(eventTypes); i++ {
		values += fmt.Sprintf(", $%d", after+i)
	}
	return values
}

func addEventStatements(t *statementTexts) {
	const selectEvents = `SELECT number, happened, coalesce(position, 0), kind, subject_key, facts, personal FROM toolcontract_events `
	t[addEvent] = insertEvent + `VALUES (` + eventValues(0) + `)`
	for i, column := range [store.IndexCount]string{"tenant_key", "subject_key", "conversation_key", "operation_key", "approval_key"} {
		t[listEventsBy+statement(i)] = selectEvents + `WHERE ` + column + ` = $1 AND (happened, number) < ($2, $3) AND happened >= $4
			AND ($6 = '' OR tool_key = $6) AND ($7 = '' OR caller_key = $7)
			ORDER BY happened DESC, number DESC LIMIT $5`
	}

	const deleteEvents = `DELETE FROM toolcontract_events WHERE number {among} SELECT number FROM toolcontract_events WHERE `
	t[deleteExpiredEvents] = deleteEvents + `expires <= {now} ORDER BY expires LIMIT $1 {unlocked} RETURNING 1`
	t[deleteOldEvents] = deleteEvents + `expires IS NULL AND happened <= {now} - $2 ORDER BY happened LIMIT $1 {unlocked} RETURNING 1`

	t[listEventsAfter] = selectEvents + `WHERE position > $1 ORDER BY position LIMIT $2`
	t[findUnplacedEvent] = `SELECT number FROM toolcontract_events WHERE position IS NULL ORDER BY number LIMIT 1`
	t[lockPositions] = `UPDATE toolcontract_positions SET latest = latest WHERE id = 1`
	t[placeEvents] = `UPDATE toolcontract_events SET position = (SELECT latest FROM toolcontract_positions WHERE id = 1) + batch.place
		FROM (SELECT number, row_number() OVER (ORDER BY number) AS place
			FROM (SELECT number FROM toolcontract_events WHERE position IS NULL ORDER BY number LIMIT 1000) AS unplaced) AS batch
		WHERE toolcontract_events.number = batch.number`
	t[notePosition] = `UPDATE toolcontract_positions
		SET latest = coalesce((SELECT max(position) FROM toolcontract_events WHERE position > latest), latest) WHERE id = 1`
	t[holdSubscription] = `INSERT INTO toolcontract_subscribers AS old (name_key, holder, held_until, position) VALUES ($1, $2, {now} + $3, $4)
		ON CONFLICT (name_key) DO UPDATE SET holder = excluded.holder, held_until = excluded.held_until,
			position = CASE WHEN excluded.position > old.position THEN excluded.position ELSE old.position END
		WHERE old.holder = excluded.holder OR old.held_until <= {now} RETURNING position`
}

func (b backend) addEvents(ctx context.Context, events []store.Event) error {
	for _, e := range events {
		if err := b.db.execAll(ctx, eventArguments(e), addEvent); err != nil {
			return err
		}
	}
	return nil
}

// eventTypes are the types of [eventArguments] in PostgreSQL.
var eventTypes = [...]string{"bigint", "text", "bytea", "bytea", "text", "text", "text", "text", "text", "text", "text"}

func eventArguments(e store.Event) []any {
	var retention any // NULL leaves the event without an expiry.
	if e.Retention != 0 {
		retention = e.Retention.Microseconds()
	}
	args := []any{
		retention,
		string(e.Kind),
		textListOf([]string{e.Tool, e.Tenant, e.CallerID, e.Role, e.Conversation, e.Operation, e.Approval, e.Actor, e.Grant}),
		textListOf([]string{e.Subject, e.Description, e.Reason, string(e.Arguments)}),
	}
	for _, key := range store.Keys(e.Event) {
		args = append(args, lookup(key))
	}
	return append(args, filterKey(e.Tool), filterKey(e.CallerID))
}

// filterKey lets the database pass over most events of other tools and callers. It need not be unique.
func filterKey(name string) string {
	key := store.Key("", name)
	return key[:min(len(key), 8)]
}

func scanEvent(scan scanFunc) (e store.Event, err error) {
	var arguments string
	err = scan(&e.Place.Number, &e.Place.Time, &e.Position, (*string)(&e.Kind), (*text)(&e.SubjectKey),
		textFields{&e.Tool, &e.Tenant, &e.CallerID, &e.Role, &e.Conversation, &e.Operation, &e.Approval, &e.Actor, &e.Grant},
		textFields{&e.Subject, &e.Description, &e.Reason, &arguments})
	if err != nil {
		return e, fmt.Errorf("event number %d: %w", e.Place.Number, err)
	}
	e.ID, e.Time = e.Place.ID(), time.UnixMicro(e.Place.Time)
	if arguments != "" {
		e.Arguments = []byte(arguments)
	}
	return e, nil
}

func (b backend) Events(ctx context.Context, s store.Selection) ([]store.Event, error) {
	args := []any{s.Key, s.Before.Time, s.Before.Number, s.From, s.Limit, filterKey(s.Tool), filterKey(s.CallerID)}
	return query(ctx, b.db, listEventsBy+statement(s.Index), args, scanEvent)
}

func (b backend) pruneEvents(ctx context.Context, p store.Pruning) (int, error) {
	expired, err := b.db.count(ctx, deleteExpiredEvents, p.Limit)
	if err != nil || expired == p.Limit {
		return expired, err
	}
	old, err := b.db.count(ctx, deleteOldEvents, p.Limit-expired, p.Age.Microseconds())
	return expired + old, err
}

// Following gives positions to the events that have none, once the caller has had all the others.
func (b backend) Following(ctx context.Context, position int64) ([]store.Event, error) {
	events, err := query(ctx, b.db, listEventsAfter, []any{position, store.FollowingPage}, scanEvent)
	if err != nil || events != nil {
		return events, err
	}
	unplaced, err := b.db.count(ctx, findUnplacedEvent)
	if err != nil || unplaced == 0 {
		return nil, err
	}
	// The lock on the last position lets one node at a time do this, so positions are committed in order.
	err = b.db.transact(ctx, func(tx *database) error { return tx.execAll(ctx, nil, lockPositions, placeEvents, notePosition) })
	if err != nil {
		return nil, err
	}
	return query(ctx, b.db, listEventsAfter, []any{position, store.FollowingPage}, scanEvent)
}

func (b backend) Hold(ctx context.Context, h store.Hold) (*int64, error) {
	args := []any{store.Key("", h.Name), h.Holder, h.Lease.Microseconds(), h.Position}
	positions, err := query(ctx, b.db, holdSubscription, args, scanOne[int64])
	if len(positions) == 0 {
		return nil, err
	}
	return &positions[0], nil
}
