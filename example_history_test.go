package toolcontract_test

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// One bot serves many customers. The history says what it did for one of them, until that one is erased.
func ExampleExecutor_History() {
	type Coupon struct {
		Percent int `json:"percent"`
	}
	codes := map[string]bool{}
	issue := contract.MustNew(contract.Spec[Coupon, string]{
		Name:   "issue_coupon",
		Effect: sideeffect.Reversible,
		Handler: func(ctx context.Context, in Coupon) (string, error) {
			code := fmt.Sprint(contract.CallerFrom(ctx).Subject, "-", in.Percent)
			codes[code] = true
			return code, nil
		},
		Undo: func(_ context.Context, _ Coupon, code string) error {
			delete(codes, code)
			return nil
		},
	})
	exec, err := toolcontract.New(toolcontract.Config{
		Tools: []*contract.Tool{issue}, Store: toolcontract.NewMemoryStore(), Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		panic(err)
	}
	ctx := context.Background()
	bot := contract.Caller{ID: "bot", Tenant: "shop", Subject: "customer-17"}
	res := exec.Execute(ctx, bot, contract.Call{Name: "issue_coupon", Arguments: []byte(`{"percent":10}`)})

	auditor := contract.Caller{ID: "eve", Tenant: "shop", Scopes: []string{"audit:*"}}
	lastWeek := history.Query{Subject: "customer-17", From: time.Now().AddDate(0, 0, -7)}
	for event, err := range exec.History(ctx, auditor, lastWeek) {
		if err != nil {
			panic(err)
		}
		fmt.Println(event.Kind, event.Tool, event.CallerID, string(event.Arguments))
	}

	operator := contract.Caller{ID: "max", Tenant: "shop", Scopes: []string{"undo:issue_coupon", "erase"}}
	fmt.Println(exec.Undo(ctx, operator, res.Operation).Err, len(codes))
	fmt.Println(exec.Erase(ctx, operator, "customer-17"))
	// Output:
	// done issue_coupon bot {"percent":10}
	// started issue_coupon bot {"percent":10}
	// <nil> 0
	// <nil>
}
