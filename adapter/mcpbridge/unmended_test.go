package mcpbridge_test

import (
	"context"
	"io"
	"log/slog"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/mcpbridge"
	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// upgrade is two Executors over the same stores. One has the tool "edit" with its
// schema as the server gives it, and the other has it as it is imported.
type upgrade struct {
	before, now *toolcontract.Executor
	// got is what the server was sent.
	got *[]string
}

func newUpgrade(t *testing.T, effect sideeffect.Class, change func(*rawSpec)) upgrade {
	configure := func(s *rawSpec) {
		s.Effect, s.Scopes = effect, []string{"pay"}
		change(s)
	}
	server, got := recording(editSchema)
	tools, err := mcpbridge.Import(t.Context(), link{revision: newest}.connect(t, server, nil), mcpbridge.ImportOptions{Configure: func(_ *mcp.Tool, s *rawSpec) { configure(s) }})
	require.NoError(t, err)
	stores := toolcontract.Config{Operations: idempotency.NewMemory(), Approvals: approval.NewMemory(), Logger: slog.New(slog.DiscardHandler)}
	over := func(tool *contract.Tool) *toolcontract.Executor {
		stores.Tools = []*contract.Tool{tool}
		exec, err := toolcontract.New(stores)
		require.NoError(t, err)
		return exec
	}
	return upgrade{over(echo("edit", func(s *rawSpec) { s.InputSchema = raw(editSchema); configure(s) })), over(tools[0]), got}
}

func (u upgrade) approveBefore(t *testing.T, call contract.Call) {
	approver := contract.Caller{ID: "bob", Scopes: []string{"approve:edit"}}
	require.NoError(t, u.before.Approve(t.Context(), approver, u.before.Execute(t.Context(), ann, call).Approval))
}

func TestARetryFindsWhatWasStoredUnderTheUnmendedSchema(t *testing.T) {
	for arguments, sent := range map[string]string{`{}`: `{}`, `{"owner":null,"note":"a"}`: `{"note":"a"}`} {
		for _, key := range []string{"k", ""} {
			u, call := newUpgrade(t, sideeffect.Irreversible, func(*rawSpec) {}), contract.Call{Name: "edit", Key: key, Arguments: raw(arguments)}
			u.approveBefore(t, call)
			require.NoError(t, u.now.Execute(t.Context(), ann, call).Err)
			require.True(t, u.now.Execute(t.Context(), ann, call).Replayed)
			require.True(t, u.before.Execute(t.Context(), ann, call).Replayed)
			require.Equal(t, []string{sent}, *u.got)
		}
	}
}

func TestAReadFindsTheApprovalThatWasGivenUnderTheUnmendedSchema(t *testing.T) {
	u := newUpgrade(t, sideeffect.ReadOnly, func(s *rawSpec) {
		s.Consent = func(raw) sideeffect.Consent { return sideeffect.Approval }
	})
	call := contract.Call{Name: "edit", Arguments: raw(`{}`)}
	u.approveBefore(t, call)
	require.NoError(t, u.now.Execute(t.Context(), ann, call).Err)
}

func TestAnUnknownOutcomeUnderTheUnmendedSchemaHoldsBackANewKey(t *testing.T) {
	u := newUpgrade(t, sideeffect.Reversible, func(s *rawSpec) {
		s.Recovery = "Edit it back."
		s.Handler = func(context.Context, raw) (raw, error) { return nil, io.EOF }
	})
	lost := u.before.Execute(t.Context(), ann, contract.Call{Name: "edit", Key: "k", Arguments: raw(`{}`)})
	require.NotEmpty(t, lost.Operation)
	require.Equal(t, lost.Operation, u.now.Execute(t.Context(), ann, contract.Call{Name: "edit", Key: "l", Arguments: raw(`{}`)}).Operation)
}
