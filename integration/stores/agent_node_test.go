package stores

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/rpc"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/agent"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/fakemodel"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// This file has a node of the agent tests, and the user who talks to it.

// agentSetup is what a node is started with.
type agentSetup struct {
	Source source
	// Outside is the address of the test's Outside, and Format the name of the model's format.
	Outside, Format string
	// Serves makes it run Serve until it is killed. Otherwise it plays the user's part from the stage First, and prints the number of each.
	Serves bool
	First  int
	// Timeout is that of the tools.
	Timeout time.Duration
	// KillAt, unless it is zero, is the number of the save, payment or model call after which it kills itself.
	KillAt int32
}

type agentNode struct {
	*agent.Agent
	exec *toolcontract.Executor
}

// runAgentNode is the main function of such a process.
func runAgentNode(setupJSON string) {
	var setup agentSetup
	must(json.Unmarshal([]byte(setupJSON), &setup))
	ctx := context.Background()
	db, err := sql.Open(setup.Source.Driver, setup.Source.DSN)
	must(err)
	db.SetMaxOpenConns(8)
	opened, err := setup.Source.open(ctx, db)
	must(err)
	outside, err := rpc.Dial("tcp", setup.Outside)
	must(err)
	mayDie := killAfter(setup.KillAt)
	n, err := newAgentNode(onEachSave(opened, mayDie), setup, func(method string, in, out any) error {
		defer mayDie()
		return outside.Call("Outside."+method, in, out)
	})
	must(err)
	if setup.Serves {
		fmt.Println("serving")
		must(n.Serve(ctx))
	}

	ask := func(ctx context.Context, conversation string, m agent.Message) (agent.Status, error) {
		return n.Ask(ctx, agentCaller(conversation), conversation, m)
	}
	for i, stage := range stagesOf("chat")[setup.First:] {
		fmt.Println(setup.First + i)
		must(stage.take(ctx, n.exec, ask))
	}
	os.Exit(0)
}

type payee struct {
	To    string `json:"to"`
	Cents int    `json:"cents"`
}

type errand struct {
	Task string `json:"task"`
}

// newAgentNode has an agent, a sub-agent, and a payment that needs approval above 100 cents.
func newAgentNode(opened toolcontract.Store, setup agentSetup, outside func(method string, in, out any) error) (n agentNode, err error) {
	pay := contract.MustNew(contract.Spec[payee, string]{
		Name: "pay", Description: "Pays.", Effect: sideeffect.Irreversible, Scopes: []string{"pay"}, Timeout: setup.Timeout,
		Consent: func(in payee) sideeffect.Consent {
			if in.Cents > 100 {
				return sideeffect.Approval
			}
			return sideeffect.NoConsent
		},
		Handler: func(ctx context.Context, in payee) (receipt string, err error) {
			deadline, _ := ctx.Deadline()
			err = outside("Pay", Payment{in.To, contract.OperationFrom(ctx), deadline}, &receipt)
			return receipt, err
		},
		Reconcile: func(ctx context.Context, _ payee) (receipt string, err error) {
			err = outside("Find", contract.OperationFrom(ctx), &receipt)
			if receipt == "" {
				return "", cmp.Or(err, contract.ErrNotApplied)
			}
			return receipt, nil
		},
	})
	var sub *agent.Agent
	delegate := contract.MustNew(contract.Spec[errand, string]{
		Name: "delegate", Description: "Delegates.", Effect: sideeffect.Reversible, Recovery: "None is needed.", Idempotent: true, Timeout: setup.Timeout,
		Handler: func(ctx context.Context, in errand) (string, error) {
			return sub.Delegate(ctx, contract.Caller{ID: "clerk", Tenant: "acme", Scopes: []string{"pay"}}, in.Task)
		},
	})
	n.exec, err = toolcontract.New(toolcontract.Config{
		Tools: []*contract.Tool{pay, delegate}, Store: opened, LeaseMargin: time.Second, Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		return n, err
	}

	model := agent.Model{Format: fakemodel.Formats()[setup.Format], Send: func(_ context.Context, r agent.Request) (response []byte, err error) {
		err = outside("Answer", r.Body, &response)
		return response, err
	}}
	// Every outcome here is settled in the end, and the model is to hear of none before that.
	if sub, err = agent.New(agent.Config{Executor: n.exec, Name: "clerk", Model: model, HoldUnknown: time.Hour}); err != nil {
		return n, err
	}
	n.Agent, err = agent.New(agent.Config{Executor: n.exec, Model: model, HoldUnknown: time.Hour})
	return n, err
}

func agentCaller(conversation string) contract.Caller {
	return contract.Caller{ID: "bot", Tenant: "acme", Subject: conversation, Scopes: []string{"pay"}}
}

func payApprover() contract.Caller {
	return contract.Caller{ID: "max", Tenant: "acme", Scopes: []string{"approve:pay", "resolve:*"}}
}

// stage is one part of a conversation. It goes by what is stored, so it can be taken again after a crash.
type stage struct {
	conversation string
	// The text is also its message's ID, and is delivered again and again.
	text     string
	approves bool
	// The stage is over at that answer, or if it is empty, when the turn waits for an approval.
	answer string
}

// stagesOf has a plain payment, an approval, a message during a wait, and a sub-agent that waits for an approval.
func stagesOf(c string) []stage {
	return []stage{
		{c, "pay " + c + "-a 5", false, "Paid " + c + "-a."},
		{c, "pay " + c + "-b 500", true, "Paid " + c + "-b."},
		{c, "pay " + c + "-c 500", false, ""},
		{c, "hello", false, "Hello."},
		{c, "hello", true, "Paid " + c + "-c."},
		{c, "delegate pay " + c + "-d 500", true, "Paid " + c + "-d."},
	}
}

// modelCallsInStages is what the stages take without a fault: two for each payment, and one each
// for the call that is made again after "hello" and for "hello" itself, and two for the sub-agent.
const modelCallsInStages = 12

func (s stage) take(ctx context.Context, exec *toolcontract.Executor, deliver func(context.Context, string, agent.Message) (agent.Status, error)) error {
	ctx, cancel := context.WithTimeout(ctx, stagePatience)
	defer cancel()
	for {
		status, err := deliver(ctx, s.conversation, agent.Message{ID: s.text, Text: s.text})
		switch {
		case err != nil || status.Err != nil:
			return fmt.Errorf("%+v: %w", s, errors.Join(err, status.Err))
		case strings.HasPrefix(status.Answer, "Failed"):
			return fmt.Errorf("%+v is answered %q", s, status.Answer)
		case s.answer == "" && status.State == agent.Waiting && len(status.Approvals) > 0:
			return nil
		case s.answer == status.Answer && status.State == agent.Idle:
			return nil
		case s.approves && len(status.Approvals) > 0:
			if err := exec.Approve(ctx, payApprover(), status.Approvals[0]); err != nil {
				return err
			}
			continue
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%+v is still at %+v", s, status)
		case <-time.After(250 * time.Millisecond):
		}
	}
}

// stagePatience is how long a stage may take on a busy machine, with several nodes dying in it.
const stagePatience = 3 * time.Minute

// obey is the model. It does what the latest message spells out, and repeats a call that had no effect or has been approved.
func obey(r fakemodel.Request) fakemodel.Reply {
	last := r.Last()
	paragraphs := strings.Split(last.Text, "\n\n")
	words := paragraphs[len(paragraphs)-1]
	var order payee
	_, notAnOrder := fmt.Sscanf(words, "pay %s %d", &order.To, &order.Cents)
	task, isDelegated := strings.CutPrefix(words, "delegate ")
	switch {
	case notAnOrder == nil:
		return callOf("pay", fmt.Sprintf(`{"to":%q,"cents":%d}`, order.To, order.Cents))
	case isDelegated:
		return callOf("delegate", fmt.Sprintf(`{"task":%q}`, task))
	case words == "hello":
		return fakemodel.Reply{Text: "Hello."}
	case strings.Contains(words, "now approved"), words == "" && last.Results[0].Code == errors.CodeNotApplied:
		for _, m := range slices.Backward(r.Messages) {
			if len(m.Calls) > 0 {
				return callOf(m.Calls[0].Name, m.Calls[0].Arguments)
			}
		}
	case words == "" && last.Results[0].Code == "":
		receipt, _, _ := strings.Cut(last.Results[0].Text, "\n")
		return fakemodel.Reply{Text: strings.Trim(receipt, `"`)}
	}
	return fakemodel.Reply{Text: fmt.Sprintf("Failed: %+v", last)}
}

func callOf(tool, arguments string) fakemodel.Reply {
	return fakemodel.Reply{Calls: []fakemodel.Call{{Name: tool, Arguments: arguments}}}
}
