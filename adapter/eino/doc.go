// Package eino runs eino's ChatModelAgent over an Executor's tools, durably.
//
// Give [New] your agent's configuration, without tools. [Agent.Ask] then takes a user's
// message, and returns the answer or says what the agent waits for. The example is a whole program.
// The package is a module of its own, so that only its users depend on github.com/cloudwego/eino.
//
// # What holds
//
// Whenever the model calls tools, the run is interrupted, and eino's checkpoint is saved in the
// Executor's store. Only then are the calls executed, as one turn of a [toolcontract.Conversation],
// and the run is resumed with their results. So:
//
//   - A message that is delivered again, a repeated Resume, a crash and two nodes at once all make each write once.
//   - A turn that waits is kept from the model, and goes on in any process that shares the store.
//   - Order, keys, vouching and untrusted marks are the Conversation's, and a possible repeat asks a person.
//   - A failed call, or one to an unknown tool, is a result for the model, and the run goes on.
//   - No call runs from a response that was cut off, or that has no finish reason.
//   - A conversation belongs to the tenant, ID and subject of its caller. Erase and the store's keys cover it.
//     It is kept, with the IDs of its messages, for HistoryRetention after its last change.
//
// # Waiting
//
// When a [Status] is Waiting, call [Agent.Resume] later. The time to do so is after its RetryAfter,
// or when [toolcontract.Executor.Subscribe] gives the event "ready" for the conversation.
// After an error or a crash, deliver the message again, or call Resume.
//
// A message that comes while a turn waits ends that turn. The model is told which calls did not
// run, and answers. Their requests stay open, but such a call runs only if the model makes it again.
//
// # What package agent does, and this one does not
//
//   - Nothing works in the background. A conversation moves only inside Ask and Resume.
//   - The model hears of an unknown outcome at once, and is not told when that is settled, nor when a wait
//     of an ended turn is over. [toolcontract.Executor.Open] lists the operations that are not settled.
//   - There is no lease, so two nodes at once may both call the model. Only one response is saved and executed.
//   - There is no streaming, cancelling or delegating, and results are text. Eino's callbacks and handlers work.
//   - Each step rewrites the whole conversation in the store.
package eino
