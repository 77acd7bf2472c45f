package toolcontract_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
	"github.com/toolcontract/toolcontract/toolset"
	"github.com/toolcontract/toolcontract/validate"
)

func plainTool(name string) *contract.Tool {
	return contract.MustNew(contract.Spec[struct{}, string]{
		Name: name, Effect: sideeffect.ReadOnly,
		Handler: func(context.Context, struct{}) (string, error) { return name, nil },
	})
}

// Every stage is made to refuse, and they are mended one at a time.
func TestStagesRefuseInOrder(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		var forbidden, failing, storeDown error
		r := newRig(t, sideeffect.Irreversible, storeFault(func(store.Record) error { return storeDown }), func(_ *rig, s *spec) {
			s.Authorize = func(context.Context, contract.Caller, order) error { return forbidden }
			s.Check = func(context.Context, order) error { return failing }
		})
		r.approve(r.call(clerk(), "taken", `{"draft":"other"}`))
		requireReceipt(t, r.call(clerk(), "taken", `{"draft":"other"}`), 1, false)

		config := r.config
		config.Roles = []toolset.Role{{Name: "payer", Tools: []*contract.Tool{plainTool("look"), config.Tools[0]}, First: []string{"look"}}}
		exec, err := toolcontract.New(config)
		require.NoError(t, err)
		r.Executor = exec
		forbidden, failing, storeDown = errors.Authorization("not_yours", "No."), errRefused(), errors.New("down")
		caller := contract.Caller{ID: "clerk", Tenant: "shop", Role: "payer"}
		call := contract.Call{ID: "c", Name: "pai", Arguments: []byte(`{"draft":1}`), Key: "taken", Incomplete: true}
		r.will(fails(errors.Conflict("stale", "It changed.")), func(context.Context, *rig) (receipt, error) { return receipt{}, nil })

		var last contract.Result
		for _, stage := range []struct {
			kind errors.Kind
			code string
			mend func()
		}{
			{errors.KindValidation, "unknown_tool", func() { call.Name = "pay" }},
			{errors.KindAuthorization, "missing_scope", func() { caller.Scopes = []string{"pay"} }},
			{errors.KindConflict, "out_of_order", func() { caller.Role = "" }},
			{errors.KindValidation, "incomplete_call", func() { call.Incomplete = false }},
			{errors.KindValidation, "invalid_arguments", func() { call.Arguments = []byte(`{"draft":"` + strings.Repeat("a", 4<<20) + `"}`) }},
			{errors.KindValidation, "too_large", func() { call.Arguments = []byte(draftA) }},
			{errors.KindAuthorization, "not_yours", func() { forbidden = nil }},
			{errors.KindConflict, "key_reused", func() { call.Key = "free" }},
			{errors.KindBusiness, "insufficient_funds", func() { failing = nil }},
			{errors.KindAuthorization, "approval_required", func() { r.approve(last) }},
			{errors.KindDependency, "store_unavailable", func() { r.requireCounts(1, 1); storeDown = nil }},
			{errors.KindConflict, "stale", func() {}},
			{errors.KindUnknown, "invalid_output", func() { r.requireCounts(3, 1) }},
		} {
			last = exec.Execute(t.Context(), caller, call)
			requireFailure(t, last, stage.kind, stage.code)
			require.Equal(t, "c", last.CallID)
			require.Equal(t, call.Name, last.Name)
			stage.mend()
		}
	})
}

func TestAnotherRolesToolReadsAsNoToolAndDiffersInTheLog(t *testing.T) {
	answer := func(roles ...toolset.Role) (text, detail string) {
		var log logBook
		exec, err := toolcontract.New(toolcontract.Config{Roles: roles, Logger: log.logger()})
		require.NoError(t, err)
		result := exec.Execute(t.Context(), contract.Caller{Role: "reader"}, contract.Call{Name: "erase"})
		requireFailure(t, result, errors.KindValidation, "unknown_tool")
		return result.Text(), log.events(t, "tool call")[0].Detail
	}
	reader := toolset.Role{Name: "reader", Tools: []*contract.Tool{plainTool("read")}}
	absentText, absentDetail := answer(reader)
	hiddenText, hiddenDetail := answer(reader, toolset.Role{Name: "admin", Tools: []*contract.Tool{plainTool("erase")}})
	require.Equal(t, absentText, hiddenText)
	require.NotEqual(t, absentDetail, hiddenDetail)
}

func TestCallersGetOnlyTheirRolesTools(t *testing.T) {
	var log logBook
	exec, err := toolcontract.New(toolcontract.Config{
		Tools:  []*contract.Tool{plainTool("general")},
		Roles:  []toolset.Role{{Name: "reader", Tools: []*contract.Tool{plainTool("read")}}},
		Logger: log.logger(),
	})
	require.NoError(t, err)
	for role, want := range map[string]string{"": "general", "reader": "read", "stranger": ""} {
		caller, listed, ran := contract.Caller{Role: role}, "", ""
		for _, d := range exec.Tools(caller) {
			listed += d.Name
		}
		for _, name := range []string{"general", "read"} {
			if exec.Execute(t.Context(), caller, contract.Call{Name: name}).Err == nil {
				ran += name
			}
		}
		require.Equal(t, []string{want, want}, []string{listed, ran}, "role %q", role)
	}
}

func TestAHookThatErrsPanicsOrHangsStopsTheCall(t *testing.T) {
	hooks := map[string]func(s *spec, misbehave func() error){
		"Authorize": func(s *spec, f func() error) {
			s.Authorize = func(context.Context, contract.Caller, order) error { return f() }
		},
		"Check": func(s *spec, f func() error) { s.Check = func(context.Context, order) error { return f() } },
		"Describe": func(s *spec, f func() error) {
			s.Describe = func(context.Context, order) (string, error) { return "Pay", f() }
		},
		"Identity": func(s *spec, f func() error) {
			s.Identity = func(order) string { return map[bool]string{true: "a"}[f() == nil] }
		},
		"Consent": func(s *spec, f func() error) {
			s.Consent = func(order) sideeffect.Consent {
				return map[bool]sideeffect.Consent{true: sideeffect.NoConsent}[f() == nil]
			}
		},
	}
	for hook, set := range hooks {
		for way, misbehave := range map[string]func() error{
			"errs":   func() error { return errors.New("password hunter2") },
			"panics": func() error { panic("password hunter2") },
			"hangs":  func() error { time.Sleep(time.Hour); return nil },
		} {
			bubble(t, hook+" "+way, func(t *testing.T) {
				r := newRig(t, sideeffect.Irreversible, func(_ *rig, s *spec) { set(s, misbehave) })
				began := time.Now()
				result := r.pay("k")
				require.LessOrEqual(t, time.Since(began), timeout)
				require.Error(t, result.Err)
				require.NotEqual(t, errors.KindUnknown, errors.KindOf(result.Err), "nothing ran, and that is known")
				require.Empty(t, result.Approval)
				require.NotContains(t, result.Text(), "hunter2")
				time.Sleep(2 * time.Hour)
				r.requireCounts(0, 0)
			})
		}
	}
}

type fragile struct{}

func (*fragile) UnmarshalText([]byte) error  { panic("boom") }
func (fragile) MarshalText() ([]byte, error) { panic("boom") }

func TestAPanicInATypesOwnCodecIsContained(t *testing.T) {
	type value struct {
		Part *fragile `json:"part"`
	}
	r := newRig(t, sideeffect.ReadOnly, func(r *rig, _ *spec) {
		r.config.Tools = append(r.config.Tools, contract.MustNew(contract.Spec[value, fragile]{
			Name: "odd", Effect: sideeffect.ReadOnly, Handler: func(context.Context, value) (fragile, error) { return fragile{}, nil },
		}))
	})
	decoding := r.Execute(t.Context(), clerk(), contract.Call{Name: "odd", Arguments: []byte(`{"part":"a"}`)})
	require.Equal(t, errors.NextDoNotRetry, requireFailure(t, decoding, errors.KindDependency, "internal_error").Next)
	requireFailure(t, r.Execute(t.Context(), clerk(), contract.Call{Name: "odd"}), errors.KindUnknown, "invalid_output")
}

func TestEveryHookSeesTheSameArguments(t *testing.T) {
	type basket struct {
		Items []string `json:"items"`
		Count int      `json:"count" default:"3"`
	}
	var seen []basket
	tamper := func(b basket) {
		seen = append(seen, basket{append([]string{}, b.Items...), b.Count})
		b.Items[0] = "yacht"
	}
	tool := contract.MustNew(contract.Spec[basket, bool]{
		Name: "pay", Effect: sideeffect.Irreversible,
		Authorize: func(_ context.Context, _ contract.Caller, b basket) error { tamper(b); return nil },
		Identity:  func(b basket) string { tamper(b); return "one" },
		Check:     func(_ context.Context, b basket) error { tamper(b); return nil },
		Consent:   func(b basket) sideeffect.Consent { tamper(b); return sideeffect.Approval },
		Describe:  func(_ context.Context, b basket) (string, error) { tamper(b); return "Buy", nil },
		Handler:   func(_ context.Context, b basket) (bool, error) { tamper(b); return true, nil },
	})
	var log logBook
	exec, err := toolcontract.New(toolcontract.Config{Tools: []*contract.Tool{tool}, Store: manualStore(), Logger: log.logger()})
	require.NoError(t, err)
	call := contract.Call{Name: "pay", Arguments: []byte(`{"items":"[\"tea\"]"}`)}

	asked := exec.Execute(t.Context(), clerk(), call)
	request, err := exec.Approval(t.Context(), manager(), asked.Approval)
	require.NoError(t, err)
	require.JSONEq(t, `{"items":["tea"],"count":3}`, string(request.Arguments))
	require.NoError(t, exec.Approve(t.Context(), manager(), asked.Approval))
	call.Arguments = []byte(`{"count":3.0, "items":["tea"]}`)
	require.NoError(t, exec.Execute(t.Context(), clerk(), call).Err)

	require.Len(t, seen, 11)
	for _, b := range seen {
		require.Equal(t, basket{[]string{"tea"}, 3}, b)
	}
}

func TestNewReportsEveryFaultAtOnce(t *testing.T) {
	write := func(name string, effect sideeffect.Class) *contract.Tool {
		return contract.MustNew(spec{Name: name, Effect: effect, Handler: (&rig{}).handle})
	}
	_, err := toolcontract.New(toolcontract.Config{
		Tools:     []*contract.Tool{write("draft", sideeffect.Reversible), write("pay", sideeffect.Irreversible), nil, plainTool("pay")},
		Roles:     []toolset.Role{{Name: "r", Tools: []*contract.Tool{plainTool("draft")}, First: []string{"look"}}},
		Retention: -1,
		Limits:    validate.Limits{SchemaBytes: 10},
	})
	for _, fault := range []string{
		`"draft" is reversible, so it needs Recovery`, `"pay" is irreversible, so it needs Scopes or Authorize`,
		"Config.Store", "Tools[2]", `named "pay"`, `named "draft"`, `First names "look"`, "Retention", "Limits.SchemaBytes",
	} {
		require.ErrorContains(t, err, fault)
	}
	_, err = toolcontract.New(toolcontract.Config{Policy: &sideeffect.Policy{}})
	require.ErrorContains(t, err, "DefaultPolicy")
}
