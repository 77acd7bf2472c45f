// Package hosting gives package agent the parts of an Executor that are not public.
package hosting

import (
	"log/slog"
	"time"

	"github.com/toolcontract/toolcontract/internal/store"
)

// Parts are what an agent shares with its Executor.
type Parts struct {
	// Backend is bounded: see [store.Bounded].
	Backend store.Backend
	Log     *slog.Logger
	// Retention is how long a conversation is kept after its last change.
	Retention time.Duration
	// StartSweeps makes the Executor look after the store, if it does not yet.
	StartSweeps func()
}

// Handle seals Parts inside the type that embeds it.
type Handle struct{ sealed Parts }

// NewHandle returns the Handle over p.
func NewHandle(p Parts) Handle { return Handle{sealed: p} }

func (h Handle) parts() Parts { return h.sealed }

// Of returns the parts of an Executor.
func Of(executor interface{ parts() Parts }) Parts { return executor.parts() }
