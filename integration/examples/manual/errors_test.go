package manual_test

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"log"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func Example_classifyingErrors() {
	type Order struct {
		ID string `json:"id"`
	}
	hold := contract.MustNew(contract.Spec[Order, string]{
		Name: "hold_order", Effect: sideeffect.Reversible, Recovery: "Lift the hold.",
		Handler: func(_ context.Context, order Order) (string, error) {
			if order.ID == "missing" {
				return "", sql.ErrNoRows
			}
			return "", io.ErrUnexpectedEOF // The connection dropped.
		},
		Classify: func(err error) *errors.Error {
			if errors.Is(err, sql.ErrNoRows) {
				return errors.Business("no_order", "There is no such order.")
			}
			return nil
		},
	})
	exec, err := toolcontract.New(toolcontract.Config{Tools: []*contract.Tool{hold}})
	if err != nil {
		log.Fatal(err)
	}
	ctx, caller := context.Background(), contract.Caller{ID: "bot"}

	call := contract.Call{Name: "hold_order", Arguments: []byte(`{"id":"missing"}`)}
	refusal := errors.EnvelopeOf(exec.Execute(ctx, caller, call).Err)
	fmt.Println(refusal.Kind, refusal.Code, refusal.Next)

	call.Arguments = []byte(`{"id":"A-17"}`)
	failure := errors.EnvelopeOf(exec.Execute(ctx, caller, call).Err)
	fmt.Println(failure.Kind, failure.Code, failure.Next)
	// Output:
	// business no_order do_not_retry
	// unknown outcome_unknown do_not_retry
}
