package contracttest

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"

	"github.com/google/uuid"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/contracttest/internal/conform"
	"github.com/toolcontract/toolcontract/internal/json/bind"
)

// Harness is an Executor made ready for a test. It records calls, and injects
// faults also into those that reach its Executor by another way, such as a
// Conversation. It is safe for concurrent use.
type Harness struct {
	Executor *toolcontract.Executor
	Recorder *Recorder
	// Caller is whom [Harness.Call] calls for. It starts with the ID "tester",
	// no tenant or role, and the scopes of every tool.
	Caller contract.Caller

	t      testing.TB
	faults *faults

	mu   sync.Mutex
	sent map[string]sent
}

type sent struct {
	caller contract.Caller
	call   contract.Call
}

// New builds a Harness, or ends the test. Its store, if config has none, is in
// memory, and its log, if nil, goes to the test's. It sweeps only when the test asks.
func New(t testing.TB, config toolcontract.Config) *Harness {
	t.Helper()
	h := &Harness{Recorder: new(Recorder), Caller: contract.Caller{ID: "tester"}, t: t, faults: newFaults(), sent: map[string]sent{}}

	duplicate := conform.Copier(h.faults.instrument)
	rewired := func(tools []*contract.Tool) (copies []*contract.Tool) {
		for _, tool := range tools {
			copies = append(copies, duplicate(tool))
			h.Caller.Scopes = append(h.Caller.Scopes, tool.Definition().Scopes...)
		}
		return copies
	}
	config.Tools, config.Roles = rewired(config.Tools), slices.Clone(config.Roles)
	for i, role := range config.Roles {
		config.Roles[i].Tools, config.Roles[i].Searchable = rewired(role.Tools), rewired(role.Searchable)
	}
	h.Caller.Scopes = slices.Compact(slices.Sorted(slices.Values(h.Caller.Scopes)))

	config.Store = h.faults.outages.around(config.Store)
	if config.Logger == nil {
		log := &testLog{t: t}
		t.Cleanup(log.close)
		config.Logger = slog.New(slog.NewTextHandler(log, nil))
	}
	config.Observe = both(h.Recorder.Observe, config.Observe)

	var err error
	if h.Executor, err = toolcontract.New(config); err != nil {
		t.Fatalf("contracttest: %v", err)
	}
	return h
}

// Call calls a tool for h.Caller, under a new id and key, as a model would.
// arguments is JSON text as a string, []byte or json.RawMessage, or else a
// value to encode.
func (h *Harness) Call(tool string, arguments any) contract.Result {
	h.t.Helper()
	if h.Caller.Role == "" && len(h.Executor.Roles()) > 0 && len(h.Executor.Tools(h.Caller)) == 0 {
		h.t.Fatal("contracttest: all the tools belong to roles, so set h.Caller.Role or use CallAs")
	}
	return h.CallAs(h.Caller, tool, arguments)
}

// CallAs is like [Harness.Call], for another caller, who is granted nothing.
func (h *Harness) CallAs(caller contract.Caller, tool string, arguments any) contract.Result {
	h.t.Helper()
	call := contract.Call{Name: tool, Key: uuid.NewString()}
	var err error
	switch arguments := arguments.(type) {
	case nil:
		call.Arguments = []byte("{}")
	case string:
		call.Arguments = []byte(arguments)
	case []byte:
		call.Arguments = arguments
	case json.RawMessage:
		call.Arguments = arguments
	case proto.Message:
		call.Arguments, err = protojson.Marshal(arguments)
	default:
		call.Arguments, err = bind.Encode(arguments)
	}
	if err != nil {
		h.t.Fatalf("contracttest: the arguments for %s: %v", tool, err)
	}
	h.mu.Lock()
	call.ID = fmt.Sprint("call_", len(h.sent)+1)
	h.sent[call.ID] = sent{caller, call}
	h.mu.Unlock()
	return h.Executor.Execute(h.t.Context(), caller, call)
}

// Resend sends the call that gave a result again, under the same key.
func (h *Harness) Resend(result contract.Result) contract.Result {
	h.t.Helper()
	s := h.origin(result)
	return h.Executor.Execute(h.t.Context(), s.caller, s.call)
}

func (h *Harness) origin(result contract.Result) sent {
	h.t.Helper()
	h.mu.Lock()
	defer h.mu.Unlock()
	s, ok := h.sent[result.CallID]
	if !ok || s.call.Name != result.Name {
		h.t.Fatalf("contracttest: the result of %q did not come from this Harness's Call or CallAs", result.CallID)
	}
	return s
}

type observer = func(context.Context, contract.Caller, contract.Call) (context.Context, func(contract.Result))

// both joins two observers. The second may be nil.
func both(first, second observer) observer {
	if second == nil {
		return first
	}
	return func(ctx context.Context, caller contract.Caller, call contract.Call) (context.Context, func(contract.Result)) {
		ctx, finishFirst := first(ctx, caller, call)
		ctx, finishSecond := second(ctx, caller, call)
		return ctx, func(result contract.Result) {
			if finishFirst(result); finishSecond != nil {
				finishSecond(result)
			}
		}
	}
}

// testLog writes to a test's log until the test ends. A late handler is logged
// after that, which package testing would answer with a panic.
type testLog struct {
	mu sync.Mutex
	t  testing.TB
}

func (l *testLog) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.t == nil {
		return len(line), nil
	}
	return l.t.Output().Write(line)
}

func (l *testLog) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.t = nil
}
