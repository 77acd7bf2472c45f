// Command payments shows a payment that is made once, although the bank's
// answer is lost and the model tries three times.
//
// A script stands in for the model. Everything else that is printed comes from
// real calls, against a bank on loopback that deduplicates nothing.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/examples/internal/script"
	"github.com/toolcontract/toolcontract/examples/payments/bank"
)

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer) error {
	b, err := bank.Start()
	if err != nil {
		return err
	}
	defer b.Close()
	exec, err := toolcontract.New(toolcontract.Config{
		Tools:  b.Tools(),
		Store:  toolcontract.NewMemoryStore(),
		Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		return err
	}
	clerk := contract.Caller{ID: "clerk", Tenant: "shop", Scopes: []string{"payments:read", "payments:draft", "payments:submit"}}
	manager := contract.Caller{ID: "manager", Tenant: "shop", Scopes: []string{"approve:submit_payment"}}
	conversation, err := exec.Conversation("invoice-1042", clerk)
	if err != nil {
		return err
	}
	t := script.NewTranscript(out)
	model := t.Model("model", conversation)

	t.Step("An empty search is a success")
	model.Call(ctx, "search_payments", `{"payee":"Acme"}`)

	t.Step("Bad arguments are corrected in one round (validation)")
	model.Call(ctx, "create_payment_draft", `{"payee":"Acme GmbH","amount_cent":120000,"currency":"eur"}`)
	invoice := draftID(model.Call(ctx, "create_payment_draft", `{"payee":"Acme GmbH","amount_cents":120000,"currency":"EUR"}`))
	submit := fmt.Sprintf(`{"draft_id":%q,"version":1}`, invoice)

	t.Step("The account does not cover a second draft (business), so it is discarded")
	large := draftID(model.Call(ctx, "create_payment_draft", `{"payee":"Yacht Ltd","amount_cents":9900000,"currency":"EUR"}`))
	model.Call(ctx, "submit_payment", fmt.Sprintf(`{"draft_id":%q,"version":1}`, large))
	model.Call(ctx, "discard_payment_draft", fmt.Sprintf(`{"draft_id":%q}`, large))

	t.Step("The bank is down (dependency)")
	b.SetMaintenance(true)
	model.Call(ctx, "search_payments", `{"payee":"Acme"}`)
	b.SetMaintenance(false)

	t.Step("The model has the wrong version of the draft (conflict)")
	model.Call(ctx, "submit_payment", fmt.Sprintf(`{"draft_id":%q,"version":2}`, invoice))

	t.Step("The model cannot approve its own payment (authorization)")
	model.Call(ctx, "submit_payment", fmt.Sprintf(`{"draft_id":%q,"version":1,"approved":true}`, invoice))
	waiting := model.Call(ctx, "submit_payment", submit)

	t.Step("Nor can the clerk. A second person does")
	t.Say("clerk", "approves: %v", exec.Approve(ctx, clerk, waiting.Approval))
	pending, err := exec.Pending(ctx, manager)
	if err != nil {
		return err
	}
	for _, request := range pending {
		if err := exec.Approve(ctx, manager, request.ID); err != nil {
			return err
		}
		t.Say("manager", "approves: %s", request.Description)
	}

	t.Step("The bank is slow, and the call times out (unknown)")
	commit := b.HoldNextPayment()
	lost := model.Call(ctx, "submit_payment", submit)
	if lost.Operation == "" {
		return fmt.Errorf("the payment was never sent: %w", lost.Err)
	}

	t.Step("The model retries under a new call id. The bank shows no trace yet, so nothing is sent")
	model.Call(ctx, "submit_payment", submit)
	t.Say("bank", "payments made: %d", len(b.Books().Payments))

	t.Step("The bank commits late, and reconciliation finds the payment under its key")
	commit()
	t.Say("host", "reconciles %s: %s", lost.Operation, exec.Reconcile(ctx, clerk, lost.Operation).Output)
	model.Call(ctx, "submit_payment", submit)

	t.Step("The bank's own count")
	t.Say("bank", "payments made: %d", len(b.Books().Payments))
	return nil
}

// draftID reads a result as a model would. It is empty if the call failed.
func draftID(r contract.Result) string {
	var draft bank.Draft
	_ = json.Unmarshal(r.Output, &draft)
	return draft.ID
}
