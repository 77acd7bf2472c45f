package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"reflect"
	"time"

	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/internal/store/extra"
)

type operations struct{ db *database }

func (o operations) Claim(ctx context.Context, r idempotency.Record) (idempotency.Record, error) {
	return o.write(ctx, claimOperation, r, o.claimArguments(r)...)
}

func (o operations) Swap(ctx context.Context, r idempotency.Record) (idempotency.Record, error) {
	return o.write(ctx, swapOperation, r, o.swapArguments(r)...)
}

// writeWithEvent claims or swaps, and adds the event, in one statement.
func (o operations) writeWithEvent(ctx context.Context, r idempotency.Record, e history.Event) (idempotency.Record, error) {
	if r.Version == 0 {
		return o.write(ctx, claimWithEvent, r, append(o.claimArguments(r), eventArguments(e)...)...)
	}
	return o.write(ctx, swapWithEvent, r, append(o.swapArguments(r), eventArguments(e)...)...)
}

func (o operations) claimArguments(r idempotency.Record) []any {
	args := []any{r.Intent, []byte(r.Tool), []byte(r.Tenant), []byte(r.CallerID), []byte(r.Role), textListOf(r.Scopes), []byte(r.Arguments)}
	if o.db.format == 1 {
		return args
	}
	details, guarded := operationDetails(r)
	return append(args, details, lookup(store.Key(r.Tenant, r.Subject)), firstGuard(guarded))
}

func (o operations) swapArguments(r idempotency.Record) []any {
	if o.db.format == 1 {
		return []any{r.Version}
	}
	details, guarded := operationDetails(r)
	return []any{r.Version, details, guarded}
}

// recordDetails are the fields that format 1 lacks.
type recordDetails struct {
	Subject, Conversation, Undoes, UndoneBy string
	Atomic                                  bool
	Internal                                extra.Record
}

// operationDetails also says whether format 1 would misread the record.
func operationDetails(r idempotency.Record) (details []byte, guarded bool) {
	d := recordDetails{r.Subject, r.Conversation, r.Undoes, r.UndoneBy, r.Atomic, r.Internal}
	details = store.Encode(d)
	d.Conversation, d.Internal.Identity = "", ""
	return details, !reflect.ValueOf(d).IsZero()
}

// write gives the statement the fields that can change, and then more.
func (o operations) write(ctx context.Context, s statement, r idempotency.Record, more ...any) (idempotency.Record, error) {
	stamp, err := o.send(ctx, s, r.ID, append([]any{
		r.ID, keyListOf(r.Keys), string(r.State), instantOf(r.Since), r.TTL.Microseconds(), instantOf(r.LeaseEnd),
		r.Open, r.InDoubt, r.WasUnknown, r.Permanent, r.Tombstone,
		r.Attempt, []byte(r.Approval), []byte(r.Approver), []byte(r.Note), []byte(r.Output), []byte(r.Content),
	}, more...))
	if err != nil {
		return idempotency.Record{}, err
	}
	r.Version, r.Since, r.AsOf = stamp.version, stamp.since, stamp.asOf
	r.TTL, r.LeaseEnd = r.TTL.Truncate(time.Microsecond), r.LeaseEnd.Truncate(time.Microsecond)
	return r, nil
}

// send makes a write together with concurrent ones, where its statement allows that.
func (o operations) send(ctx context.Context, s statement, id string, args []any) (stamp, error) {
	alone := func() (stamp, error) { return o.db.write(ctx, s, args, idempotency.ErrConflict) }
	if g := o.db.groupers[s]; g != nil && isSmall(args) {
		return g.write(&groupedWrite{ctx: ctx, id: id, args: args}, alone)
	}
	return alone()
}

func (o operations) Get(ctx context.Context, q idempotency.Query) ([]idempotency.Record, error) {
	return query(ctx, o.db, getOperations, []any{lookup(q.ID), lookup(q.Key), lookup(q.Intent)}, scanOperation)
}

func (o operations) List(ctx context.Context, p idempotency.Page) ([]idempotency.Record, error) {
	l := listing[idempotency.Record]{statement: listOperations, scan: scanOperation, id: func(r idempotency.Record) string { return r.ID }}
	if !p.AllTenants {
		l.statement, l.filter = listTenantOperations, []any{[]byte(p.Tenant)}
	}
	return l.page(ctx, o.db, p.After, p.Limit)
}

func (o operations) Prune(ctx context.Context, limit int) (int, error) {
	buried, err := o.db.prune(ctx, buryOperations, limit)
	if err != nil || buried == limit {
		return buried, err
	}
	deleted, err := o.db.prune(ctx, deleteOperations, limit-buried)
	if err != nil && o.db.badData(err) {
		deleted, err = o.deleteAroundDamage(ctx, limit-buried)
	}
	return buried + deleted, err
}

// deleteAroundDamage deletes the expired records whose keys the trigger can
// read. It names the others only with the last batch, so that a caller who stops
// at an error has by then pruned all that it can.
func (o operations) deleteAroundDamage(ctx context.Context, limit int) (int, error) {
	deleted, err := o.db.prune(ctx, deleteReadableOperations, limit)
	if err != nil || deleted == limit {
		return deleted, err
	}
	const mostNamed = 100
	ids, err := query(ctx, o.db, listUndeletableOperations, []any{mostNamed}, func(rows *sql.Rows) (id string, err error) {
		err = rows.Scan(&id)
		return id, err
	})
	if err != nil || len(ids) == 0 {
		return deleted, err
	}
	return deleted, &store.Damaged{IDs: ids, Err: errors.New("key_list is not a JSON array of keys")}
}

func scanOperation(rows *sql.Rows) (r idempotency.Record, err error) {
	var d recordDetails
	err = rows.Scan(&r.ID, (*keyList)(&r.Keys), (*string)(&r.State), (*instant)(&r.Since), (*span)(&r.TTL), (*instant)(&r.LeaseEnd),
		&r.Open, &r.InDoubt, &r.WasUnknown, &r.Permanent, &r.Tombstone,
		&r.Attempt, (*text)(&r.Approval), (*text)(&r.Approver), (*text)(&r.Note), (*[]byte)(&r.Output), (*[]byte)(&r.Content),
		&r.Intent, (*text)(&r.Tool), (*text)(&r.Tenant), (*text)(&r.CallerID), (*text)(&r.Role), (*textList)(&r.Scopes), (*[]byte)(&r.Arguments),
		&r.Version, (*instant)(&r.AsOf), encoded{&d})
	r.Subject, r.Conversation, r.Undoes, r.UndoneBy, r.Atomic, r.Internal = d.Subject, d.Conversation, d.Undoes, d.UndoneBy, d.Atomic, d.Internal
	return r, err
}
