// Package turn runs the turns of a conversation.
//
// It holds a model to the order of its role and choice, gives each call its key, and
// keeps track of outsiders' text, found tools and repeated calls. It hands each
// call to package pipeline, and puts the final answers into the turn's journal.
package turn

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/catalog"
	"github.com/toolcontract/toolcontract/internal/digest"
	"github.com/toolcontract/toolcontract/internal/maintenance"
	"github.com/toolcontract/toolcontract/internal/pipeline"
)

// Engine is what the conversations of one Executor share.
type Engine struct {
	Pipeline *pipeline.Pipeline
	Keeper   *maintenance.Keeper
	// MaxRepeats is off when zero. Retention is that of journals, and MarkRetention that of untrusted marks.
	MaxRepeats               int
	Retention, MarkRetention time.Duration
}

// Conversation is one caller's exchange with a model. It is safe for concurrent use, and runs one turn at a time.
type Conversation struct {
	*Engine
	caller contract.Caller
	// running is full while a turn runs.
	running chan struct{}

	mu    sync.Mutex
	state state
}

// Start starts a conversation.
func (e *Engine) Start(id string, caller contract.Caller) (*Conversation, error) {
	if id == "" {
		return nil, errors.New("a conversation needs an id")
	}
	if !e.Pipeline.Tools.Load().HasRole(caller.Role) {
		return nil, fmt.Errorf("there is no role %q", caller.Role)
	}
	caller.Scopes = slices.Clone(caller.Scopes)
	return &Conversation{Engine: e, caller: caller, running: make(chan struct{}, 1), state: state{ID: []byte(id), Owner: digest.Owner(caller)}}, nil
}

// role returns the caller's role as it is now.
func (c *Conversation) role() *catalog.Role { return c.Pipeline.Tools.Load().Role(c.caller.Role) }

// current returns a copy of the state. Its slices are never changed in place.
func (c *Conversation) current() state {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.state
}

// change edits the state under its lock.
func (c *Conversation) change(edit func(*state)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	edit(&c.state)
}

// waitForTurn waits until no other turn runs, or ctx ends. Unless it fails, leave must be called.
func (c *Conversation) waitForTurn(ctx context.Context) (leave func(), _ error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	select {
	case c.running <- struct{}{}:
		return func() { <-c.running }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func setOf(list []string) map[string]bool {
	set := make(map[string]bool, len(list))
	for _, v := range list {
		set[v] = true
	}
	return set
}
