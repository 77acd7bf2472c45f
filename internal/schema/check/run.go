package check

import (
	"errors"
	"math"
	"sync"
	"time"

	"github.com/toolcontract/toolcontract/internal/json/scan"
)

var errCostlyDefaults = errors.New("its defaults take too much work to check")

// Spent names the part of a [Budget] that ran out.
type Spent uint8

// The parts.
const (
	NotSpent Spent = iota
	SpentWork
	SpentTime
)

// Budget is what one call may still spend on checking, repairing and explaining.
type Budget struct {
	// Work counts steps, each about as costly as checking one small value.
	Work int64
	// Nesting counts the subschemas that may yet be entered one inside another.
	// It keeps long chains of references from overflowing the stack.
	Nesting     int
	PatternTime time.Duration
	// Once Spent is set no verdict counts, and the call is to be refused.
	Spent Spent
}

// Spend takes steps from the budget, and reports whether work may go on.
func (b *Budget) Spend(steps int) bool {
	if b.Work -= int64(steps); (b.Work < 0 || b.Nesting < 0) && b.Spent == NotSpent {
		b.Spent = SpentWork
	}
	return b.Spent == NotSpent
}

// Match matches a pattern at the budget's expense.
func (b *Budget) Match(p *Pattern, s []byte) Verdict {
	if !b.Spend(8 + len(s)) {
		return Doubt
	}
	matched, done := p.Match(s, &b.PatternTime)
	if !done {
		b.Spent = SpentTime
		return Doubt
	}
	return verdict(matched)
}

// Run is one document being checked.
type Run struct {
	scan.Tape
	*Budget
	// Set once a check has met an absent property that has a default, and an
	// integer that is wanted as one and not written as one.
	AbsentDefault, OddInteger bool
	// Undeclared is set once an object with properties has had another name.
	Undeclared bool

	own Budget
	// Verdicts are remembered once Work falls below memoBelow: by then some
	// values are being read again and again.
	memoBelow int64
	memo      map[visit]Verdict
	text      []byte // canonical texts
	extents   []extent
	marks     []bool // a stack: which members have been evaluated
}

type visit struct {
	node  *Node
	value int
}

var runs = sync.Pool{New: func() any { return new(Run) }}

// Start scans a text. Call [Run.End] when done, also after a fault.
func Start(text []byte, rules scan.Rules, budget Budget) (*Run, *scan.Fault) {
	r := runs.Get().(*Run)
	r.own = budget
	return r, r.start(text, rules, &r.own)
}

// Inner is like [Start], for another text at the expense of r's budget.
func (r *Run) Inner(text []byte, rules scan.Rules) (*Run, *scan.Fault) {
	r.Spend(4 + len(text)/2)
	inner := runs.Get().(*Run)
	return inner, inner.start(text, rules, r.Budget)
}

func (r *Run) start(text []byte, rules scan.Rules, budget *Budget) *scan.Fault {
	fault := r.Scan(text, rules)
	r.Budget, r.memoBelow = budget, budget.Work-4*int64(len(text))-256
	r.AbsentDefault, r.OddInteger, r.Undeclared = false, false, false
	return fault
}

// Remember makes r keep every costly verdict from now on, so that the work that
// checks take does not depend on their order.
func (r *Run) Remember() { r.memoBelow = math.MaxInt64 }

// End gives r's memory to later runs.
func (r *Run) End() {
	if r.Reset(); cap(r.text)+cap(r.marks)+cap(r.extents) > 1<<18 {
		r.text, r.marks, r.extents = nil, nil, nil
	}
	r.Budget, r.memo = nil, nil
	runs.Put(r)
}
