package store

import (
	"context"
)

// Interceptor is called in place of each method of a backend, with that method's
// name and argument. It makes the call, or does not. Tests inject faults with it.
type Interceptor func(ctx context.Context, method string, argument any, call func(context.Context) (any, error)) (any, error)

// Intercept returns s with every call to its backend going through around.
func Intercept(s Store, around Interceptor) Store {
	h := handleOf(s)
	switch b := h.backend.(type) {
	case nil:
	case Transactor:
		h.backend = interceptedSQL{intercepted{h.backend, around}, b}
	default:
		h.backend = intercepted{b, around}
	}
	return h
}

func via[In, Out any](ctx context.Context, around Interceptor, method string, call func(context.Context, In) (Out, error), in In) (Out, error) {
	answer, err := around(ctx, method, in, func(ctx context.Context) (any, error) { return call(ctx, in) })
	out, _ := answer.(Out)
	return out, err
}

type intercepted struct {
	next   Backend
	around Interceptor
}

func (b intercepted) Read(ctx context.Context, q Query) (Snapshot, error) {
	return via(ctx, b.around, "Read", b.next.Read, q)
}

func (b intercepted) Apply(ctx context.Context, c Change) (Change, error) {
	return via(ctx, b.around, "Apply", b.next.Apply, c)
}

func (b intercepted) Unsettled(ctx context.Context, p Page) ([]Record, error) {
	return via(ctx, b.around, "Unsettled", b.next.Unsettled, p)
}

func (b intercepted) Pending(ctx context.Context, p Page) ([]Request, error) {
	return via(ctx, b.around, "Pending", b.next.Pending, p)
}

func (b intercepted) ExpiredRequests(ctx context.Context, limit int) ([]Request, error) {
	return via(ctx, b.around, "ExpiredRequests", b.next.ExpiredRequests, limit)
}

func (b intercepted) Entries(ctx context.Context, p EntryPage) ([]Entry, error) {
	return via(ctx, b.around, "Entries", b.next.Entries, p)
}

func (b intercepted) Quote(ctx context.Context, c Charge) (Quote, error) {
	return via(ctx, b.around, "Quote", b.next.Quote, c)
}

func (b intercepted) Prune(ctx context.Context, p Pruning) (int, error) {
	return via(ctx, b.around, "Prune", b.next.Prune, p)
}

func (b intercepted) Erase(ctx context.Context, e Erasure) ([]string, error) {
	return via(ctx, b.around, "Erase", b.next.Erase, e)
}

func (b intercepted) Events(ctx context.Context, s Selection) ([]Event, error) {
	return via(ctx, b.around, "Events", b.next.Events, s)
}

func (b intercepted) Following(ctx context.Context, position int64) ([]Event, error) {
	return via(ctx, b.around, "Following", b.next.Following, position)
}

func (b intercepted) Hold(ctx context.Context, h Hold) (*int64, error) {
	return via(ctx, b.around, "Hold", b.next.Hold, h)
}

type interceptedSQL struct {
	intercepted
	transactor Transactor
}

func (b interceptedSQL) Begin(ctx context.Context, beginning Beginning) (Tx, error) {
	tx, err := via(ctx, b.around, "Begin", b.transactor.Begin, beginning)
	return interceptedTx{tx, b.around}, err
}

type interceptedTx struct {
	Tx
	around Interceptor
}

func (t interceptedTx) Commit(ctx context.Context, c Commit) (Change, error) {
	return via(ctx, t.around, "Commit", t.Tx.Commit, c)
}
