package stores

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/agent"
	"github.com/toolcontract/toolcontract/internal/fakemodel"
	"github.com/toolcontract/toolcontract/internal/store"
)

// Each of these is one experiment, so run them with -benchtime 1x.

var waiting = flag.Int("waiting", 10_000, "how many conversations wait beside the idle node")

// benchNode has its model and bank in this process. It calls onModel as each model call begins.
func benchNode(b *testing.B, opened toolcontract.Store, onModel func()) agentNode {
	const format = "anthropic"
	n, err := newAgentNode(opened, agentSetup{Format: format, Timeout: time.Minute}, func(method string, in, out any) error {
		if method != "Answer" {
			*out.(*string) = "Paid."
			return nil
		}
		onModel()
		request, err := fakemodel.Parse(fakemodel.Formats()[format], in.(map[string]json.RawMessage))
		if err == nil {
			*out.(*[]byte) = fakemodel.Render(fakemodel.Formats()[format], obey(request))
		}
		return err
	})
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, n.exec.Shutdown(context.Background())) })
	return n
}

// serveUntil runs Serve until the function that it returns is called.
func (n agentNode) serveUntil(b *testing.B) (stop func()) {
	ctx, cancel := context.WithCancel(b.Context())
	var serving sync.WaitGroup
	serving.Go(func() { assert.NoError(b, n.Serve(ctx)) })
	return func() {
		cancel()
		serving.Wait()
	}
}

func (n agentNode) order(ctx context.Context, conversation string, number, cents int) (agent.Status, error) {
	return n.Ask(ctx, agentCaller(conversation), conversation, agent.Message{Text: fmt.Sprintf("pay p%05d %d", number, cents)})
}

// A step here is a whole exchange: a message, a payment, and an answer.
func BenchmarkAgentStepBytes(b *testing.B) {
	for name, empty := range map[string]func(testing.TB) source{"sqlite": newSQLite, "postgres": newPostgres} {
		b.Run(name, func(b *testing.B) {
			opened, m := openMetered(b, empty(b))
			n := benchNode(b, store.WithManualSweeps(opened), func() {})
			written := map[int]float64{}
			for step := 1; step <= 200; step++ {
				before := m.written.Load()
				status, err := n.order(b.Context(), "chat", step, 5)
				require.NoError(b, err)
				require.Equal(b, "Paid.", status.Answer)
				written[step] = float64(m.written.Load() - before)
			}
			b.ReportMetric(written[2], "B/step-2")
			b.ReportMetric(written[200], "B/step-200")
			b.ReportMetric(written[200]/written[2], "ratio")
		})
	}
}

func BenchmarkAgentIdleQueries(b *testing.B) {
	s := newPostgres(b)
	opened, m := openMetered(b, s)
	idle := benchNode(b, opened, func() {})
	// The node is measured between sweeps, once its subscriber has caught up.
	rate := func() float64 {
		defer idle.serveUntil(b)()
		db := s.db(b)
		require.Eventually(b, func() bool {
			before := m.statements.Load()
			time.Sleep(time.Second)
			return m.statements.Load()-before < 20 && value[int](b, db, "SELECT count(*) FROM toolcontract_subscribers") > 0
		}, 5*time.Minute, time.Millisecond)
		before, began := m.statements.Load(), time.Now()
		time.Sleep(6 * time.Second)
		return float64(m.statements.Load()-before) / time.Since(began).Seconds()
	}
	withNone := rate()

	filling, _ := openMetered(b, s)
	filler := benchNode(b, store.WithManualSweeps(filling), func() {})
	var group errgroup.Group
	group.SetLimit(16)
	for i := range *waiting {
		group.Go(func() error {
			status, err := filler.order(b.Context(), fmt.Sprint("chat", i), i, 500)
			if err == nil && status.State != agent.Waiting {
				err = fmt.Errorf("conversation %d is %+v", i, status)
			}
			return err
		})
	}
	require.NoError(b, group.Wait())
	withMany := rate()
	b.ReportMetric(withNone, "statements/s-none")
	b.ReportMetric(withMany, fmt.Sprint("statements/s-", *waiting))
	b.ReportMetric(withMany/withNone, "ratio")
}

// The approval is given on another node than the one that serves.
func BenchmarkAgentApprovalToModelCall(b *testing.B) {
	s := newPostgres(b)
	called := make(chan time.Time, 1)
	defer benchNode(b, s.store(b), func() { called <- time.Now() }).serveUntil(b)()
	front := benchNode(b, s.store(b), func() {})
	var delays []time.Duration
	for i := range 20 {
		status, err := front.order(b.Context(), fmt.Sprint("chat", i), i, 500)
		require.NoError(b, err)
		time.Sleep(time.Duration(i) * 31 * time.Millisecond) // The approvals fall all over the subscriber's pause.
		began := time.Now()
		require.NoError(b, front.exec.Approve(b.Context(), payApprover(), status.Approvals[0]))
		delays = append(delays, (<-called).Sub(began))
	}
	slices.Sort(delays)
	b.ReportMetric(float64(delays[len(delays)/2].Milliseconds()), "ms-median")
	b.ReportMetric(float64(slices.Max(delays).Milliseconds()), "ms-longest")
}

// meter opens connections that count their statements, and the bytes of the arguments of those that write.
type meter struct {
	source
	driver              driver.Driver
	statements, written atomic.Int64
}

func openMetered(b *testing.B, s source) (toolcontract.Store, *meter) {
	m := &meter{source: s, driver: s.db(b).Driver()}
	db := sql.OpenDB(m)
	db.SetMaxIdleConns(16)
	b.Cleanup(func() { require.NoError(b, db.Close()) })
	opened, err := s.open(b.Context(), db)
	require.NoError(b, err)
	return opened, m
}

func (m *meter) Driver() driver.Driver { return m.driver }

func (m *meter) Connect(context.Context) (driver.Conn, error) {
	conn, err := m.driver.Open(m.DSN)
	return meteredConn{conn, m}, err
}

func (m *meter) note(query string, args []driver.NamedValue) {
	m.statements.Add(1)
	if !strings.Contains(query, "INSERT") && !strings.Contains(query, "UPDATE") {
		return
	}
	for _, arg := range args {
		switch v := arg.Value.(type) {
		case string:
			m.written.Add(int64(len(v)))
		case []byte:
			m.written.Add(int64(len(v)))
		default:
			m.written.Add(8)
		}
	}
}

// meteredConn has no QueryContext, so that every query passes through meteredStmt.
type meteredConn struct {
	driver.Conn
	meter *meter
}

func (c meteredConn) Prepare(query string) (driver.Stmt, error) {
	stmt, err := c.Conn.Prepare(query)
	return meteredStmt{stmt, c.meter, query}, err
}

// ExecContext is for migrations, which hold several statements and cannot be prepared.
func (c meteredConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	c.meter.note(query, args)
	return c.Conn.(driver.ExecerContext).ExecContext(ctx, query, args)
}

func (c meteredConn) BeginTx(ctx context.Context, o driver.TxOptions) (driver.Tx, error) {
	return c.Conn.(driver.ConnBeginTx).BeginTx(ctx, o)
}

type meteredStmt struct {
	driver.Stmt
	meter *meter
	query string
}

func (s meteredStmt) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	s.meter.note(s.query, args)
	return s.Stmt.(driver.StmtQueryContext).QueryContext(ctx, args)
}

func (s meteredStmt) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	s.meter.note(s.query, args)
	return s.Stmt.(driver.StmtExecContext).ExecContext(ctx, args)
}
