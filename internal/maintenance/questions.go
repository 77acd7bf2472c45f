package maintenance

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/retry"
	"github.com/toolcontract/toolcontract/internal/store"
)

const (
	// A record whose Reconcile cannot tell is asked about in the next sweeps too, and after that with growing pauses.
	freeQuestions            = 3
	firstPause, longestPause = 10 * time.Second, 30 * time.Minute
)

// group is the unit of fairness: no tenant's tool can hold up another's.
type group struct{ tenant, tool string }

// questions is what the sweeps of one Executor share about asking Reconcile. The zero value is ready for use.
type questions struct {
	mu sync.Mutex
	// slots has an element for each record that is being worked on.
	slots chan struct{}
	// busy are the groups that a sweep is working through.
	busy        map[group]bool
	byOperation map[string]*question
}

// question is the state of asking Reconcile about one record.
type question struct {
	// isOpen says that Reconcile has not returned, even if its deadline has passed.
	isOpen    bool
	attempt   string
	failures  int
	notBefore time.Time
}

// of returns the question about a record. A new attempt starts afresh. It needs the lock.
func (qs *questions) of(r store.Record) *question {
	if qs.byOperation == nil {
		qs.byOperation, qs.busy, qs.slots = map[string]*question{}, map[group]bool{}, make(chan struct{}, sweepSlots)
	}
	q := qs.byOperation[r.ID]
	if q == nil || !q.isOpen && q.attempt != r.Attempt {
		q = &question{attempt: r.Attempt}
		qs.byOperation[r.ID] = q
	}
	return q
}

// take returns the records that are due, by group, with those that have failed least often first.
// It leaves out groups that an earlier sweep is still on. If the list is whole, it forgets all other records.
func (qs *questions) take(records []store.Record, isWholeList bool) map[group][]store.Record {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	due, listed := map[group][]store.Record{}, map[string]bool{}
	for _, r := range records {
		listed[r.ID] = true
		g, q := group{r.Tenant, r.Tool}, qs.of(r)
		hasRested := !time.Now().Before(q.notBefore) || operation.IsOverdue(r)
		if hasRested && !q.isOpen && !qs.busy[g] {
			due[g] = append(due[g], r)
		}
	}
	for g, records := range due {
		qs.busy[g] = true
		slices.SortStableFunc(records, func(a, b store.Record) int { return qs.of(a).failures - qs.of(b).failures })
	}
	if isWholeList {
		maps.DeleteFunc(qs.byOperation, func(id string, q *question) bool { return !listed[id] && !q.isOpen })
	}
	return due
}

// finish ends the work on a group that take returned.
func (qs *questions) finish(g group) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	delete(qs.busy, g)
}

// takeSlot waits for room to work on a record that take returned.
func (qs *questions) takeSlot(ctx context.Context) (leave func(), _ error) {
	select {
	case qs.slots <- struct{}{}:
		return func() { <-qs.slots }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// open reports false if a question about the record is open already.
func (qs *questions) open(r store.Record) bool {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	q := qs.of(r)
	wasOpen := q.isOpen
	q.isOpen = true
	return !wasOpen
}

func (qs *questions) close(r store.Record) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	qs.of(r).isOpen = false
}

// failed notes that the record stays unknown. With pauseAtOnce it gets no free questions.
func (qs *questions) failed(r store.Record, pauseAtOnce bool) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	q := qs.of(r)
	q.failures++
	if pauseAtOnce {
		q.failures = max(q.failures, freeQuestions+1)
	}
	if q.failures > freeQuestions {
		q.notBefore = time.Now().Add(retry.Doubled(firstPause, longestPause, q.failures-freeQuestions-1))
	}
}
