package sqlstore

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/internal/store"
)

func (b backend) addEvents(ctx context.Context, events []history.Event) error {
	for _, e := range events {
		if err := b.db.execAll(ctx, eventArguments(e), addEvent); err != nil {
			return err
		}
	}
	return nil
}

func eventArguments(e history.Event) []any {
	args := []any{
		string(e.Kind),
		textListOf([]string{e.Tool, e.Tenant, e.CallerID, e.Role, e.Conversation, e.Operation, e.Approval, e.Actor, e.Grant}),
		textListOf([]string{e.Subject, e.Description, e.Reason, string(e.Arguments)}),
	}
	for _, key := range store.Keys(e) {
		args = append(args, lookup(key))
	}
	return append(args, filterKey(e.Tool), filterKey(e.CallerID))
}

// filterKey lets the database pass over most events of other tools and callers. It need not be unique.
func filterKey(name string) string {
	key := store.Key("", name)
	return key[:min(len(key), 8)]
}

func scanEvent(rows *sql.Rows) (e store.Event, err error) {
	var arguments string
	err = rows.Scan(&e.Place.Number, &e.Place.Time, &e.Position, (*string)(&e.Kind), (*text)(&e.SubjectKey),
		textFields{&e.Tool, &e.Tenant, &e.CallerID, &e.Role, &e.Conversation, &e.Operation, &e.Approval, &e.Actor, &e.Grant},
		textFields{&e.Subject, &e.Description, &e.Reason, &arguments})
	if e.ID, e.Time = e.Place.ID(), time.UnixMicro(e.Place.Time); arguments != "" {
		e.Arguments = []byte(arguments)
	}
	if err != nil {
		return e, fmt.Errorf("event number %d: %w", e.Place.Number, err)
	}
	return e, nil
}

func (b backend) Events(ctx context.Context, s store.Selection) ([]store.Event, error) {
	return query(ctx, b.db, listEventsBy+statement(s.Index), []any{s.Key, s.Before.Time, s.Before.Number, s.From, s.Limit, filterKey(s.Tool), filterKey(s.CallerID)}, scanEvent)
}

func (b backend) PruneEvents(ctx context.Context, p store.Pruning) (int, error) {
	deleted, err := query(ctx, b.db, deleteEvents, []any{p.Limit, p.Age.Microseconds()}, scanOne[any])
	return len(deleted), err
}

// Following gives positions to the events that have none, once the caller has had all the others.
func (b backend) Following(ctx context.Context, position int64) ([]store.Event, error) {
	events, err := query(ctx, b.db, listEventsAfter, []any{position, store.FollowingPage}, scanEvent)
	if err != nil || events != nil {
		return events, err
	}
	if unplaced, err := query(ctx, b.db, findUnplacedEvent, nil, scanOne[int64]); err != nil || unplaced == nil {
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
	positions, err := query(ctx, b.db, holdSubscription, []any{store.Key("", h.Name), h.Holder, h.Lease.Microseconds(), h.Position}, scanOne[int64])
	if len(positions) == 0 {
		return nil, err
	}
	return &positions[0], nil
}
