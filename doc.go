// Package toolcontract runs an LLM agent's tools under their contracts.
//
// A schema makes arguments checkable; it does not make an action safe. A
// contract, from package contract, also says who may call a tool, what it
// changes, what each failure means, and how a lost answer is settled. An
// [Executor] enforces all of that, and takes every call down one path:
//
//  1. Find the tool among those of the caller's role.
//  2. Check the caller's scopes.
//  3. Check the order: the role's First tools, and the turn's choice.
//  4. Parse, repair, validate and decode the arguments.
//  5. Ask the tool's Authorize.
//  6. For a write, replay or settle an earlier operation.
//  7. Ask the tool's Check.
//  8. See that a person has consented, where that is needed, and that the budgets have room.
//  9. For a write, claim the operation, together with its approval and charges.
//  10. Run the handler, under the timeout.
//  11. Validate the output, record it, and log the call.
//
// A stage that fails stops the call. The answer is always a contract.Result,
// whose Text is for the model.
//
// # Writes
//
// One operation has at most one effect. When a write's answer is lost, the call
// fails as unknown and the operation stays open: a retry, under the same key or
// a new one, does not run the handler again but collects the result once that
// is known. The late handler may settle it, or the tool's Reconcile, asked by a
// retry or by [Executor.Sweep], or an operator with [Executor.Resolve].
//
// # Consent
//
// A call that needs consent is refused with approval_required, and a request is
// stored. A person finds it with [Executor.Pending] and decides it with
// [Executor.Approve] or [Executor.Deny]. The same call, issued again, then runs.
//
// # Conversations
//
// [Executor.Execute] runs a single call. A [Conversation] runs a model's whole
// turns: it remembers a role's First tools, says what the next tool choice is,
// and gives each write an idempotency key.
//
// A named turn that holds a write, or a call that waits, has a journal in the
// store. Executing it again, in any process, gives the recorded answers and goes
// on with the calls that have none. [Conversation.End] gives up on such a turn.
package toolcontract
