package toolcontract

import (
	"context"
	"fmt"
	"slices"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/catalog"
	"github.com/toolcontract/toolcontract/internal/consent"
	"github.com/toolcontract/toolcontract/internal/events"
	"github.com/toolcontract/toolcontract/internal/hosting"
	"github.com/toolcontract/toolcontract/internal/maintenance"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/oversight"
	"github.com/toolcontract/toolcontract/internal/pipeline"
	"github.com/toolcontract/toolcontract/internal/schema"
	"github.com/toolcontract/toolcontract/internal/spend"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/internal/store/memory"
	"github.com/toolcontract/toolcontract/internal/turn"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// Executor enforces the contracts of a set of tools. It is safe for concurrent use. Its methods, by who
// needs them:
//
//   - A program that runs calls: [Executor.Execute], [Executor.Conversation], [Executor.Resume],
//     [Executor.Tools], [Executor.Await], [Executor.Open], [Executor.Remaining] and
//     [Executor.Withdraw].
//   - An approver: [Executor.Pending], [Executor.PendingAfter], [Executor.Approval],
//     [Executor.Approve], [Executor.Deny], [Executor.Amend], [Executor.Grant], [Executor.Grants] and
//     [Executor.Revoke].
//   - An operator: [Executor.Unsettled], [Executor.UnsettledAfter], [Executor.Reconcile],
//     [Executor.Resolve], [Executor.Undo], [Executor.Pause], [Executor.Unpause], [Executor.Pauses] and
//     [Executor.Erase].
//   - An auditor or a notifier: [Executor.History] and [Executor.Subscribe].
//   - The service around it: [Executor.Shutdown], [Executor.Replace], [Executor.Sweep] and
//     [Executor.SweepEvery].
//   - An adapter that shows its configuration: [Executor.Definition], [Executor.Policy],
//     [Executor.Roles], [Executor.Budgets] and [Executor.Follow].
type Executor struct {
	agentHandle
	policy   sideeffect.Policy
	tools    *catalog.Current
	ledger   *operation.Ledger
	pipeline *pipeline.Pipeline
	keeper   *maintenance.Keeper
	turns    *turn.Engine
	desk     *oversight.Desk
	deskHandle
}

// agentHandle lets package agent reach the store.
type agentHandle = hosting.Handle

// deskHandle is how package console reaches the desk. The alias keeps the field unexported.
type deskHandle = oversight.Handle

// New checks the configuration and reports every fault of it at once. It does no I/O.
func New(c Config) (*Executor, error) {
	c = c.withDefaults()
	limits, limitsErr := schema.Limits(c.Limits).Resolve()
	tools := catalog.NewCurrent(catalog.Settings{
		Policy:       *c.Policy,
		Classify:     c.Classify,
		OutputLimits: limits.ForOutput(),
		SchemaBytes:  c.Limits.SchemaBytes,
		BudgetsAsk:   spend.Budgets(c.Budgets).MayAsk(),
		Store:        c.Store,
		Log:          c.Logger,
	})
	faults := append([]error{c.Policy.Validate(), limitsErr, tools.Replace(c.Tools, c.Roles)}, c.faults()...)
	if err := errors.Join(faults...); err != nil {
		return nil, fmt.Errorf("toolcontract: %w", err)
	}
	if c.Store == nil {
		c.Store = memory.New()
	}
	return assemble(c, tools, limits), nil
}

// assemble puts the parts of an Executor together, from the lowest up.
func assemble(c Config, tools *catalog.Current, limits schema.Limits) *Executor {
	raw := store.BackendOf(c.Store)
	backend := store.Bounded(raw)
	writer := events.Writer{Retention: c.HistoryRetention, Mask: tools.Mask}
	rules := consent.Rules{Events: writer, Retention: c.Retention, ApprovalTTL: c.ApprovalTTL}

	e := &Executor{policy: *c.Policy, tools: tools}
	e.ledger = operation.NewLedger(operation.Settings{
		Backend: raw, Consent: rules, Events: writer, Retention: c.Retention, LeaseMargin: c.LeaseMargin, Log: c.Logger,
	})
	e.pipeline = &pipeline.Pipeline{
		Tools: tools, Backend: backend, Ledger: e.ledger, Consent: rules, Budgets: slices.Clone(c.Budgets),
		Log: c.Logger, Observe: c.Observe, CheckAll: c.Check, MaxResultText: c.MaxResultText,
		ReadMode:  schema.Mode{Strict: c.StrictArguments, Limits: limits},
		WriteMode: schema.Mode{Strict: c.StrictArguments, Limits: limits, Write: true},
	}
	e.keeper = &maintenance.Keeper{
		Ledger: e.ledger, Pipeline: e.pipeline, Backend: backend, Consent: rules, Log: c.Logger,
		Retention: c.Retention, HistoryRetention: c.HistoryRetention, Manual: store.HasManualSweeps(c.Store),
	}
	e.turns = &turn.Engine{
		Pipeline: e.pipeline, Keeper: e.keeper, MaxRepeats: c.MaxRepeats, Retention: c.Retention, MarkRetention: c.HistoryRetention,
	}
	e.desk = &oversight.Desk{
		Pipeline: e.pipeline, Keeper: e.keeper, Ledger: e.ledger, Backend: backend, Consent: rules, Tools: tools, Log: c.Logger,
	}
	e.agentHandle = hosting.NewHandle(hosting.Parts{Backend: backend, Log: c.Logger, Retention: c.HistoryRetention, StartSweeps: e.keeper.Start})

	e.deskHandle = oversight.NewHandle(e.desk)
	return e
}

// Execute takes one call through every check, and runs it if all pass. It never
// panics, and returns within a second of the tool's deadline or the end of ctx,
// even if the handler, a hook or the store does not. What a write's handler
// returns later is recorded. A write may first wait, for one more timeout at
// most, for an earlier operation. Classify, Observe, the logger and a type's own
// marshaling methods have no deadline, and must not block.
//
// Every failure kind but unknown means that this call had no effect.
//
// Execute remembers nothing of a role's First, so of such a role it runs only
// the first tool. Use a [Conversation].
//
// Under a workflow engine, which runs a step again when it hears no result, make Call.Key of the run,
// the step and the call's position, and never of the attempt. In Temporal those are the activity's
// WorkflowExecution.RunID and ActivityID. In DBOS they are GetWorkflowID and GetStepID, read just
// before RunAsStep. A workflow that is reset or forked has a new run, so give a payment an Identity
// too. Keep Config.Retention longer than a step can be retried.
func (e *Executor) Execute(ctx context.Context, caller contract.Caller, request contract.Call) contract.Result {
	answer := e.pipeline.Execute(ctx, caller, request, pipeline.Turn{})
	e.keeper.FollowUp(answer.FollowUp)
	return answer.Result
}

// Await blocks until the call that gave a waiting result is worth sending again,
// or ctx ends. It returns at once for a result that is not waiting.
func (e *Executor) Await(ctx context.Context, caller contract.Caller, waiting contract.Result) error {
	return e.desk.Await(ctx, caller, waiting)
}

// Shutdown stops the sweeps, refuses new writes, as a dependency failure, and waits until every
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
