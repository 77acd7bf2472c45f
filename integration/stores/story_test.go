package stores

import (
	"bytes"
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/examples/support/shop"
	"github.com/toolcontract/toolcontract/history"
)

// storySetup is what a process of the support story is started with.
type storySetup struct {
	Source source
	// It takes the steps from First to before End, and prints the number of each as it begins.
	First, End int
	// KillAt, unless it is zero, is the number of the save after which it kills itself.
	KillAt int32
}

// sessionTable is shop.Books in SQL.
type sessionTable struct {
	db    *sql.DB
	saved func()
}

func (t sessionTable) Add(ctx context.Context, key string, entry []byte) error {
	result, err := t.db.ExecContext(ctx, "INSERT INTO documents VALUES ($1, $2) ON CONFLICT DO NOTHING", key, string(entry))
	if err != nil {
		return err
	}
	if added, _ := result.RowsAffected(); added > 0 {
		t.saved()
	}
	return nil
}

func (t sessionTable) List(ctx context.Context, prefix string) ([][]byte, error) {
	var lines []byte
	err := t.db.QueryRowContext(ctx, "SELECT string_agg(document, '\n' ORDER BY name) FROM documents WHERE name LIKE $1", prefix+"%").Scan(&lines)
	return bytes.FieldsFunc(lines, func(r rune) bool { return r == '\n' }), err
}

func openShop(s source, db *sql.DB, saved func()) (*shop.Shop, error) {
	opened, err := s.open(context.Background(), db)
	if err != nil {
		return nil, err
	}
	counted := onEachSave(opened, saved)
	return shop.Open(toolcontract.Config{Store: counted, Logger: slog.New(slog.DiscardHandler)}, sessionTable{db, saved})
}

// tellStory is the main function of such a process.
func tellStory(setupJSON string) {
	var setup storySetup
	must(json.Unmarshal([]byte(setupJSON), &setup))
	db, err := sql.Open(setup.Source.Driver, setup.Source.DSN)
	must(err)
	s, err := openShop(setup.Source, db, killAfter(setup.KillAt))
	must(err)
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	context.AfterFunc(ctx, cancel)
	must(s.Exec.Sweep(ctx))
	go func() { must(s.Run(ctx)) }()
	for i, step := range shop.Story()[setup.First:setup.End] {
		fmt.Println(setup.First + i)
		if err := step.Take(ctx, s, func(string, string, ...any) {}); err != nil {
			printStory(s)
			must(err)
		}
	}
	os.Exit(0) // Whatever the worker is doing, as in a crash.
}

// printStory shows how far the story has come, for a test that fails.
func printStory(s *shop.Shop) {
	for e, err := range s.Exec.History(context.Background(), shop.Auditor(), history.Query{}) {
		fmt.Println(e.Tool, e.Kind, err)
	}
	fmt.Println(s.Tickets(context.Background()))
}

// storyRun is one telling, on a database of its own.
type storyRun struct {
	*testing.T
	source source
	db     *sql.DB
}

func newStoryRun(t *testing.T, s source) storyRun {
	if s.Driver == "sqlite" {
		s.DSN += "?_pragma=busy_timeout(60000)" // For the shop's own table.
	}
	r := storyRun{t, s, s.db(t)}
	r.db.SetMaxOpenConns(1)
	execute(t, r.db, "CREATE TABLE documents (name text PRIMARY KEY, document text)")
	return r
}

// process returns the step that the process was killed in, or -1 if it was not.
func (r storyRun) process(setup storySetup) (killedIn int) {
	setup.Source = r.source
	return runUntilKilled(r.T, r.source, storyVariable, setup)
}

func (r storyRun) audit() {
	s, err := openShop(r.source, r.db, func() {})
	require.NoError(r, err)
	refunds, err := shop.Entries[shop.Refund](r.Context(), s, "refund/")
	require.NoError(r, err)
	require.Len(r, refunds, 2)
	require.Equal(r, []int64{1200, 40}, []int64{refunds[0].Euros, refunds[1].Euros})
	mails, err := shop.Entries[shop.Mail](r.Context(), s, "mail/")
	require.NoError(r, err)
	require.Equal(r, []shop.Mail{{To: "ada@example.com", Text: "We refunded 1200 euros."}, {To: "ada@example.com", Text: "We refunded 40 euros."}}, mails)
	tickets, err := s.Tickets(r.Context())
	require.NoError(r, err)
	require.Equal(r, []string{"We refunded 1200 euros. The return label is RET-7001.", "We refunded 40 euros."}, []string{tickets[0].Answer, tickets[1].Answer})
}

func TestTheSupportStoryTakesANewProcessForEachStep(t *testing.T) {
	t.Parallel()
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		r := newStoryRun(t, empty(t))
		for i := range shop.Story() {
			require.Equal(t, -1, r.process(storySetup{First: i, End: i + 1}))
		}
		r.audit()
	})
}

func TestTheSupportStorySurvivesAKillAfterEverySave(t *testing.T) {
	t.Parallel()
	end := len(shop.Story())
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		afterEverySave(t, func(t *testing.T, save int32) (wasKilled bool) {
			r := newStoryRun(t, empty(t))
			step := r.process(storySetup{End: end, KillAt: save})
			if step >= 0 {
				require.Equal(t, -1, r.process(storySetup{First: step, End: end}))
			}
			r.audit()
			return step >= 0
		})
	})
}

func TestAnIdleSubscriberAsksLittleAndHearsSoon(t *testing.T) {
	s := newPostgres(t)
	// The server is real, and the clock is fake. It stands still while a statement is on its way.
	synctest.Test(t, func(t *testing.T) { testIdleSubscriber(t, s) })
}

func testIdleSubscriber(t *testing.T, s source) {
	tap := &countingTap{source: s, driver: s.db(t).Driver()}
	db := sql.OpenDB(tap)
	defer func() { require.NoError(t, db.Close()) }()
	opened, err := s.open(t.Context(), db)
	require.NoError(t, err)
	listener, writer := newOffice(t, opened, century), newOffice(t, s.store(t), century)
	ctx, stop := context.WithCancel(t.Context())
	heard := make(chan history.Kind, 10)
	var subscribing sync.WaitGroup
	defer subscribing.Wait()
	defer stop()
	subscribing.Go(func() {
		assert.NoError(t, listener.Subscribe(ctx, "idle", func(_ context.Context, e history.Event) error { heard <- e.Kind; return nil }))
	})
	asked := writer.call("pay", "a", "", "approval_required")
	<-heard
	time.Sleep(time.Second)

	before, began := tap.statements.Load(), time.Now()
	time.Sleep(6 * time.Second)
	rate := float64(tap.statements.Load()-before) / time.Since(began).Seconds()
	require.LessOrEqual(t, rate, 5.0)

	require.NoError(t, writer.Approve(ctx, fixtureManager(), asked.Approval))
	before, began = tap.statements.Load(), time.Now()
	require.Equal(t, history.Approved, <-heard)
	require.Less(t, tap.statements.Load()-before, int64(16), "it is heard at the next look")
	t.Logf("%.1f statements a second when idle; heard after %s", rate, time.Since(began))
}

// countingTap opens connections that count their statements.
type countingTap struct {
	source
	driver     driver.Driver
	statements atomic.Int64
}

func (t *countingTap) Driver() driver.Driver { return t.driver }

func (t *countingTap) Connect(context.Context) (driver.Conn, error) {
	conn, err := t.driver.Open(t.DSN)
	if err != nil {
		return nil, err
	}
	return countedConn{conn.(*stdlib.Conn), t}, nil
}

type countedConn struct {
	*stdlib.Conn
	tap *countingTap
}

func (c countedConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	c.tap.statements.Add(1)
	return c.Conn.QueryContext(ctx, query, args)
}
