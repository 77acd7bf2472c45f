// Package operation is the protocol that gives a write at most one effect.
//
// [Decide] is pure: from the records that a call's key and intent lead to, it says
// what the call does next. A [Ledger] makes the changes to records, each in one
// transaction with its events and charges. An [Attempt] owns the concurrency slot,
// the rate token and the claim of one run, and gives them up however the run ends.
//
// The package calls none of a tool's hooks. Package pipeline does, and tells it what they returned.
package operation
