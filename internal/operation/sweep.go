package operation

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/guard"
	"github.com/toolcontract/toolcontract/internal/retry"
	"github.com/toolcontract/toolcontract/internal/run"
	"github.com/toolcontract/toolcontract/internal/store"
)

const (
	// A sweep works on this many records at once: in all, and of one tenant's tool.
	sweepSlots, groupSlots = 32, 8
	// A record whose Reconcile cannot tell is asked about in the next sweeps too,
	// and after that with growing pauses.
	freeQuestions           = 3
	firstPause, longestRest = 10 * time.Second, 30 * time.Minute
)

// group is the unit of fairness: no tenant's tool can hold up another's.
type group struct{ tenant, tool string }

// sweeper is what the sweeps of one Executor share.
type sweeper struct {
	slots chan struct{}

	mu sync.Mutex
	// busy are the groups that a sweep is working through.
	busy map[group]bool
	// questions are by operation.
	questions map[string]*question
}

// question is the state of asking Reconcile about one record.
type question struct {
	// open says that Reconcile has not returned, even if its deadline has passed.
	open      bool
	attempt   string
	failures  int
	notBefore time.Time
}

func newSweeper() sweeper {
	return sweeper{slots: make(chan struct{}, sweepSlots), busy: map[group]bool{}, questions: map[string]*question{}}
}

// Reconciler makes the calls with which a sweep asks about records.
type Reconciler interface {
	// CanReconcile reports whether a tool here can be asked about the record.
	CanReconcile(r store.Record) bool
	// CallFor returns a call with the record's tool and arguments, and why it cannot be used, if so.
	CallFor(ctx context.Context, r store.Record) (*Call, *errors.Error)
}

// Sweep starts to expire and reconcile the unsettled records in the
// background. The function that it returns waits for that, and gives the stores' errors.
func (l *Ledger) Sweep(ctx context.Context, tools Reconciler) (wait func() error) {
	var records []store.Record
	var listErr error
	for r, err := range l.Unsettled(ctx, store.Page{AllTenants: true}) {
		if listErr = err; err == nil && (isWaitedFor(r) || tools.CanReconcile(r)) {
			records = append(records, r)
		}
	}
	var work errgroup.Group
	for g, records := range l.sweeper.take(records, listErr == nil) {
		work.Go(func() error {
			defer l.sweeper.finish(g)
			return l.sweepGroup(ctx, records, tools)
		})
	}
	return func() error { return errors.Join(work.Wait(), listErr) }
}

// Ask asks about one operation, and reports whether that is worth doing again.
func (l *Ledger) Ask(ctx context.Context, id string, tools Reconciler) bool {
	r, err := awaitLimited(ctx, l.Get, id)
	if err != nil || r.Settled() || IsUnderway(r) || !tools.CanReconcile(r) {
		return ignoreGone(err) != nil
	}
	_ = guard.Do(func() error { return l.sweepRecord(ctx, r, tools) }) // A sweep reports what goes on failing.
	return true
}

// take returns the records that are due, by group, with those that have failed
// least often first. It leaves out groups that an earlier sweep is still on.
func (s *sweeper) take(records []store.Record, isWholeList bool) map[group][]store.Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	due, listed := map[group][]store.Record{}, map[string]bool{}
	for _, r := range records {
		g, q := group{r.Tenant, r.Tool}, s.questions[r.ID]
		if listed[r.ID] = true; q == nil || !q.open && q.attempt != r.Attempt {
			q = &question{attempt: r.Attempt}
			s.questions[r.ID] = q
		}
		if !s.busy[g] && !q.open && (!time.Now().Before(q.notBefore) || isOverdue(r)) {
			due[g] = append(due[g], r)
		}
	}
	for g, records := range due {
		s.busy[g] = true
		slices.SortStableFunc(records, func(a, b store.Record) int { return s.questions[a.ID].failures - s.questions[b.ID].failures })
	}
	if isWholeList {
		maps.DeleteFunc(s.questions, func(id string, q *question) bool { return !listed[id] && !q.open })
	}
	return due
}

func (s *sweeper) finish(g group) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.busy, g)
}

// change edits the state of a record's question.
func (s *sweeper) change(id string, edit func(*question)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if q := s.questions[id]; q != nil {
		edit(q)
	}
}

// failed notes that Reconcile could not tell. One that ran out of time gets no free questions.
func (q *question) failed(timedOut bool) {
	if q.failures++; timedOut {
		q.failures = max(q.failures, freeQuestions+1)
	}
	if q.failures > freeQuestions {
		q.notBefore = time.Now().Add(retry.Doubled(firstPause, longestRest, q.failures-freeQuestions-1))
	}
}

// sweepGroup works through one group's records. Slots are given in order of
// waiting, and only a few of a group's records wait at once, so groups take turns.
func (l *Ledger) sweepGroup(ctx context.Context, records []store.Record, tools Reconciler) error {
	var work errgroup.Group
	work.SetLimit(groupSlots)
	for _, r := range records {
		work.Go(func() error {
			select {
			case l.sweeper.slots <- struct{}{}:
				defer func() { <-l.sweeper.slots }()
			case <-ctx.Done():
				return ctx.Err()
			}
			if err := guard.Do(func() error { return l.sweepRecord(ctx, r, tools) }); err != nil && !errors.Is(err, ErrGone) {
				return fmt.Errorf("operation %s: %w", r.ID, err)
			}
			return nil
		})
	}
	return work.Wait()
}

func (l *Ledger) sweepRecord(ctx context.Context, r store.Record, tools Reconciler) error {
	limited, cancel := context.WithTimeout(ctx, StoreLimit)
	defer cancel()
	r, err := l.Expire(limited, r)
	if err != nil || r.State != idempotency.Unknown || !tools.CanReconcile(r) || ctx.Err() != nil {
		return cmp.Or(err, ctx.Err())
	}
	c, refusal := tools.CallFor(ctx, r)
	if refusal == nil {
		if err = l.question(ctx, c, r); !errors.Is(err, ErrCannotTell) {
			return err
		}
		refusal = run.OutcomeUnknown(err)
	}
	if ctx.Err() == nil { // A sweep that was stopped says nothing about the tool.
		timedOut := c.Interrupted() != nil
		l.sweeper.change(r.ID, func(q *question) { q.failed(timedOut) })
	}
	if !IsUnderway(r) {
		c.Stages.LogProblem("operation is still unknown", r, refusal)
	}
	return ctx.Err()
}

// question asks Reconcile, and keeps the question open until that has returned.
func (l *Ledger) question(ctx context.Context, c *Call, r store.Record) (err error) {
	setOpen := func(open bool) { l.sweeper.change(r.ID, func(q *question) { q.open = open }) }
	setOpen(true)
	defer func() {
		if !errors.Is(err, errStillAsking) {
			setOpen(false)
		}
	}()
	_, err = c.Reconcile(ctx, r, func(run.Return) { setOpen(false) })
	return err
}
