//go:build unix

package stores

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"net/rpc"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/integration/internal/pgtest"
	"github.com/toolcontract/toolcontract/internal/store"
)

var kills = flag.Int("kills", 30, "how many workers the crash test kills on each database")

func TestCrashesNeverPayTwice(t *testing.T) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) {
		t.Parallel()
		s := newSQLite(t)
		crashRun(t, workerSetup{Source: s}, nil)
		require.Equal(t, "ok", value[string](t, s.db(t), "PRAGMA integrity_check"))
	})
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		cluster := pgtest.Start(t)
		crashRun(t, workerSetup{Source: source{"pgx", cluster.URL()}}, cluster)
	})
}

func TestCrashesBehindABadProxyNeverPayTwice(t *testing.T) {
	t.Parallel()
	cluster := pgtest.Start(t)
	proxy := newBadProxy(t, cluster.URL())
	y := newYard(t, workerSetup{Source: source{"pgx", proxy.URL}})
	y.source.DSN = cluster.URL()
	freezes, restarts := y.storm(cluster)
	t.Logf("%d kills, %d freezes, %d server crashes, %s: %s", *kills, freezes, restarts, proxy, y.audit())
	require.Positive(t, proxy.drops.Load()+proxy.delays.Load()+proxy.holes.Load())
}

// yard is the workers of one run, and what they talk to.
type yard struct {
	*testing.T
	source  source
	setup   workerSetup
	address string
	bank    Bank
	desk    Desk
	started int
}

type worker struct {
	number int
	cmd    *exec.Cmd
	stderr bytes.Buffer
	// thaws is when a frozen worker goes on.
	thaws time.Time
}

func newYard(t *testing.T, setup workerSetup) *yard {
	y := &yard{T: t, source: setup.Source, setup: setup, desk: Desk{busy: map[int]int{}, dead: map[int]bool{}}}
	y.serve()
	return y
}

func crashRun(t *testing.T, setup workerSetup, cluster *pgtest.Cluster) {
	y := newYard(t, setup)
	freezes, restarts := y.storm(cluster)
	t.Logf("%d kills, %d freezes, %d server crashes: %s", *kills, freezes, restarts, y.audit())
}

// storm kills and freezes workers, and then lets the last ones end.
func (y *yard) storm(cluster *pgtest.Cluster) (freezes, restarts int) {
	t := y.T
	// All four start on an empty database, and race to migrate it.
	workers := []*worker{y.start(), y.start(), y.start(), y.start()}
	for killed := 0; killed < *kills; {
		time.Sleep(rand.N(200 * time.Millisecond))
		i := rand.N(len(workers))
		switch w := workers[i]; {
		case !w.thaws.IsZero():
		case freezes*5 <= killed:
			y.awaitBusy(w, workers)
			require.NoError(t, w.cmd.Process.Signal(syscall.SIGSTOP))
			w.thaws = time.Now().Add(workerLease + rand.N(2*workerLease))
			freezes++
		default:
			y.awaitBusy(w, workers)
			y.end(w, syscall.SIGKILL)
			workers[i] = y.start()
			if killed++; cluster != nil && killed%50 == min(25, *kills/2) {
				cluster.Crash(t)
				restarts++
			}
		}
		y.thaw(workers)
	}
	time.Sleep(3 * workerLease)
	y.thaw(workers)
	for _, w := range workers {
		y.awaitBusy(w, workers)
		y.end(w, syscall.SIGTERM)
	}
	time.Sleep(workerLease)
	if y.source.Driver == "pgx" {
		t.Logf("%d changes shared a commit", sharedCommits(t, y.source.db(t), "TRUE"))
	}
	return freezes, restarts
}

func (y *yard) serve() {
	server := rpc.NewServer()
	require.NoError(y, server.Register(&y.bank))
	require.NoError(y, server.Register(&y.desk))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(y, err)
	y.Cleanup(func() { require.NoError(y, listener.Close()) })
	y.address = listener.Addr().String()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go server.ServeConn(conn)
		}
	}()
}

func (y *yard) start() *worker {
	self, err := os.Executable()
	require.NoError(y, err)
	y.started++
	y.setup.Number, y.setup.Bank = y.started, y.address
	setup, err := json.Marshal(y.setup)
	require.NoError(y, err)
	w := &worker{number: y.started, cmd: exec.Command(self)}
	w.cmd.Env, w.cmd.Stderr = append(os.Environ(), workerVariable+"="+string(setup)), &w.stderr
	require.NoError(y, w.cmd.Start())
	y.Cleanup(func() {
		if w.cmd.ProcessState == nil { // The test has failed.
			_, _ = w.cmd.Process.Kill(), w.cmd.Wait()
			y.Logf("worker %d: %s", w.number, &w.stderr)
		}
	})
	return w
}

// awaitBusy returns when w is in the middle of a call.
func (y *yard) awaitBusy(w *worker, all []*worker) {
	for began := time.Now(); !y.desk.isBusy(w.number); time.Sleep(5 * time.Millisecond) {
		require.Less(y, time.Since(began), 2*time.Minute, "worker %d takes no work", w.number)
		y.thaw(all) // A frozen worker may hold the lock that w waits for.
	}
	time.Sleep(rand.N(30 * time.Millisecond))
}

func (y *yard) thaw(workers []*worker) {
	for _, w := range workers {
		if !w.thaws.IsZero() && time.Now().After(w.thaws) {
			require.NoError(y, w.cmd.Process.Signal(syscall.SIGCONT))
			w.thaws = time.Time{}
		}
	}
}

func (y *yard) end(w *worker, signal syscall.Signal) {
	require.NoError(y, w.cmd.Process.Signal(signal))
	if err := w.cmd.Wait(); signal == syscall.SIGKILL {
		require.EqualError(y, err, "signal: killed", "%s", &w.stderr)
	} else {
		require.NoError(y, err, "%s", &w.stderr)
	}
	require.Empty(y, w.stderr.String())
	y.desk.bury(w.number)
}

// audit holds the ledger against the answers and the records, and sums them up.
func (y *yard) audit() string {
	y.bank.mu.Lock()
	y.bank.calm = true
	transfers := slices.Clone(y.bank.transfers)
	y.bank.mu.Unlock()
	y.desk.mu.Lock()
	defer y.desk.mu.Unlock()

	byOrder, byOperation, byApproval, runs := map[int]string{}, map[string]string{}, map[string]bool{}, map[string]int{}
	for i, t := range transfers {
		if runs[t.Operation]++; t.paid {
			require.Empty(y, byOrder[t.Order], "order %d was paid twice", t.Order)
			require.False(y, byApproval[t.Approval], "approval %s paid twice", t.Approval)
			output := fmt.Sprintf(`{"receipt":%d}`, i+1)
			byOrder[t.Order], byOperation[t.Operation], byApproval[t.Approval] = output, output, t.Approval != ""
		}
	}

	bank, err := rpc.Dial("tcp", y.address)
	require.NoError(y, err)
	defer func() { require.NoError(y, bank.Close()) }()
	opened := store.WithManualSweeps(y.source.store(y))
	executor, err := payingExecutor(opened, bank, y.setup)
	require.NoError(y, err)
	require.NoError(y, executor.Sweep(y.Context()))
	listed, err := executor.Unsettled(y.Context(), manager())
	require.NoError(y, err)

	states, recorded := map[idempotency.State]int{}, map[string]idempotency.State{}
	for _, id := range strings.Split(value[string](y, y.source.db(y), "SELECT string_agg(id, ' ') FROM toolcontract_operations"), " ") {
		r := storedRecord(y, opened, id)
		states[r.State]++
		recorded[id] = r.State
		if r.Settled() {
			require.Equal(y, byOperation[id], string(r.Output), "operation %s is %s", id, r.State)
		} else {
			require.True(y, slices.ContainsFunc(listed, func(l idempotency.Record) bool { return l.ID == id }), "operation %s is %s, and not listed", id, r.State)
		}
	}
	for operation := range runs {
		require.NotEmpty(y, recorded[operation], "operation %s ran, and has no record", operation)
	}
	y.auditHistory(executor, recorded, runs)

	unrecorded := 0
	for _, a := range y.desk.acknowledged {
		require.Equal(y, byOrder[a.Job.Order], a.Output, "order %d was acknowledged", a.Job.Order)
		again := a.Job.execute(y.Context(), executor)
		for try := 0; again.Err != nil && try < 5; try++ { // The timeout is short for a busy machine.
			again = a.Job.execute(y.Context(), executor)
		}
		if slices.ContainsFunc(listed, func(l idempotency.Record) bool { return l.ID == again.Operation && l.Tool == "pay_blind" }) {
			unrecorded++ // The store was down after the effect, and only the operator can tell.
			continue
		}
		require.True(y, again.Replayed, "order %d was acknowledged, and is now answered %s", a.Job.Order, again.Text())
		require.Equal(y, a.Output, string(again.Output))
	}
	require.NotEmpty(y, y.desk.acknowledged)
	return fmt.Sprintf("%d payments, none twice; %d runs again after a release; %d acknowledgements, of which %d left to the operator; operations: %v",
		len(byOrder), len(transfers)-len(runs), len(y.desk.acknowledged), unrecorded, states)
}
