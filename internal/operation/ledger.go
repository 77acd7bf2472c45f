package operation

import (
	"context"
	"log/slog"
	"time"

	"github.com/google/uuid"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/consent"
	"github.com/toolcontract/toolcontract/internal/events"
	"github.com/toolcontract/toolcontract/internal/guard"
	"github.com/toolcontract/toolcontract/internal/store"
)

// Settings are what a Ledger needs of its Executor.
type Settings struct {
	// Backend is the store as it was given, whose calls may outlast their context.
	Backend store.Backend
	Consent consent.Rules
	Events  events.Writer
	// Retention is how long settled records are kept. LeaseMargin is added to a tool's timeout to make its lease.
	Retention, LeaseMargin time.Duration
	Log                    *slog.Logger
}

// Ledger makes one Executor's changes to records. The store may be contended, slow or
// down, and its answers may be lost. Every method returns when its context ends.
type Ledger struct {
	settings Settings
	// backend is that of the settings, with calls that return when their context ends.
	backend store.Backend
	// isInProcess says that the store neither fails nor blocks, and so needs no goroutine between it and a call.
	isInProcess bool

	local  local
	queues queues
}

// NewLedger returns a Ledger over the store in s.
func NewLedger(s Settings) *Ledger {
	_, isInProcess := s.Backend.(store.InProcess)
	return &Ledger{
		settings:    s,
		backend:     store.Bounded(s.Backend),
		isInProcess: isInProcess,
		local:       local{attempts: map[string]*Attempt{}, claiming: map[string]*Attempt{}, doubting: map[string]*Attempt{}},
		queues:      queues{byIntent: map[string]*queue{}},
	}
}

// ErrGone says that there is no such record.
var ErrGone = errors.New("no such operation")

// IgnoreGone returns nil for [ErrGone], and otherwise err.
func IgnoreGone(err error) error {
	if errors.Is(err, ErrGone) {
		return nil
	}
	return err
}

// Get reads one record.
func (l *Ledger) Get(ctx context.Context, id string) (store.Record, error) {
	found, err := l.backend.Read(ctx, store.Query{Operations: []string{id}})
	if err != nil {
		return store.Record{}, err
	}
	if len(found.Records) == 0 {
		return store.Record{}, ErrGone
	}
	return found.Records[0], nil
}

// edit returns a changed copy of a record, or false if there is nothing to change.
type edit func(store.Record) (store.Record, bool)

// update writes an edit of r, and makes the edit again on a fresh copy if another
// writer got in first. It returns the record as it then stands, and whether this call changed it.
func (l *Ledger) update(ctx context.Context, r store.Record, why cause, change edit) (_ store.Record, isChanged bool, _ error) {
	isFresh := true
	stored, err := store.Retry(func() (store.Record, error) {
		if !isFresh {
			fresh, err := l.Get(ctx, r.ID)
			if err != nil {
				return r, err
			}
			r = fresh
		}
		isFresh = false
		var next store.Record
		next, isChanged = change(r)
		if !isChanged {
			return r, nil
		}
		return l.write(ctx, r, next, why)
	})
	return stored, isChanged && err == nil, err
}

// Close ends the hold of a settled record on its intent.
func (l *Ledger) Close(ctx context.Context, r store.Record) error {
	next := r
	next.Open = false
	_, err := l.write(ctx, r, next, cause{})
	return err
}

// Join makes the key lead to the step's record from now on.
func (l *Ledger) Join(ctx context.Context, step Step, key string) error {
	if err := l.freeKey(ctx, step, key); err != nil {
		return err
	}
	next := withKey(*step.Record, key)
	if len(next.Keys) == len(step.Record.Keys) {
		return nil
	}
	_, err := l.write(ctx, *step.Record, next, cause{})
	return err
}

// freeKey takes the key off the step's stale record, if there is one.
func (l *Ledger) freeKey(ctx context.Context, step Step, key string) error {
	if step.Stale == nil {
		return nil
	}
	_, err := l.write(ctx, *step.Stale, withoutKey(*step.Stale, key), cause{})
	return err
}

// Collect stops new keys from joining a done operation, whose retry has had its answer.
// Errors are only logged: if the record stays open, the next new key gets the same answer, which is safe.
func (l *Ledger) Collect(ctx context.Context, r store.Record) {
	_, _, err := l.update(ctx, r, cause{}, func(r store.Record) (store.Record, bool) {
		next := collected(r)
		return next, next.Open != r.Open
	})
	if err != nil {
		l.log(ctx, slog.LevelWarn, "operation stays open to one more retry", r, "error", err)
	}
}

func (l *Ledger) log(ctx context.Context, level slog.Level, message string, r store.Record, more ...any) {
	attrs := append([]any{"tool", r.Tool, "tenant", r.Tenant, "operation", r.ID, "attempt", r.Attempt}, more...)
	guard.Log(ctx, l.settings.Log, level, message, attrs...)
}

// CallerOf returns the caller who first claimed an operation.
func CallerOf(r store.Record) contract.Caller {
	return contract.Caller{ID: r.CallerID, Tenant: r.Tenant, Role: r.Role, Scopes: r.Scopes, Subject: r.Subject}
}

// NewID returns a UUID that sorts by time, which keeps a store's index compact.
func NewID() string { return uuid.Must(uuid.NewV7()).String() }
