package toolcontract_test

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
	"github.com/toolcontract/toolcontract/toolset"
)

// talk is the clerk's conversation with a rig.
type talk struct {
	*toolcontract.Conversation
	*testing.T
}

func (r *rig) talk() talk {
	c, err := r.Conversation("c", clerk())
	require.NoError(r.t, err)
	return talk{c, r.t}
}

// turn runs calls that are written tool:draft, and returns the code of each result.
func (k talk) turn(name, written string) string {
	var calls []contract.Call
	for call := range strings.FieldsSeq(written) {
		tool, draft, _ := strings.Cut(call, ":")
		calls = append(calls, contract.Call{Name: tool, Arguments: fmt.Appendf(nil, `{"draft":%q}`, draft)})
	}
	var codes []string
	for _, result := range k.Execute(k.Context(), name, calls) {
		codes = append(codes, cmp.Or(errors.CodeOf(result.Err), "ok"))
	}
	return strings.Join(codes, " ")
}

// withReads adds the reads look and fetch. The second returns outsiders' text, and the draft of pay is a target.
func withReads(r *rig, s *spec) {
	s.Targets = []string{"draft"}
	for _, name := range []string{"look", "fetch"} {
		r.config.Tools = append(r.config.Tools, contract.MustNew(spec{
			Name: name, Effect: sideeffect.ReadOnly, Untrusted: name == "fetch",
			Handler: func(context.Context, order) (receipt, error) { return receipt{1}, nil },
		}))
	}
}

func TestAMarkReachesTheLaterWritesOfItsTurnAndNoOthers(t *testing.T) {
	for calls, want := range map[string]string{
		"look pay:a":            "ok ok",
		"pay:a fetch":           "ok ok",
		"nested pay:a":          "insufficient_funds approval_required",
		"fetch look look pay:a": "ok ok ok approval_required",
		"nested look pay:a":     "insufficient_funds ok approval_required",
	} {
		k := newRig(t, sideeffect.Reversible, withControls, withReads, relay("nested", sideeffect.ReadOnly, "fetch")).talk()
		require.Equal(t, want, k.turn("1", calls), calls)
	}
}

func TestAMarkOutlastsItsTurnAndARepeatOfALaterOne(t *testing.T) {
	r := newRig(t, sideeffect.Reversible, withControls, withReads)
	k := r.talk()
	require.Equal(t, "ok ok", k.turn("1", "fetch look"))
	resumed, err := r.Resume(k.State(), clerk())
	require.NoError(t, err)
	require.Contains(t, string(k.State()), `"version":3`, "an older release must not drop the mark")
	for range 2 {
		require.Equal(t, "approval_required skipped", talk{resumed, t}.turn("2", "pay:a fetch"))
	}
}

func TestARepeatedTurnIsJudgedWithoutTheMarkThatItBrought(t *testing.T) {
	for want, between := range map[string]func(talk){"ok ok": func(talk) {}, "approval_required ok": talk.Distrust} {
		r := newRig(t, sideeffect.ReadOnly, withControls, withReads)
		k := r.talk()
		require.Equal(t, "ok ok", k.turn("1", "pay:a fetch"))
		between(k)
		require.Equal(t, want, k.turn("1", "pay:a fetch"))
	}
}

func TestAConversationUnderAMarkedCallIsMarked(t *testing.T) {
	var inner string
	r := newRig(t, sideeffect.Reversible, withControls, withReads, delegating(func(ctx context.Context, r *rig, _ order) error {
		c, err := r.Conversation("inner", colleague())
		inner = errors.CodeOf(c.Execute(ctx, "1", []contract.Call{{Name: "pay", Arguments: []byte(draftA)}})[0].Err)
		return err
	}))
	require.Equal(t, "ok ok", r.talk().turn("", "fetch task"))
	require.Equal(t, errors.CodeApprovalRequired, inner)
	r.requireCounts(0, 0)
}

func TestAChildOfAMarkedCallIsMarked(t *testing.T) {
	r := newRig(t, sideeffect.Reversible, withControls, func(_ *rig, s *spec) { s.Targets = []string{"draft"} },
		relay("inner", sideeffect.ReadOnly, "pay"))
	k := r.talk()
	k.Distrust()
	k.turn("1", "inner")
	r.requireCounts(0, 0)
}

func TestASecretTargetIsNotShownToTheApprover(t *testing.T) {
	r := newRig(t, sideeffect.Reversible, withControls, withReads, func(_ *rig, s *spec) { s.Secrets = []string{"draft"} })
	require.Equal(t, "ok approval_required", r.talk().turn("1", "fetch pay:hush-hush"))
	pending, err := r.Pending(t.Context(), chief())
	require.NoError(t, err)
	require.Contains(t, pending[0].Causes[0], "Nobody vouched for")
	require.NotContains(t, pending[0].Causes[0], "hush")
}

func TestWritesStaySkippedAfterAFailedOneAndReadsGoOn(t *testing.T) {
	r := newRig(t, sideeffect.Reversible, withControls, withReads)
	require.NoError(t, r.Replace(nil, []toolset.Role{{Name: "r", Tools: r.config.Tools, First: []string{"look"}}}))
	caller := clerk()
	caller.Role = "r"
	c, err := r.Conversation("c", caller)
	require.NoError(t, err)
	k := talk{c, t}
	require.Equal(t, "ok", k.turn("1", "look"))
	r.will(fails(errRefused()))
	broken := []contract.Call{{Name: "pay", Arguments: []byte(draftA)}, {Name: "look"}, {Name: "pay", Arguments: []byte(`{"draft":"b"}`)}}
	requireCode(t, errors.CodeSkipped, k.Execute(t.Context(), "2", broken)[2].Err)
}

func TestReadsGoOnAfterAnAmendedWrite(t *testing.T) {
	r := newRig(t, sideeffect.Irreversible, withControls, withReads)
	k := r.talk()
	require.Equal(t, "approval_required skipped skipped", k.turn("1", "pay:a look pay:b"))
	pending, err := r.Pending(t.Context(), chief())
	require.NoError(t, err)
	amended, err := r.Amend(t.Context(), chief(), pending[0].ID, []byte(lowered))
	require.NoError(t, err)
	require.NoError(t, r.Approve(t.Context(), chief(), amended.ID))
	require.Equal(t, "ok ok skipped", k.turn("1", "pay:a look pay:b"))
}

func TestATurnWhoseAnswersCannotBeReadRunsNothing(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		var down outage
		r := newRig(t, sideeffect.Reversible, withControls, withReads, down.install)
		down.begin(readsEntries)
		require.Equal(t, "store_unavailable store_unavailable", r.talk().turn("1", "look pay:a"))
		r.requireCounts(0, 0)
	})
}

func TestACopyOfACallSharesItsResultAndNeverRunsAlone(t *testing.T) {
	r := newRig(t, sideeffect.Reversible, withReads, withControls)
	pay, look := contract.Call{ID: "1", Name: "pay", Arguments: []byte(draftA)}, contract.Call{ID: "2", Name: "look", Arguments: []byte(draftA)}
	copyOf := func(call contract.Call) contract.Call { call.Duplicate = true; return call }
	requireCode(t, errors.CodeDuplicateCall, r.Execute(t.Context(), clerk(), copyOf(pay)).Err)
	results := r.talk().Execute(t.Context(), "1", []contract.Call{look, pay, copyOf(pay), copyOf(look)})
	requireReceipt(t, results[2], 1, true)
	requireReceipt(t, results[3], 1, false)
	r.requireCounts(1, 1)

	r.will(paysUnheard)
	results = r.talk().Execute(t.Context(), "2", []contract.Call{pay, copyOf(pay)})
	requireUnknown(t, results[1])
	require.False(t, results[1].Replayed)
}

func TestFirstToolsAndTheChoiceHoldTogether(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		d := newDesk(t, choice.Tool("read").Serial(), "open", "scan")
		require.Equal(t, choice.Tool("open").Serial(), d.Choice())
		for range 4 { // One turn counts once, however often it is executed.
			d.requireTurn("1", "open!", "failed")
		}
		require.NoError(t, d.SetChoice(choice.None()))
		require.Equal(t, choice.None(), d.Choice())
		for _, turn := range []string{"2", "3", "4"} {
			d.requireTurn(turn, "open", "out_of_order")
		}
		require.NoError(t, d.SetChoice(choice.Tool("read")))
		require.Equal(t, choice.Tool("open"), d.Choice())
		d.requireTurn("5", "open open", "ok ok")
		require.Equal(t, choice.Tool("scan"), d.Choice())
		require.Equal(t, 1, strings.Count(string(d.State()), `"open"`))
	})
}

func TestALoopIsBrokenWithoutLooseningTheChoiceFurther(t *testing.T) {
	for from, to := range map[*choice.Choice]choice.Choice{
		new(choice.Any().Only("pay").Serial()): choice.Auto().Only("pay").Serial(),
		new(choice.Auto().Only("pay")):         choice.Auto().Only("pay"),
		new(choice.None()):                     choice.None(),
		new(choice.Tool("pay")):                choice.Auto(),
	} {
		k := newRig(t, sideeffect.ReadOnly, func(r *rig, _ *spec) { r.config.MaxRepeats = 2 }).talk()
		require.NoError(t, k.SetChoice(*from))
		k.turn("1", "none")
		k.turn("2", "none")
		require.Equal(t, to, k.Choice())
	}
}

func TestOnlyTheSameFailureInNewTurnsCountsAsARepeat(t *testing.T) {
	r := newRig(t, sideeffect.ReadOnly, func(r *rig, _ *spec) { r.config.MaxRepeats = 2 })
	busy := func(wait time.Duration) plan {
		err := errors.Dependency("busy", "Try in "+wait.String())
		err.RetryAfter = wait
		return fails(err)
	}
	k := r.talk()
	r.will(fails(errRefused()), busy(time.Hour), busy(2*time.Hour), busy(3*time.Hour))
	require.Equal(t, "insufficient_funds", k.turn("1", "pay:a"))
	require.Equal(t, "busy", k.turn("2", "pay:a"))
	require.Equal(t, "busy", k.turn("3", "pay:a"))
	require.Equal(t, "busy", k.turn("1", "pay:a"), "an older turn is not held to the present count")
	require.Equal(t, "repeated_call", k.turn("4", "pay:a"))

	resumed, err := newRig(t, sideeffect.ReadOnly).Resume(k.State(), clerk())
	require.NoError(t, err)
	require.Equal(t, "ok", talk{resumed, t}.turn("5", "pay:a"), "MaxRepeats is off here")
}

func TestResumeSaysWhatIsWrongWithAState(t *testing.T) {
	r := newRig(t, sideeffect.ReadOnly)
	for state, want := range map[string]string{`{"version":4,"new":1}`: "reads versions 1 to 3", `{}`: "has version 0", `{`: "damaged"} {
		require.ErrorContains(t, errOf(r.Resume([]byte(state), clerk())), want)
	}
}

func TestAStoredFailureHoldsForItsOwnTurnAlone(t *testing.T) {
	for _, elsewhere := range []string{"in another turn", "outside the conversation"} {
		r, ctx := newRig(t, sideeffect.Irreversible, withControls), t.Context()
		k, calls := r.talk(), []contract.Call{{Name: "pay", Key: "k", Arguments: []byte(draftA)}}
		r.approve(k.Execute(ctx, "1", calls)[0])
		r.will(fails(errRefused()))
		requireCode(t, "insufficient_funds", k.Execute(ctx, "1", calls)[0].Err, k.Execute(ctx, "1", calls)[0].Err)
		if elsewhere == "in another turn" {
			require.NoError(t, k.Execute(ctx, "2", calls)[0].Err)
		} else {
			require.NoError(t, r.pay("k").Err)
		}
		r.requireCounts(2, 1)
	}
}
