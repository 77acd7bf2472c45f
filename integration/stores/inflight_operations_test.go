package stores

import (
	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
)

// start sends the named job, and notes its operation.
func (d *depot) start(tool, name, code string) {
	d.t.Helper()
	d.Operations[name] = d.do(tool, name, code).Operation
}

// startWith does so for a job that meets trouble.
func (d *depot) startWith(trouble jobTrouble, tool, name, code string) {
	d.t.Helper()
	d.Downstream.cause(name, trouble)
	d.start(tool, name, code)
}

// undo takes back the named job, and wants the code.
func (d *depot) undo(name, code string) contract.Result {
	d.t.Helper()
	result := d.Undo(d.t.Context(), d.caller, d.Operations[name])
	require.Equal(d.t, code, errors.CodeOf(result.Err), result.Text())
	return result
}

// operationsInFlight are the in-flight fixture's writes outside any conversation.
func operationsInFlight() []workInFlight {
	return []workInFlight{{
		name:  "a done operation replays",
		begin: func(d *depot) { d.start("note", "done", "") },
		finish: func(d *depot) {
			result := d.do("note", "done", "")
			d.requireReplayOf("done", result)
			require.Equal(d.t, []contract.Content{contract.Text("attached")}, result.Content)
			d.send(jobCall("note", "other arguments"), "done", "key_reused")
			d.requireEffects(1, "done")
		},
	}, {
		name: "every key of a done operation leads to it",
		begin: func(d *depot) {
			d.startWith(answerLost, "post", "aliased", "outcome_unknown")
			d.send(jobCall("post", "aliased"), "first alias", "outcome_unknown")
			d.Downstream.repair("aliased")
			d.send(jobCall("post", "aliased"), "second alias", "")
		},
		finish: func(d *depot) {
			for _, key := range []string{"aliased", "first alias", "second alias"} {
				d.requireReplayOf("aliased", d.send(jobCall("post", "aliased"), key, ""))
			}
			d.requireEffects(1, "aliased")
		},
	}, {
		name:  "a released operation runs again",
		begin: func(d *depot) { d.startWith(turnedDown, "note", "released", "turned_down") },
		finish: func(d *depot) {
			d.requireEffects(0, "released")
			d.requireAnswerOf("released", d.do("note", "released", ""))
			d.requireEffects(1, "released")
		},
	}, {
		name:  "a lapsed lease goes to an operator",
		begin: func(d *depot) { d.dyingNode("running").start("note", "running", "") },
		finish: func(d *depot) {
			d.do("note", "running", "outcome_unknown")
			d.resolve("running", idempotency.Done)
			d.requireReplayOf("running", d.do("note", "running", ""))
			d.requireEffects(1, "running")
		},
	}, {
		name:  "an unknown outcome holds its intent until it is resolved",
		begin: func(d *depot) { d.startWith(answerLost, "note", "unknown", "outcome_unknown") },
		finish: func(d *depot) {
			retry := d.send(jobCall("note", "unknown"), "a new key", "outcome_unknown")
			require.Equal(d.t, d.Operations["unknown"], retry.Operation)
			d.resolve("unknown", idempotency.Done)
			d.requireReplayOf("unknown", d.do("note", "unknown", ""))
			d.requireEffects(1, "unknown")
		},
	}, {
		// A new key would collect it only for a day, so the test uses the first one.
		name: "an outcome that was resolved and never collected replays",
		begin: func(d *depot) {
			d.startWith(answerLost, "note", "uncollected", "outcome_unknown")
			d.resolve("uncollected", idempotency.Done)
		},
		finish: func(d *depot) {
			d.requireReplayOf("uncollected", d.do("note", "uncollected", ""))
			d.requireEffects(1, "uncollected")
		},
	}, {
		name: "Reconcile settles unknown outcomes",
		begin: func(d *depot) {
			d.startWith(answerLost, "post", "arrived", "outcome_unknown")
			d.startWith(requestLost, "post", "never arrived", "outcome_unknown")
		},
		finish: func(d *depot) {
			for _, name := range []string{"arrived", "never arrived"} {
				d.Downstream.repair(name)
				d.requireAnswerOf(name, d.do("post", name, ""))
				d.requireEffects(1, name)
			}
		},
	}, {
		// Releases differ in whether they run it again, so the trouble lasts until the operator has resolved it.
		name: "an Idempotent tool's unknown outcome can be resolved",
		begin: func(d *depot) {
			d.startWith(answerLost, "sync", "idempotent", "outcome_unknown")
			d.do("sync", "idempotent", "outcome_unknown") // A second attempt leaves the first in doubt.
		},
		finish: func(d *depot) {
			d.do("sync", "idempotent", "outcome_unknown")
			d.resolve("idempotent", idempotency.Done)
			d.requireReplayOf("idempotent", d.do("sync", "idempotent", ""))
			d.requireEffects(1, "idempotent")
		},
	}, {
		name: "an undone operation stays undone",
		begin: func(d *depot) {
			d.start("note", "undone", "")
			d.Operations["undo undone"] = d.undo("undone", "").Operation
		},
		finish: func(d *depot) {
			d.do("note", "undone", "undone")
			require.True(d.t, d.undo("undone", "").Replayed)
			d.requireEffects(1, "undone", "undo undone")
		},
	}, {
		name: "an undo whose answer was lost goes to an operator",
		begin: func(d *depot) {
			d.start("note", "half undone", "")
			d.Downstream.cause("undo half undone", answerLost)
			d.Operations["undo half undone"] = d.undo("half undone", "outcome_unknown").Operation
		},
		finish: func(d *depot) {
			d.undo("half undone", "outcome_unknown")
			d.resolve("undo half undone", idempotency.Done)
			d.do("note", "half undone", "undone")
			d.requireEffects(1, "half undone", "undo half undone")
		},
	}, {
		name:  "a committed atomic operation replays and can be undone",
		begin: func(d *depot) { d.start("book", "committed", "") },
		finish: func(d *depot) {
			d.requireReplayOf("committed", d.do("book", "committed", ""))
			require.Equal(d.t, 1, d.booked("committed"))
			d.undo("committed", "")
			require.Zero(d.t, d.booked("committed"))
		},
	}, {
		name: "an atomic operation that never committed runs again",
		begin: func(d *depot) {
			d.dyingNode("attempt at uncommitted").start("book", "uncommitted", "internal_error")
		},
		finish: func(d *depot) {
			require.Zero(d.t, d.booked("uncommitted"))
			d.requireAnswerOf("uncommitted", d.do("book", "uncommitted", ""))
			require.Equal(d.t, 1, d.booked("uncommitted"))
		},
	}}
}
