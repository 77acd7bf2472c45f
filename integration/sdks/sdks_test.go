package sdks_test

import (
	"bytes"
	"context"
	"encoding/json"
	"image"
	"image/png"
	"log/slog"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/openai/openai-go/v3"
	openaioption "github.com/openai/openai-go/v3/option"
	"github.com/stretchr/testify/require"
	"google.golang.org/genai"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/integration/internal/loopback"
	"github.com/toolcontract/toolcontract/integration/sdks"
	"github.com/toolcontract/toolcontract/sideeffect"
	"github.com/toolcontract/toolcontract/toolset"
)

func anthropicAt(url string) anthropic.Client {
	return anthropic.NewClient(anthropicoption.WithoutEnvironmentDefaults(), anthropicoption.WithBaseURL(url), anthropicoption.WithAPIKey("fake"))
}

func openAIAt(url string) openai.Client {
	return openai.NewClient(openaioption.WithBaseURL(url), openaioption.WithAPIKey("fake"))
}

func bedrockAt(url string) *bedrockruntime.Client {
	return bedrockruntime.New(bedrockruntime.Options{
		Region: "eu-west-1", BaseEndpoint: &url, AuthSchemePreference: []string{"sigv4"},
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: "fake", SecretAccessKey: "fake"}, nil
		}),
	})
}

// api is a client of a loopback server, and what is expected in its requests.
type api struct {
	name             string
	connect          func(t *testing.T, url string) sdks.Model
	forced, failure  string
	image, signature string
}

func apis() (all []api) {
	for name, stream := range map[string]bool{"": false, "Streaming": true} {
		all = append(all,
			api{"Anthropic" + name, func(_ *testing.T, url string) sdks.Model {
				return sdks.Anthropic(anthropicAt(url), provider.Anthropic{Model: "claude-opus-5", Strict: true}, stream)
			}, `"tool_choice":{"type":"tool","name":"find"}`, `"is_error":true`, `"data":"iVBOR`, "c2lnbmVk"},
			api{"Chat" + name, func(_ *testing.T, url string) sdks.Model {
				return sdks.OpenAIChat(openAIAt(url), provider.OpenAIChat{Model: "gpt-4.1", Strict: true}, stream)
			}, `"tool_choice":{"type":"function","function":{"name":"find"}}`, `"content":"{\"error\":`, "cannot be shown here", ""},
			api{"Responses" + name, func(_ *testing.T, url string) sdks.Model {
				return sdks.OpenAIResponses(openAIAt(url), provider.OpenAIResponses{Model: "gpt-5.4", Strict: true}, stream)
			}, `"tool_choice":{"type":"function","name":"find"}`, `"output":"{\"error\":`, "data:image/png;base64,iVBOR", "c2lnbmVk"})
	}
	return append(all,
		api{"Gemini", func(t *testing.T, url string) sdks.Model {
			config := genai.ClientConfig{APIKey: "fake", Backend: genai.BackendGeminiAPI, HTTPOptions: genai.HTTPOptions{BaseURL: url}}
			model, err := sdks.Gemini(t.Context(), config, provider.Gemini{Model: "gemini-3-pro"})
			require.NoError(t, err)
			return model
		}, `{"mode":"ANY","allowedFunctionNames":["find"]}`, `"response":{"error":`, `"data":"iVBOR`, "c2lnbmVk"},
		api{"Bedrock", func(_ *testing.T, url string) sdks.Model {
			return sdks.Bedrock(bedrockAt(url), provider.Bedrock{Model: "eu.anthropic.claude-opus-5"})
		}, `"toolChoice":{"tool":{"name":"find"}}`, `"status":"error"`, `"bytes":"iVBOR`, "c2lnbmVk"})
}

type findInput struct {
	Account int64 `json:"account" minimum:"1"`
}

type payInput struct {
	Account int64   `json:"account" minimum:"1"`
	Cents   int     `json:"cents" minimum:"1"`
	Memo    *string `json:"memo"`
}

// converse returns a conversation in which find must come before pay, and what pay has run with.
func converse(t *testing.T) (*toolcontract.Conversation, *[]payInput) {
	t.Helper()
	var paid []payInput
	find := contract.MustNew(contract.Spec[findInput, findInput]{
		Name: "find", Description: "Finds an account.", Effect: sideeffect.ReadOnly,
		Handler: func(ctx context.Context, in findInput) (findInput, error) {
			var file bytes.Buffer
			err := png.Encode(&file, image.NewGray(image.Rect(0, 0, 1, 1)))
			contract.Attach(ctx, contract.Image("image/png", file.Bytes()))
			return in, err
		},
	})
	pay := contract.MustNew(contract.Spec[payInput, struct{}]{
		Name: "pay", Description: "Credits an account.", Effect: sideeffect.Reversible, Recovery: "Debit it.",
		Handler: func(_ context.Context, in payInput) (struct{}, error) {
			paid = append(paid, in)
			return struct{}{}, nil
		},
	})
	exec, err := toolcontract.New(toolcontract.Config{
		Roles:  []toolset.Role{{Name: "clerk", Tools: []*contract.Tool{find, pay}, First: []string{"find"}}},
		Logger: slog.New(slog.DiscardHandler),
	})
	require.NoError(t, err)
	conversation, err := exec.Conversation("c", contract.Caller{ID: "ann", Role: "clerk"})
	require.NoError(t, err)
	return conversation, &paid
}

var (
	find = loopback.Call{Name: "find", Arguments: `{"account":9007199254740993}`}
	pay  = loopback.Call{Name: "pay", Arguments: `{"account":9007199254740993,"cents":5,"memo":null}`}
)

// ask runs the agent, and returns the code of each result.
func ask(t *testing.T, agent *sdks.Agent) (codes []string) {
	t.Helper()
	agent.Watch = func(_ contract.Call, r contract.Result) { codes = append(codes, errors.CodeOf(r.Err)) }
	answer, err := agent.Ask(t.Context(), "Pay five cents.")
	require.NoError(t, err)
	require.Equal(t, "Done.", answer)
	return codes
}

func TestWholeLoopThroughEachSDK(t *testing.T) {
	for _, api := range apis() {
		t.Run(api.name, func(t *testing.T) {
			server := loopback.Start(t, loopback.Turns(
				loopback.Turn{Calls: []loopback.Call{find}},
				loopback.Turn{Calls: []loopback.Call{find, {Name: "pay", Arguments: `{"account":1,"cents":0}`}}},
				loopback.Turn{Calls: []loopback.Call{pay}, CutOff: true},
				loopback.Turn{Calls: []loopback.Call{pay}, Text: "Paying."},
			))
			conversation, paid := converse(t)
			agent := &sdks.Agent{Model: api.connect(t, server.URL), Conversation: conversation}
			require.Equal(t, []string{"", "", "invalid_arguments", "incomplete_call", ""}, ask(t, agent))
			require.Equal(t, []payInput{{Account: 9007199254740993, Cents: 5}}, *paid)

			bodies := server.Bodies()
			require.Len(t, bodies, 5)
			auto, err := agent.Model.Format.Request(conversation.Tools(), choice.Auto())
			require.NoError(t, err)
			for _, body := range bodies {
				for _, tool := range auto.Tools {
					require.Contains(t, string(body), string(tool.Schema), "a schema goes out byte for byte")
				}
			}
			for _, body := range bodies[1:] {
				var sent map[string]json.RawMessage
				require.NoError(t, json.Unmarshal(body, &sent))
				for name, value := range auto.Fields {
					require.Equal(t, string(value), string(sent[name]))
				}
			}
			require.Contains(t, string(bodies[0]), api.forced)
			require.Contains(t, string(bodies[1]), api.image)
			require.Contains(t, string(bodies[1]), api.signature)
			require.Equal(t, 2, bytes.Count(bodies[1], []byte("9007199254740993")), "the call is echoed and answered exactly")
			require.NotContains(t, string(bodies[1]), api.failure)
			require.Contains(t, string(bodies[2]), api.failure)
		})
	}
}

func TestFallbackLeavesTheOrderToTheConversation(t *testing.T) {
	for name, connect := range map[string]func(url string) sdks.Model{
		"Anthropic": func(url string) sdks.Model {
			return sdks.Anthropic(anthropicAt(url), provider.Anthropic{Model: "claude-opus-5-5", Fallback: true}, false)
		},
		"Bedrock": func(url string) sdks.Model {
			return sdks.Bedrock(bedrockAt(url), provider.Bedrock{Model: "eu.anthropic.claude-opus-5-5", Fallback: true, Unforceable: provider.UnforceableModels()})
		},
	} {
		t.Run(name, func(t *testing.T) {
			server := loopback.Start(t, loopback.Turns(loopback.Turn{Calls: []loopback.Call{pay}}, loopback.Turn{Calls: []loopback.Call{find, pay}}))
			conversation, paid := converse(t)
			require.Equal(t, []string{"out_of_order", "", ""}, ask(t, &sdks.Agent{Model: connect(server.URL), Conversation: conversation}))
			require.Len(t, *paid, 1)
			require.Equal(t, 2, strings.Count(string(server.Bodies()[2]), "Call the tool find now"))
		})
	}
}

func TestRefusedChoiceIsAnErrorBeforeAnythingIsSent(t *testing.T) {
	server := loopback.Start(t, loopback.Turns())
	try := func(format provider.Anthropic) error {
		conversation, _ := converse(t)
		_, err := (&sdks.Agent{Model: sdks.Anthropic(anthropicAt(server.URL), format, false), Conversation: conversation}).Ask(t.Context(), "Pay.")
		return err
	}
	require.ErrorIs(t, try(provider.Anthropic{Model: "claude-opus-5-5"}), provider.ErrUnsupportedChoice)
	require.ErrorContains(t, try(provider.Anthropic{Model: "claude-opus-5-5", Unforceable: []string{}}), "does not support a forced tool_choice")
	require.Empty(t, server.Bodies())
}

func TestTheLoopPausesAndResumesThroughEachSDK(t *testing.T) {
	for _, api := range apis() {
		t.Run(api.name, func(t *testing.T) {
			server, paid := loopback.Start(t, loopback.Turns(loopback.Turn{Calls: []loopback.Call{pay}})), 0
			exec, err := toolcontract.New(toolcontract.Config{Store: toolcontract.NewMemoryStore(), Logger: slog.New(slog.DiscardHandler), Tools: []*contract.Tool{
				contract.MustNew(contract.Spec[payInput, int]{
					Name: "pay", Description: "Pays.", Effect: sideeffect.Irreversible, Scopes: []string{"pay"},
					Handler: func(context.Context, payInput) (int, error) { paid++; return paid, nil },
				}),
			}})
			require.NoError(t, err)
			conversation, err := exec.Conversation("c", contract.Caller{ID: "ann", Scopes: []string{"pay"}})
			require.NoError(t, err)
			agent := &sdks.Agent{Model: api.connect(t, server.URL), Conversation: conversation}
			_, err = agent.Ask(t.Context(), "Pay five cents.")
			require.ErrorIs(t, err, sdks.ErrWaiting)
			_, err = agent.Resume(t.Context())
			require.ErrorIs(t, err, sdks.ErrWaiting)

			manager := contract.Caller{ID: "max", Scopes: []string{"approve:pay"}}
			pending, err := exec.Pending(t.Context(), manager)
			require.NoError(t, err)
			require.NoError(t, exec.Approve(t.Context(), manager, pending[0].ID))
			answer, err := agent.Resume(t.Context())
			require.NoError(t, err)
			require.Equal(t, []any{"Done.", 1, 2}, []any{answer, paid, len(server.Bodies())})
			require.NotContains(t, string(server.Bodies()[1]), "approval_required")
		})
	}
}
