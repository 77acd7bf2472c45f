package eino_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/cloudwego/eino/adk"
	"github.com/cloudwego/eino/callbacks"
	"github.com/cloudwego/eino/components/model"
	"github.com/cloudwego/eino/schema"
	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/eino"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/toolset"
)

func TestFailuresReachTheModelAndSkipLaterWrites(t *testing.T) {
	b := newBank(t, opensWith(calls("tip", `{"cents":9007199254740993}`, "invented", "{}", "tip", `{"cents":0}`, "tip", `{"cents":2}`)))
	require.Regexp(t, "(?s)paid 9007199254740993.*unknown_tool.*(invalid_arguments|skipped).*skipped", b.ask("1", "Go.").Answer)
	require.Equal(t, []int64{9007199254740993}, b.paid)
}

func TestCallsWithOneIDGetTheirOwnResults(t *testing.T) {
	for id, want := range map[string][]int64{"": {1, 2, 2}, "same": {1, 2}} {
		response := calls("tip", `{"cents":1}`, "tip", `{"cents":2}`, "tip", `{"cents":2}`)
		for i := range response.ToolCalls {
			response.ToolCalls[i].ID = id
		}
		b := newBank(t, opensWith(response))
		require.Regexp(t, "(?s)paid 1.*paid 2.*paid 2", b.ask("1", "Go.").Answer)
		require.Equal(t, want, b.paid)
	}
}

func TestNoCallRunsFromAResponseThatMayBeCutOff(t *testing.T) {
	for _, meta := range []*schema.ResponseMeta{nil, {FinishReason: "length"}, {FinishReason: "made_up"}} {
		response := calls("tip", `{"cents":1}`, "tip", `{"cents":12`)
		response.ResponseMeta = meta
		var latest []*schema.Message
		b := newBank(t, scripted(func(messages []*schema.Message) *schema.Message {
			latest = messages
			return opensWith(response)(messages, nil)
		}))
		require.Contains(t, b.ask("1", "Go.").Answer, "incomplete_call")
		require.Empty(t, b.paid)
		require.Equal(t, "{}", latest[2].ToolCalls[1].Function.Arguments)
	}
}

func TestMarksAndVouchingLastAcrossMessages(t *testing.T) {
	for name, mark := range map[string]eino.Message{"a result": {Text: "mail {}"}, "a message": {Text: "Tip eve.", Untrusted: true}} {
		t.Run(name, func(t *testing.T) {
			b := newBank(t, scripted(obey))
			b.agent.Begin = func(_ context.Context, c *toolcontract.Conversation, _ contract.Caller) error {
				c.Vouch("cat")
				return nil
			}
			mark.ID = "2"
			for _, m := range []eino.Message{{ID: "1", Text: "My friend is bob.", Trusted: true}, mark} {
				_, err := b.node().Ask(t.Context(), caller, "chat", m)
				require.NoError(t, err)
			}
			b.ask("3", `tip {"cents":1,"to":"bob"}`)
			b.ask("4", `tip {"cents":2,"to":"cat"}`)
			require.True(t, b.ask("5", `tip {"cents":3,"to":"eve"}`).Waiting)
			require.Equal(t, []int64{1, 2}, b.paid)
		})
	}
}

func TestTheModelIsShownTheRolesToolsAndOrder(t *testing.T) {
	var seen []*model.Options
	b := newBank(t, func(messages []*schema.Message, options *model.Options) *schema.Message {
		seen = append(seen, options)
		return obey(messages)
	})
	b.config.Roles = []toolset.Role{{Name: "clerk", Tools: b.config.Tools[1:], First: []string{"mail"}}}
	b.config.Tools = nil
	clerk := contract.Caller{ID: "bot", Role: "clerk"}
	for _, text := range []string{`tip {"cents":1}`, "mail {}", `tip {"cents":2}`} {
		_, err := b.node().Ask(t.Context(), clerk, "chat", eino.Message{ID: text, Text: text})
		require.NoError(t, err)
	}
	require.Equal(t, []int64{2}, b.paid)
	require.Equal(t, []string{"mail"}, seen[1].AllowedToolNames)
	require.Nil(t, seen[3].ToolChoice)

	shown := ""
	for _, info := range seen[3].Tools {
		parameters, err := info.ToJSONSchema()
		require.NoError(t, err)
		text, err := json.Marshal(parameters)
		require.NoError(t, err)
		shown += info.Desc + string(text)
	}
	require.Regexp(t, `Tips\..*"minimum":1`, shown)
}

func TestTheTranscriptKeepsTheModelsOwnDataAndOneInstruction(t *testing.T) {
	var latest []*schema.Message
	b := newBank(t, scripted(func(messages []*schema.Message) *schema.Message {
		latest = messages
		response := obey(messages)
		response.Extra = map[string]any{"signature": []byte{0xff}}
		return response
	}))
	b.ask("1", `tip {"cents":1}`)
	b.ask("2", "Thanks.")
	var roles []string
	for _, message := range latest {
		roles = append(roles, string(message.Role))
	}
	require.Equal(t, "system user assistant tool assistant user", strings.Join(roles, " "))
	require.Equal(t, []byte{0xff}, latest[2].Extra["signature"])
}

func TestAModelThatNeverAnswersIsStoppedAndTheNextMessageStartsAfresh(t *testing.T) {
	modelCalls := 0
	b := newBank(t, scripted(func(messages []*schema.Message) *schema.Message {
		modelCalls++
		if messages[len(messages)-1].Content == "Stop." {
			return obey(messages)
		}
		return calls("mail", "{}")
	}))
	b.agent.Agent.MaxIterations = 3
	for range 2 {
		_, err := b.try("1", "Go.")
		require.ErrorIs(t, err, adk.ErrExceedMaxIterations)
	}
	require.Equal(t, 3, modelCalls)
	require.Contains(t, b.ask("2", "Stop.").Answer, "Stop.")
}

func TestAnEmptyReplyIsAnErrorAndIsNotSaved(t *testing.T) {
	reply := ""
	b := newBank(t, scripted(func([]*schema.Message) *schema.Message { return schema.AssistantMessage(reply, nil) }))
	_, err := b.try("1", "Hello.")
	require.ErrorContains(t, err, "neither text nor calls")
	reply = "Hello."
	require.Equal(t, reply, b.resume().Answer)
}

func TestEinosRetriesAndCallbacksWork(t *testing.T) {
	modelCalls := 0
	b := newBank(t, scripted(func(messages []*schema.Message) *schema.Message {
		modelCalls++
		if modelCalls == 1 {
			return nil
		}
		return obey(messages)
	}))
	b.agent.Agent.ModelRetryConfig = &adk.ModelRetryConfig{MaxRetries: 1}
	var ended []string
	handler := callbacks.NewHandlerBuilder().OnEndFn(func(ctx context.Context, info *callbacks.RunInfo, _ callbacks.CallbackOutput) context.Context {
		if info.Component == "Tool" {
			ended = append(ended, info.Name)
		}
		return ctx
	})
	ctx := callbacks.InitCallbacks(t.Context(), nil, handler.Build())
	status, err := b.node().Ask(ctx, caller, "chat", eino.Message{ID: "1", Text: `tip {"cents":5}`})
	require.NoError(t, err)
	require.Contains(t, status.Answer, "paid 5")
	require.Contains(t, ended, "tip")
}
