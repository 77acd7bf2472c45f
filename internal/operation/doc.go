// Package operation is the protocol that gives a write at most one effect, and
// lets no call run without the consent that it needs.
//
// It has three parts:
//
//   - [Decide] and [DecideConsent] are pure. From one look at the store, they say
//     what a call does next.
//   - [Call.Run] is the one loop. It takes those steps, and is the only place
//     that goes round again or handles a store's error.
//   - An attempt owns the concurrency slot, the rate token and the claim of one
//     run, and settles them however the run ends.
//
// [Ledger] makes the store calls for all three, and for sweeps and operators.
package operation
