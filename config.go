package toolcontract

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"time"

	"github.com/toolcontract/toolcontract/budget"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/spend"
	"github.com/toolcontract/toolcontract/internal/store"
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
	// Check is a rule for every call of every tool, reads and replays too. It runs after the
	// tool's Authorize, under the tool's deadline, and changes nothing. Its error or panic refuses
	// the call, as check_failed unless the error has a kind. The arguments are valid, and have
	// their defaults, an approver's changes, and their secrets in clear.
	//
	// It runs wherever Authorize would, so it may run several times for one call: before a replay, on an
	// approver's changes, for a turn that is executed again, and for a caller's own Reconcile or Undo. It
	// is also asked about search_tools. To know a tool after a rename or a narrowing, look at the
	// Definition's OriginalName and NarrowedFrom.
	Check func(context.Context, contract.Caller, contract.Definition, json.RawMessage) error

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
	// MaxRepeats is how often a conversation's call may get the same result while no
	// call gets a new one, before it is refused. It is off when zero.
	MaxRepeats int

	// Retention is how long settled records are kept: 7 days when zero. Once a
	// record is pruned, its key starts a new operation.
	//
	// A record that awaits the retry of an unknown outcome is kept for at least 24 hours. An irreversible
	// tool's Identity leaves a tombstone for good. A turn's journal and the records of its calls are kept
	// while any of them waits or is unsettled, and then for this long.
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

// faults names what is wrong with the settings, apart from the tools and roles.
func (c Config) faults() []error {
	faults := spend.Budgets(c.Budgets).Faults()
	if c.MaxResultText < 0 || c.MaxRepeats < 0 || min(c.Retention, c.HistoryRetention, c.ApprovalTTL, c.LeaseMargin) < 0 {
		faults = append(faults, errors.New("MaxResultText, MaxRepeats, Retention, HistoryRetention, ApprovalTTL and LeaseMargin must not be negative"))
	}
	if c.Store != nil && store.BackendOf(c.Store) == nil {
		faults = append(faults, errors.New("the Config's Store is a nil or zero value: make it with NewMemoryStore or package sqlstore"))
	}
	return faults
}

// withDefaults fills in every setting that has a default, but for Store.
func (c Config) withDefaults() Config {
	if c.Policy == nil {
		c.Policy = new(sideeffect.DefaultPolicy())
	}
	c.Logger = cmp.Or(c.Logger, slog.Default())
	c.Retention = cmp.Or(c.Retention, 7*24*time.Hour)
	c.HistoryRetention = cmp.Or(c.HistoryRetention, 400*24*time.Hour)
	c.ApprovalTTL = cmp.Or(c.ApprovalTTL, 24*time.Hour)
	c.LeaseMargin = cmp.Or(c.LeaseMargin, 5*time.Second)
	return c
}
