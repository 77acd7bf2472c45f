package toolcontract_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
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

// desk is a role of the reads open, scan and read and the write save, each of which takes a second.
type desk struct {
	*toolcontract.Conversation
	exec  *toolcontract.Executor
	t     *testing.T
	began time.Time

	mu     sync.Mutex
	starts []string
}

func analyst() contract.Caller { return contract.Caller{ID: "a", Tenant: "t", Role: "analyst"} }

func newDesk(t *testing.T, chosen choice.Choice, first ...string) *desk {
	d := &desk{t: t, began: time.Now()}
	type input struct {
		Fail bool `json:"fail,omitempty"`
	}
	role := toolset.Role{Name: "analyst", First: first, Choice: chosen}
	for _, name := range []string{"open", "scan", "read", "save"} {
		s := contract.Spec[input, string]{Name: name, Effect: sideeffect.ReadOnly, Handler: func(_ context.Context, in input) (string, error) {
			d.mu.Lock()
			d.starts = append(d.starts, fmt.Sprint(name, "@", time.Since(d.began)))
			d.mu.Unlock()
			time.Sleep(time.Second)
			if in.Fail {
				return "", errors.Business("failed", "It failed.")
			}
			return name, nil
		}}
		if name == "save" {
			s.Effect, s.Recovery = sideeffect.Reversible, "Delete it."
		}
		role.Tools = append(role.Tools, contract.MustNew(s))
	}
	var err error
	d.exec, err = toolcontract.New(toolcontract.Config{Roles: []toolset.Role{role}, Store: manualStore(), Logger: new(logBook).logger()})
	require.NoError(t, err)
	d.Conversation, err = d.exec.Conversation("c\xff1", analyst())
	require.NoError(t, err)
	return d
}

// requireTurn runs the named tools, those with a "!" failing, and compares what became of each.
func (d *desk) requireTurn(turn, tools, want string) {
	d.t.Helper()
	var calls []contract.Call
	for tool := range strings.FieldsSeq(tools) {
		name, fail := strings.CutSuffix(tool, "!")
		calls = append(calls, contract.Call{ID: "call_0", Name: name, Arguments: fmt.Appendf(nil, `{"fail":%t}`, fail)})
	}
	var got []string
	for i, r := range d.Execute(d.t.Context(), turn, calls) {
		require.Equal(d.t, calls[i].Name, r.Name)
		switch {
		case r.Err != nil:
			got = append(got, errors.CodeOf(r.Err))
		case r.Replayed:
			got = append(got, "replayed")
		default:
			got = append(got, "ok")
		}
	}
	require.Equal(d.t, want, strings.Join(got, " "))
}

func TestFirstToolsAreForcedInOrder(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		d := newDesk(t, choice.Any(), "open", "scan")
		tools := d.Tools()
		require.Equal(t, choice.Tool("open"), d.Choice())
		d.requireTurn("1", "scan read open read", "out_of_order out_of_order ok out_of_order")
		require.Equal(t, choice.Tool("scan"), d.Choice())
		d.requireTurn("2", "scan read", "ok ok")
		require.Equal(t, choice.Any(), d.Choice())
		require.Equal(t, tools, d.Tools())

		outside := func(name string) error { return d.exec.Execute(t.Context(), analyst(), contract.Call{Name: name}).Err }
		require.NoError(t, outside("open"))
		require.Equal(t, "out_of_order", errors.CodeOf(outside("scan")))
	})
}

func TestAFailingFirstToolIsForcedThreeTimes(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		d := newDesk(t, choice.Any(), "open")
		for turn := range 3 {
			require.Equal(t, choice.Tool("open"), d.Choice())
			d.requireTurn(fmt.Sprint(turn), "open! read", "failed out_of_order")
		}
		require.Equal(t, choice.Auto(), d.Choice())
		d.requireTurn("4", "read open read", "out_of_order ok ok")
	})
}

func TestWritesRunInOrderAndReadsBetweenThemInParallel(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		d := newDesk(t, choice.Auto(), "open")
		d.requireTurn("1", "open read read save save read read nothing", "ok ok ok ok ok ok ok unknown_tool")
		require.Equal(t, []string{"open@0s", "read@1s", "read@1s", "save@2s", "save@3s", "read@4s", "read@4s"}, d.starts)
	})
}

func TestWritesAfterAFailedWriteAreSkipped(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		d := newDesk(t, choice.Auto())
		d.requireTurn("1", "read! save save! read save", "failed ok failed ok skipped")
		d.requireTurn("2", "save", "ok")
		d.requireTurn("3", "", "")
	})
}

func TestTheTurnsChoiceIsEnforced(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		d := newDesk(t, choice.Auto())
		for chosen, want := range map[choice.Choice]string{
			choice.Any():                      "ok ok ok",
			choice.None():                     "out_of_order out_of_order out_of_order",
			choice.Tool("scan"):               "out_of_order ok out_of_order",
			choice.Any().Only("open", "read"): "ok out_of_order ok",
			choice.Auto().Serial():            "ok out_of_order out_of_order",
		} {
			require.NoError(t, d.SetChoice(chosen))
			require.Equal(t, chosen, d.Choice())
			d.requireTurn(chosen.String(), "open scan read", want)
		}
		require.ErrorContains(t, d.SetChoice(choice.Tool("erase")), `"erase"`)
	})
}

func TestKeysComeFromConversationTurnAndPosition(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		d := newDesk(t, choice.Auto())
		d.requireTurn("1", "save save", "ok ok")
		d.requireTurn("2", "save", "ok")
		d.requireTurn("1", "save save", "replayed replayed")
		d.requireTurn("", "save", "ok")
		d.requireTurn("", "save", "ok")

		var err error
		d.Conversation, err = d.exec.Conversation("another", analyst())
		require.NoError(t, err)
		d.requireTurn("1", "save", "ok")
	})
}

func TestAResumedConversationKeepsItsProgressAndKeys(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		d := newDesk(t, choice.Auto(), "open")
		d.requireTurn("1", "save open", "out_of_order ok")
		d.requireTurn("1", "save open", "out_of_order ok")
		d.requireTurn("2", "save", "ok")
		require.NoError(t, d.SetChoice(choice.Any().Serial()))
		state := d.State()

		var err error
		d.Conversation, err = d.exec.Resume(state, analyst())
		require.NoError(t, err)
		require.Equal(t, choice.Any().Serial(), d.Choice())
		d.requireTurn("2", "save", "replayed")

		for fault, state := range map[string]string{"damaged": string(state[:20]), "version 4": `{"version":4}`, "version 0": `{}`} {
			_, err = d.exec.Resume([]byte(state), analyst())
			require.ErrorContains(t, err, fault)
		}
		_, err = d.exec.Resume(state, contract.Caller{ID: "b", Tenant: "t", Role: "analyst"})
		require.ErrorContains(t, err, "another tenant, caller or role")
		_, err = d.exec.Conversation("", analyst())
		require.ErrorContains(t, err, "needs an id")
		_, err = d.exec.Conversation("c", contract.Caller{Role: "stranger"})
		require.ErrorContains(t, err, `"stranger"`)
	})
}

func TestAStateOfVersion1IsReadAndWrittenAsTheLatest(t *testing.T) {
	// The first release wrote this, for that caller, once the First tool had succeeded.
	const released = `{"version":1,"id":"dGFsayD/","owner":"c959c0d7b78e2bc51197c49c6789b081fdfd56153981beb67017dbce8dd9839b",` +
		`"now":{"done":["note"],"choice":{"type":"any"}},"last_turn":"dHVybi0x","before":{"choice":{"type":"any"}}}`
	caller := contract.Caller{ID: "ann\x00'", Tenant: "acme \"é\"\x00", Role: "ordered"}
	role := toolset.Role{Name: "ordered", Tools: []*contract.Tool{plainTool("note"), plainTool("look")}, First: []string{"note"}}
	exec, err := toolcontract.New(toolcontract.Config{Roles: []toolset.Role{role}, Logger: new(logBook).logger()})
	require.NoError(t, err)

	resumed, err := exec.Resume([]byte(released), caller)
	require.NoError(t, err)
	require.Equal(t, choice.Any(), resumed.Choice())
	require.JSONEq(t, strings.Replace(released, `"version":1`, `"version":3`, 1), string(resumed.State()))
	require.NoError(t, resumed.Execute(t.Context(), "turn-2", []contract.Call{{Name: "look"}})[0].Err)

	fresh, err := exec.Conversation("new", caller)
	require.NoError(t, err)
	require.Contains(t, string(fresh.State()), `"version":3`)
}
