package operation

import (
	"context"
	"log/slog"
	"reflect"
	"time"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/guard"
	"github.com/toolcontract/toolcontract/internal/store"
)

// Settings are an Executor's stores and periods.
type Settings struct {
	Operations idempotency.Store
	Approvals  approval.Store
	// Backend is that of Config.Store, which then has the two above. Otherwise it is nil.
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
	// rawOperations is the store as it was given.
	rawOperations idempotency.Store
	// inMemory says that it is this module's memory store, which neither fails
	// nor blocks, and so needs no goroutine between it and a call.
	inMemory bool
	local    local
	queues   queues
	sweeper  sweeper
}

// NewLedger returns a Ledger over the stores in s.
func NewLedger(s Settings) *Ledger {
	if s.Backend != nil {
		s.Operations, s.Approvals = s.Backend.Operations(), s.Backend.Approvals()
	}
	l := &Ledger{
		Settings:      s,
		rawOperations: s.Operations,
		local:         local{attempts: map[string]*attempt{}, claiming: map[string]*attempt{}, doubting: map[string]*attempt{}},
		queues:        queues{byIntent: map[string]*queue{}},
		sweeper:       newSweeper(),
	}
	if l.inMemory = reflect.TypeOf(s.Operations) == reflect.TypeOf(idempotency.NewMemory()); !l.inMemory {
		l.Operations = awaitedOperations{s.Operations}
	}
	if reflect.TypeOf(s.Approvals) != reflect.TypeOf(approval.NewMemory()) {
		l.Approvals = awaitedApprovals{s.Approvals}
	}
	return l
}

func (l *Ledger) look(ctx context.Context, q idempotency.Query) (View, error) {
	records, err := l.Operations.Get(ctx, q)
	var v View
	for _, r := range records {
		v = v.With(q, r)
	}
	return v, err
}

// ErrGone says that there is no such record.
var ErrGone = errors.New("no such operation")

// Get reads one record.
func (l *Ledger) Get(ctx context.Context, id string) (idempotency.Record, error) {
	records, err := l.Operations.Get(ctx, idempotency.Query{ID: id})
	if err != nil {
		return idempotency.Record{}, err
	}
	if len(records) == 0 {
		return idempotency.Record{}, ErrGone
	}
	return records[0], nil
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
func (l *Ledger) collect(ctx context.Context, r idempotency.Record) {
	_, _, err := l.update(ctx, r, "", func(r idempotency.Record) (idempotency.Record, bool) {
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
func (l *Ledger) update(ctx context.Context, r idempotency.Record, actor string, change func(idempotency.Record) (idempotency.Record, bool)) (idempotency.Record, bool, error) {
	for {
		next, changed := change(r)
		if !changed {
			return r, false, nil
		}
		stored, err := l.write(ctx, r, next, actor)
		if err == nil {
			return stored, true, nil
		}
		if errors.Is(err, idempotency.ErrConflict) {
			stored, err = l.Get(ctx, r.ID)
		}
		if err != nil {
			return r, false, err
		}
		r = stored
	}
}

func (l *Ledger) logRecord(ctx context.Context, level slog.Level, message string, r idempotency.Record, more ...any) {
	l.log(ctx, level, message, append([]any{"tool", r.Tool, "tenant", r.Tenant, "operation", r.ID, "attempt", r.Attempt}, more...)...)
}

// log ignores a panic of the logger, which must not stop an outcome from being recorded.
func (l *Ledger) log(ctx context.Context, level slog.Level, message string, attrs ...any) {
	_ = guard.Do(func() error {
		l.Log.Log(ctx, level, message, attrs...)
		return nil
	})
}
