// Package contracttest finds where tools break their contracts, in ordinary
// unit tests.
//
// Three checks need no hand-written cases:
//
//   - [Conform] makes arguments from a tool's schema, runs them through a real
//     Executor, and holds the handler to its promises. The handler really runs.
//   - [Snapshot] keeps the definitions in a golden file, and [Diff] says which
//     changes to them break callers, or could make a write take effect twice.
//   - [Lint] finds what makes a definition hard for a model to use well.
//
// A test of a tool can be one line:
//
//	func TestRefund(t *testing.T) {
//		contracttest.Conform(t, refund, contracttest.WithState(till.Rows))
//	}
//
// For tests of your own, [New] gives a [Harness]: an Executor that records its
// calls and can lose an answer, commit late, or find its store down.
// [RequireOutput], [RequireError], [RequireViolation] and [RequireReplayed]
// check a result. As with testify's require, a failed one ends the test.
//
// [Script] gives a model that follows a script, for testing an agent.
//
// [Fuzz] and [Seeds] hand the generated arguments to go test -fuzz.
package contracttest
