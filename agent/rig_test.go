package agent_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/agent"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/fakemodel"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

var (
	ada  = contract.Caller{ID: "bot", Tenant: "shop", Subject: "ada", Scopes: []string{"pay"}}
	boss = contract.Caller{ID: "boss", Tenant: "shop", Scopes: []string{"approve:*", "resolve:*", "erase"}}
)

type payment struct {
	To    string `json:"to"`
	Cents int    `json:"cents"`
}

type task struct {
	Task string `json:"task"`
}

type (
	request = fakemodel.Request
	reply   = fakemodel.Reply
	paySpec = contract.Spec[payment, string]
)

// rig is a shop with a main agent and a sub-agent. A payment of more than 100 cents needs approval.
type rig struct {
	*testing.T
	format provider.Chat
	// config, pay, delegate and main may be edited before the first use of the rig.
	config   toolcontract.Config
	pay      paySpec
	delegate contract.Spec[task, string]
	main     agent.Config
	// model and subModel answer the two agents. Both are obedient unless a test replaces them.
	model, subModel func(context.Context, request) (reply, error)
	// losesResult, if it is set, says whether the delegating handler fails once its sub-agent has returned.
	losesResult func(task) bool

	once  sync.Once
	exec  *toolcontract.Executor
	agent *agent.Agent
	// storeCalls counts the calls to the store, changes those that write, and written the bytes of their entries.
	storeCalls, changes, written atomic.Int64
	isStoreDown                  atomic.Bool
	// beforeChange, if it is set, is called before each change until it returns true.
	beforeChange atomic.Pointer[func(store.Change) bool]

	mu       sync.Mutex
	paid     []payment
	requests []request
}

// inBubble runs a test on a fake clock.
func inBubble(t *testing.T, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) { test(newRig(t)) })
}

func inEveryFormat(t *testing.T, test func(*rig)) {
	for name, format := range fakemodel.Formats() {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(r *rig) {
				r.format = format
				test(r)
			})
		})
	}
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t, format: provider.Anthropic{}, model: obedient, subModel: obedient}
	r.pay = paySpec{
		Name: "pay", Description: "Pays.", Effect: sideeffect.Irreversible, Scopes: []string{"pay"}, Recovery: "Ask for it back.",
		Consent: func(p payment) sideeffect.Consent {
			if p.Cents > 100 {
				return sideeffect.Approval
			}
			return sideeffect.NoConsent
		},
		Handler: func(_ context.Context, p payment) (string, error) { return r.makePayment(p), nil },
	}
	r.delegate = contract.Spec[task, string]{Name: "delegate", Description: "Delegates.", Effect: sideeffect.Reversible, Idempotent: true, Recovery: "None is needed."}
	r.config.Logger = slog.New(slog.DiscardHandler)
	r.config.Store = store.Intercept(toolcontract.NewMemoryStore(), r.meter)
	return r
}

func (r *rig) meter(ctx context.Context, _ string, in any, call func(context.Context) (any, error)) (any, error) {
	r.storeCalls.Add(1)
	if r.isStoreDown.Load() {
		return nil, errors.New("the store is down")
	}
	if change, isChange := in.(store.Change); isChange {
		r.changes.Add(1)
		if hook := r.beforeChange.Swap(nil); hook != nil && !(*hook)(change) {
			r.beforeChange.Store(hook)
		}
		for _, e := range change.Entries {
			r.written.Add(int64(len(e.Key) + len(e.Facts) + len(e.Personal)))
		}
	}
	return call(ctx)
}

func (r *rig) makePayment(p payment) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.paid = append(r.paid, p)
	return "paid"
}

// obedient makes the calls that the user's latest words spell out, as in "pay bob 5; pay eve 7" or "delegate pay bob 5".
// It makes an approved call again when it is told of it. Otherwise it answers with all that it was last sent.
func obedient(_ context.Context, r request) (reply, error) {
	last := r.Last()
	words := strings.Split(last.Text, "\n\n")
	calls := callsIn(words[len(words)-1])
	if strings.Contains(last.Text, "now approved") && !strings.Contains(last.Text, "no longer") {
		calls = callsIn(r.Messages[0].Text)
	}
	if calls != nil {
		return reply{Calls: calls}, nil
	}
	heard := last.Text
	for _, result := range last.Results {
		heard += `"` + strings.Trim(result.Text, `"`) + `"` // Gemini is sent a text without its quotes.
	}
	return reply{Text: "Heard: " + heard}, nil
}

func callsIn(text string) (calls []fakemodel.Call) {
	if job, isDelegated := strings.CutPrefix(text, "delegate "); isDelegated {
		return []fakemodel.Call{{Name: "delegate", Arguments: fmt.Sprintf(`{"task":%q}`, job)}}
	}
	for order := range strings.SplitSeq(text, "; ") {
		var p payment
		if _, err := fmt.Sscanf(order, "pay %s %d", &p.To, &p.Cents); err == nil {
			calls = append(calls, fakemodel.Call{Name: "pay", Arguments: fmt.Sprintf(`{"to":%q,"cents":%d}`, p.To, p.Cents)})
		}
	}
	return calls
}

// modelOf fails the test on a transcript that the format's API would refuse.
func (r *rig) modelOf(answer *func(context.Context, request) (reply, error)) agent.Model {
	return agent.Model{Format: r.format, Send: func(ctx context.Context, sent agent.Request) ([]byte, error) {
		parsed, err := fakemodel.Parse(r.format, sent.Body)
		if err != nil {
			r.Errorf("the transcript is refused: %v", err)
			return nil, agent.Permanent(err)
		}
		r.mu.Lock()
		r.requests = append(r.requests, parsed)
		r.mu.Unlock()
		said, err := (*answer)(ctx, parsed)
		for word := range strings.SplitAfterSeq(said.Text, " ") {
			sent.Delta(word)
		}
		return fakemodel.Render(r.format, said), err
	}}
}

// node starts another Executor and agent on the same store.
func (r *rig) node() (*toolcontract.Executor, *agent.Agent) {
	var sub *agent.Agent
	delegate := r.delegate
	delegate.Handler = func(ctx context.Context, t task) (string, error) {
		answer, err := sub.Delegate(ctx, contract.Caller{ID: "clerk", Tenant: "shop", Scopes: []string{"pay"}}, t.Task)
		if r.losesResult != nil && r.losesResult(t) {
			return "", io.EOF
		}
		return answer, err
	}
	config := r.config
	config.Tools = append(slices.Clip(config.Tools), contract.MustNew(r.pay), contract.MustNew(delegate))
	exec, err := toolcontract.New(config)
	require.NoError(r, err)
	r.Cleanup(func() { require.NoError(r, exec.Shutdown(context.Background())) })

	sub, err = agent.New(agent.Config{Executor: exec, Name: "clerk", Model: r.modelOf(&r.subModel)})
	require.NoError(r, err)
	main := r.main
	main.Executor, main.Model = exec, r.modelOf(&r.model)
	a, err := agent.New(main)
	require.NoError(r, err)
	return exec, a
}

func (r *rig) start() *agent.Agent {
	r.once.Do(func() { r.exec, r.agent = r.node() })
	return r.agent
}

// serve runs Serve until the test ends.
func (r *rig) serve(a *agent.Agent) {
	ctx, cancel := context.WithCancel(r.Context())
	done := make(chan error, 1)
	go func() { done <- a.Serve(ctx) }()
	r.Cleanup(func() {
		cancel()
		require.NoError(r, <-done)
	})
}

func (r *rig) ask(text string) agent.Status {
	r.Helper()
	s, err := r.start().Ask(r.Context(), ada, "chat", agent.Message{Text: text})
	require.NoError(r, err)
	return s
}

func (r *rig) send(text string) {
	r.Helper()
	require.NoError(r, r.start().Send(r.Context(), ada, "chat", agent.Message{Text: text}))
}

// after lets time pass, and returns the status.
func (r *rig) after(d time.Duration) agent.Status {
	r.Helper()
	time.Sleep(d)
	synctest.Wait()
	s, err := r.start().Status(r.Context(), ada, "chat")
	require.NoError(r, err)
	return s
}

func (r *rig) approve(s agent.Status) {
	r.Helper()
	require.Len(r, s.Approvals, 1)
	require.NoError(r, r.exec.Approve(r.Context(), boss, s.Approvals[0]))
}

func (r *rig) payments() []payment {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.paid)
}

func (r *rig) modelCalls() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.requests)
}

// events returns the stored events of the conversation.
func (r *rig) events() (all []agent.Event) {
	ctx, cancel := context.WithTimeout(r.Context(), time.Millisecond)
	defer cancel()
	for e, err := range r.start().Watch(ctx, ada, "chat", 0) {
		require.NoError(r, err)
		all = append(all, e)
	}
	return all
}

// kinds returns the kinds of the stored events, as words.
func (r *rig) kinds() string {
	var kinds []string
	for _, e := range r.events() {
		kinds = append(kinds, string(e.Kind))
	}
	return strings.Join(kinds, " ")
}

// entries returns the agents' rows.
func (r *rig) entries() []store.Entry {
	all, err := store.BackendOf(r.config.Store).Entries(r.Context(), store.EntryPage{Prefix: store.AgentEntry, Limit: 1000})
	require.NoError(r, err)
	return all
}

func (r *rig) requireNothingPending() {
	r.Helper()
	pending, err := r.exec.Pending(r.Context(), boss)
	require.NoError(r, err)
	require.Empty(r, pending)
	unsettled, err := r.exec.Unsettled(r.Context(), boss)
	require.NoError(r, err)
	require.Empty(r, unsettled)
}
