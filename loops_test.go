package toolcontract_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/sideeffect"
)

func atMostTwice(r *rig, _ *spec) { r.config.MaxRepeats = 2 }

// story executes each turn in order, and returns their codes.
func (k talk) story(turns ...string) (codes []string) {
	for i, calls := range turns {
		codes = append(codes, k.turn(strconv.Itoa(i), calls))
	}
	return codes
}

func TestCallsThatTakeTurnsAreSeenToRepeat(t *testing.T) {
	k := newRig(t, sideeffect.Reversible, withReads, atMostTwice).talk()
	require.Equal(t,
		[]string{"ok", "ok", "ok", "ok", "ok", "repeated_call", "repeated_call", "", "ok"},
		k.story("look:a", "look:b", "look:a", "look:b", "look:a", "look:b", "look:a", "", "look:a"))
}

func TestATurnThatMakesProgressCountsNoRepeat(t *testing.T) {
	k := newRig(t, sideeffect.Reversible, withReads, atMostTwice).talk()
	require.Equal(t,
		[]string{"ok ok", "ok ok", "ok ok", "ok", "repeated_call", "ok ok"},
		k.story("pay:1 look", "pay:2 look", "pay:3 look", "look", "look", "pay:4 look"))
}

func TestACallThatNeverRanCountsNoRepeat(t *testing.T) {
	r := newRig(t, sideeffect.Reversible, asksForB, atMostTwice)
	k := r.talk()
	for range 3 {
		require.Equal(t, "approval_required skipped", k.turn("", "pay:b pay:c"))
	}
	r.approve(k.send("", "pay", `{"draft":"b"}`))
	require.Equal(t, "ok ok", k.turn("", "pay:b pay:c"))
}
