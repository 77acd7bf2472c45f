// Package storetest checks that a store keeps the contract of [store.Backend].
// The memory, SQLite and PostgreSQL stores all pass its one suite: see [Run].
// [RequireGolden] pins the stored form of a struct.
//
// Each rule is a subtest with a store of its own, and a failure says why the rule
// matters. The store's clock need not agree with the test's, and no rule waits for
// more than a tick of it. The suite cannot tell whether a write is durable.
package storetest

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/internal/store"
)

// Run checks every rule. newStore returns an empty store.
func Run(t *testing.T, newStore func(*testing.T) store.Store) {
	for _, r := range rules() {
		t.Run(r.name, func(t *testing.T) {
			p := probe{t, store.BackendOf(newStore(t))}
			defer func() {
				if t.Failed() {
					t.Log("Why this matters:", r.why)
				}
			}()
			r.check(p)
		})
	}
}

type rule struct {
	name, why string
	check     func(probe)
}

func rules() []rule {
	return slices.Concat(
		recordRules(), requestRules(), entryRules(), chargeRules(), eventRules(),
		changeRules(), snapshotRules(), relatedRules(), pruningRules(), erasureRules(),
	)
}

// probe is a store under test. Its methods fail the test if the store fails.
type probe struct {
	testing.TB
	backend store.Backend
}

func (p probe) apply(c store.Change) store.Change {
	p.Helper()
	stored, err := p.backend.Apply(p.Context(), c)
	require.NoError(p, err)
	return stored
}

// try is for goroutines, which must not end the test.
func (p probe) try(c store.Change) error {
	_, err := p.backend.Apply(p.Context(), c)
	return err
}

func (p probe) refuses(c store.Change, want error, what string) {
	p.Helper()
	require.ErrorIs(p, p.try(c), want, what)
}

func (p probe) read(q store.Query) store.Snapshot {
	p.Helper()
	found, err := p.backend.Read(p.Context(), q)
	require.NoError(p, err)
	require.NotZero(p, found.AsOf, "a snapshot's clock")
	return found
}

// finds wants the IDs and keys of all the rows that q selects, in any order.
func (p probe) finds(q store.Query, want ...string) {
	p.Helper()
	found := p.read(q)
	got := slices.Concat(recordIDs(found.Records), requestIDs(found.Requests), entryKeys(found.Entries))
	slices.Sort(got)
	p.same(fmt.Sprintf("what is found for %.300s", fmt.Sprintf("%+q", q)), slices.Sorted(slices.Values(want)), got)
}

// same takes an empty slice for nil, compares times to the microsecond, and passes over AsOf.
func (p probe) same(what string, want, got any) {
	p.Helper()
	w, g := reflect.ValueOf(want), reflect.ValueOf(got)
	isSame := reflect.DeepEqual(want, got)
	switch wantTime, isTime := want.(time.Time); {
	case isTime:
		isSame = wantTime.Sub(got.(time.Time)).Abs() <= time.Microsecond
	case w.Kind() == reflect.Slice:
		isSame = isSame || w.Len()+g.Len() == 0
	case w.Kind() == reflect.Struct:
		for i := range w.NumField() {
			if name := w.Type().Field(i).Name; name != "AsOf" {
				p.same(what+": "+name, w.Field(i).Interface(), g.Field(i).Interface())
			}
		}
		return
	}
	require.True(p, isSame, "%s is %.300q, want %.300q", what, fmt.Sprint(got), fmt.Sprint(want))
}

// tick returns once the store's clock has moved on, so that what lasts for a microsecond is over.
func (p probe) tick() {
	p.Helper()
	start := p.read(store.Query{}).AsOf
	for p.read(store.Query{}).AsOf.Sub(start) <= time.Microsecond {
		time.Sleep(time.Millisecond)
	}
}

// atOnce calls f from that many goroutines, and returns their errors.
func atOnce(count int, f func(i int) error) []error {
	errs := make([]error, count)
	start := make(chan struct{})
	var running sync.WaitGroup
	for i := range errs {
		running.Go(func() {
			<-start
			errs[i] = f(i)
		})
	}
	close(start)
	running.Wait()
	return errs
}

// race sends several changes at once, in many rounds, and wants that many winners
// in each. prepare sets up a round, and returns what makes each racer's change.
func (p probe) race(winners int, refusal error, prepare func(round int) func(racer int) store.Change) {
	p.Helper()
	const rounds, racers = 10, 8
	for round := range rounds {
		change := prepare(round)
		won := 0
		for _, err := range atOnce(racers, func(racer int) error { return p.try(change(racer)) }) {
			if err == nil {
				won++
			} else {
				require.ErrorIs(p, err, refusal, "a change that lost a race")
			}
		}
		require.Equal(p, winners, won, "the number of winners")
	}
}

// during calls check again and again, for as long as the writers run.
func (p probe) during(check func(), writers int, write func(writer int) error) {
	p.Helper()
	writing, finish := context.WithCancel(p.Context())
	var errs []error
	go func() {
		defer finish()
		errs = atOnce(writers, write)
	}()
	defer func() { <-writing.Done() }()
	for writing.Err() == nil {
		check()
	}
	require.NoError(p, errors.Join(errs...))
}

func namesOf[Row any](rows []Row, name func(Row) string) (names []string) {
	for _, row := range rows {
		names = append(names, name(row))
	}
	return names
}

// one is a list of one name.
func one(name string) []string { return []string{name} }

// awkwardTexts are what a store must hold unchanged. The last does not fit a
// database's index, even compressed.
func awkwardTexts() []string {
	var long strings.Builder
	for i := uint64(1); long.Len() < 1<<16; i++ {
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
	return []string{`"q'`, "10", "9", "B", "Z", "_", "a", "a-b", "a0", "aB", "ab", strings.Repeat("z", 60)}
}

// longAgo is long past on any clock.
func longAgo() time.Time { return time.Date(2001, 2, 3, 4, 5, 6, 789012000, time.UTC) }
