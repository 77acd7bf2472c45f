package conform

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/budget"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/contracttest/internal/generate"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/guard"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/internal/testkit/compiled"
	"github.com/toolcontract/toolcontract/internal/tool"
	"github.com/toolcontract/toolcontract/sideeffect"
	"github.com/toolcontract/toolcontract/toolset"
)

// trial is one operation, with an Executor of its own.
type trial struct {
	*Suite
	input
	// original is the tool for this trial, as the user made it.
	original  *tool.Tool
	made      *contract.Tool // the same, as the Executor takes it
	given     map[string]any // the fixtures
	arguments []byte
	identity  string
	// suffix ends the names of the tool's copies, so that trials which share a store share no records.
	suffix string
	// suspect says that an earlier case's effect may land during this one.
	suspect bool
	// reconcileHangs says that Reconcile twice did not return.
	reconcileHangs bool
	exec           *toolcontract.Executor
	// intercept, if set, is called in place of the handler. Each call of run is
	// one run of the real one, under the operation's key.
	intercept func(run func() (any, error)) (any, error)

	mu   sync.Mutex
	runs []handlerRun
}

var (
	errMisfit = errors.New("with the fixtures in place, the arguments were not of the kind needed")
	errStuck  = errors.New("an earlier panic or hang seems to have left a lock held")
	errSpent  = errors.New("its Identity had been used by an earlier case")
)

// begin prepares a trial, or says why there can be none with this input.
func (s *Suite) begin(in input) (*trial, error) {
	if s.broken != nil {
		return nil, s.broken
	}
	if s.stuck {
		return nil, errStuck
	}
	tool := s.tool
	if s.Fresh != nil {
		var ok bool
		if tool, ok = consult(s, s.Fresh); !ok {
			return nil, errStuck
		}
		if Open(tool) == nil || Open(tool).Name != s.engine.Name {
			s.broken = fmt.Errorf("the function of WithFreshTool must return a tool named %q", s.engine.Name)
			return nil, s.broken
		}
		clear(s.spent)
	}
	var fixtures map[string]any
	if s.Fixtures != nil {
		given, ok := consult(s, s.Fixtures)
		if !ok {
			return nil, errStuck
		}
		if fixtures, s.broken = s.fixtures(given); s.broken != nil {
			return nil, s.broken
		}
	}
	return s.prepare(in, tool, fixtures)
}

func (s *Suite) prepare(in input, tool *contract.Tool, fixtures map[string]any) (*trial, error) {
	t := &trial{Suite: s, input: in, original: Open(tool), made: tool, given: fixtures, suspect: s.doubts.Load() > 0}
	if s.Store != nil {
		t.suffix = "." + uuid.NewString()
	}
	if err := t.choose(fixtures); err != nil {
		return nil, err
	}

	// A definition is held to the user's policy by the user's Executor, not here.
	policy := sideeffect.DefaultPolicy()
	policy.Reversible.RequireRecovery, policy.Irreversible.RequireGuard = false, false
	config := toolcontract.Config{
		Tools:           []*contract.Tool{Copier(t.instrument)(tool)},
		Policy:          &policy,
		Store:           store.WithManualSweeps(cmp.Or(s.Store, toolcontract.NewMemoryStore())),
		Logger:          slog.New(slog.DiscardHandler),
		Classify:        s.Classify,
		StrictArguments: in.invalid, // Repair would make a valid call of some near misses.
	}
	if role := in.caller.Role; role != "" {
		config.Tools, config.Roles = nil, []toolset.Role{{Name: role, Tools: config.Tools}}
	}
	t.exec, s.broken = toolcontract.New(config)
	return t, s.broken
}

// bystander makes another operation like t's, in the same world, where there can
// be one. It reports false if that may leave the state changing.
func (t *trial) bystander() (settled bool) {
	other, err := t.prepare(t.input, t.made, t.given)
	if err != nil {
		return true
	}
	result, _ := other.call()
	return errors.KindOf(result.Err) != errors.KindUnknown
}

// maxNudges bounds the search for an Identity that is not spent.
const maxNudges = 40

// choose settles the arguments: the input's, or the nearest that are a new operation.
func (t *trial) choose(fixtures map[string]any) error {
	try := func(value any) error {
		sample := t.Sample
		sample.Value = value
		value = generate.Overlay(sample, fixtures, nil)
		if (t.schema.Validate(value) != nil) != t.invalid {
			return errMisfit
		}
		t.arguments = compiled.Encode(value)
		if t.identity = t.identify(); t.identity != "" && t.spent[t.identity] {
			return errSpent
		}
		return nil
	}
	if err := try(t.Value); !errors.Is(err, errSpent) {
		return err
	}
	t.nudges++
	tries := 0
	for value := range generate.Nudged(t.Sample, t.nudges) {
		if try(value) == nil && t.identity != "" {
			return nil
		}
		if tries++; tries == maxNudges {
			break
		}
	}
	return errSpent
}

// identify returns the tenant and Identity of the arguments, or "".
func (t *trial) identify() (identity string) {
	if t.original.Identity == nil || t.invalid {
		return ""
	}
	_ = guard.Do(func() error { // The call itself will show what went wrong.
		in, err := t.decode()
		if err != nil {
			return err
		}
		value, err := t.original.Identity(context.Background(), in)
		if value != "" {
			identity = fmt.Sprintf("%q %q", t.caller.Tenant, value)
		}
		return err
	})
	return identity
}

// decode returns the arguments as the handler takes them.
func (t *trial) decode() (any, error) {
	prepared, _, err := t.original.Prepare(t.arguments, tool.StrictMode())
	if err != nil {
		return nil, err
	}
	in, err := t.original.Decode(prepared)
	if err != nil {
		return nil, err
	}
	return in, nil
}

// instrument makes a copy of the tool report to the trial.
func (t *trial) instrument(copied *tool.Tool) {
	timeout := copied.Timeout
	if charges := copied.Charges; charges != nil { // The budgets are the user's Executor's, so nothing is charged.
		copied.Charges = func(ctx context.Context, in any) (any, error) {
			list, _ := charges(ctx, in)
			if slices.ContainsFunc(list.([]budget.Charge), func(c budget.Charge) bool { return c.Budget == "" || c.Amount < 0 }) {
				return nil, errors.Validation(errors.CodeInvalidCharge, fmt.Sprintf("Charges gave %+v.", list))
			}
			return []budget.Charge{}, nil
		}
	}
	copied.Name += t.suffix
	copied.OriginalName = "" // Under it, trials that share a store would share their records.
	for name, f := range map[string]*tool.Func{
		handlerName: &copied.Handler, reconcileName: &copied.Reconcile, authorizeName: &copied.Authorize, "Check": &copied.Check,
		"Consent": &copied.Consent, "Describe": &copied.Describe, "Identity": &copied.Identity, "Require": &copied.Require, chargesName: &copied.Charges,
	} {
		*f = t.watch(name, *f, timeout)
	}
	if n := copied.Narrowing; n != nil {
		n.Check = t.watch("the narrowing's Check", n.Check, timeout)
	}
	if undo := copied.Undo; undo != nil {
		copied.Undo = func(ctx context.Context, in any, output []byte) error {
			_, err := t.watch(undoName, func(ctx context.Context, in any) (any, error) { return nil, undo(ctx, in, output) }, timeout)(ctx, in)
			return err
		}
	}
	decode, handler := copied.Decode, copied.Handler
	copied.Decode = func(arguments []byte) (in any, refusal *errors.Error) {
		if err := guard.Do(func() error { in, refusal = decode(arguments); return nil }); err != nil {
			t.note(handlerRun{name: "the input type's decoder", err: err})
			return nil, errors.Unknown("internal_error", "The arguments could not be decoded.")
		}
		return in, refusal
	}
	copied.Handler = func(ctx context.Context, in any) (any, error) {
		if t.intercept == nil {
			return handler(ctx, in)
		}
		return t.intercept(func() (any, error) {
			in, err := t.decode()
			if err != nil {
				return nil, err
			}
			return handler(context.WithoutCancel(ctx), in)
		})
	}
	// Limits and retries are the Executor's work, and would only slow the cases
	// down. Time is kept by watch, so that the Executor always hears the answer.
	copied.Limit, copied.Retry, copied.Timeout = tool.Limit{}, tool.Retry{}, 24*time.Hour
}

// call sends the call, and once more with approval if it needs that. It is outside any
// conversation, so the Executor does not take it for a possible repeat of an earlier case.
func (t *trial) call() (result contract.Result, approved bool) {
	call := contract.Call{ID: "call", Name: t.original.Name + t.suffix, Arguments: t.arguments, Key: "key"}
	if result = t.exec.Execute(context.Background(), t.caller, call); result.Approval == "" {
		return result, false
	}
	// These fail only if a twin of this call has had it approved and spent.
	request, _ := t.exec.Approval(context.Background(), t.colleague(), result.Approval)
	for n, voter := 0, t.colleague(); n < request.Needed; n, voter.ID = n+1, fmt.Sprint(t.colleague().ID, n) {
		_ = t.exec.Approve(context.Background(), voter, result.Approval)
	}
	return t.exec.Execute(context.Background(), t.caller, call), true
}

// colleague may approve and resolve the caller's calls.
func (t *trial) colleague() contract.Caller {
	name := t.original.Root().Name + t.suffix
	return contract.Caller{ID: t.caller.ID + "'s colleague", Tenant: t.caller.Tenant, Scopes: []string{"approve:" + name, "resolve:" + name}}
}

// snapshot copies the user's state.
func (s *Suite) snapshot() StateCopy {
	if s.State == nil {
		return StateCopy{}
	}
	state, _ := consult(s, func() StateCopy {
		value := s.State()
		if reflect.ValueOf(value).Kind() == reflect.Func {
			s.broken = errors.New("the function of WithState returned a function, in which no change can be seen: call it")
		}
		return CopyState(value)
	})
	return state
}

// checkSteady notes a state that changes by itself, for which no tool can be blamed.
func (s *Suite) checkSteady() {
	first := s.snapshot()
	for range 16 {
		if change := Change(first, s.snapshot()); change != "" && s.quiet() {
			s.broken = fmt.Errorf("the function of WithState gave two answers with no call between them: %s", change)
		}
	}
}

// ran returns the runs of the named function so far, or all runs.
func (t *trial) ran(name string) []handlerRun {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(t.runs), func(r handlerRun) bool { return name != "" && r.name != name })
}
