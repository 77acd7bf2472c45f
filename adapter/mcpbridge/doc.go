// Package mcpbridge speaks the Model Context Protocol in both directions, on
// the official Go SDK.
//
// [Mount] serves an Executor's tools. Every call takes the Executor's one path,
// for the caller that [Options.Caller] names. Run the server over stdio, or give
// it to [HTTPHandler].
//
// [Import] turns a remote server's tools into contracts, so that they get the
// same checks as your own. It believes nothing that the server says of their
// safety unless you tell it to.
//
// # Resent calls
//
// MCP has no idempotency key, and a client sends a call again when its stream
// breaks. The second is known for the first by the tool's Identity, or else by
// the entry [MetaKey] in the request's _meta, or else, for an Irreversible tool,
// by the approval that it spent. A Reversible call with none of these runs again.
package mcpbridge

// The entries that the bridge reads and writes in _meta.
const (
	// MetaKey, in a request, is the call's idempotency key: a string that is
	// equal on each resend of one call, and on no other.
	MetaKey = "toolcontract/idempotencyKey"
	// MetaError, in a result with isError, is the failure as an errors.Envelope.
	MetaError = "toolcontract/error"
	// MetaOperation, in a write's result, is the id of its record.
	MetaOperation = "toolcontract/operation"
	// MetaReplayed is true in a result that is an earlier run's.
	MetaReplayed = "toolcontract/replayed"
)
