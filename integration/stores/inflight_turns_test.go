package stores

import (
	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/idempotency"
)

// firstTurn executes turn "1" of a conversation whose state was never saved.
func (d *depot) firstTurn(conversation string, calls []contract.Call, codes ...string) []contract.Result {
	d.t.Helper()
	return d.turn(d.talk(conversation), "1", calls, codes...)
}

// turnsInFlight are the in-flight fixture's named turns that a host must execute again.
func turnsInFlight() []workInFlight {
	return []workInFlight{
		turnWaitingForAWrite(),
		turnWithAnAmendedWrite(),
		turnWithStoredAnswers(),
		turnWithAStoredRefusal(),
		turnWithAnUnknownOutcome(),
		turnUnderway("post"),
		turnUnderway("sync"),
		turnThatDelegated(),
		turnThatDelegatedLongWork(),
		turnThatCrashed(),
	}
}

func turnWaitingForAWrite() workInFlight {
	calls := []contract.Call{
		jobCall("peek", "approved read"),
		jobCall("note", "before the wait"),
		jobCall("pay", "waits"),
		jobCall("note", "after the wait"),
	}
	return workInFlight{
		name: "a turn goes on once its write is approved",
		begin: func(d *depot) {
			d.caller.Subject = "waiting"
			results := d.firstTurn("write", calls, "approval_required", "", "approval_required")
			d.Requests["approved read"], d.Requests["waits"] = results[0].Approval, results[2].Approval
			d.Operations["before the wait"] = results[1].Operation
			d.approve("max", d.Requests["approved read"])
			d.firstTurn("write", calls, "", "", "approval_required")
		},
		finish: func(d *depot) {
			d.caller.Subject = "waiting"
			early := d.firstTurn("write", calls, "", "", "approval_required")
			require.True(d.t, early[2].Waiting)
			require.Equal(d.t, d.Requests["waits"], early[2].Approval)
			d.requireEffects(0, "waits", "after the wait")

			d.approve("max", d.Requests["waits"])
			d.requireWoken("write")
			for range 2 {
				d.requireReplayOf("before the wait", d.firstTurn("write", calls, "", "", "", "")[1])
			}
			d.requireEffects(1, "before the wait", "waits", "after the wait")
		},
	}
}

func turnWithAnAmendedWrite() workInFlight {
	calls := []contract.Call{
		jobCall("pay", "lowered"),
		jobCall("note", "planned on the old sum"),
		jobCall("peek", "amendment"),
	}
	return workInFlight{
		name: "a waiting turn keeps an amended write",
		begin: func(d *depot) {
			d.caller.Subject = "amended in a turn"
			results := d.firstTurn("amendment", calls, "approval_required")
			d.Requests["lowered"] = results[0].Approval
			d.approve("eve", d.amend("lowered"))
			results = d.firstTurn("amendment", calls, "", "skipped", "approval_required")
			d.Operations["lowered"], d.Requests["amendment"] = results[0].Operation, results[2].Approval
		},
		finish: func(d *depot) {
			d.caller.Subject = "amended in a turn"
			d.approve("max", d.Requests["amendment"])
			result := d.firstTurn("amendment", calls, "", "skipped", "")[0]
			d.requireReplayOf("lowered", result)
			require.JSONEq(d.t, `{"cents":20}`, string(result.Amended))
			d.requireEffects(1, "lowered")
			d.requireEffects(0, "planned on the old sum")
		},
	}
}

// In the next three turns it is a read that waits, because a write would be skipped after the failure.

func turnWithStoredAnswers() workInFlight {
	calls := []contract.Call{
		jobCall("note", "succeeded"),
		jobCall("note", "failed"),
		jobCall("note", "skipped"),
		jobCall("peek", "answers"),
	}
	return workInFlight{
		name: "a waiting turn keeps a success, a failure and a skipped write",
		begin: func(d *depot) {
			d.Downstream.cause("failed", turnedDown)
			results := d.firstTurn("answers", calls, "", "turned_down", "skipped", "approval_required")
			d.Operations["succeeded"], d.Requests["answers"] = results[0].Operation, results[3].Approval
		},
		finish: func(d *depot) {
			d.approve("max", d.Requests["answers"])
			d.requireWoken("answers")
			results := d.firstTurn("answers", calls, "", "turned_down", "skipped", "")
			d.requireReplayOf("succeeded", results[0])
			require.Equal(d.t, errors.KindBusiness, errors.KindOf(results[1].Err))
			require.Contains(d.t, results[1].Text(), "The shelf is 100% full.")
			d.requireEffects(1, "succeeded")
			d.requireEffects(0, "failed", "skipped")
		},
	}
}

func turnWithAStoredRefusal() workInFlight {
	forbidden := []contract.Call{jobCall("note", "refused"), jobCall("peek", "refusal")}
	invalid := []contract.Call{depotJob{Name: "invalid", Cents: -1}.call("note"), jobCall("peek", "violation")}
	return workInFlight{
		name: "a waiting turn keeps a refusal",
		begin: func(d *depot) {
			results := d.firstTurn("violation", invalid, "invalid_arguments", "approval_required")
			d.Requests["violation"] = results[1].Approval
			d.caller.Scopes = nil
			results = d.firstTurn("refusal", forbidden, "missing_scope", "approval_required")
			d.Requests["refusal"] = results[1].Approval
		},
		finish: func(d *depot) {
			d.approve("max", d.Requests["violation"])
			violations := errors.EnvelopeOf(d.firstTurn("violation", invalid, "invalid_arguments", "")[0].Err).Violations
			require.Len(d.t, violations, 1)
			require.Equal(d.t, "/cents", violations[0].Pointer)

			// The caller has the scope by now, so only the stored answer can refuse the call.
			d.approve("max", d.Requests["refusal"])
			d.firstTurn("refusal", forbidden, "missing_scope", "")
			d.requireEffects(0, "invalid", "refused")
		},
	}
}

// Releases differ in what this turn answers once the operation is settled, so only the effect is checked then.
func turnWithAnUnknownOutcome() workInFlight {
	calls := []contract.Call{jobCall("note", "unknown in a turn"), jobCall("peek", "doubt")}
	return workInFlight{
		name: "a waiting turn does not repeat an unknown outcome",
		begin: func(d *depot) {
			d.Downstream.cause("unknown in a turn", answerLost)
			results := d.firstTurn("doubt", calls, "outcome_unknown", "approval_required")
			d.Operations["unknown in a turn"], d.Requests["doubt"] = results[0].Operation, results[1].Approval
		},
		finish: func(d *depot) {
			d.approve("max", d.Requests["doubt"])
			results := d.firstTurn("doubt", calls, "outcome_unknown")
			require.Equal(d.t, d.Operations["unknown in a turn"], results[0].Operation)
			d.resolve("unknown in a turn", idempotency.Done)
			d.firstTurn("doubt", calls)
			d.requireEffects(1, "unknown in a turn")
		},
	}
}

// turnUnderway waits for long work. Its end is learnt from Reconcile for post, and by running again for sync.
func turnUnderway(tool string) workInFlight {
	name := "long " + tool
	calls := []contract.Call{jobCall(tool, name), jobCall("note", "after "+name)}
	return workInFlight{
		name: "a turn goes on once its " + name + " is over",
		begin: func(d *depot) {
			d.Downstream.cause(name, takesLong)
			d.Operations[name] = d.firstTurn(name, calls, "underway")[0].Operation
		},
		finish: func(d *depot) {
			require.True(d.t, d.firstTurn(name, calls, "underway")[0].Waiting)
			d.requireEffects(0, "after "+name)

			d.Downstream.repair(name)
			d.requireAnswerOf(name, d.firstTurn(name, calls, "", "")[0])
			d.requireEffects(1, name, "after "+name)
		},
	}
}

func turnThatDelegated() workInFlight {
	calls := []contract.Call{depotJob{Name: "task", To: "pay"}.call("delegate")}
	return workInFlight{
		name: "a delegation goes on once its child is approved",
		begin: func(d *depot) {
			d.caller.Subject = "delegating"
			result := d.firstTurn("parent", calls, "underway")[0]
			d.Operations["task"], d.Requests["task pay"] = result.Operation, result.Approval
		},
		finish: func(d *depot) {
			d.caller.Subject = "delegating"
			d.requireEffects(1, "task note")
			d.requireEffects(0, "task pay")

			// The turn is not executed first, so it is the stored waiter that gets the event.
			d.approve("max", d.Requests["task pay"])
			d.requireWoken("parent")
			d.requireAnswerOf("task", d.firstTurn("parent", calls, "")[0])
			d.requireEffects(1, "task note", "task pay")

			children := history.Query{Conversation: "parent", CallerID: "sub-agent", Subject: "delegating", Tool: "note"}
			require.NotEmpty(d.t, d.events(children))
		},
	}
}

func turnThatDelegatedLongWork() workInFlight {
	calls := []contract.Call{depotJob{Name: "errand", To: "post"}.call("delegate")}
	return workInFlight{
		name: "a delegation goes on once its child's work is over",
		begin: func(d *depot) {
			d.Downstream.cause("errand post", takesLong)
			d.Operations["errand"] = d.firstTurn("errand", calls, "underway")[0].Operation
		},
		finish: func(d *depot) {
			d.Downstream.repair("errand post")
			child := d.Downstream.effectsOf("errand post")[0]
			require.NoError(d.t, d.Reconcile(d.t.Context(), supervisor("max"), child).Err)
			d.requireWoken("errand")
			d.requireAnswerOf("errand", d.firstTurn("errand", calls, "")[0])
			d.requireEffects(1, "errand note", "errand post")
		},
	}
}

// turnThatCrashed never waited, so format 2 has nothing of it but the keys of its writes.
func turnThatCrashed() workInFlight {
	calls := []contract.Call{
		jobCall("note", "before the crash"),
		jobCall("post", "in the crash"),
		jobCall("note", "after the crash"),
	}
	return workInFlight{
		name: "a turn whose node died goes on",
		begin: func(d *depot) {
			results := d.dyingNode("in the crash").firstTurn("crash", calls[:2], "", "")
			d.Operations["before the crash"], d.Operations["in the crash"] = results[0].Operation, results[1].Operation
		},
		finish: func(d *depot) {
			results := d.firstTurn("crash", calls, "", "", "")
			d.requireReplayOf("before the crash", results[0])
			d.requireReplayOf("in the crash", results[1])
			d.requireEffects(1, "before the crash", "in the crash", "after the crash")
		},
	}
}
