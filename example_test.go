package toolcontract_test

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/sideeffect"
	"github.com/toolcontract/toolcontract/toolset"
)

func Example() {
	type Query struct {
		Currency string `json:"currency" enum:"EUR,USD"`
	}
	balance := contract.MustNew(contract.Spec[Query, int]{
		Name:        "get_balance",
		Description: "Gives the balance in cents. Do not use it to list payments.",
		Effect:      sideeffect.ReadOnly,
		Handler:     func(context.Context, Query) (int, error) { return 120000, nil },
	})
	exec, err := toolcontract.New(toolcontract.Config{Tools: []*contract.Tool{balance}})
	if err != nil {
		panic(err)
	}

	call := contract.Call{Name: "get_balance", Arguments: []byte(`{"currency":"EUR"}`)}
	fmt.Println(exec.Execute(context.Background(), contract.Caller{}, call).Text())
	// Output: 120000
}

type SubmitInput struct {
	DraftID string `json:"draft_id" description:"The draft to pay."`
}

// ErrFunds is the bank client's own error.
var ErrFunds = errors.New("insufficient funds")

// Payments is a bank whose answers get lost.
type Payments struct{ keys []string }

func (p *Payments) Describe(_ context.Context, in SubmitInput) (string, error) {
	return "Pay draft " + in.DraftID, nil
}

func (p *Payments) Submit(ctx context.Context, _ SubmitInput) (string, error) {
	p.keys = append(p.keys, contract.OperationFrom(ctx))
	return "", errors.Dependency("bank_unreachable", "The connection dropped.")
}

func (p *Payments) Status(ctx context.Context, _ SubmitInput) (string, error) {
	for _, key := range p.keys {
		if key == contract.OperationFrom(ctx) {
			return "paid", nil
		}
	}
	return "", contract.ErrNoTrace
}

// A payment waits for a second person, loses its answer, and is not made again.
func ExampleExecutor_Execute() {
	ctx, payments := context.Background(), &Payments{}
	submit := contract.MustNew(contract.Spec[SubmitInput, string]{
		Name:        "submit_payment",
		Description: "Pays an existing draft. Do not use it to create or change one.",
		Effect:      sideeffect.Irreversible,
		Scopes:      []string{"payments:submit"},
		Identity:    func(in SubmitInput) string { return in.DraftID },
		Describe:    payments.Describe, // what the approver is shown
		Handler:     payments.Submit,
		Reconcile:   payments.Status, // asked when an answer was lost
		Classify: func(err error) *errors.Error {
			if errors.Is(err, ErrFunds) { // a refusal: nothing was paid
				return errors.Business("insufficient_funds", "The account does not cover it.")
			}
			return nil // anything else may have paid
		},
	})
	exec, err := toolcontract.New(toolcontract.Config{
		Tools: []*contract.Tool{submit},
		Store: toolcontract.NewMemoryStore(), // or SQLite, or PostgreSQL
	})
	if err != nil {
		panic(err)
	}
	clerk := contract.Caller{ID: "clerk", Scopes: []string{"payments:submit"}}
	manager := contract.Caller{ID: "manager", Scopes: []string{"approve:submit_payment"}}
	call := contract.Call{Name: "submit_payment", Arguments: []byte(`{"draft_id":"d-1"}`)}

	res := exec.Execute(ctx, clerk, call)
	fmt.Println(errors.CodeOf(res.Err))
	if err := exec.Approve(ctx, manager, res.Approval); err != nil {
		panic(err)
	}
	res = exec.Execute(ctx, clerk, call)
	fmt.Println(errors.CodeOf(res.Err))
	res = exec.Execute(ctx, clerk, call)
	fmt.Println(string(res.Output), "replayed:", res.Replayed, "payments:", len(payments.keys))
	// Output:
	// approval_required
	// outcome_unknown
	// "paid" replayed: true payments: 1
}

// With no Reconcile, an operator settles an unknown outcome.
func ExampleExecutor_Resolve() {
	ctx, payments := context.Background(), &Payments{}
	exec, _ := toolcontract.New(toolcontract.Config{
		Logger: slog.New(slog.DiscardHandler),
		Tools: []*contract.Tool{contract.MustNew(contract.Spec[SubmitInput, string]{
			Name: "hold_funds", Effect: sideeffect.Reversible, Recovery: "Lift the hold.", Handler: payments.Submit,
		})},
	})
	clerk, call := contract.Caller{ID: "clerk"}, contract.Call{Name: "hold_funds", Arguments: []byte(`{"draft_id":"d-1"}`)}
	fmt.Println(errors.CodeOf(exec.Execute(ctx, clerk, call).Err))

	operator := contract.Caller{ID: "on-call", Scopes: []string{"resolve:hold_funds"}}
	records, err := exec.Unsettled(ctx, operator)
	if err != nil {
		panic(err)
	}
	err = exec.Resolve(ctx, operator, records[0].ID, toolcontract.Resolution{
		Outcome: idempotency.Done,
		Output:  []byte(`"held"`),
		Note:    "The bank's statement shows it.",
	})
	fmt.Println(err, string(exec.Execute(ctx, clerk, call).Output))
	// Output:
	// outcome_unknown
	// <nil> "held"
}

func ExampleExecutor_Conversation() {
	ctx, metadata, figures := context.Background(), plainTool("extract_metadata"), plainTool("extract_figures")
	exec, _ := toolcontract.New(toolcontract.Config{Roles: []toolset.Role{{
		Name:    "analysis",
		Purpose: "Reads documents closely.",
		Tools:   []*contract.Tool{metadata, figures},
		First:   []string{"extract_metadata"},
		Choice:  choice.Any(),
	}}})
	caller := contract.Caller{ID: "agent-7", Role: "analysis"}
	conversation, _ := exec.Conversation("chat-1", caller)

	fmt.Println(conversation.Choice())
	results := conversation.Execute(ctx, "response-1", []contract.Call{{ID: "call-1", Name: "extract_metadata"}})
	fmt.Println(results[0].Text())

	conversation, _ = exec.Resume(conversation.State(), caller) // in this process or another
	fmt.Println(conversation.Choice())
	// Output:
	// tool extract_metadata
	// "extract_metadata"
	// any
}
