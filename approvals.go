package toolcontract

import (
	"context"
	"encoding/json"
	"iter"
	"time"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/internal/oversight"
)

// Pending lists the requests that this approver may decide, oldest first: other
// people's in the tenant, for tools whose scope "approve:<tool name>" the
// approver holds, and the approver's own confirmations.
// Here and wherever a scope gives a power, a caller with a Subject has it only over that subject's calls.
func (e *Executor) Pending(ctx context.Context, approver contract.Caller) ([]approval.Request, error) {
	return oversight.Collect(e.desk.Pending(ctx, approver, ""))
}

// PendingAfter yields what [Executor.Pending] lists, from after the request with
// that id, or from the start if it is empty. It reads a page at a time, and an error ends it.
func (e *Executor) PendingAfter(ctx context.Context, approver contract.Caller, id string) iter.Seq2[approval.Request, error] {
	return e.desk.Pending(ctx, approver, id)
}

// Approval returns the request that a Result names, to the caller who made it
// or to someone who may decide it. A reader with the scope "audit:<tool name>" gets it too,
// with its secret arguments masked. It stays readable after it has
// ended, for Retention or as long as its operation.
func (e *Executor) Approval(ctx context.Context, caller contract.Caller, id string) (approval.Request, error) {
	return e.desk.Request(ctx, caller, id)
}

// Approve is one person's vote for a request, which is approved once it has as
// many as it needs. It runs nothing: the call must be issued again. To approve
// twice is no error, until the approval has been used.
//
// Call it only on a person's word. Whoever can reach it with an approver's
// identity can pay, so it must never be a tool.
func (e *Executor) Approve(ctx context.Context, approver contract.Caller, id string) error {
	return e.desk.Approve(ctx, approver, id)
}

// Deny refuses a request, whatever votes it has, or takes back an approval that
// has not been spent, or only on attempts that had no effect. The model reads the reason.
func (e *Executor) Deny(ctx context.Context, approver contract.Caller, id, reason string) error {
	return e.desk.Deny(ctx, approver, id, reason)
}

// Withdraw ends the caller's own request, if it has not been used. The call
// that waited for it is answered approval_withdrawn.
func (e *Executor) Withdraw(ctx context.Context, caller contract.Caller, id string) error {
	return e.desk.Withdraw(ctx, caller, id)
}

// Amend changes some arguments of a request that is not yet used. changes is a
// JSON object of the tool's Amendable properties, with their new values.
//
// The new arguments pass the schema, CheckAmend and the tool's other hooks, as
// the original caller. The result is a new request in place of the old, with no
// votes. Once that is approved, the original call runs with the new arguments,
// and its result says so.
func (e *Executor) Amend(ctx context.Context, approver contract.Caller, id string, changes json.RawMessage) (approval.Request, error) {
	return e.desk.Amend(ctx, approver, id, changes)
}

// Grant approves a request, and up to uses further calls within lasts: those of
// its caller, subject and tool whose arguments differ only in the tool's GrantIgnores.
//
// A grant answers only the tool's own rule, for calls that have an Identity or a
// Call.Key, that need one approver, and no higher level than this request did.
func (e *Executor) Grant(ctx context.Context, approver contract.Caller, id string, uses int, lasts time.Duration) (approval.Grant, error) {
	return e.desk.Grant(ctx, approver, id, uses, lasts)
}

// Grants yields the tenant's grants that have time and uses left, of those that
// this approver could have given. An error ends it.
func (e *Executor) Grants(ctx context.Context, approver contract.Caller) iter.Seq2[approval.Grant, error] {
	return e.desk.Grants(ctx, approver)
}

// Revoke ends a grant. No call is claimed under it afterwards. The request that was approved with it stays approved.
func (e *Executor) Revoke(ctx context.Context, approver contract.Caller, grant string) error {
	return e.desk.Revoke(ctx, approver, grant)
}
