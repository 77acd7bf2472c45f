// Package interleave holds a systematic search of the write path, and no other code.
//
// Each actor of a scenario has a real Executor of its own, and all share one memory
// store under a fake clock. Every store call, handler and Reconcile stops at a step.
// The search tries each order of those steps, and at each one a fault: the call fails,
// its answer is lost, it lands late, the process crashes, the bank misbehaves, or a
// lease ends. It goes depth first, replays from the start to come back to a choice,
// and stops at a state that it has seen.
//
// A search is bounded by the faults and the preemptions in one run. It does not depend
// on how many store calls the Executor makes, on their order, or on what an entry means.
//
// A breach prints every move that led to it, and its subtest finds it again. To add
// a scenario, see scenarios_test.go. For longer searches:
//
//	go test ./internal/selftest/interleave -run NoInterleaving -long
//	go test ./internal/selftest/interleave -run NoInterleaving -three
//	go test ./internal/selftest/interleave -run NoInterleaving//two_keys -faults 2 -preemptions 1
package interleave
