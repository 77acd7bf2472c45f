package faultsim

import (
	"context"
	"fmt"
	"hash/crc32"
	"log/slog"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/budget"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/internal/selftest/storelog"
	"github.com/toolcontract/toolcontract/internal/store"
)

// Everything happens within a millisecond after a tick. The Executor's random
// pauses are shorter than a tick, so they decide nothing, and a seed repeats.
const (
	tick    = 625 * time.Millisecond
	timeout = 32 * tick
	margin  = 8 * tick
	settle  = 16 * tick
	day     = 24 * time.Hour
)

// world is one schedule.
type world struct {
	t     *testing.T
	plan  plan
	began time.Time
	// tools returns those of the ith node.
	tools   func(i int) []*contract.Tool
	budgets []budget.Budget
	// retention is the Executors' default when zero.
	retention time.Duration
	// observe, unless it is nil, sees each change that the store accepts. It runs under the lock.
	observe func(by *errand, change store.Change)
	// store is the real one. Each node reaches it through the faults.
	store toolcontract.Store
	// background holds what outlives its call: handlers, requests and writes in flight.
	background sync.WaitGroup

	mu         sync.Mutex
	nodes      []*node
	calm       bool // no more faults
	downUntil  time.Time
	storeCalls int
	fee        int
	past
	trace      []string
	violations []string
	// seen counts the kinds of event, to show that the schedules reach them.
	seen map[string]int
}

// node is one process. When it crashes it does nothing more, and its answers are lost.
type node struct {
	*toolcontract.Executor
	crashed bool
	// running counts its handlers.
	running int
	// own is the errand of the store calls that it makes for no caller.
	own *errand
}

func newWorld(t *testing.T, p plan) *world {
	return &world{
		t: t, plan: p, began: time.Now(), past: newPast(), seen: map[string]int{},
		store: store.WithManualSweeps(toolcontract.NewMemoryStore()),
	}
}

// onEveryNode gives all nodes the same tools.
func onEveryNode(tools ...*contract.Tool) func(int) []*contract.Tool {
	return func(int) []*contract.Tool { return tools }
}

func (w *world) startNodes() {
	for i := range w.plan.nodes {
		w.nodes = append(w.nodes, w.newNode(i))
	}
}

// newNode starts a process in the place of the ith node.
func (w *world) newNode(i int) *node {
	n := new(node)
	n.own = &errand{name: "node", node: n, seed: uint64(w.plan.seed)}
	exec, err := toolcontract.New(toolcontract.Config{
		Tools: w.tools(i), Budgets: w.budgets, Store: w.storeFor(n),
		Retention: w.retention, LeaseMargin: margin, Logger: w.logger(),
	})
	require.NoError(w.t, err)
	n.Executor = exec
	return n
}

// logger puts an Executor's warnings and errors into a detailed trace.
func (w *world) logger() *slog.Logger {
	if !w.plan.detailed {
		return slog.New(slog.DiscardHandler)
	}
	withoutTime := func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey {
			return slog.Attr{}
		}
		return a
	}
	return slog.New(slog.NewTextHandler(traceWriter{w}, &slog.HandlerOptions{Level: slog.LevelWarn, ReplaceAttr: withoutTime}))
}

type traceWriter struct{ *world }

func (w traceWriter) Write(line []byte) (int, error) {
	w.locked(func() { w.note("log", "%s", strings.TrimSpace(string(line))) })
	return len(line), nil
}

// locked runs f, which must not sleep, with the world to itself.
func (w *world) locked(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

// note and violated need the lock.
func (w *world) note(who, format string, args ...any) {
	if w.plan.quiet {
		return
	}
	w.trace = append(w.trace, fmt.Sprintf("%7d %-12s ", time.Since(w.began)/tick, who)+fmt.Sprintf(format, args...))
}

func (w *world) violated(promise, format string, args ...any) {
	w.violations = append(w.violations, promise+": "+fmt.Sprintf(format, args...))
	w.note("VIOLATION", "%s", w.violations[len(w.violations)-1])
}

// story is the trace, with ids numbered as they appear.
func (w *world) story() string {
	return storelog.NumberIDs(fmt.Sprintf("%+v\n%s", w.plan, strings.Join(w.trace, "\n")))
}

// dice is one goroutine's source of chance.
type dice struct{ *rand.Rand }

func (d dice) split() dice { return dice{rand.New(rand.NewPCG(d.Uint64(), d.Uint64()))} }

func (d dice) percent(p int) bool { return d.IntN(100) < p }

func pick[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }

// after returns the time until just past the nth tick from now.
func (d dice) after(n int) time.Duration {
	return time.Until(time.Now().Truncate(tick).Add(time.Duration(n)*tick)) + time.Duration(d.Int64N(int64(time.Millisecond)))
}

func (d dice) sleep(ticks int) { time.Sleep(d.after(ticks)) }

// takeAnInstant lets all else that is due now go first, so that no race with a deadline decides a schedule.
func takeAnInstant() { time.Sleep(100 * time.Nanosecond) }

// pause is sleep that ends with ctx.
func (d dice) pause(ctx context.Context, ticks int) error {
	select {
	case <-time.After(d.after(ticks)):
	case <-ctx.Done():
		time.Sleep(time.Nanosecond) // Other timers of this instant fire first.
	}
	return ctx.Err()
}

// errand is one use of the Executor. It travels in the context, so that stores
// and hooks know whom they serve. Its fields need the world's lock.
type errand struct {
	name string
	node *node
	seed uint64
	// troubled says that a store call of its own failed or was slow, or that it was cancelled.
	troubled bool
	// call is set if the errand is a tool call.
	call *call
}

type errandKey struct{}

func (w *world) errand(d dice, name string) (context.Context, *errand) {
	w.mu.Lock()
	defer w.mu.Unlock()
	e := &errand{name: name, node: pick(d, w.nodes...), seed: d.Uint64()}
	return context.WithValue(context.Background(), errandKey{}, e), e
}

// errandOf returns the errand, and dice for what it is about to do. They depend
// on the tick, and not on which of the errand's goroutines asks first.
func errandOf(ctx context.Context, doing string) (*errand, dice) {
	e := ctx.Value(errandKey{}).(*errand)
	now := uint64(time.Now().Truncate(tick).UnixMilli())
	return e, dice{rand.New(rand.NewPCG(e.seed^uint64(crc32.ChecksumIEEE([]byte(doing))), now))}.split()
}

// numberOf names an operation the same in every run of a seed, so that the
// goroutines of one sweep each throw their own dice.
func (w *world) numberOf(operation string) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return fmt.Sprint(" ", w.numbers[operation])
}
