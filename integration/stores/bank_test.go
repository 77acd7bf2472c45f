package stores

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/toolcontract/toolcontract/errors"
)

// Bank is a ledger that deduplicates nothing: each run of a handler begins a
// transfer of its own, and each that is committed is paid. It lives in the test's
// process, out of reach of the kills, and is exported for net/rpc.
type Bank struct {
	mu        sync.Mutex
	transfers []Transfer
	// calm stops the bank's own faults.
	calm bool
}

// Transfer is one run of a handler. Its ticket, and its receipt, is its place from 1.
type Transfer struct {
	Order               int
	Operation, Approval string
	paid, withdrawn     bool
}

// Finding is the bank's word on an operation.
type Finding struct {
	Receipt int
	// Withdrawn says that a transfer was open, and now can never be paid.
	Withdrawn bool
}

// dawdle widens the moments in which a kill does harm, and at times outlasts the lease.
func dawdle() {
	if rand.N(12) == 0 {
		time.Sleep(workerLease + rand.N(workerLease))
	}
	time.Sleep(rand.N(20 * time.Millisecond))
}

func (b *Bank) Begin(t Transfer, ticket *int) error {
	defer dawdle()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.transfers = append(b.transfers, t)
	*ticket = len(b.transfers)
	return nil
}

// Commit gives no receipt for a transfer that was withdrawn.
func (b *Bank) Commit(ticket int, receipt *int) error {
	defer dawdle()
	b.mu.Lock()
	defer b.mu.Unlock()
	t := &b.transfers[ticket-1]
	if t.paid = !t.withdrawn; t.paid {
		*receipt = ticket
		if rand.N(5) == 0 {
			return errors.New("the answer was lost")
		}
	}
	return nil
}

func (b *Bank) Inquire(operation string, found *Finding) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.calm && rand.N(3) == 0 {
		return errors.New("the bank cannot tell just now")
	}
	for i := range b.transfers {
		switch t := &b.transfers[i]; {
		case t.Operation != operation || t.withdrawn:
		case t.paid:
			found.Receipt = i + 1
		default:
			t.withdrawn, found.Withdrawn = true, true
		}
	}
	return nil
}

// Desk hands out orders, each of which is to be paid once. An even order goes to
// many workers at once under one key. An odd one goes to one at a time, and
// after an unknown outcome gets a new key, as a model's retry does.
type Desk struct {
	mu     sync.Mutex
	orders int
	// crowd is the least number of orders that are open at once: 16 when zero.
	crowd, calls, overBudget int
	active                   []*order
	// busy counts the unanswered jobs of each worker, and dead are those that were killed.
	busy map[int]int
	dead map[int]bool
	// acknowledged are the successes that workers have reported.
	acknowledged []Answer
	// heard are the IDs of the events that subscribers were given.
	heard []string
}

type order struct{ number, key, holder, unknowns int }

// Job is one call to make.
type Job struct {
	Order, Worker int
	Key           string
}

// Answer is how a job ended.
type Answer struct {
	Job    Job
	Output string
	Kind   errors.Kind
}

func (d *Desk) Next(worker int, job *Job) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	free := slices.DeleteFunc(slices.Clone(d.active), func(o *order) bool { return o.number%2 == 1 && o.holder != 0 && !d.dead[o.holder] })
	for len(free) < max(d.crowd, 16) {
		d.orders++
		o := &order{number: d.orders}
		d.active, free = append(d.active, o), append(free, o)
	}
	o := free[rand.N(len(free))]
	o.holder = worker
	d.busy[worker]++
	d.calls++
	*job = Job{o.number, worker, fmt.Sprint(o.number, "/", o.key)}
	return nil
}

func (d *Desk) Report(a Answer, _ *struct{}) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.busy[a.Job.Worker]--
	if a.Kind == errors.KindBusiness {
		d.overBudget++
	}
	if a.Kind == "" {
		d.acknowledged = append(d.acknowledged, a)
	}
	d.active = slices.DeleteFunc(d.active, func(o *order) bool {
		if o.number != a.Job.Order {
			return false
		}
		if a.Kind == errors.KindUnknown {
			o.unknowns++
		}
		if o.number%2 == 1 && o.holder == a.Job.Worker {
			if o.holder = 0; a.Kind == errors.KindUnknown {
				o.key++
			}
		}
		return a.Kind == "" || o.unknowns > 8
	})
	return nil
}

func (d *Desk) isBusy(worker int) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.busy[worker] > 0
}

func (d *Desk) bury(worker int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.dead[worker] = true
}

func (d *Desk) Hear(id string, _ *struct{}) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.heard = append(d.heard, id)
	return nil
}

func (d *Desk) heardSoFar() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.heard)
}
