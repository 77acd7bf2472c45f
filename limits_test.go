package toolcontract_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/budget"
	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// mailroom is an Executor whose tools read outsiders' text, vouch, send and delegate.
type mailroom struct {
	*toolcontract.Executor
	t    *testing.T
	mu   sync.Mutex
	sent []string
}

type letter struct {
	To []string `json:"to"`
	// Split has addresses as keys.
	Split map[string]int `json:"split,omitempty"`
	Copy  struct {
		Address string `json:"address" default:"archive"`
	} `json:"copy,omitzero"`
}

type named struct {
	Name string `json:"name"`
}

// errand is a turn for a sub-agent.
type errand struct {
	Calls []struct{ Name, Arguments string }
}

func newMailroom(t *testing.T, config toolcontract.Config) *mailroom {
	d := &mailroom{t: t}
	write := func(name string, handler func(context.Context, named) (string, error)) *contract.Tool {
		return contract.MustNew(contract.Spec[named, string]{Name: name, Effect: sideeffect.Reversible, Recovery: "-", Handler: handler})
	}
	config.Store, config.Logger, config.Tools = manualStore(), slog.New(slog.DiscardHandler), []*contract.Tool{
		contract.MustNew(contract.Spec[named, string]{
			Name: "read", Effect: sideeffect.ReadOnly, Untrusted: true, Handler: func(_ context.Context, in named) (string, error) { return in.Name, nil },
		}),
		write("vouch", func(ctx context.Context, in named) (string, error) { contract.Vouch(ctx, in.Name); return "", nil }),
		contract.MustNew(contract.Spec[letter, string]{
			Name: "send", Effect: sideeffect.Reversible, Recovery: "-", Targets: []string{"to", "split", "address"},
			Handler: func(_ context.Context, in letter) (string, error) {
				d.mu.Lock()
				defer d.mu.Unlock()
				d.sent = append(d.sent, in.To...)
				return "", nil
			},
		}),
		contract.MustNew(contract.Spec[errand, []string]{Name: "delegate", Effect: sideeffect.Reversible, Recovery: "-", Idempotent: true, Handler: d.delegate}),
	}
	var err error
	d.Executor, err = toolcontract.New(config)
	require.NoError(t, err)
	return d
}

func (d *mailroom) delegate(ctx context.Context, in errand) (codes []string, _ error) {
	agent, err := d.Conversation(contract.OperationFrom(ctx), colleague())
	for i, call := range in.Calls {
		codes = append(codes, errors.CodeOf(agent.Execute(ctx, fmt.Sprint(i), []contract.Call{{Name: call.Name, Arguments: []byte(call.Arguments)}})[0].Err))
	}
	return codes, err
}

func (d *mailroom) talk() *toolcontract.Conversation {
	talk, err := d.Conversation("c", clerk())
	require.NoError(d.t, err)
	return talk
}

func (d *mailroom) code(talk *toolcontract.Conversation, turn, name, arguments string) string {
	return errors.CodeOf(talk.Execute(d.t.Context(), turn, []contract.Call{{Name: name, Arguments: []byte(arguments)}})[0].Err)
}

func TestTargetsAreComparedWholeAndExactly(t *testing.T) {
	d := newMailroom(t, toolcontract.Config{})
	talk := d.talk()
	talk.Vouch("ada@example.com", "5")
	talk.Distrust()
	for arguments, code := range map[string]string{
		`{"to":["ada@example.com"]}`:                   "",
		`{"to":[],"split":{"ada@example.com":5}}`:      "",
		`{"to":[],"split":{"eve@example.com":5}}`:      "approval_required",
		`{"to":["ada@example.com","eve@example.com"]}`: "approval_required",
		`{"to":["Ada@example.com"]}`:                   "approval_required",
		`{"to":["ada@example.com, eve@example.com"]}`:  "approval_required",
		`{"to":[],"copy":{}}`:                          "approval_required",
	} {
		require.Equal(t, code, d.code(talk, "", "send", arguments), arguments)
	}
	outside := d.Execute(t.Context(), clerk(), contract.Call{Name: "send", Arguments: []byte(`{"to":["ada@example.com"]}`)})
	require.Equal(t, "approval_required", errors.CodeOf(outside.Err), "the role holds an Untrusted tool")

	_, err := contract.New(contract.Spec[letter, string]{Name: "send", Targets: []string{"cc"}, Amendable: []string{"address"}})
	require.ErrorContains(t, err, `"cc" of Targets`)
	require.ErrorContains(t, err, `"address" of Amendable`)
}

func TestAStateKeepsAThousandVouchedValuesAsDigests(t *testing.T) {
	d := newMailroom(t, toolcontract.Config{})
	talk := d.talk()
	talk.Distrust()
	for i := range 1001 {
		talk.Vouch(fmt.Sprint("person ", i))
	}
	require.NotContains(t, string(talk.State()), "person")
	talk, err := d.Resume(talk.State(), clerk())
	require.NoError(t, err)
	require.Equal(t, "approval_required", d.code(talk, "", "send", `{"to":["person 0"]}`))
	require.Empty(t, d.code(talk, "", "send", `{"to":["person 1","person 1000"]}`))
}

// belief is what a conversation should know.
type belief struct {
	marked  bool
	vouched map[string]bool
}

// draw returns a random call that is no delegation, and the code that it should get. It notes what the call teaches.
func (b *belief) draw(random *rand.Rand, fresh *int) (name, arguments, want string) {
	address := fmt.Sprint("a", random.IntN(3))
	switch kind := random.IntN(10); {
	case kind == 0:
		b.marked = true
		return "read", `{"name":"ticket"}`, ""
	case kind < 3:
		b.vouched[address] = true
		return "vouch", fmt.Sprintf(`{"name":%q}`, address), ""
	case b.marked && !b.vouched[address]:
		want = "approval_required"
	}
	*fresh++ // An equal call would be held to the request of an earlier one.
	return "send", fmt.Sprintf(`{"to":[%q%s]}`, address, strings.Repeat(fmt.Sprintf(",%q", address), *fresh)), want
}

func TestRandomConversationsAskExactlyAfterAMark(t *testing.T) {
	if testing.Short() {
		t.Skip("this takes one caller through many inputs")
	}
	asked := 0
	for seed := range uint64(300) {
		d, random, fresh := newMailroom(t, toolcontract.Config{}), rand.New(rand.NewPCG(seed, 0)), 0
		talk, b := d.talk(), belief{vouched: map[string]bool{}}
		for turn := range 12 {
			name, arguments, want := "delegate", "", ""
			var task errand
			var wanted []string
			if random.IntN(4) > 0 {
				name, arguments, want = b.draw(random, &fresh)
			} else {
				child := belief{b.marked, maps.Clone(b.vouched)}
				for range 3 {
					name, arguments, want := child.draw(random, &fresh)
					task.Calls, wanted = append(task.Calls, struct{ Name, Arguments string }{name, arguments}), append(wanted, want)
				}
				encoded, _ := json.Marshal(task)
				arguments, b.marked = string(encoded), child.marked
			}
			before := talk.State()
			for again := true; again; again = random.IntN(3) == 0 { // The turn is replayed, from either state.
				state := [][]byte{before, talk.State()}[random.IntN(2)]
				var err error
				talk, err = d.Resume(state, clerk())
				require.NoError(t, err)
				result := talk.Execute(t.Context(), fmt.Sprint(turn), []contract.Call{{Name: name, Arguments: []byte(arguments)}})[0]
				require.Equal(t, want, errors.CodeOf(result.Err), "seed %d, turn %d: %s %s", seed, turn, name, arguments)
				if wanted != nil {
					encoded, _ := json.Marshal(wanted)
					require.JSONEq(t, string(encoded), string(result.Output), "seed %d, turn %d: %s", seed, turn, arguments)
				}
			}
			if want != "" {
				asked++
			}
		}
	}
	require.Greater(t, asked, 100)
}

func TestAWriteAfterUntrustedTextInItsOwnTurnIsAsked(t *testing.T) {
	d := newMailroom(t, toolcontract.Config{})
	send := func(to string) contract.Call {
		return contract.Call{Name: "send", Arguments: fmt.Appendf(nil, `{"to":[%q]}`, to)}
	}
	turn := []contract.Call{send("before"), {Name: "vouch", Arguments: []byte(`{"name":"after"}`)}, {Name: "read", Arguments: []byte(`{"name":""}`)}, send("after")}
	talk := d.talk()
	for range 2 {
		require.Equal(t, "approval_required", errors.CodeOf(talk.Execute(t.Context(), "1", turn)[3].Err))
	}
	require.Equal(t, []string{"before"}, d.sent)
}

func TestARepeatedCallIsRefusedUntilATurnGoesWithoutIt(t *testing.T) {
	d := newMailroom(t, toolcontract.Config{MaxRepeats: 2})
	talk := d.talk()
	require.NoError(t, talk.SetChoice(choice.Any()))
	require.Empty(t, d.code(talk, "1", "read", `{"name":"a"}`))
	require.Empty(t, d.code(talk, "1", "read", `{"name":"a"}`))
	require.Equal(t, choice.Any(), talk.Choice())
	require.Empty(t, d.code(talk, "2", "read", `{ "name": "a" }`))
	require.Empty(t, d.code(talk, "2", "read", `{"name":"a"}`), "the turn is executed again")
	require.Empty(t, d.code(talk, "1", "read", `{"name":"a"}`), "so is an older one")
	talk, err := d.Resume(talk.State(), clerk())
	require.NoError(t, err)
	for _, turn := range []string{"3", "4"} {
		require.Equal(t, choice.Auto(), talk.Choice())
		require.Equal(t, "repeated_call", d.code(talk, turn, "read", `{"name":"a"}`))
	}
	require.Empty(t, d.code(talk, "5", "read", `{"name":"b"}`))
	require.Equal(t, choice.Any(), talk.Choice())
	require.Empty(t, d.code(talk, "6", "read", `{"name":"a"}`))
}

func TestPollingWhoseAnswerChangesIsNoRepeat(t *testing.T) {
	r := newRig(t, sideeffect.Reversible, func(r *rig, _ *spec) { r.config.MaxRepeats = 2 })
	talk, err := r.Conversation("c", clerk())
	require.NoError(t, err)
	r.will(pays, pays, pays, fails(errRefused()), fails(errRefused()))
	for turn, want := range []string{"", "", "", "insufficient_funds", "insufficient_funds", "repeated_call"} {
		require.Equal(t, want, errors.CodeOf(talk.Execute(t.Context(), fmt.Sprint(turn), []contract.Call{{Name: "pay", Arguments: []byte(draftA)}})[0].Err))
	}
}

func TestNewNamesEachFaultOfABudget(t *testing.T) {
	_, err := toolcontract.New(toolcontract.Config{Budgets: []budget.Budget{{}, {Per: budget.PerCaller, Limit: -1, Over: sideeffect.NoConsent}}})
	for _, fault := range []string{"needs a Name", "twice", "needs Per", "negative Limit", "needs a Window", "as Over"} {
		require.ErrorContains(t, err, fault)
	}
}
