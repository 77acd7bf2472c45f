package contracttest_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"log/slog"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/contracttest"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func ExampleDiff() {
	before := contract.Definition{InputSchema: json.RawMessage(`{"properties": {
		"amount": {"maximum": 500}, "currency": {"enum": ["EUR"]}}}`)}
	after := contract.Definition{InputSchema: json.RawMessage(`{"properties": {
		"amount": {"maximum": 100}, "currency": {"enum": ["EUR", "USD"]}}}`)}

	for _, change := range contracttest.Diff(before, after) {
		fmt.Println(change)
	}
	// Output:
	// BREAKING: /input_schema/properties/amount/maximum: maximum changed from 500 to 100
	// compatible: /input_schema/properties/currency/enum: the value "USD" was added
}

func ExampleRecorder() {
	var recorder contracttest.Recorder
	exec, err := toolcontract.New(toolcontract.Config{Observe: recorder.Observe, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		log.Fatal(err)
	}
	exec.Execute(context.Background(), contract.Caller{ID: "ann"}, contract.Call{Name: "refund_order"})

	for _, c := range recorder.Calls() {
		fmt.Println(c.Caller.ID, c.Call.Name, errors.CodeOf(c.Result.Err))
	}
	// Output: ann refund_order unknown_tool
}

func ExampleLint() {
	type input struct {
		Tenant string `json:"tenant" description:"Whose orders to list."`
	}
	tool := contract.MustNew(contract.Spec[input, []string]{
		Name:        "list_orders",
		Description: "Lists open orders, newest first, by number.",
		Effect:      sideeffect.ReadOnly,
		Handler:     func(context.Context, input) ([]string, error) { return nil, nil },
	})

	findings := contracttest.Lint(tool.Definition())
	for _, f := range contracttest.Silence(findings, "description-no-limits:list_orders") {
		fmt.Println(f.Severity, f.Rule, f.Pointer)
		fmt.Println(f.Fix)
	}
	// Output:
	// error argument-claims-authority /input_schema/properties/tenant
	// Remove it. Read the caller with contract.CallerFrom, and ask for consent through the Executor.
}
