package sqlstore

import (
	"context"
	"fmt"
	"time"

	"github.com/toolcontract/toolcontract/internal/store"
)

const insertEvent = `INSERT INTO toolcontract_events (happened, expires, kind, facts, personal,
	tenant_key, subject_key, conversation_key, operation_key, approval_key, tool_key, caller_key, key_id) `

const eventColumns = `number, happened, coalesce(position, 0), kind, tenant_key, subject_key, key_id, facts, personal`

// eventValues are the values of insertEvent, from parameters that follow that many others.
func eventValues(after int) string {
	values := fmt.Sprintf("{now}, {now} + $%d", after+1)
	for i := 2; i <= len(eventTypes); i++ {
		values += fmt.Sprintf(", $%d", after+i)
	}
	return values
}

func addEventStatements(t *statementTexts) {
	const selectEvents = `SELECT ` + eventColumns + ` FROM toolcontract_events `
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
		if err := b.db.execAll(ctx, b.db.keys.eventArguments(e), addEvent); err != nil {
			return err
		}
	}
	return nil
}

// eventTypes are the types of [keyring.eventArguments] in PostgreSQL.
var eventTypes = [...]string{"bigint", "text", "bytea", "bytea", "text", "text", "text", "text", "text", "text", "text", "text"}

func (k keyring) eventArguments(e store.Event) []any {
	var retention any // NULL leaves the event without an expiry.
	if e.Retention != 0 {
		retention = e.Retention.Microseconds()
	}
	keys := store.Keys(e.Event)
	args := []any{retention, string(e.Kind), eventFacts(e), k.eventPersonal(e, keys[store.ByTenant], keys[store.BySubject])}
	for _, key := range keys {
		args = append(args, lookup(key))
	}
	return append(args, filterKey(e.Tool), filterKey(e.CallerID), k.idColumn())
}

func eventFacts(e store.Event) []byte {
	return textListOf([]string{e.Tool, e.Tenant, e.CallerID, e.Role, e.Conversation, e.Operation, e.Approval, e.Actor, e.Grant})
}

func (k keyring) eventPersonal(e store.Event, tenantKey, subjectKey string) []byte {
	plain := textListOf([]string{e.Subject, e.Description, e.Reason, string(e.Arguments)})
	return k.personalColumn(plain, func() binding { return eventBinding(e, tenantKey, subjectKey) })
}

// filterKey lets the database pass over most events of other tools and callers. It need not be unique.
func filterKey(name string) string {
	key := store.Key("", name)
	return key[:min(len(key), 8)]
}

func (k keyring) scanEvent(scan scanFunc) (store.Event, error) {
	e, _, err := k.scanEventWithTenantKey(scan)
	return e, err
}

func (k keyring) scanEventWithTenantKey(scan scanFunc) (e store.Event, tenantKey string, err error) {
	var keyID *string
	var personal []byte
	err = scan(&e.Place.Number, &e.Place.Time, &e.Position, (*string)(&e.Kind), &tenantKey, (*text)(&e.SubjectKey), &keyID,
		textFields{&e.Tool, &e.Tenant, &e.CallerID, &e.Role, &e.Conversation, &e.Operation, &e.Approval, &e.Actor, &e.Grant},
		&personal)
	if err == nil {
		personal, err = k.readPersonalColumn(keyID, personal, func() binding { return eventBinding(e, tenantKey, e.SubjectKey) })
	}
	var arguments string
	if err == nil {
		err = textFields{&e.Subject, &e.Description, &e.Reason, &arguments}.Scan(personal)
	}
	if err != nil {
		return e, tenantKey, fmt.Errorf("event number %d: %w", e.Place.Number, err)
	}
	e.ID, e.Time, e.Arguments = e.Place.ID(), time.UnixMicro(e.Place.Time), bytesOrNil(arguments)
	return e, tenantKey, nil
}

func (b backend) Events(ctx context.Context, s store.Selection) ([]store.Event, error) {
	args := []any{s.Key, s.Before.Time, s.Before.Number, s.From, s.Limit, filterKey(s.Tool), filterKey(s.CallerID)}
	return query(ctx, b.db, listEventsBy+statement(s.Index), args, b.db.keys.scanEvent)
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
	events, err := query(ctx, b.db, listEventsAfter, []any{position, store.FollowingPage}, b.db.keys.scanEvent)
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
	return query(ctx, b.db, listEventsAfter, []any{position, store.FollowingPage}, b.db.keys.scanEvent)
}

func (b backend) Hold(ctx context.Context, h store.Hold) (*int64, error) {
	args := []any{store.Key("", h.Name), h.Holder, h.Lease.Microseconds(), h.Position}
	positions, err := query(ctx, b.db, holdSubscription, args, scanOne[int64])
	if len(positions) == 0 {
		return nil, err
	}
	return &positions[0], nil
}
