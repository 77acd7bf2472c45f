package mcpbridge_test

import (
	"context"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
	"github.com/toolcontract/toolcontract/toolset"
)

func TestACallToAnUnknownToolIsObservedOnce(t *testing.T) {
	everyLink(t, func(t *testing.T, l link) {
		seen := make(chan string, 10)
		exec := executor(t, toolcontract.Config{
			Roles: []toolset.Role{
				{Name: "support", Searchable: []*contract.Tool{echo("faq")}},
				{Name: "hr", Tools: []*contract.Tool{echo("payroll")}},
			},
			Observe: func(ctx context.Context, _ contract.Caller, _ contract.Call) (context.Context, func(contract.Result)) {
				return ctx, func(r contract.Result) { seen <- r.Name + " " + errors.CodeOf(r.Err) }
			},
		})
		server := mount(t, exec, as(contract.Caller{ID: "ann", Role: "support"}))
		server.AddTool(&mcp.Tool{Name: "hosts", InputSchema: raw(`{"type":"object"}`)},
			func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				return &mcp.CallToolResult{}, nil
			})
		session := l.connect(t, server, nil)

		require.False(t, call(t, session, params("hosts", `{}`)).IsError)
		require.Empty(t, seen)
		for _, name := range []string{"payroll", "nothing"} {
			refused(t, session, params(name, `{}`))
			failed(t, call(t, session, params("call_read_only_tool", `{"name":"`+name+`"}`)))
			require.Len(t, seen, 2)
			require.Equal(t, []string{name + " unknown_tool", name + " unknown_tool"}, []string{<-seen, <-seen})
		}
	})
}

func TestACallUnderAnOriginalNameReachesOnlyTheCallersTool(t *testing.T) {
	renamed := echo("lookup", func(s *rawSpec) { s.OriginalName = "get" })
	exec := executor(t, toolcontract.Config{Tools: []*contract.Tool{echo("other")}, Roles: []toolset.Role{{Name: "hr", Tools: []*contract.Tool{renamed}}}})
	holder := link{newest, true}.connect(t, mount(t, exec, as(contract.Caller{Role: "hr"})), nil)
	require.JSONEq(t, `{"n":1}`, firstText(call(t, holder, params("get", `{"n":1}`))))
	stranger := link{newest, false}.connect(t, mount(t, exec, as(ann)), nil)
	require.Equal(t, `unknown tool "get"`, refused(t, stranger, params("get", `{}`)))
}

func TestAnApproverIsNotToldOfAConversation(t *testing.T) {
	send := echo("pay", func(s *rawSpec) {
		s.Effect, s.Targets = sideeffect.Reversible, []string{"to"}
		s.InputSchema = raw(`{"type":"object","properties":{"to":{"type":"string"}}}`)
	})
	server, exec := serve(t, send, echo("ticket", func(s *rawSpec) { s.Untrusted = true }))
	waiting := failed(t, call(t, link{revision: newest}.connect(t, server, nil), params("pay", `{"to":"eve"}`)))
	request, err := exec.Approval(t.Context(), bob, waiting.Approval)
	require.NoError(t, err)
	require.Contains(t, request.Causes[0], "nothing says what the caller has read")
}
