// Package runtimes holds recipes, to be copied, that hand an Executor's tools
// to agent runtimes. In each a failure reaches the model as a result, and the
// run goes on.
//
// The recipes that take provider.Tool get them from a Format's Request, so that
// the schemas suit the model behind the runtime. None makes an idempotency key
// of a call's id, because providers reuse ids.
package runtimes
