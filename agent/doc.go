// Package agent runs durable conversations between a user, a model and an Executor's tools.
//
// [Agent.Ask] gives the model a message, runs the calls that it makes, and returns its answer.
// Every step is saved in the Executor's store before the next begins, so any node can go on after
// a crash, and no write runs twice. A turn that waits for an approval is kept from the model.
// Run [Agent.Serve] on every node: it takes such a turn up again when its wait ends.
//
// A conversation belongs to the tenant, ID and subject of its caller. Under the same id, any other
// caller finds a conversation of its own.
//
// An agent does not summarise, plan, or remember across conversations. When a conversation has
// grown too long, Send refuses with the code too_large: start another, under a new id.
package agent
