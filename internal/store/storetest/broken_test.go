package storetest

import (
	"bytes"
	"context"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/internal/store/memory"
)

// verdict notes a failure, and leaves the test to pass.
type verdict struct {
	testing.TB
	failed bool
}

func (v *verdict) Errorf(string, ...any) { v.failed = true }
func (v *verdict) FailNow()              { runtime.Goexit() }

func fails(t *testing.T, check func(testing.TB)) bool {
	v := &verdict{TB: t}
	var done sync.WaitGroup
	done.Go(func() { check(v) })
	done.Wait()
	return v.failed
}

// broken is a memory store whose arguments are altered on their way in. Each function may be nil.
type broken struct {
	store.Backend
	record  func(store.Backend, *store.Record)
	request func(store.Backend, *store.RequestChange)
	entry   func(*store.Entry)
	charge  func(*store.Charge)
	event   func(*store.Event)
	change  func(store.Backend, *store.Change)
	page    func(*store.Page)
	pruning func(*store.Pruning)
}

func alter[Row any](rows []Row, f func(*Row)) []Row {
	rows = slices.Clone(rows)
	for i := range rows {
		if f != nil {
			f(&rows[i])
		}
	}
	return rows
}

func (b broken) Apply(ctx context.Context, c store.Change) (store.Change, error) {
	if b.record != nil {
		c.Records = alter(c.Records, func(r *store.Record) { b.record(b.Backend, r) })
	}
	if b.request != nil {
		c.Requests = alter(c.Requests, func(r *store.RequestChange) { b.request(b.Backend, r) })
	}
	c.Entries, c.Charges, c.Events = alter(c.Entries, b.entry), alter(c.Charges, b.charge), alter(c.Events, b.event)
	if b.change != nil {
		b.change(b.Backend, &c)
	}
	return b.Backend.Apply(ctx, c)
}

func (b broken) Unsettled(ctx context.Context, p store.Page) ([]store.Record, error) {
	return b.Backend.Unsettled(ctx, alter([]store.Page{p}, b.page)[0])
}

func (b broken) Pending(ctx context.Context, p store.Page) ([]store.Request, error) {
	return b.Backend.Pending(ctx, alter([]store.Page{p}, b.page)[0])
}

func (b broken) Prune(ctx context.Context, p store.Pruning) (int, error) {
	return b.Backend.Prune(ctx, alter([]store.Pruning{p}, b.pruning)[0])
}

func newMemory() store.Backend { return store.BackendOf(memory.New()) }

func requireCaught(t *testing.T, name string, b store.Backend) {
	all := rules()
	i := slices.IndexFunc(all, func(r rule) bool { return r.name == name })
	require.NotEqual(t, -1, i, "there is no rule %q", name)
	require.True(t, fails(t, func(t testing.TB) { all[i].check(probe{t, b}) }), "a broken store passed the rule %q", name)
}

func TestBrokenStoresFail(t *testing.T) {
	peek := func(b store.Backend, q store.Query) store.Snapshot {
		found, _ := b.Read(t.Context(), q)
		return found
	}
	lastRecordWins := broken{record: func(b store.Backend, r *store.Record) {
		if stored := peek(b, store.Query{Operations: one(r.ID)}).Record(r.ID); stored != nil {
			r.Version = stored.Version
		}
	}}
	lastRequestWins := broken{request: func(b store.Backend, c *store.RequestChange) {
		if stored := peek(b, store.Query{Requests: one(c.ID)}).Request(c.ID); stored != nil {
			c.Request.Version = stored.Version
		}
	}}
	lastEntryWins := broken{entry: func(e *store.Entry) { e.Version = store.AnyVersion }}
	unpaged := broken{page: func(p *store.Page) { p.After = "" }}
	uncounted := broken{request: func(_ store.Backend, c *store.RequestChange) { c.Most = 0 }}
	unlimited := broken{charge: func(c *store.Charge) { c.IsFact = true }}
	forgetsErasures := broken{change: func(_ store.Backend, c *store.Change) { c.Subject = store.SubjectVersion{} }}

	for name, b := range map[string]broken{
		"every field of a record comes back":    {record: func(_ store.Backend, r *store.Record) { r.InDoubt = false }},
		"a record holds any bytes":              {record: func(_ store.Backend, r *store.Record) { r.Output = bytes.TrimSpace(r.Output) }},
		"a record's swap needs its version":     lastRecordWins,
		"one racer wins a record":               lastRecordWins,
		"the unsettled are listed in pages":     unpaged,
		"a request holds any bytes":             {page: func(p *store.Page) { p.Tenant = strings.ToLower(p.Tenant) }},
		"a request's swap needs its version":    lastRequestWins,
		"one racer wins a request":              lastRequestWins,
		"the pending are listed in pages":       unpaged,
		"a holder's open requests are limited":  uncounted,
		"an entry's swap needs its version":     lastEntryWins,
		"an entry's deletion needs its version": lastEntryWins,
		"one racer wins an entry":               lastEntryWins,
		"charges stop at the limit":             unlimited,
		"racers cannot pass a limit":            unlimited,
		"a charge counts only in its window":    {charge: func(c *store.Charge) { c.Window = 0 }},
		"every field of an event comes back":    {event: func(e *store.Event) { e.Grant = "" }},
		"an entry keeps its record":             {entry: func(e *store.Entry) { e.Keeps = "" }},
		"a parent keeps its children":           {record: func(_ store.Backend, r *store.Record) { r.Parent = "" }},

		"racers cannot pass the limit on requests":         uncounted,
		"only expired, settled records are pruned":         {pruning: func(p *store.Pruning) { p.Limit = 1000 }},
		"an event is pruned by its own retention":          {event: func(e *store.Event) { e.Retention = 0 }},
		"a change is refused once its subject is erased":   forgetsErasures,
		"erasing excludes a change that names the subject": forgetsErasures,
		"erasing does not miss a racing claim":             {change: func(_ store.Backend, c *store.Change) { dropIfClaim(c) }},
		"a claim is refused what is taken": {record: func(b store.Backend, r *store.Record) {
			r.Open = r.Open && peek(b, store.Query{Intents: one(r.Intent)}).Records == nil
		}},
		"a record's times are the store's": {record: func(_ store.Backend, r *store.Record) {
			if r.Since.IsZero() {
				r.Since = time.Now().Add(time.Hour)
			}
		}},
		"a change is made whole or not at all": {change: func(b store.Backend, c *store.Change) {
			_, _ = b.Apply(t.Context(), ofEvents(c.Events...))
			c.Events = nil
		}},
	} {
		b.Backend = newMemory()
		requireCaught(t, name, b)
	}
}

// dropIfClaim lets a claim go ahead whatever has become of its approval.
func dropIfClaim(c *store.Change) {
	if c.Records != nil {
		c.Requests = nil
	}
}

// twoReads reads entries later than the other rows. It pauses in its reads and writes, so that they overlap.
type twoReads struct{ store.Backend }

func (b twoReads) Read(ctx context.Context, q store.Query) (store.Snapshot, error) {
	first, _ := b.Backend.Read(ctx, q)
	time.Sleep(time.Millisecond)
	second, err := b.Backend.Read(ctx, q)
	first.Entries = second.Entries
	return first, err
}

func (b twoReads) Apply(ctx context.Context, c store.Change) (store.Change, error) {
	time.Sleep(time.Millisecond)
	return b.Backend.Apply(ctx, c)
}

func TestAStoreWithoutSnapshotsFails(t *testing.T) {
	requireCaught(t, "all kinds are read at one moment", twoReads{newMemory()})
}

func TestAGoldenValueMustBeSetAndTagged(t *testing.T) {
	type tagged struct {
		Waits []store.Wait `json:"Waits"`
	}
	type untagged struct{ Name string }
	const golden = `{"Waits":[{"Request":"r","Operation":"o"}]}`
	RequireGolden(t, tagged{[]store.Wait{{Request: "r", Operation: "o"}}}, golden)
	for name, check := range map[string]func(testing.TB){
		"other bytes": func(t testing.TB) { RequireGolden(t, tagged{[]store.Wait{{Request: "o", Operation: "r"}}}, golden) },
		"a zero field": func(t testing.TB) {
			RequireGolden(t, tagged{[]store.Wait{{Request: "r"}}}, `{"Waits":[{"Request":"r"}]}`)
		},
		"no tag": func(t testing.TB) { RequireGolden(t, untagged{"a"}, `{"Name":"a"}`) },
	} {
		require.True(t, fails(t, check), name)
	}
}
