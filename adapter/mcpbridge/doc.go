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
//
// When the approval stands for the key, the same arguments replay for Config.ApprovalTTL. An
// Irreversible call with no key at all is refused as missing_key. A write's result has
// toolcontract/operation in its _meta, and a replay has toolcontract/replayed.
//
// # What a client gets
//
// A success has structuredContent, the same JSON as its first text block (cut at Config.MaxResultText),
// and then any notes and attachments. A failure has isError, and its envelope as text and in
// [MetaError].
//
// These get the JSON-RPC error -32602 instead: an unknown tool or another role's, arguments that are an
// array, a number or a boolean, a key that is no string, and a forged requestState. A missing scope is
// an ordinary failure and not HTTP 403, which would end the session of a Go client without an OAuth
// handler. So ask for the scopes at sign-in.
//
// Listings have the cache scope private. Older clients refuse a whole listing over one schema that they
// dislike, so every client gets these forms:
//
//   - A subschema true is listed as {}, and false as {"not":{}}. additionalProperties: false and its
//     kin stay.
//   - An output that is not an object is sent as {"result": ...}, and its schema is wrapped to match. A
//     pointer to a struct is wrapped only when it is nil.
//   - An output that may be anything is listed without a schema, and is wrapped only when it is not an
//     object. So is one whose schema the TypeScript client might not compile, such as a pattern with
//     (?i). The Executor still checks it.
//
// The hints are:
//
//	               readOnlyHint   destructiveHint          idempotentHint
//	ReadOnly       true           false                    true
//	Reversible     false          left out, meaning true   true with an Identity
//	Irreversible   false          true                     true with an Identity
//
// # Consent
//
// For Confirmation, the client shows its user the tool's Describe text with one checkbox. The state
// that it holds meanwhile is signed, and bound to the tenant, caller, tool, arguments and text. A no is
// a denial. If the user closes the dialog, or the client cannot ask, the result is approval_required.
// The client is never asked for Approval, because its word proves nothing about a person.
//
// # Progress and cancellation
//
// Progress passes through. notifications/cancelled cancels any call, and leaves a write whose handler
// was running unknown. A write outlives a lost connection, up to its Timeout, so that a resend can
// collect its result. A read is cancelled when stdio closes, or an HTTP stream of 2026-07-28. Over HTTP
// that revision cancels only by closing the stream, so there a client cannot cancel a write.
//
// # Large results
//
// A result may take 8 MiB over stdio or through [HTTPHandler]. One that has to be a server-sent event
// may take 1,008 KiB, because the official Python client refuses more. That is so after progress or an
// elicitation, in a session with an EventStore, and through the SDK's own handler, but never with
// JSONResponse. Past the limit, attachments are left out with a note. If the output itself is too
// large, the client gets result_too_large, which for a write says that it happened, and the output's
// start.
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
