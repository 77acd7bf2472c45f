package stores

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/sideeffect"
	"github.com/toolcontract/toolcontract/toolset"
)

// The fixture's conversations left only reversible writes unknown, so a deploy makes that tool irreversible first.
func TestAnUnknownOutcomeOfFormat2MakesARewordedCallAsk(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		d := openInFlight(t, empty(t))
		tools := []*contract.Tool{
			d.write("note", sideeffect.Irreversible, func(s *depotSpec) { s.Consent = approvalFrom50 }),
			d.write("spend", sideeffect.Irreversible, func(s *depotSpec) { s.Consent = approvalFrom50 }),
		}
		require.NoError(t, d.Replace(nil, []toolset.Role{{Name: "clerk", Tools: tools}}))

		for _, c := range []struct{ conversation, subject, tool, job string }{
			{"doubt", "", "note", "unknown in a turn"},
			{"charges", "charged", "spend", "reserved"},
		} {
			d.caller.Subject = c.subject
			reworded := []contract.Call{depotJob{Name: c.job + ", again", Cents: 1}.call(c.tool)}
			asked := d.turn(d.talk(c.conversation), "later", reworded, "approval_required")[0]
			request, err := d.Approval(t.Context(), d.caller, asked.Approval)
			require.NoError(t, err)
			require.Equal(t, d.Operations[c.job], request.Earlier[0], "those of other conversations are only mentioned after it")
			require.Contains(t, request.Causes[0], c.job)
			d.requireEffects(0, c.job+", again")

			another := []contract.Call{depotJob{Name: c.job + ", elsewhere", Cents: 1}.call(c.tool)}
			d.turn(d.talk("elsewhere"), c.job, another, "")
		}
	})
}
