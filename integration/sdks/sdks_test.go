package sdks_test

import (
	"bytes"
	"context"
	"encoding/json"
	"image"
	"image/png"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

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
	"github.com/toolcontract/toolcontract/agent"
	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/integration/internal/loopback"
	"github.com/toolcontract/toolcontract/integration/sdks"
	"github.com/toolcontract/toolcontract/internal/fakemodel"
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
	connect          func(t *testing.T, url string) agent.Model
	forced, failure  string
	image, signature string
}

func apis() (all []api) {
	for name, stream := range map[string]bool{"": false, "Streaming": true} {
		all = append(all,
			api{"Anthropic" + name, func(_ *testing.T, url string) agent.Model {
				return sdks.Anthropic(anthropicAt(url), provider.Anthropic{Model: "claude-opus-5", Strict: true}, stream)
			}, `"tool_choice":{"type":"tool","name":"find"}`, `"is_error":true`, `"data":"iVBOR`, "c2lnbmVk"},
			api{"Chat" + name, func(_ *testing.T, url string) agent.Model {
				return sdks.OpenAIChat(openAIAt(url), provider.OpenAIChat{Model: "gpt-4.1", Strict: true}, stream)
			}, `"tool_choice":{"type":"function","function":{"name":"find"}}`, `"content":"{\"error\":`, "cannot be shown here", ""},
			api{"Responses" + name, func(_ *testing.T, url string) agent.Model {
				return sdks.OpenAIResponses(openAIAt(url), provider.OpenAIResponses{Model: "gpt-5.4", Strict: true}, stream)
			}, `"tool_choice":{"type":"function","name":"find"}`, `"output":"{\"error\":`, "data:image/png;base64,iVBOR", "c2lnbmVk"})
	}
	return append(all,
		api{"Gemini", func(t *testing.T, url string) agent.Model {
			config := genai.ClientConfig{APIKey: "fake", Backend: genai.BackendGeminiAPI, HTTPOptions: genai.HTTPOptions{BaseURL: url}}
			model, err := sdks.Gemini(t.Context(), config, provider.Gemini{Model: "gemini-3-pro"})
			require.NoError(t, err)
			return model
		}, `{"mode":"ANY","allowedFunctionNames":["find"]}`, `"response":{"error":`, `"data":"iVBOR`, "c2lnbmVk"},
		api{"Bedrock", func(_ *testing.T, url string) agent.Model {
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

var ann = contract.Caller{ID: "ann", Role: "clerk", Scopes: []string{"pay"}}

// newExecutor returns an Executor with the role of ann.
func newExecutor(t *testing.T, role toolset.Role) *toolcontract.Executor {
	t.Helper()
	role.Name = ann.Role
	exec, err := toolcontract.New(toolcontract.Config{
		Roles: []toolset.Role{role}, Store: toolcontract.NewMemoryStore(), Logger: slog.New(slog.DiscardHandler),
	})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, exec.Shutdown(context.Background())) })
	return exec
}

// office returns an Executor with which find must come before pay, and what pay has run with.
func office(t *testing.T) (*toolcontract.Executor, *[]payInput) {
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
	return newExecutor(t, toolset.Role{Tools: []*contract.Tool{find, pay}, First: []string{"find"}}), &paid
}

var (
	find = loopback.Call{Name: "find", Arguments: `{"account":9007199254740993}`}
	pay  = loopback.Call{Name: "pay", Arguments: `{"account":9007199254740993,"cents":5,"memo":null}`}
)

var payFiveCents = agent.Message{Text: "Pay five cents."}

func newAgent(t *testing.T, exec *toolcontract.Executor, model agent.Model) *agent.Agent {
	t.Helper()
	a, err := agent.New(agent.Config{Executor: exec, Name: "clerk", Model: model, Instructions: "Be brief."})
	require.NoError(t, err)
	return a
}

// serve lets the agent work until the test ends.
func serve(t *testing.T, a *agent.Agent) {
	var serving sync.WaitGroup
	serving.Go(func() { _ = a.Serve(t.Context()) })
	t.Cleanup(serving.Wait)
}

// eventsOf returns the conversation's events, up to its first answer. It passes each to onEvent, if that is set.
func eventsOf(t *testing.T, a *agent.Agent, onEvent func(agent.Event)) (events []agent.Event) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for event, err := range a.Watch(ctx, ann, "c", 0) {
		require.NoError(t, err)
		require.NotEqual(t, agent.Stopped, event.Kind, event.Text)
		events = append(events, event)
		if onEvent != nil {
			onEvent(event)
		}
		if event.Kind == agent.Answered {
			return events
		}
	}
	require.FailNow(t, "the agent gave no answer", "%+v", events)
	return nil
}

// ask runs an agent until it answers, and returns the code of each result.
func ask(t *testing.T, exec *toolcontract.Executor, model agent.Model) (codes []string) {
	t.Helper()
	a := newAgent(t, exec, model)
	status, err := a.Ask(t.Context(), ann, "c", payFiveCents)
	require.NoError(t, err)
	require.NoError(t, status.Err)
	require.Equal(t, "Done.", status.Answer)
	for _, event := range eventsOf(t, a, nil) {
		if event.Kind == agent.Settled {
			codes = append(codes, event.Code)
		}
	}
	return codes
}

// failureOf returns why an agent fails.
func failureOf(t *testing.T, model agent.Model) error {
	t.Helper()
	exec, _ := office(t)
	status, err := newAgent(t, exec, model).Ask(t.Context(), ann, "c", payFiveCents)
	require.NoError(t, err)
	require.Equal(t, agent.Failed, status.State)
	return status.Err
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
			exec, paid := office(t)
			model := api.connect(t, server.URL)
			require.Equal(t, []string{"", "", "invalid_arguments", "incomplete_call", ""}, ask(t, exec, model))
			require.Equal(t, []payInput{{Account: 9007199254740993, Cents: 5}}, *paid)

			bodies := server.Bodies()
			require.Len(t, bodies, 5)
			conversation, err := exec.Conversation("other", ann)
			require.NoError(t, err)
			auto, err := model.Format.Request(conversation.Tools(), choice.Auto())
			require.NoError(t, err)
			for _, body := range bodies {
				for _, tool := range auto.Tools {
					require.Contains(t, string(body), string(tool.Schema), "a schema goes out byte for byte")
				}
			}
			for _, body := range bodies[1:] {
				var sent map[string]json.RawMessage
				require.NoError(t, json.Unmarshal(body, &sent))
				request, err := fakemodel.Parse(model.Format, sent)
				require.NoError(t, err)
				require.Equal(t, "Be brief.", request.Instructions)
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
	for name, connect := range map[string]func(url string) agent.Model{
		"Anthropic": func(url string) agent.Model {
			return sdks.Anthropic(anthropicAt(url), provider.Anthropic{Model: "claude-opus-5-5", Fallback: true}, false)
		},
		"Bedrock": func(url string) agent.Model {
			return sdks.Bedrock(bedrockAt(url), provider.Bedrock{Model: "eu.anthropic.claude-opus-5-5", Fallback: true, Unforceable: provider.UnforceableModels()})
		},
	} {
		t.Run(name, func(t *testing.T) {
			server := loopback.Start(t, loopback.Turns(loopback.Turn{Calls: []loopback.Call{pay}}, loopback.Turn{Calls: []loopback.Call{find, pay}}))
			exec, paid := office(t)
			require.Equal(t, []string{"out_of_order", "", ""}, ask(t, exec, connect(server.URL)))
			require.Len(t, *paid, 1)
			require.Equal(t, 2, strings.Count(string(server.Bodies()[2]), "Call the tool find now"))
		})
	}
}

func TestRefusedChoiceIsAnErrorBeforeAnythingIsSent(t *testing.T) {
	server := loopback.Start(t, loopback.Turns())
	try := func(format provider.Anthropic) error {
		return failureOf(t, sdks.Anthropic(anthropicAt(server.URL), format, false))
	}
	require.ErrorIs(t, try(provider.Anthropic{Model: "claude-opus-5-5"}), provider.ErrUnsupportedChoice)
	require.ErrorContains(t, try(provider.Anthropic{Model: "claude-opus-5-5", Unforceable: []string{}}), "does not support a forced tool_choice")
	require.Empty(t, server.Bodies())
}

func TestARefusedRequestIsNotRepeatedThroughAnySDK(t *testing.T) {
	for _, api := range apis() {
		t.Run(api.name, func(t *testing.T) {
			var requests atomic.Int32
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				requests.Add(1)
				w.Header().Set("Content-Type", "application/json")
				w.WriteHeader(http.StatusUnauthorized)
				_, _ = io.WriteString(w, `{"message":"Wrong key.","error":{"code":401,"message":"Wrong key."}}`)
			}))
			defer server.Close()
			require.ErrorContains(t, failureOf(t, api.connect(t, server.URL)), "401")
			require.EqualValues(t, 1, requests.Load())
		})
	}
}

func TestTheAgentWaitsForAnApprovalThroughEachSDK(t *testing.T) {
	for _, api := range apis() {
		t.Run(api.name, func(t *testing.T) {
			server := loopback.Start(t, loopback.Turns(loopback.Turn{Calls: []loopback.Call{pay}}))
			var paid atomic.Int32
			exec := newExecutor(t, toolset.Role{Tools: []*contract.Tool{contract.MustNew(contract.Spec[payInput, int32]{
				Name: "pay", Description: "Pays.", Effect: sideeffect.Irreversible, Scopes: []string{"pay"},
				Handler: func(context.Context, payInput) (int32, error) { return paid.Add(1), nil },
			})}})
			a := newAgent(t, exec, api.connect(t, server.URL))
			status, err := a.Ask(t.Context(), ann, "c", payFiveCents)
			require.NoError(t, err)
			require.Equal(t, agent.Waiting, status.State)
			require.Zero(t, paid.Load())

			manager := contract.Caller{ID: "max", Scopes: []string{"approve:pay"}}
			require.NoError(t, exec.Approve(t.Context(), manager, status.Approvals[0]))
			serve(t, a)
			events := eventsOf(t, a, nil)
			require.Equal(t, "Done.", events[len(events)-1].Text)
			require.EqualValues(t, 1, paid.Load())
			require.Len(t, server.Bodies(), 2)
			require.NotContains(t, string(server.Bodies()[1]), "approval_required")
		})
	}
}
