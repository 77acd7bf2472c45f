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
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/agent"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/examples/payments/bank"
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

func connect(o options) (agent.Model, error) {
	if o.key == "" || o.url == "" || o.model == "" {
		return agent.Model{}, errors.New("set MODEL_API_KEY in the environment, and give -url and -model")
	}
	base := strings.TrimSuffix(o.url, "/")
	bearer, fields := http.Header{"Authorization": {"Bearer " + o.key}}, map[string]any{"model": o.model}
	var m agent.Model
	switch o.api {
	case "anthropic":
		fields["max_tokens"] = 4096
		m.Format = provider.Anthropic{Model: o.model, Strict: o.strict}
		m.Send = agent.Post(base+"/v1/messages", http.Header{"X-Api-Key": {o.key}, "Anthropic-Version": {"2023-06-01"}}, fields)
	case "chat":
		m.Format = provider.OpenAIChat{Model: o.model, Strict: o.strict}
		m.Send = agent.Post(base+"/chat/completions", bearer, fields)
	case "responses":
		m.Format = provider.OpenAIResponses{Model: o.model, Strict: o.strict}
		m.Send = agent.Post(base+"/responses", bearer, fields)
	case "gemini":
		m.Format = provider.Gemini{Model: o.model, Strict: o.strict}
		m.Send = agent.Post(base+"/v1beta/models/"+o.model+":generateContent", http.Header{"X-Goog-Api-Key": {o.key}}, nil)
	default:
		return m, fmt.Errorf("-api is %q, and must be anthropic, chat, responses or gemini", o.api)
	}
	return m, nil
}

func run(ctx context.Context, o options, in io.Reader, out io.Writer) error {
	model, err := connect(o)
	if err != nil {
		return err
	}
	b, err := bank.Start()
	if err != nil {
		return err
	}
	defer b.Close()
	say, keyboard := log.New(out, "", 0).Printf, bufio.NewScanner(in)
	defer func() { say("bank:   payments made: %d", len(b.Books().Payments)) }()
	exec, err := toolcontract.New(toolcontract.Config{
		Tools: b.Tools(), Store: toolcontract.NewMemoryStore(), Logger: slog.New(slog.DiscardHandler),
		Observe: func(ctx context.Context, _ contract.Caller, call contract.Call) (context.Context, func(contract.Result)) {
			return ctx, func(r contract.Result) { say("call:   %s %s\nresult: %s", call.Name, call.Arguments, r.Text()) }
		},
	})
	if err != nil {
		return err
	}
	assistant, err := agent.New(agent.Config{Executor: exec, Model: model})
	if err != nil {
		return err
	}
	approves := func(description string) bool {
		say("you:    %s? [y/N]", description)
		return keyboard.Scan() && strings.EqualFold(strings.TrimSpace(keyboard.Text()), "y")
	}

	clerk := contract.Caller{ID: "clerk", Tenant: "shop", Scopes: []string{"payments:read", "payments:draft", "payments:submit"}}
	message := agent.Message{ID: "prompt", Text: o.prompt, Trusted: true}
	for {
		// Since the message has an ID, to ask again only goes on with it.
		status, err := assistant.Ask(ctx, clerk, "chat", message)
		switch {
		case err != nil || status.State == agent.Failed:
			return errors.Join(err, status.Err)
		case len(status.Approvals) > 0:
			if err := decide(ctx, exec, approves); err != nil {
				return err
			}
		case status.State == agent.Waiting:
			time.Sleep(time.Second) // The bank is being asked about an unknown outcome.
		default:
			say("model:  %s", status.Answer)
			return nil
		}
	}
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
