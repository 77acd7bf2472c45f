package mcpbridge_test

import (
	"bytes"
	"context"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/mcpbridge"
	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func yes() *mcp.ElicitResult {
	return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"confirm": true}}
}

// answering returns a client's options, and the questions that it has been asked.
func answering(answer *mcp.ElicitResult) (*mcp.ClientOptions, chan string) {
	asked := make(chan string, 20)
	return &mcp.ClientOptions{ElicitationHandler: func(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		asked <- req.Params.Message
		return answer, nil
	}}, asked
}

func TestAConfirmedCallRunsOnceAndIsAskedOnce(t *testing.T) {
	everyLink(t, func(t *testing.T, l link) {
		tool, effects := pay(sideeffect.Confirmation)
		server, _ := serve(t, tool)
		client, asked := answering(yes())
		session := l.connect(t, server, client)
		for range 2 {
			require.Equal(t, `{"n":1}`, firstText(call(t, session, params("pay", `{"n":1}`))))
		}
		require.EqualValues(t, 1, effects.Load())
		require.Len(t, asked, 1)
		require.Equal(t, "Pay Acme", <-asked)
	})
}

func TestAnythingButAYesRunsNothing(t *testing.T) {
	everyLink(t, func(t *testing.T, l link) {
		for answer, code := range map[*mcp.ElicitResult]string{
			{Action: "decline"}: "approval_denied",
			{Action: "accept", Content: map[string]any{"confirm": false}}: "approval_denied",
			{Action: "cancel", Content: map[string]any{"confirm": true}}:  "approval_required",
			{Action: "accept"}: "approval_required",
		} {
			tool, effects := pay(sideeffect.Confirmation)
			server, _ := serve(t, tool)
			client, asked := answering(answer)
			require.Equal(t, code, failed(t, call(t, l.connect(t, server, client), params("pay", `{}`))).Code)
			require.Zero(t, effects.Load())
			require.Len(t, asked, 1)
		}
	})
}

func TestAClientThatCannotBeAskedWaitsForTheHost(t *testing.T) {
	everyLink(t, func(t *testing.T, l link) {
		tool, effects := pay(sideeffect.Confirmation)
		server, exec := serve(t, tool)
		session := l.connect(t, server, nil)
		require.NoError(t, exec.Approve(t.Context(), ann, failed(t, call(t, session, params("pay", `{}`))).Approval))
		require.False(t, call(t, session, params("pay", `{}`)).IsError)
		require.EqualValues(t, 1, effects.Load())
	})
}

func TestAClientIsNeverAskedForAnotherPersonsApproval(t *testing.T) {
	everyLink(t, func(t *testing.T, l link) {
		tool, effects := pay(sideeffect.Approval)
		server, _ := serve(t, tool)
		client, asked := answering(yes())
		p := params("pay", `{}`)
		p.InputResponses = mcp.InputResponseMap{"confirm": yes()}
		require.Equal(t, "approval_required", failed(t, call(t, l.connect(t, server, client), p)).Code)
		require.Empty(t, asked)
		require.Zero(t, effects.Load())
	})
}

func TestAnOlderClientThatFailsToAnswerGetsAResult(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tool, _ := pay(sideeffect.Confirmation)
		server, _ := serve(t, tool)
		session := link{revision: "2025-11-25"}.connect(t, server, &mcp.ClientOptions{
			ElicitationHandler: func(ctx context.Context, _ *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
				<-ctx.Done()
				return nil, errors.New("nobody is there")
			},
		})
		began := time.Now()
		require.Equal(t, "approval_required", failed(t, call(t, session, params("pay", `{}`))).Code)
		require.Equal(t, 10*time.Minute, time.Since(began))
	})
}

// byHand connects a client that makes its own rounds.
func byHand(t *testing.T, server *mcp.Server) *mcp.ClientSession {
	client, _ := answering(nil)
	client.MultiRoundTrip = &mcp.MultiRoundTripOptions{Disabled: true}
	return link{revision: newest}.connect(t, server, client)
}

// ask makes a call that needs confirming, and returns the call that confirms it.
func ask(t *testing.T, session *mcp.ClientSession, arguments string) *mcp.CallToolParams {
	result := call(t, session, params("pay", arguments))
	require.True(t, result.NeedsInput())
	p := params("pay", arguments)
	p.RequestState, p.InputResponses = result.RequestState, mcp.InputResponseMap{"confirm": yes()}
	return p
}

func TestStateIsBoundToCallerToolAndArguments(t *testing.T) {
	tool, effects := pay(sideeffect.Confirmation)
	exec := executor(t, toolcontract.Config{Tools: []*contract.Tool{tool, echo("other")}})
	server := func(caller contract.Caller, key byte) *mcp.ClientSession {
		o := as(caller)
		o.StateKey = bytes.Repeat([]byte{key}, 32)
		return byHand(t, mount(t, exec, o))
	}
	session := server(ann, 1)
	answer := ask(t, session, `{"a":1,"b":2}`)

	for _, change := range []func(*mcp.CallToolParams){
		func(p *mcp.CallToolParams) { p.Arguments = raw(`{"a":1,"b":3}`) },
		func(p *mcp.CallToolParams) { p.Name = "other" },
		func(p *mcp.CallToolParams) { p.RequestState = "x" + p.RequestState },
		func(p *mcp.CallToolParams) { p.RequestState += "x" },
	} {
		changed := *answer
		change(&changed)
		require.Contains(t, refused(t, session, &changed), "requestState")
	}
	foreign := ann
	foreign.Tenant = "other"
	for _, other := range []*mcp.ClientSession{server(bob, 1), server(foreign, 1), server(ann, 2)} {
		require.Contains(t, refused(t, other, answer), "requestState")
	}
	stateless, unanswered := *answer, *answer
	stateless.RequestState, unanswered.InputResponses = "", nil
	require.True(t, call(t, session, &stateless).NeedsInput())
	require.True(t, call(t, session, &unanswered).NeedsInput())
	require.Zero(t, effects.Load())

	// Another server with the same key takes it, however the arguments are spelt, and as often as it is resent.
	answer.Arguments = raw(`{"b":2.0,"a":1}`)
	for range 2 {
		require.Contains(t, call(t, server(ann, 1), answer).StructuredContent, "a")
	}
	require.EqualValues(t, 1, effects.Load())
}

func TestAnAnswerCountsOnlyInTimeAndForTheTextThatWasShown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var payee atomic.Value
		payee.Store("Acme")
		tool, effects := pay(sideeffect.Confirmation, func(s *rawSpec) {
			s.Describe = func(context.Context, raw) (string, error) { return "Pay " + payee.Load().(string), nil }
		})
		server, _ := serve(t, tool)
		session := byHand(t, server)

		late := ask(t, session, `{}`)
		time.Sleep(10 * time.Minute)
		require.True(t, call(t, session, late).NeedsInput())

		outdated := ask(t, session, `{}`)
		payee.Store("Mallory")
		for range 2 {
			require.Equal(t, "Pay Mallory", call(t, session, outdated).InputRequests["confirm"].(*mcp.ElicitParams).Message)
		}
		require.Zero(t, effects.Load())
	})
}

func TestAYesIsSpentOnce(t *testing.T) {
	tool, effects := pay(sideeffect.Confirmation, func(s *rawSpec) { s.Effect = sideeffect.Reversible })
	server, _ := serve(t, tool)
	session := byHand(t, server)
	answer := ask(t, session, `{}`)
	require.NotEmpty(t, call(t, session, answer).Meta[mcpbridge.MetaOperation])
	require.True(t, call(t, session, answer).NeedsInput())
	require.EqualValues(t, 1, effects.Load())
}

func TestAConfirmationUnderRequireShowsItsReason(t *testing.T) {
	everyLink(t, func(t *testing.T, l link) {
		exec, err := toolcontract.New(toolcontract.Config{Store: toolcontract.NewMemoryStore(), Logger: slog.New(slog.DiscardHandler), Tools: []*contract.Tool{
			contract.MustNew(contract.Spec[struct{}, string]{
				Name: "pay", Effect: sideeffect.Reversible, Recovery: "-", Handler: func(context.Context, struct{}) (string, error) { return "paid", nil },
				Require: func(context.Context, struct{}) (approval.Requirement, error) {
					return approval.Requirement{Consent: sideeffect.Confirmation, Reason: "The payee is new."}, nil
				},
			}),
		}})
		require.NoError(t, err)
		client, asked := answering(yes())
		require.False(t, call(t, l.connect(t, mount(t, exec, as(ann)), client), params("pay", `{}`)).IsError)
		require.Equal(t, "pay {}\n\nThe payee is new.", <-asked)
		require.Empty(t, asked)
	})
}
