package oversight

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/internal/access"
	"github.com/toolcontract/toolcontract/internal/store"
)

// History yields the events that match q and that the reader may see, newest first.
func (d *Desk) History(ctx context.Context, reader contract.Caller, q history.Query) iter.Seq2[history.Event, error] {
	before, refusal := checkReader(reader, q)
	isAnothersSubject := reader.Subject != "" && q.Subject != "" && q.Subject != reader.Subject
	q.Subject = cmp.Or(q.Subject, reader.Subject)
	rows := d.events(ctx, selectionOf(reader.Tenant, q, before))
	if isAnothersSubject {
		rows = func(func(store.Event, error) bool) {}
	}
	subjectKey := store.Key(reader.Tenant, q.Subject)
	return listing(refusal, rows, func(e store.Event) (history.Event, bool, error) {
		isVisible := access.Holds(reader, access.Audit, e.Tool)
		return e.Event, isVisible && e.Tenant == reader.Tenant && is(subjectKey, e.SubjectKey) && matches(q, e.Event), nil
	})
}

// checkReader also returns the place that the query starts before.
func checkReader(reader contract.Caller, q history.Query) (store.Place, error) {
	if !slices.ContainsFunc(reader.Scopes, func(scope string) bool { return strings.HasPrefix(scope, "audit:") }) {
		return store.Place{}, access.MissingScope("audit:<tool name> or audit:*")
	}
	if q.Before == "" {
		return store.Place{Time: math.MaxInt64}, nil
	}
	before, isValid := store.ParsePlace(q.Before)
	if !isValid {
		return before, errors.Validation(errors.CodeInvalidQuery, "Query.Before must be the ID of an event.")
	}
	return before, nil
}

// selectionOf returns the first page of a query, by the index that has the fewest events.
func selectionOf(tenant string, q history.Query, before store.Place) store.Selection {
	keys := store.Keys(history.Event{Tenant: tenant, Subject: q.Subject, Conversation: q.Conversation, Operation: q.Operation, Approval: q.Approval})
	s := store.Selection{Before: before, From: math.MinInt64, Limit: 100, Tool: q.Tool, CallerID: q.CallerID}
	for _, index := range []store.Index{store.ByTenant, store.BySubject, store.ByConversation, store.ByApproval, store.ByOperation} {
		if keys[index] != "" {
			s.Index, s.Key = index, keys[index]
		}
	}
	if !q.From.IsZero() {
		s.From = microsecondsUp(q.From)
	}
	if !q.To.IsZero() && microsecondsUp(q.To) <= before.Time {
		s.Before = store.Place{Time: microsecondsUp(q.To)}
	}
	return s
}

func microsecondsUp(t time.Time) int64 { return t.Add(time.Microsecond - 1).UnixMicro() }

// events yields the selected page, and those that follow it.
func (d *Desk) events(ctx context.Context, first store.Selection) iter.Seq2[store.Event, error] {
	return func(yield func(store.Event, error) bool) {
		for s := first; ; {
			page, err := store.Limited(ctx, d.Backend.Events, s)
			if err != nil {
				yield(store.Event{}, err)
				return
			}
			for _, e := range page {
				s.Before = e.Place
				if !yield(e, nil) {
					return
				}
			}
			if len(page) < s.Limit {
				return
			}
		}
	}
}

func matches(q history.Query, e history.Event) bool {
	return is(q.Tool, e.Tool) && is(q.CallerID, e.CallerID) && is(q.Conversation, e.Conversation) && is(q.Operation, e.Operation) && is(q.Approval, e.Approval)
}

// is reports whether a field of a query matches. An empty one matches everything.
func is(want, got string) bool { return want == "" || want == got }
