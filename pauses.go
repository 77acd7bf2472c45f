package toolcontract

import (
	"context"
	"time"

	"github.com/toolcontract/toolcontract/contract"
)

// Pause stops a write in the operator's tenant, on every Executor that shares the store. A call
// that begins after Pause has returned starts no attempt, not even a rerun. It is refused with the
// dependency failure paused, which tells the model the reason. Replays, Reconcile and Undo go on.
// An approval is not spent, and a turn that waited goes on waiting, with a RetryAfter.
//
// The operator needs the scope "pause:<tool name>" or "pause:*". A tool and all that are narrowed from it
// are paused together. To pause a tool again replaces the reason. A pause lasts until [Executor.Unpause].
//
// A refused call opens no request. An approval still expires after Config.ApprovalTTL. A read cannot be
// paused, because it does not touch the store: refuse it in Config.Check.
func (e *Executor) Pause(ctx context.Context, operator contract.Caller, tool, reason string) error {
	return e.desk.Pause(ctx, operator, tool, reason)
}

// Unpause ends a pause, and needs the same scope as [Executor.Pause]. It does nothing if the tool is not paused.
func (e *Executor) Unpause(ctx context.Context, operator contract.Caller, tool string) error {
	return e.desk.Unpause(ctx, operator, tool)
}

// Pause is a tool that is paused.
type Pause struct {
	// Tool is the name that the tool's records and scopes go by.
	Tool string
	// Operator is the ID of whoever gave the Reason.
	Operator, Reason string
	// Since is by the store's clock.
	Since time.Time
}

// Pauses lists the tenant's paused tools in order of name: those that the reader may pause, approve, resolve, undo or audit.
func (e *Executor) Pauses(ctx context.Context, reader contract.Caller) ([]Pause, error) {
	var pauses []Pause
	for pause, err := range e.desk.Pauses(ctx, reader) {
		if err != nil {
			return nil, err
		}
		pauses = append(pauses, Pause(pause))
	}
	return pauses, nil
}
