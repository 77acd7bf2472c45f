package toolcontract

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolcontract/toolcontract/budget"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/maintenance"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/schema"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/internal/store/memory"
	"github.com/toolcontract/toolcontract/sideeffect"
	"github.com/toolcontract/toolcontract/toolset"
	"github.com/toolcontract/toolcontract/validate"
)

// Config configures an [Executor].
type Config struct {
	// Tools are for callers without a role.
	Tools []*contract.Tool
	// Roles are for the rest: a caller gets the tools of the role that it
	// names, and none if there is no such role.
	Roles []toolset.Role
	// Policy is sideeffect.DefaultPolicy when nil.
	Policy *sideeffect.Policy
	// Store holds operations, approvals and history. It is in memory when nil, but
	// an Irreversible tool needs an explicit choice, because a record that is lost
	// in a restart permits a second effect. Executors that serve the same callers
	// must share one store.
	Store Store
	// Logger gets one event a call. It is slog.Default() when nil.
	Logger *slog.Logger
	// Observe is called as each call begins, for tracing and metrics. The call
	// runs under the context that it returns, and the function that it returns
	// gets the result. Secret properties are masked in what both are shown.
	Observe func(context.Context, contract.Caller, contract.Call) (context.Context, func(contract.Result))

	// Classify gives a kind to errors that have none and that the tool's own
	// Classify passed, or returns nil. Every kind but unknown and dependency
	// promises that nothing changed, so never use one as a catch-all.
	Classify func(error) *errors.Error
	// StrictArguments refuses the slips that are otherwise repaired.
	StrictArguments bool
	// Limits bound arguments and error text. A zero field has its default.
	// SchemaBytes can only refuse a tool, which was built under its own MaxSchemaBytes.
	Limits validate.Limits
	// MaxResultText is the most bytes of a success that the model reads: 100
	// KiB when zero. The Result's Output stays whole.
	MaxResultText int

	// Budgets limit the sums of the tools' Charges.
	Budgets []budget.Budget
	// MaxRepeats is how many turns in a row a conversation's call may get the same
	// result, before it is refused. It is off when zero.
	MaxRepeats int

	// Retention is how long settled records are kept: 7 days when zero. Once a
	// record is pruned, its key starts a new operation.
	Retention time.Duration
	// HistoryRetention is how long events are kept: 400 days when zero.
	HistoryRetention time.Duration
	// ApprovalTTL is how long a request waits, and then how long its approval
	// or denial lasts: 24 hours when zero.
	ApprovalTTL time.Duration
	// LeaseMargin is added to a tool's timeout to make its lease: 5 seconds when
	// zero. A crashed write is taken for running until its lease ends.
	LeaseMargin time.Duration
}

// Executor enforces the contracts of a set of tools. It is safe for concurrent use.
type Executor struct {
	catalog atomic.Pointer[catalog]
	// config has no tools or roles.
	config    Config
	replacing sync.Mutex
	followers []func() bool

	ledger  *operation.Ledger
	keeper  *maintenance.Keeper
	log     *slog.Logger
	observe func(context.Context, contract.Caller, contract.Call) (context.Context, func(contract.Result))

	readMode, writeMode schema.Mode
	policy              sideeffect.Policy
}

// New checks the configuration and reports every fault of it at once. It does no I/O.
func New(c Config) (*Executor, error) {
	policy := sideeffect.DefaultPolicy()
	if c.Policy != nil {
		policy = *c.Policy
	}
	limits, limitsErr := schema.Limits(c.Limits).Resolve()
	tools, toolsErr := newCatalog(c, policy, outputLimits(limits), new(catalog))
	faults := append([]error{policy.Validate(), limitsErr, toolsErr}, budgetFaults(c)...)
	if c.MaxResultText < 0 || c.MaxRepeats < 0 || c.Retention < 0 || c.HistoryRetention < 0 || c.ApprovalTTL < 0 || c.LeaseMargin < 0 {
		faults = append(faults, errors.New("MaxResultText, MaxRepeats, Retention, HistoryRetention, ApprovalTTL and LeaseMargin must not be negative"))
	}
	backend := store.BackendOf(c.Store)
	if c.Store == nil {
		backend = store.BackendOf(memory.New())
	} else if backend == nil {
		faults = append(faults, errors.New("the Config's Store is a nil or zero value: make it with NewMemoryStore or package sqlstore"))
	}
	if err := errors.Join(faults...); err != nil {
		return nil, fmt.Errorf("toolcontract: %w", err)
	}

	e := &Executor{config: c}
	e.config.Tools, e.config.Roles, e.config.Budgets = nil, nil, slices.Clone(c.Budgets)
	e.catalog.Store(tools)
	e.log, e.observe, e.policy = cmp.Or(c.Logger, slog.Default()), c.Observe, policy
	tools.warnOfMismatches(e.log, new(catalog))
	e.readMode = schema.Mode{Strict: c.StrictArguments, Limits: limits}
	e.writeMode = schema.Mode{Strict: c.StrictArguments, Limits: limits, Write: true}
	e.ledger = operation.NewLedger(operation.Settings{
		Backend:          backend,
		Retention:        cmp.Or(c.Retention, 7*24*time.Hour),
		HistoryRetention: cmp.Or(c.HistoryRetention, 400*24*time.Hour),
		ApprovalTTL:      cmp.Or(c.ApprovalTTL, 24*time.Hour),
		LeaseMargin:      cmp.Or(c.LeaseMargin, 5*time.Second),
		Mask:             func(tool string, arguments []byte) []byte { return e.catalog.Load().mask(tool, arguments) },
		Log:              e.log,
	})
	e.keeper = &maintenance.Keeper{Ledger: e.ledger, Tools: reconciler{e}, Manual: store.HasManualSweeps(c.Store)}
	return e, nil
}

// outputLimits returns the limits for outputs. Limits are there for what models
// send. An output is the host's own, so its size is free, and no limit that was
// lowered applies to it.
func outputLimits(limits schema.Limits) *schema.Limits {
	defaults := schema.DefaultLimits()
	limits.DocumentBytes = math.MaxInt32
	limits.Depth = max(limits.Depth, defaults.Depth)
	limits.NumberLength = max(limits.NumberLength, defaults.NumberLength)
	limits.Work = max(limits.Work, defaults.Work)
	return &limits
}

// Shutdown refuses new writes, as a dependency failure, and waits until every
// running write has returned and been recorded, also those whose callers have
// given up or whose store is down. Reads and replays go on. If ctx ends first, the writes that are left
// become unknown when their leases run out.
func (e *Executor) Shutdown(ctx context.Context) error {
	e.keeper.Stop(ctx)
	if left := e.ledger.Drain(ctx); left > 0 {
		return fmt.Errorf("toolcontract: %d writes are still running: %w", left, ctx.Err())
	}
	return nil
}
