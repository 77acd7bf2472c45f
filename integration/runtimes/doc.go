// Package runtimes holds recipes, to be copied, that hand an Executor's tools
// to agent runtimes. In each a failure reaches the model as a result, and the
// run goes on.
//
// Each runs its calls in a Conversation. Make that with Executor.Conversation, vouch for what
// you know, and keep its State between messages. The tools come from a Format's Request over
// the Conversation's Tools, so that the schemas suit the model behind the runtime.
//
// Turns are named by the ID of the user's message and a count, so a message that is delivered
// again gets the same keys. None is made of a call's id, because providers reuse ids.
// docs/runtimes.md says what each recipe cannot do. For eino, import adapter/eino.
package runtimes
