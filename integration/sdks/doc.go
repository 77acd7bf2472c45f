// Package sdks makes an [agent.Model] of each vendor's SDK. It is glue to be
// copied, for those who want an SDK's credentials, routing or streaming.
// Everyone else can use [agent.Post].
//
// The glue keeps a stream's real finish reason, reasoning and signatures, lets the Executor see broken streamed
// input, and fails a stream that ends early. A status of 4xx other than 408, 409 and 429 is permanent. An SDK's own
// retries come on top of the agent's, and its errors are passed on as they are, with whatever they quote.
package sdks
