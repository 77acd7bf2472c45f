package toolcontract_test

import (
	"context"
	"fmt"
	"log/slog"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// This file tests the sweeps that nobody asks for. Most tests never shut their
// Executor down, and so also show that such a test ends under synctest.

// sweeping gives the rig a store that its Executor sweeps by itself. It must come before any fault.
func sweeping(r *rig, _ *spec) {
	r.config.Store = toolcontract.NewMemoryStore()
	r.backend = store.BackendOf(r.config.Store)
}

// moments notes when things happen, from the time at which it was made.
type moments struct {
	mu    sync.Mutex
	began time.Time
	times []time.Duration
}

func newMoments() *moments { return &moments{began: time.Now()} }

func (m *moments) note() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.times = append(m.times, time.Since(m.began))
}

// seconds returns the moments so far, once the bubble is at rest.
func (m *moments) seconds() (all []int) {
	synctest.Wait()
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, d := range m.times {
		all = append(all, int(d/time.Second))
	}
	return all
}

// ofSweeps notes each sweep.
func (m *moments) ofSweeps(r *rig, s *spec) {
	onEach(listsUnsettled, func(ctx context.Context, do storeCall) error {
		m.note()
		return do(ctx)
	})(r, s)
}

func TestSweepsStartAtTheFirstUseOfTheStore(t *testing.T) {
	note := contract.Call{Name: "note", Key: "k", Arguments: []byte(draftA)}
	withNote := func(r *rig, _ *spec) {
		tool := spec{Name: "note", Effect: sideeffect.Reversible, Recovery: "Delete it.", Handler: r.handle}
		r.config.Tools = append(r.config.Tools, contract.MustNew(tool))
	}
	for name, use := range map[string]func(*rig){
		"write":   func(r *rig) { require.NoError(r.t, r.Execute(r.t.Context(), clerk(), note).Err) },
		"turn":    func(r *rig) { require.Equal(r.t, "ok", r.talk().turn("1", "pay:a")) },
		"request": func(r *rig) { require.True(r.t, r.call(clerk(), "k", `{"draft":"b"}`).Waiting) },
		"mark":    func(r *rig) { require.Equal(r.t, "ok", r.talk().turn("1", "fetch")) },
		"Await":   func(r *rig) { require.NoError(r.t, r.Await(r.t.Context(), clerk(), contract.Result{})) },
		"Subscribe": func(r *rig) {
			ctx, cancel := context.WithTimeout(r.t.Context(), time.Millisecond)
			defer cancel()
			_ = r.Subscribe(ctx, "mail", func(context.Context, history.Event) error { return nil })
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				sweeps := newMoments()
				r := newRig(t, sideeffect.Reversible, sweeping, sweeps.ofSweeps, withReads, withNote, asksForB)
				require.Equal(t, "ok", r.talk().turn("0", "look"))
				time.Sleep(1000 * time.Second)
				use(r)
				time.Sleep(150 * time.Second)
				require.Equal(t, []int{1060, 1120}, sweeps.seconds())
			})
		})
	}
}

func TestSweepEveryReplacesTheIntervalWhileItRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sweeps := newMoments()
		r := newRig(t, sideeffect.Reversible, sweeping, sweeps.ofSweeps)
		r.pay("k")
		ctx, cancel := context.WithTimeout(t.Context(), 250*time.Second)
		defer cancel()
		require.NoError(t, r.SweepEvery(ctx, 100*time.Second))
		time.Sleep(120 * time.Second)
		require.Equal(t, []int{0, 100, 200, 300, 360}, sweeps.seconds())
	})
}

func TestShutdownStopsTheSweepsAndTheQuestions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sweeps := newMoments()
		r := newRig(t, sideeffect.Reversible, sweeping, sweeps.ofSweeps, reconciled(contract.ErrNotApplied, 0))
		r.pay("k")
		time.Sleep(90 * time.Second)
		id := r.leaveUnknown("shop", "b")
		require.NoError(t, r.Shutdown(t.Context()))
		time.Sleep(time.Hour)
		require.NoError(t, r.SweepEvery(t.Context(), time.Second))
		require.Equal(t, []int{60}, sweeps.seconds())
		r.requireState(id, idempotency.Unknown)
	})
}

func TestAnExecutorAsksAboutItsOwnUnknownOutcomeWithDoublingPauses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		questions := newMoments()
		r := newRig(t, sideeffect.Reversible, sweeping, func(_ *rig, s *spec) {
			s.Reconcile = func(context.Context, order) (receipt, error) {
				questions.note()
				if time.Since(questions.began) < 30*time.Second {
					return receipt{}, errDropped()
				}
				return receipt{1}, nil
			}
		})
		id := r.leaveUnknown("shop", "a")
		time.Sleep(time.Hour)
		require.Equal(t, []int{1, 3, 7, 15, 31}, questions.seconds())
		r.requireState(id, idempotency.Done)
	})
}

func TestASweepWarnsOfAnUnknownOutcomeWhoseToolIsGone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		old := newRig(t, sideeffect.Reversible, sweeping)
		id := old.leaveUnknown("shop", "a")
		renamed := newRig(t, sideeffect.Reversible, func(r *rig, s *spec) { r.config.Store, s.Name = old.config.Store, "purchase" })
		require.Equal(t, "ok", renamed.talk().turn("1", "purchase:b"))
		time.Sleep(day + time.Second)

		warnings := renamed.log.events(t, "operation is unknown")
		require.NotEmpty(t, warnings)
		require.Less(t, len(warnings), 60, "of 1,440 sweeps")
		require.Equal(t, []string{"WARN", "pay", id}, []string{warnings[0].Level, warnings[0].Tool, warnings[0].Operation})
		require.Empty(t, old.log.events(t, "operation is unknown"))
	})
}

func heapInUse() int64 {
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// work leaves rows of every kind: records, journals, marks, requests, charges and events.
func (r *rig) work(round int) {
	for i := range 40 {
		caller := clerk()
		caller.Subject = fmt.Sprint(round, "/", i)
		c, err := r.Conversation("c", caller)
		require.NoError(r.t, err)
		k := talk{c, r.t}
		r.will(pays, fails(errRefused()))
		require.Equal(r.t, "ok ok insufficient_funds", k.turn("1", "look pay:a pay:c"))
		require.Equal(r.t, "ok approval_required", k.turn("2", "fetch pay:a"))
	}
	r.effects = nil
}

func shortRetentions(r *rig, _ *spec) {
	r.config.Retention, r.config.HistoryRetention, r.config.ApprovalTTL = 5*time.Minute, 10*time.Minute, 5*time.Minute
	r.config.Logger = slog.New(slog.DiscardHandler)
}

func TestAnExecutorWithNoStoreStopsGrowing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Reversible, withReads, shortRetentions, func(r *rig, _ *spec) { r.config.Store = nil })
		empty := heapInUse()
		r.work(0)
		oneRound := heapInUse() - empty
		var afterEach []int64
		for round := range 6 {
			r.work(round + 1)
			time.Sleep(20 * time.Minute)
			afterEach = append(afterEach, heapInUse())
		}
		require.Less(t, afterEach[5]-afterEach[1], oneRound/2, "four rounds have added to the heap: %v", afterEach)
		runtime.KeepAlive(r)
	})
}

func TestNoRowOutlastsTheRetentions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Reversible, sweeping, withReads, shortRetentions)
		id := r.talk().Execute(t.Context(), "1", []contract.Call{{Name: "pay", Arguments: []byte(draftA)}})[0].Operation
		require.NotEmpty(t, id)
		r.work(0)
		entries := func(kind string) []store.Entry {
			found, err := r.backend.Entries(t.Context(), store.EntryPage{Prefix: kind, Limit: 1})
			require.NoError(t, err)
			return found
		}
		for _, kind := range []string{store.TurnEntry, store.MarkEntry, store.ReleasedEntry, store.KeyEntry} {
			require.NotEmpty(t, entries(kind), kind)
		}
		time.Sleep(20 * time.Minute)
		require.Empty(t, entries(""))
		require.Empty(t, r.kinds(history.Query{}))
		requireCode(t, errors.CodeUnknownOperation, r.Reconcile(t.Context(), clerk(), id).Err)
	})
}

func TestADroppedExecutorIsCollectedAndLeavesNoGoroutine(t *testing.T) {
	for code, ending := range map[string]error{"": nil, errors.CodeOutcomeUnknown: errDropped(), errors.CodeUnderway: contract.ErrUnderway} {
		t.Run(code, func(t *testing.T) {
			// The bubble fails if a goroutine is left at its end.
			synctest.Test(t, func(t *testing.T) {
				// The rig is reachable from the tool's handler, so it goes only when every part of the Executor has.
				use := func() weak.Pointer[rig] {
					r := newRig(t, sideeffect.Reversible, sweeping, idempotent, func(r *rig, s *spec) {
						if code == errors.CodeOutcomeUnknown {
							reconciled(errDropped(), 0)(r, s)
						}
					})
					r.will(func(context.Context, *rig) (receipt, error) { return receipt{1}, ending })
					requireCode(t, code, r.talk().Execute(t.Context(), "1", []contract.Call{{Name: "pay", Arguments: []byte(draftA)}})[0].Err)
					time.Sleep(2 * time.Second)
					return weak.Make(r)
				}
				dropped := use()
				synctest.Wait()
				runtime.GC()
				require.Nil(t, dropped.Value())
				time.Sleep(365 * day)
			})
		})
	}
}

func TestAnExecutorWithShorterRetentionsPrunesNothingEarly(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Reversible, withReads)
		hasty := newRig(t, sideeffect.Reversible, shortRetentions, func(h *rig, _ *spec) { h.config.Store = r.config.Store })
		r.will(pays, fails(errRefused()))
		require.Equal(t, "ok insufficient_funds", r.talk().turn("1", "pay:a pay:b"))
		done := r.talk().Execute(t.Context(), "", []contract.Call{{Name: "pay", Key: "k", Arguments: []byte(draftA)}})
		requireReceipt(t, done[0], 2, false)
		require.Equal(t, "ok", r.talk().turn("2", "fetch"))
		events := r.kinds(history.Query{})

		time.Sleep(7*day - time.Minute)
		hasty.sweep()
		require.Equal(t, events, r.kinds(history.Query{}))
		require.Equal(t, "ok insufficient_funds", r.talk().turn("1", "pay:a pay:b"))
		requireReceipt(t, r.pay("k"), 2, true)
		require.Equal(t, "approval_required", r.talk().turn("3", "pay:c"))
		r.requireCounts(3, 2)
	})
}

// Each page of expired requests brings a new one, as when a caller keeps opening them.
func TestRequestsThatNeverStopExpiringStallNoOtherPruning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r *rig
		var opened int
		keepAsking := func() {
			for range 100 {
				opened++
				r.call(colleague(), "", fmt.Sprintf(`{"draft":"b","amount":%d}`, opened))
			}
		}
		listsExpired := func(method string, _ any) bool { return method == "ExpiredRequests" }
		r = newRig(t, sideeffect.Reversible, sweeping, asksForB, shortRetentions, onEach(listsExpired, func(ctx context.Context, do storeCall) error {
			keepAsking()
			time.Sleep(11 * time.Second)
			return do(ctx)
		}), func(r *rig, _ *spec) { r.config.Retention, r.config.ApprovalTTL = 90*time.Second, time.Second })
		defer time.Sleep(time.Minute)
		defer func() { require.NoError(t, r.Shutdown(t.Context())) }()
		id := r.pay("k").Operation
		time.Sleep(75 * time.Second)
		require.Equal(t, "approval_required", r.talk().turn("1", "pay:b"))

		time.Sleep(50 * time.Second)
		require.Contains(t, r.kinds(history.Query{Conversation: "c"}), history.Ready)
		requireCode(t, errors.CodeUnknownOperation, r.Reconcile(t.Context(), clerk(), id).Err)
	})
}

// A benchmark cannot enter a bubble, so this test logs the cost. It asserts only that sweeps go on after an idle year.
func TestAYearOfFakeSleepEndsWithASweepingExecutor(t *testing.T) {
	began := time.Now()
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Reversible, sweeping)
		r.pay("k")
		time.Sleep(365 * day)
		requireReceipt(t, r.pay("k"), 2, false)
		time.Sleep(7*day + 2*time.Minute)
		requireReceipt(t, r.pay("k"), 3, false)
	})
	t.Log("it took", time.Since(began))
}

func TestAnExecutorWithAShorterRetentionDoesNotShortenWhatItSettles(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Reversible)
		hasty := newRig(t, sideeffect.Reversible, shortRetentions, func(h *rig, s *spec) {
			h.config.Store = r.config.Store
			reconciled(contract.ErrNotApplied, 0)(r, s)
		})
		r.will(paysUnheard)
		requireUnknown(t, r.pay("k"))
		hasty.sweep()
		time.Sleep(7*day - time.Minute)
		hasty.sweep()
		requireReceipt(t, r.pay("k"), 1, true)
	})
}
