// Package storetest checks that a store keeps the contract of
// [idempotency.Store] or [approval.Store]. The memory, SQLite and PostgreSQL
// stores pass these suites, and a store of your own should:
//
//	func TestStore(t *testing.T) {
//		storetest.Operations(t, func(t *testing.T) idempotency.Store {
//			return newEmptyStore(t)
//		})
//	}
//
// Each rule is a subtest with a store of its own, and a failure says why the
// rule matters. Nothing waits for time to pass, and the store's clock need not
// agree with the test's. The suites cannot tell whether a write is durable.
package storetest

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/idempotency"
)

// Operations runs the rules for operation stores. newStore returns an empty one.
func Operations(t *testing.T, newStore func(*testing.T) idempotency.Store) {
	run(t, operationRules(), func(t *testing.T) operations { return operations{probe{t}, newStore(t)} })
}

// Approvals runs the rules for approval stores. newStore returns an empty one.
func Approvals(t *testing.T, newStore func(*testing.T) approval.Store) {
	run(t, approvalRules(), func(t *testing.T) approvals { return approvals{probe{t}, newStore(t)} })
}

type rule[S any] struct {
	name, why string
	check     func(S)
}

func run[S any](t *testing.T, rules []rule[S], newSubject func(*testing.T) S) {
	for _, r := range rules {
		t.Run(r.name, func(t *testing.T) {
			subject := newSubject(t)
			defer func() {
				if t.Failed() {
					t.Log("Why this matters:", r.why)
				}
			}()
			r.check(subject)
		})
	}
}

// probe holds the checks that both suites make.
type probe struct{ testing.TB }

func (p probe) ok(what string, err error) {
	p.Helper()
	p.fails(what, err, nil)
}

func (p probe) fails(what string, err, want error) {
	p.Helper()
	if !errors.Is(err, want) {
		p.Fatalf("%s: the error is %v, want %v", what, err, want)
	}
}

func (p probe) holds(condition bool, format string, args ...any) {
	p.Helper()
	if !condition {
		p.Fatalf(format, args...)
	}
}

// equal takes an empty slice for nil, and compares times to the microsecond.
func (p probe) equal(what string, got, want any) {
	p.Helper()
	g, w := reflect.ValueOf(got), reflect.ValueOf(want)
	same := reflect.DeepEqual(got, want)
	switch t, isTime := got.(time.Time); {
	case isTime:
		same = t.Sub(want.(time.Time)).Abs() <= time.Microsecond
	case g.Kind() == reflect.Slice:
		same = same || g.Len()+w.Len() == 0
	case g.Kind() == reflect.Struct:
		for i := range g.NumField() {
			if name := g.Type().Field(i).Name; name != "AsOf" {
				p.equal(what+": "+name, g.Field(i).Interface(), w.Field(i).Interface())
			}
		}
		return
	}
	if !same {
		p.Fatalf("%s is %.200q, want %.200q", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

// race starts several writes at once, in many rounds, and wants one winner of
// each. prepare returns the write of a round, which gets the racer's number.
func (p probe) race(conflict error, prepare func(round int) func(racer int) error) {
	p.Helper()
	for round := range 20 {
		write, start := prepare(round), make(chan struct{})
		var errs [8]error
		var racers sync.WaitGroup
		for i := range errs {
			racers.Go(func() { <-start; errs[i] = write(i) })
		}
		close(start)
		racers.Wait()
		winners := 0
		for _, err := range errs {
			if err == nil {
				winners++
			} else {
				p.fails("a write that lost a race", err, conflict)
			}
		}
		p.equal("the number of winners", winners, 1)
	}
}

// awkwardTexts are what a store must hold unchanged. The last does not fit a
// database's index, even compressed.
func awkwardTexts() []string {
	var long strings.Builder
	for i := uint64(1); long.Len() < 1<<18; i++ {
		fmt.Fprintf(&long, "%x", i*i*0x9e3779b97f4a7c15)
	}
	return []string{
		"", "nul\x00inside", "nul\x00other", "\xff\xfe not UTF-8", `'); DROP TABLE "x"; -- $1 ? % _ \`,
		"case", "CASE", "case ", "caf\u00e9", "cafe\u0301", "007", "7",
		`{ "b" : 1.10, "a":"\u0000\u00e9", "b":1e400 }` + "\r\n", long.String(),
	}
}

// orderedIDs are in order of their bytes, which is that of no language.
func orderedIDs() []string {
	return []string{`"q'`, "10", "9", "B", "Z", "_", "a", "a-b", "a0", "aB", "ab", strings.Repeat("z", 64)}
}

// someTime is long past on any clock.
func someTime() time.Time { return time.Date(2001, 2, 3, 4, 5, 6, 789012000, time.UTC) }
