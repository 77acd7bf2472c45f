package stores

import (
	"encoding/json"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/toolset"
)

// conversationsInFlight is what the in-flight fixture's conversations carry from one turn to the next.
func conversationsInFlight() []workInFlight {
	return []workInFlight{savedMarks(), replayedMarks(), savedRepeats(), chargedBudgets()}
}

func (d *depot) resume(id string) *toolcontract.Conversation {
	d.t.Helper()
	conversation, err := d.Resume(d.States[id], d.caller)
	require.NoError(d.t, err)
	return conversation
}

// mail sends a mail in a turn of its own, and wants the code.
func (d *depot) mail(c *toolcontract.Conversation, name, to, code string) {
	d.t.Helper()
	d.turn(c, name, []contract.Call{depotJob{Name: name, To: to}.call("mail")}, code)
}

func savedMarks() workInFlight {
	return workInFlight{
		name: "a state keeps its mark, vouched values, found tools and choice",
		begin: func(d *depot) {
			d.caller.Subject = "marked"
			c := d.talk("saved")
			c.Vouch("host@example.com")
			search := contract.Call{Name: toolset.SearchTool, Arguments: []byte(`{"query":"rain"}`)}
			d.turn(c, "1", []contract.Call{search, jobCall("fetch", "saved page")}, "", "")
			require.NoError(d.t, c.SetChoice(choice.Any()))
			d.States["saved"] = c.State()
		},
		finish: func(d *depot) {
			d.caller.Subject = "marked"
			c := d.resume("saved")
			require.Equal(d.t, choice.Any(), c.Choice())
			found := map[string]bool{}
			for _, tool := range c.Tools() {
				found[tool.Name] = tool.Found
			}
			require.True(d.t, found["weather"])
			require.False(d.t, found["stock"])

			d.mail(c, "mail to the host's address", "host@example.com", "")
			d.mail(c, "mail to the address on file", addressOnFile, "")
			d.mail(c, "mail to a stranger", "stranger@example.com", "approval_required")
		},
	}
}

// replayedMarks has a host that died before it saved any state.
func replayedMarks() workInFlight {
	calls := []contract.Call{jobCall("fetch", "unsaved page")}
	return workInFlight{
		name: "a replay brings its mark and vouched values",
		begin: func(d *depot) {
			d.Operations["unsaved page"] = d.firstTurn("unsaved", calls, "")[0].Operation
		},
		finish: func(d *depot) {
			c := d.talk("unsaved")
			d.requireReplayOf("unsaved page", d.turn(c, "1", calls, "")[0])
			d.mail(c, "reply to the address on file", addressOnFile, "")
			d.mail(c, "reply to a stranger", "stranger@example.com", "approval_required")
			d.requireEffects(1, "unsaved page")
		},
	}
}

func savedRepeats() workInFlight {
	calls := []contract.Call{jobCall("stock", "crates")}
	return workInFlight{
		name: "a state keeps its count of repeated calls",
		begin: func(d *depot) {
			c := d.talk("repeats")
			d.turn(c, "1", calls, "")
			d.turn(c, "2", calls, "")
			d.States["repeats"] = c.State()
		},
		finish: func(d *depot) { d.turn(d.resume("repeats"), "3", calls, "repeated_call") },
	}
}

func chargedBudgets() workInFlight {
	spend := func(name string, cents int64) []contract.Call {
		return []contract.Call{depotJob{Name: name, Cents: cents}.call("spend")}
	}
	return workInFlight{
		name: "charges count, and a released operation returns its own",
		begin: func(d *depot) {
			d.caller.Subject = "charged"
			d.firstTurn("charges", spend("charged", 1), "")
			d.Downstream.cause("reserved", requestLost)
			results := d.turn(d.talk("charges"), "2", spend("reserved", 2), "outcome_unknown")
			d.Operations["reserved"] = results[0].Operation

			// Each further charge shares one budget fewer, so that all four totals differ.
			d.firstTurn("other charges", spend("another conversation's", 10), "")
			d.caller.Subject = "also charged"
			d.firstTurn("yet other charges", spend("another subject's", 20), "")
			d.caller.ID, d.caller.Subject = "bob", "charged by bob"
			d.firstTurn("charges", spend("another caller's", 40), "")
		},
		finish: func(d *depot) {
			d.caller.Subject = "charged"
			d.firstTurn("charges", spend("charged", 1), "")
			want := map[string]int64{"conversation": 997, "subject": 987, "caller": 967, "tenant": 927}
			require.Equal(d.t, want, d.left("charges"))
			d.resolve("reserved", idempotency.Released)
			want = map[string]int64{"conversation": 999, "subject": 989, "caller": 969, "tenant": 929}
			require.Equal(d.t, want, d.left("charges"))
			d.requireEffects(1, "charged")
		},
	}
}

// left returns what remains of each budget, as seen from a conversation.
func (d *depot) left(conversation string) map[string]int64 {
	d.t.Helper()
	left := map[string]int64{}
	for _, name := range []string{"conversation", "subject", "caller", "tenant"} {
		var output depotJob
		result := d.turn(d.talk(conversation), "", []contract.Call{jobCall("left", name)}, "")[0]
		require.NoError(d.t, json.Unmarshal(result.Output, &output))
		left[name] = output.Cents
	}
	return left
}
