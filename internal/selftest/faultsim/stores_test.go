package faultsim

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/idempotency"
)

// fault is what befalls one store call.
type fault string

const (
	failsBefore  fault = "fails before" // it takes no effect
	failsAfter   fault = "fails after"  // it takes effect, and the answer is lost
	landsLate    fault = "lands late"   // it fails, and takes effect some time after
	startsLate   fault = "starts late"  // it is slow to take effect
	answersLate  fault = "answers late" // it takes effect, and the answer is slow
	hangs        fault = "hangs"        // as startsLate, in a driver that ignores its context
	panicsBefore fault = "panics before"
	panicsAfter  fault = "panics after"
	freezes      fault = "freezes after" // as answersLate, in a process too frozen to see its deadline
)

var errStore = errors.New("the store did not answer")

func (w *world) nextFault(e *errand, d dice, method string) (f fault) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.calm {
		return ""
	}
	w.storeCalls++
	switch {
	case e.node.crashed, time.Now().Before(w.downUntil):
		e.troubled = true
		return failsBefore
	case w.storeCalls == w.plan.failCall:
		f = w.plan.failHow
	case d.percent(w.plan.storeFaults):
		f = pick(d, failsBefore, failsBefore, failsAfter, failsAfter, landsLate, startsLate, answersLate, freezes, hangs, panicsBefore, panicsAfter)
	default:
		return ""
	}
	e.troubled = true
	w.seen[method+" "+string(f)]++
	w.note(e.name, "%s %s", method, f)
	return f
}

// through makes a store call, under the world's lock, with whatever fault is due.
func through[T any](ctx context.Context, w *world, method string, real func(context.Context, *errand) (T, error)) (answer T, err error) {
	var none T
	e, d := errandOf(ctx, method)
	if err := d.pause(ctx, 1); err != nil {
		return none, err
	}
	apply := func() (T, error) {
		w.mu.Lock()
		defer w.mu.Unlock()
		return real(context.Background(), e)
	}
	delay := 1 + d.IntN(pick(d, 4, 16, 80))
	switch w.nextFault(e, d, strings.Fields(method)[0]) {
	case failsBefore:
		return none, errStore
	case failsAfter:
		_, _ = apply()
		return none, errStore
	case landsLate:
		w.background.Go(func() { d.sleep(delay); _, _ = apply() })
		return none, errStore
	case startsLate:
		if err := d.pause(ctx, delay); err != nil {
			return none, err
		}
	case answersLate:
		answer, err = apply()
		if err := d.pause(ctx, delay); err != nil {
			return none, err
		}
		return answer, err
	case hangs:
		w.background.Add(1)
		defer w.background.Done()
		d.sleep(delay)
	case panicsBefore:
		panic(errStore)
	case panicsAfter:
		_, _ = apply()
		panic(errStore)
	case freezes:
		answer, err = apply()
		d.sleep(delay)
		return answer, err
	}
	return apply()
}

type record = idempotency.Record

type faultyOperations struct{ w *world }

func (f faultyOperations) write(ctx context.Context, method string, r record, real func(context.Context, record) (record, error)) (record, error) {
	return through(ctx, f.w, method+" to "+string(r.State)+r.Note+f.w.numberOf(r.ID), func(ctx context.Context, e *errand) (record, error) {
		stored, err := real(ctx, r)
		if err == nil {
			f.w.wrote(e, stored)
		}
		return stored, err
	})
}

func (f faultyOperations) Claim(ctx context.Context, r record) (record, error) {
	return f.write(ctx, "operations.Claim", r, f.w.operations.Claim)
}

func (f faultyOperations) Swap(ctx context.Context, r record) (record, error) {
	return f.write(ctx, "operations.Swap", r, f.w.operations.Swap)
}

func (f faultyOperations) Get(ctx context.Context, q idempotency.Query) ([]record, error) {
	return through(ctx, f.w, "operations.Get "+f.w.numberOf(q.ID), func(ctx context.Context, _ *errand) ([]record, error) { return f.w.operations.Get(ctx, q) })
}

func (f faultyOperations) List(ctx context.Context, p idempotency.Page) ([]record, error) {
	return through(ctx, f.w, "operations.List", func(ctx context.Context, _ *errand) ([]record, error) { return f.w.operations.List(ctx, p) })
}

func (f faultyOperations) Prune(ctx context.Context, limit int) (int, error) {
	return through(ctx, f.w, "operations.Prune", func(ctx context.Context, _ *errand) (int, error) { return f.w.operations.Prune(ctx, limit) })
}

type request = approval.Request

type faultyApprovals struct{ w *world }

func (f faultyApprovals) Create(ctx context.Context, r request) (request, error) {
	return through(ctx, f.w, "approvals.Create", func(ctx context.Context, _ *errand) (request, error) { return f.w.approvals.Create(ctx, r) })
}

func (f faultyApprovals) Swap(ctx context.Context, id string, r request) (request, error) {
	return through(ctx, f.w, "approvals.Swap", func(ctx context.Context, e *errand) (request, error) {
		stored, err := f.w.approvals.Swap(ctx, id, r)
		if err == nil {
			f.w.note(e.name, "approval %s is now %s, %s %s", id, stored.ID, stored.State, stored.Operation)
		}
		return stored, err
	})
}

func (f faultyApprovals) Get(ctx context.Context, q approval.Query) (request, error) {
	return through(ctx, f.w, "approvals.Get", func(ctx context.Context, _ *errand) (request, error) { return f.w.approvals.Get(ctx, q) })
}

func (f faultyApprovals) List(ctx context.Context, p approval.Page) ([]request, error) {
	return through(ctx, f.w, "approvals.List", func(ctx context.Context, _ *errand) ([]request, error) { return f.w.approvals.List(ctx, p) })
}

func (f faultyApprovals) Prune(ctx context.Context, limit int) (int, error) {
	return through(ctx, f.w, "approvals.Prune", func(ctx context.Context, _ *errand) (int, error) { return f.w.approvals.Prune(ctx, limit) })
}
