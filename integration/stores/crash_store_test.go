//go:build unix

package stores

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/rpc"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
)

// auditHistory wants each operation's events to be the very moves that the ledger and its record show.
func (y *yard) auditHistory(exec *toolcontract.Executor, states map[string]idempotency.State, runs map[string]int) {
	stories := map[string]string{}
	for e, err := range exec.History(y.Context(), manager(), history.Query{}) {
		require.NoError(y, err)
		if e.Operation != "" {
			stories[e.Operation] = string(e.Kind) + " " + stories[e.Operation]
		}
	}
	require.Len(y, stories, len(states))
	for id, story := range stories {
		require.Regexp(y, `^(started (unknown )?released )*(started (unknown |(unknown )?done ))?$`, story)
		require.True(y, strings.HasSuffix(story, string(states[id])+" "), "%s is %s, and its history says %s", id, states[id], story)
		require.GreaterOrEqual(y, strings.Count(story, "started"), runs[id])
	}
}

func TestAnAtomicToolHasExactlyOneEffectThroughCrashes(t *testing.T) {
	t.Parallel()
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		y := newYard(t, workerSetup{Source: empty(t), Atomic: true})
		db := y.source.db(t)
		execute(t, db, "CREATE TABLE ledger (number bigint, receipt bigint, operation text)")
		freezes, _ := y.storm(nil)

		exec, err := payingExecutor(store.WithManualSweeps(y.source.store(t)), nil, y.setup)
		require.NoError(t, err)
		require.NoError(t, exec.Sweep(t.Context()))
		require.Zero(t, value[int](t, db, "SELECT count(*) FROM toolcontract_operations WHERE state NOT IN ('done', 'released')"))
		require.Zero(t, value[int](t, db, "SELECT count(*) - count(DISTINCT number) FROM ledger"), "an order has two rows")
		require.Equal(t, lastColumn(t, db, "SELECT id FROM toolcontract_operations WHERE state = 'done' ORDER BY 1", nil),
			lastColumn(t, db, "SELECT operation FROM ledger ORDER BY operation COLLATE "+map[string]string{"sqlite": "BINARY", "pgx": `"C"`}[y.source.Driver], nil))

		rows := map[string]bool{}
		for row := range strings.Lines(lastColumn(t, db, `SELECT number || ' {"receipt":' || receipt || '}' FROM ledger`, nil)) {
			rows[row] = true
		}
		y.desk.mu.Lock()
		defer y.desk.mu.Unlock()
		require.NotEmpty(t, y.desk.acknowledged)
		for _, a := range y.desk.acknowledged {
			require.True(t, rows[fmt.Sprintln(a.Job.Order, a.Output)], "order %d was acknowledged, and has no such row", a.Job.Order)
		}
		t.Logf("%d kills, %d freezes: %d rows, %d acknowledgements", *kills, freezes, len(rows), len(y.desk.acknowledged))
	})
}

func TestASubscriberThatIsKilledMissesNothing(t *testing.T) {
	t.Parallel()
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		y := newYard(t, workerSetup{Source: empty(t), Subscribe: true})
		j := newJournal(t, y.source)
		if y.source.Driver == "pgx" { // An event's number is taken long before its commit.
			execute(t, j.db, `CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(random() / 10); RETURN NULL; END';
				CREATE TRIGGER dawdle AFTER INSERT ON toolcontract_events FOR EACH ROW EXECUTE FUNCTION dawdle()`)
		}
		writing, stop := context.WithCancel(t.Context())
		var writers sync.WaitGroup
		crowd, rest := 16, time.Duration(0)
		if y.source.Driver == "sqlite" { // However slow the machine, the subscriber must get its turns at the file's one lock.
			crowd, rest = 2, 4
		}
		for i := range crowd {
			writers.Go(func() {
				for n := 0; writing.Err() == nil; n++ {
					began := time.Now()
					j.Execute(t.Context(), clerk(), contract.Call{Name: "add", Arguments: fmt.Appendf(nil, `{"name":"%d %d"}`, i, n)})
					time.Sleep(rand.N(400*time.Millisecond) + rest*time.Since(began))
				}
			})
		}
		for range max(*kills/10, 2) {
			w, before := y.start(), len(y.desk.heardSoFar())
			require.Eventually(t, func() bool { return len(y.desk.heardSoFar()) > before }, time.Minute, time.Millisecond)
			time.Sleep(rand.N(2 * time.Second))
			y.end(w, syscall.SIGKILL)
		}
		stop()
		writers.Wait()
		// Only the last subscriber can hear of this one, so it is not stopped before it has started.
		require.NoError(t, j.Execute(t.Context(), clerk(), contract.Call{Name: "add", Arguments: []byte(`{"name":"last"}`)}).Err)
		require.NoError(t, j.Shutdown(t.Context()))

		var want []history.Event
		for e, err := range j.History(t.Context(), manager(), history.Query{}) {
			require.NoError(t, err)
			want = append(want, e)
		}
		last, firstHeard := y.start(), map[string]int{}
		require.Eventually(t, func() bool {
			for i, id := range slices.Backward(y.desk.heardSoFar()) {
				firstHeard[id] = i
			}
			return len(firstHeard) == len(want)
		}, 2*time.Minute, 100*time.Millisecond)
		y.end(last, syscall.SIGTERM)
		later, overtaken := map[string]int{}, 0
		for i, e := range want {
			require.Contains(t, firstHeard, e.ID)
			if next, ok := later[e.Operation]; ok {
				require.Less(t, firstHeard[e.ID], next, "the events of %s came out of order", e.Operation)
			}
			if later[e.Operation] = firstHeard[e.ID]; i > 0 && firstHeard[e.ID] > firstHeard[want[i-1].ID] {
				overtaken++
			}
		}
		t.Logf("%d events, %d deliveries; %d came after an event with a later ID", len(want), len(y.desk.heardSoFar()), overtaken)
	})
}

func TestFourProcessesNeverPassABudget(t *testing.T) {
	t.Parallel()
	const limit = 300
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		y := newYard(t, workerSetup{Source: empty(t), Budget: limit})
		y.desk.crowd = 1000
		y.storm(nil)
		execute(t, y.source.db(t), "UPDATE toolcontract_operations SET since = since - 60000000 WHERE state = 'running'")
		y.bank.mu.Lock()
		y.bank.calm = true
		y.bank.mu.Unlock()
		bank, err := rpc.Dial("tcp", y.address)
		require.NoError(t, err)
		defer func() { require.NoError(t, bank.Close()) }()
		exec, err := payingExecutor(store.WithManualSweeps(y.source.store(t)), bank, y.setup)
		require.NoError(t, err)

		// The workers are gone, so the operator knows that what is not paid never will be.
		unsettled, err := exec.Unsettled(t.Context(), manager())
		require.NoError(t, err)
		for _, r := range unsettled {
			var found Finding
			require.NoError(t, y.bank.Inquire(r.ID, &found))
			outcome := map[bool]idempotency.State{true: idempotency.Done, false: idempotency.Released}[found.Receipt > 0]
			require.NoError(t, exec.Resolve(t.Context(), manager(), r.ID, toolcontract.Resolution{Outcome: outcome, Attempt: r.Attempt}))
		}
		y.bank.mu.Lock()
		defer y.bank.mu.Unlock()
		paid := len(slices.DeleteFunc(slices.Clone(y.bank.transfers), func(t Transfer) bool { return !t.paid }))
		left, err := exec.Remaining(t.Context(), clerk(), "payments")
		require.NoError(t, err)
		require.Positive(t, paid)
		require.LessOrEqual(t, paid, limit)
		require.EqualValues(t, limit-paid, left)
		y.desk.mu.Lock()
		defer y.desk.mu.Unlock()
		t.Logf("%d calls, %d of them refused as over the budget; %d payments, %d settled by the operator, %d left", y.desk.calls, y.desk.overBudget, paid, len(unsettled), left)
	})
}
