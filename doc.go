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
//  5. Ask the tool's Authorize, and then Config.Check.
//  6. For a write, replay or settle an earlier operation.
//  7. For a write, see that the tool is not paused. Ask the tool's Check.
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
//
// A call that is made with a handler's context is that call's child. It inherits the subject, and
// cannot have another. Its events, budgets and "ready" go by the outermost conversation. The parent's
// result names the approval that a child waits for, and the parent's UnderwayFor stands still
// meanwhile. A write whose children had effects never answers that nothing changed. Calls nest 16 deep,
// and a deeper one is refused with too_deep. So is a write that is the same operation as one above it.
//
// # Subjects and staff
//
// Calls for different subjects share no keys, results, approvals or conversations. An Identity holds
// for the whole tenant, so a second subject that sends it gets key_reused. So does a retry that gains
// or loses its subject, which lets a service start to set subjects one node at a time.
//
// The scopes approve, resolve, undo, pause and audit take a tool's name after a colon, or * for every
// tool. There is no other pattern, and a tool's own Scopes have no wildcard. Each holds in its holder's
// tenant. Staff who have a Subject hold them over that subject's calls alone, and cannot pause a tool.
//
// # Logs
//
// Each call is one event, "tool call", with tool, caller, tenant, role, class, call_id, outcome and
// duration. Where they apply it has operation, approval, approver, replayed, detail and error. It holds
// no arguments and no output. The levels are:
//
//   - Error: an unknown outcome, "lease expired", "outcome not recorded", "damaged rows passed over",
//     "late handler contradicts the record", "sweep failed", "underway for too long", and a subscriber
//     that fails.
//   - Warn: a dependency failure, a refused caller, an unknown tool, "operation is still unknown", an
//     unknown operation whose tool is gone, "outcome of an older attempt ignored", and a clean-up that
//     the store refused.
//   - Info: other refusals, a write's success, "tool call starting", "approval decided" and "operation
//     settled".
//   - Debug: a read's success.
//
// The values of secret arguments are taken out of error text, for the calls above and below a call too.
// A value that your code has transformed is not recognised. Records and requests remember which
// properties were secret, so a deploy that renames one does not uncover it.
//
// Secret tags are read from a tool's types, so list in Spec.Secrets a property whose struct stands behind
// an interface such as any.
package toolcontract
