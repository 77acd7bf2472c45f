package operation

import (
	"context"
	"iter"
	"math"
	"time"

	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/internal/store"
)

// History yields the tenant's events that match q and come before that place, newest first.
func (l *Ledger) History(ctx context.Context, tenant string, q history.Query, before store.Place) iter.Seq2[history.Event, error] {
	keys := store.Keys(history.Event{Tenant: tenant, Subject: q.Subject, Conversation: q.Conversation, Operation: q.Operation, Approval: q.Approval})
	first := store.Selection{Before: before, From: math.MinInt64, Limit: 100, Tool: q.Tool, CallerID: q.CallerID}
	for _, index := range []store.Index{store.ByTenant, store.BySubject, store.ByConversation, store.ByApproval, store.ByOperation} {
		if keys[index] != "" { // The last has the fewest events.
			first.Index, first.Key = index, keys[index]
		}
	}
	if !q.From.IsZero() {
		first.From = microsecondsUp(q.From)
	}
	if to := microsecondsUp(q.To); !q.To.IsZero() && to <= before.Time {
		first.Before = store.Place{Time: to}
	}
	is := func(want, got string) bool { return want == "" || want == got }
	return func(yield func(history.Event, error) bool) {
		for s := first; ; {
			page, err := awaitLimited(ctx, l.Backend.Events, s)
			if err != nil {
				yield(history.Event{}, StoreDown(err))
				return
			}
			for _, e := range page {
				matches := e.Tenant == tenant && is(keys[store.BySubject], e.SubjectKey) && is(q.Tool, e.Tool) && is(q.CallerID, e.CallerID) &&
					is(q.Conversation, e.Conversation) && is(q.Operation, e.Operation) && is(q.Approval, e.Approval)
				if s.Before = e.Place; matches && !yield(e.Event, nil) {
					return
				}
			}
			if len(page) < s.Limit {
				return
			}
		}
	}
}

func microsecondsUp(t time.Time) int64 { return t.Add(time.Microsecond - 1).UnixMicro() }

func awaitLimited[In, Out any](ctx context.Context, call func(context.Context, In) (Out, error), in In) (Out, error) {
	ctx, cancel := context.WithTimeout(ctx, StoreLimit)
	defer cancel()
	return call(ctx, in)
}
