// Package ambient carries facts about a call in its context, between packages
// that must not import each other.
package ambient

import "context"

type (
	conversationKey struct{}
	receivedKey     struct{}
	senderKey       struct{}
)

// WithConversation notes the conversation that calls under ctx belong to.
func WithConversation(ctx context.Context, id string) context.Context {
	return context.WithValue(ctx, conversationKey{}, id)
}

// Conversation returns the id of the innermost conversation, or "".
func Conversation(ctx context.Context) string {
	id, _ := ctx.Value(conversationKey{}).(string)
	return id
}

// TraceFields are the names that MCP reserves in _meta for trace context.
func TraceFields() []string { return []string{"traceparent", "tracestate", "baggage"} }

// WithReceivedTrace notes the trace context that came with a request. nil clears it.
func WithReceivedTrace(ctx context.Context, fields map[string]string) context.Context {
	return context.WithValue(ctx, receivedKey{}, fields)
}

// ReceivedTrace returns what [WithReceivedTrace] noted.
func ReceivedTrace(ctx context.Context) map[string]string {
	fields, _ := ctx.Value(receivedKey{}).(map[string]string)
	return fields
}

// WithTraceSender notes how to write a context's trace context as fields.
func WithTraceSender(ctx context.Context, inject func(context.Context, map[string]string)) context.Context {
	return context.WithValue(ctx, senderKey{}, inject)
}

// TraceToSend returns the trace context for a request under ctx. It is empty if nothing traces the call.
func TraceToSend(ctx context.Context) map[string]string {
	fields := map[string]string{}
	if inject, ok := ctx.Value(senderKey{}).(func(context.Context, map[string]string)); ok {
		inject(ctx, fields)
	}
	return fields
}
