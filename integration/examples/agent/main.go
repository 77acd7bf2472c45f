// Command agent lets a real model use the payment tools, against a bank on
// loopback. You are the approver.
//
//	MODEL_API_KEY=... go run ./examples/agent -api anthropic -url https://api.anthropic.com -model claude-opus-5
package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/openai/openai-go/v3"
	openaioption "github.com/openai/openai-go/v3/option"
	"google.golang.org/genai"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/examples/payments/bank"
	"github.com/toolcontract/toolcontract/integration/sdks"
)

type options struct {
	api, url, key, model, prompt string
	strict                       bool
}

func main() {
	o := options{key: os.Getenv("MODEL_API_KEY")}
	flag.StringVar(&o.api, "api", "anthropic", "anthropic, chat, responses or gemini")
	flag.StringVar(&o.url, "url", "", "the API's base URL")
	flag.StringVar(&o.model, "model", "", "the model's id")
	flag.StringVar(&o.prompt, "prompt", "Pay 1,200.00 EUR to Acme GmbH.", "what the model is asked")
	flag.BoolVar(&o.strict, "strict", false, "ask for strict tools")
	flag.Parse()
	log.SetFlags(0)
	if err := run(context.Background(), o, os.Stdin, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func connect(ctx context.Context, o options) (sdks.Model, error) {
	if o.key == "" || o.url == "" || o.model == "" {
		return sdks.Model{}, errors.New("set MODEL_API_KEY in the environment, and give -url and -model")
	}
	openAI := func() openai.Client {
		return openai.NewClient(openaioption.WithBaseURL(o.url), openaioption.WithAPIKey(o.key))
	}
	switch o.api {
	case "anthropic":
		client := anthropic.NewClient(anthropicoption.WithoutEnvironmentDefaults(), anthropicoption.WithBaseURL(o.url), anthropicoption.WithAPIKey(o.key))
		return sdks.Anthropic(client, provider.Anthropic{Model: o.model, Strict: o.strict}, false), nil
	case "chat":
		return sdks.OpenAIChat(openAI(), provider.OpenAIChat{Model: o.model, Strict: o.strict}, false), nil
	case "responses":
		return sdks.OpenAIResponses(openAI(), provider.OpenAIResponses{Model: o.model, Strict: o.strict}, false), nil
	case "gemini":
		config := genai.ClientConfig{APIKey: o.key, Backend: genai.BackendGeminiAPI, HTTPOptions: genai.HTTPOptions{BaseURL: o.url}}
		return sdks.Gemini(ctx, config, provider.Gemini{Model: o.model, Strict: o.strict})
	}
	return sdks.Model{}, fmt.Errorf("-api is %q, and must be anthropic, chat, responses or gemini", o.api)
}

func run(ctx context.Context, o options, in io.Reader, out io.Writer) error {
	model, err := connect(ctx, o)
	if err != nil {
		return err
	}
	b, err := bank.Start()
	if err != nil {
		return err
	}
	defer b.Close()
	exec, err := toolcontract.New(toolcontract.Config{Tools: b.Tools(), Store: toolcontract.NewMemoryStore(), Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	clerk := contract.Caller{ID: "clerk", Tenant: "shop", Scopes: []string{"payments:read", "payments:draft", "payments:submit"}}
	conversation, err := exec.Conversation("agent", clerk)
	if err != nil {
		return err
	}

	say, keyboard := log.New(out, "", 0).Printf, bufio.NewScanner(in)
	agent := sdks.Agent{Model: model, Conversation: conversation, Watch: func(call contract.Call, result contract.Result) {
		say("call:   %s %s\nresult: %s", call.Name, call.Arguments, result.Text())
	}}
	defer func() { say("bank:   payments made: %d", len(b.Books().Payments)) }()
	answer, err := agent.Ask(ctx, o.prompt)
	for errors.Is(err, sdks.ErrWaiting) {
		if err = decide(ctx, exec, func(description string) bool {
			say("you:    %s? [y/N]", description)
			return keyboard.Scan() && strings.EqualFold(strings.TrimSpace(keyboard.Text()), "y")
		}); err == nil {
			answer, err = agent.Resume(ctx)
		}
	}
	if err == nil {
		say("model:  %s", answer)
	}
	return err
}

// decide settles the approvals that wait.
func decide(ctx context.Context, exec *toolcontract.Executor, approves func(description string) bool) error {
	manager := contract.Caller{ID: "manager", Tenant: "shop", Scopes: []string{"approve:submit_payment"}}
	pending, err := exec.Pending(ctx, manager)
	for i := 0; err == nil && i < len(pending); i++ {
		if request := pending[i]; approves(request.Description) {
			err = exec.Approve(ctx, manager, request.ID)
		} else {
			err = exec.Deny(ctx, manager, request.ID, "The manager said no.")
		}
	}
	return err
}
