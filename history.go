package toolcontract

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/store"
)

// History yields the events that match q, newest first. An error ends it.
//
// The reader sees the tenant's events for tools whose scope "audit:<tool name>"
// it holds, or all with "audit:*". A reader with a Subject sees only that subject's.
func (e *Executor) History(ctx context.Context, reader contract.Caller, q history.Query) iter.Seq2[history.Event, error] {
	return func(yield func(history.Event, error) bool) {
		before, err := e.checkReader(reader, q)
		if err != nil {
			yield(history.Event{}, err)
			return
		}
		if reader.Subject != "" && q.Subject != "" && q.Subject != reader.Subject {
			return
		}
		q := q
		q.Subject = cmp.Or(q.Subject, reader.Subject)
		seesAll := slices.Contains(reader.Scopes, "audit:*")
		for event, err := range e.ledger.History(ctx, reader.Tenant, q, before) {
			visible := seesAll || event.Tool != "" && slices.Contains(reader.Scopes, "audit:"+event.Tool)
			if (visible || err != nil) && !yield(event, err) {
				return
			}
		}
	}
}

// checkReader also returns the place that the query starts before.
func (e *Executor) checkReader(reader contract.Caller, q history.Query) (store.Place, error) {
	before, valid := store.Place{Time: math.MaxInt64}, true
	if q.Before != "" {
		before, valid = store.ParsePlace(q.Before)
	}
	switch {
	case !slices.ContainsFunc(reader.Scopes, func(scope string) bool { return strings.HasPrefix(scope, "audit:") }):
		return before, missingScope("audit:<tool name> or audit:*")
	case !valid:
		return before, errors.Validation(errors.CodeInvalidQuery, "Query.Before must be the ID of an event.")
	}
	return before, nil
}

// Subscribe delivers the events of every tenant to handle, one after another,
// and returns nil when ctx ends. Each event comes at least once, and those of
// one operation or request come in order.
//
// Run it on every node: one at a time delivers for each name, and another takes
// over within seconds if that one dies. The name's place is stored, and a new
// name starts at the oldest event that is kept.
//
// If handle fails, that is logged and the event is tried again, with backoff,
// while all later ones wait. So it should only pass work on.
func (e *Executor) Subscribe(ctx context.Context, name string, handle func(context.Context, history.Event) error) error {
	if name == "" || handle == nil {
		return errors.New("toolcontract: Subscribe needs a name and a handler")
	}
	e.keeper.Start()
	e.ledger.Subscribe(ctx, name, handle)
	return nil
}

// Erase removes a subject's name, arguments, outputs, texts and notes from the
// records, requests and events of the operator's tenant, and withdraws its
// unused requests. The operator needs an ID and the scope "erase".
//
// Digests stay, so no resend runs again and a denial still stands. While one of
// the subject's operations is unsettled, Erase names it and changes nothing.
func (e *Executor) Erase(ctx context.Context, operator contract.Caller, subject string) error {
	switch {
	case operator.ID == "":
		return missingID()
	case !slices.Contains(operator.Scopes, "erase"):
		return missingScope("erase")
	case subject == "":
		return errors.Validation(errors.CodeMissingSubject, "Erase needs the subject to erase.")
	case operator.Subject != "" && operator.Subject != subject:
		return errors.Authorization(errors.CodeForbidden, "An operator who acts for one subject cannot erase another.")
	}
	unsettled, err := e.ledger.Erase(ctx, operator, subject)
	if err != nil {
		return operation.StoreDown(err)
	}
	if unsettled != nil {
		return errors.Conflict(errors.CodeUnsettled, "Nothing was erased. Settle these operations first: "+strings.Join(unsettled, ", ")+".")
	}
	return nil
}
