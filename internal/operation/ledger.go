package operation

import (
	"context"
	"log/slog"
	"time"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/guard"
	"github.com/toolcontract/toolcontract/internal/retry"
	"github.com/toolcontract/toolcontract/internal/run"
	"github.com/toolcontract/toolcontract/internal/store"
)

// Settings are an Executor's stores and periods.
type Settings struct {
	Backend                                               store.Backend
	Retention, HistoryRetention, ApprovalTTL, LeaseMargin time.Duration
	// Mask returns a tool's arguments as an event may hold them.
	Mask func(tool string, arguments []byte) []byte
	Log  *slog.Logger
}

// Ledger is one Executor's use of its stores, which may be contended, slow or
// down, and whose answers may be lost. Every call to them returns when its
// context ends, and none panics.
type Ledger struct {
	Settings
	// raw is the backend as it was given, whose calls may outlast their context.
	raw store.Backend
	// inMemory says that it neither fails nor blocks, and so needs no goroutine between it and a call.
	inMemory bool
	local    local
	queues   queues
	sweeper  sweeper
}

// NewLedger returns a Ledger over the stores in s.
func NewLedger(s Settings) *Ledger {
	l := &Ledger{
		Settings: s,
		raw:      s.Backend,
		local:    local{attempts: map[string]*attempt{}, claiming: map[string]*attempt{}, doubting: map[string]*attempt{}},
		queues:   queues{byIntent: map[string]*queue{}},
		sweeper:  newSweeper(),
	}
	if _, l.inMemory = s.Backend.(store.InProcess); !l.inMemory {
		l.Backend = store.BackendOf(store.Intercept(store.NewHandle(s.Backend), bounded))
	}
	return l
}

// errInsideAtomic stops a store call that could wait for the handler's own transaction, or outlast its rollback.
var errInsideAtomic = errors.New("the store cannot be used inside an atomic handler")

// bounded makes one store call, which returns when ctx ends even if the store does not.
func bounded(ctx context.Context, _ string, _ any, call func(context.Context) (any, error)) (any, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if run.InsideAtomic(ctx) {
		return nil, errInsideAtomic
	}
	return retry.Await(ctx, func() (any, error) { return call(ctx) }, nil)
}

// Lookup selects up to three records: by ID, by a key, and the open one of an intent.
type Lookup struct{ ID, Key, Intent string }

func (l *Ledger) look(ctx context.Context, q Lookup) (View, error) {
	found, err := l.Backend.Read(ctx, store.Query{Operations: []string{q.ID}, Keys: []string{q.Key}, Intents: []string{q.Intent}})
	var v View
	for _, r := range found.Records {
		v = v.With(q, r)
	}
	return v, err
}

// ErrGone says that there is no such record.
var ErrGone = errors.New("no such operation")

// Get reads one record.
func (l *Ledger) Get(ctx context.Context, id string) (store.Record, error) {
	found, err := l.Backend.Read(ctx, store.Query{Operations: []string{id}})
	if err != nil {
		return store.Record{}, err
	}
	if len(found.Records) == 0 {
		return store.Record{}, ErrGone
	}
	return found.Records[0], nil
}

// Released reports whether an operation is on record as having had no effect.
// One that was pruned is not.
func (l *Ledger) Released(ctx context.Context, id string) (bool, error) {
	r, err := l.Get(ctx, id)
	if errors.Is(err, ErrGone) {
		return false, nil
	}
	return r.State == idempotency.Released, err
}

// collect stops new keys from joining a done operation. Errors are only logged:
// if the record stays open, the next new key gets the same answer, which is safe.
func (l *Ledger) collect(ctx context.Context, r store.Record) {
	_, _, err := l.update(ctx, r, "", func(r store.Record) (store.Record, bool) {
		next := collected(r)
		return next, next.Open != r.Open
	})
	if err != nil {
		l.logRecord(ctx, slog.LevelWarn, "operation stays open to one more retry", r, "error", err)
	}
}

// update swaps in a change of r, and makes the change again on a fresh copy for
// as long as others get in first. It returns the record as it then stands, and
// whether this call changed it.
func (l *Ledger) update(ctx context.Context, r store.Record, actor string, change func(store.Record) (store.Record, bool)) (store.Record, bool, error) {
	for {
		next, changed := change(r)
		if !changed {
			return r, false, nil
		}
		stored, err := l.write(ctx, r, next, actor)
		if err == nil {
			return stored, true, nil
		}
		if errors.Is(err, store.ErrConflict) {
			stored, err = l.Get(ctx, r.ID)
		}
		if err != nil {
			return r, false, err
		}
		r = stored
	}
}

func (l *Ledger) logRecord(ctx context.Context, level slog.Level, message string, r store.Record, more ...any) {
	l.log(ctx, level, message, append([]any{"tool", r.Tool, "tenant", r.Tenant, "operation", r.ID, "attempt", r.Attempt}, more...)...)
}

// log ignores a panic of the logger, which must not stop an outcome from being recorded.
func (l *Ledger) log(ctx context.Context, level slog.Level, message string, attrs ...any) {
	_ = guard.Do(func() error {
		l.Log.Log(ctx, level, message, attrs...)
		return nil
	})
}
