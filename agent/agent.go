package agent

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/agent/internal/saved"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/guard"
	"github.com/toolcontract/toolcontract/internal/hosting"
)

// Config describes an agent. Only Executor and Model are required.
type Config struct {
	Executor *toolcontract.Executor
	// Name tells apart agents that share a store. Every node of one agent has the same.
	Name  string
	Model Model
	// Instructions are the system prompt.
	Instructions string
	// Begin runs before each step. It may vouch for targets, or refuse a caller who has
	// lost access. A dependency error is tried again, and any other fails the message.
	Begin func(context.Context, *toolcontract.Conversation, contract.Caller) error
	// MaxSteps is the most model calls for one answer: 20 when zero.
	MaxSteps int
	// Workers is how many conversations one call of Serve works on at once: 16 when zero.
	Workers int
	// HoldUnknown is how long an unknown outcome is kept from the model, if its
	// tool has Reconcile or is Idempotent: 30 seconds when zero.
	HoldUnknown time.Duration
}

// Agent runs conversations. It is safe for concurrent use.
type Agent struct {
	config Config
	format provider.Chat
	// formatName is stored with each conversation, whose messages no other format could read.
	formatName string
	parts      hosting.Parts
	store      saved.Store
	queue      string
	news       news
}

// New checks the configuration. It does no I/O.
func New(c Config) (*Agent, error) {
	format, isChat := c.Model.Format.(provider.Chat)
	switch {
	case c.Executor == nil:
		return nil, errors.New("agent: Config.Executor is required")
	case !isChat:
		return nil, errors.New("agent: Model.Format must be a format of package provider, or another provider.Chat")
	case c.Model.Send == nil:
		return nil, errors.New("agent: Model.Send is required: agent.Post makes one")
	case c.MaxSteps < 0 || c.Workers < 0 || c.HoldUnknown < 0:
		return nil, errors.New("agent: MaxSteps, Workers and HoldUnknown must not be negative")
	}
	c.MaxSteps = cmp.Or(c.MaxSteps, 20)
	c.Workers = cmp.Or(c.Workers, 16)
	c.HoldUnknown = cmp.Or(c.HoldUnknown, 30*time.Second)
	parts := hosting.Of(c.Executor)
	return &Agent{
		config: c, format: format, formatName: strings.TrimPrefix(fmt.Sprintf("%T", format), "*"),
		parts: parts, store: saved.Store{Backend: parts.Backend, Retention: parts.Retention}, queue: saved.QueueOf(c.Name),
	}, nil
}

// warn logs a failure that will be tried again, unless it comes from the end of ctx.
func (a *Agent) warn(ctx context.Context, message string, err error) {
	if err != nil && ctx.Err() == nil {
		guard.Log(ctx, a.parts.Log, slog.LevelWarn, message, "agent", a.config.Name, "error", err)
	}
}
