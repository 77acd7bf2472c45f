package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/sideeffect"
)

type invoice struct {
	Customer string `json:"customer" minLength:"1" maxLength:"100"`
	Currency string `json:"currency" enum:"EUR,USD,GBP"`
	DueDays  int    `json:"due_days" minimum:"0" maximum:"365"`
	Memo     string `json:"memo,omitempty" maxLength:"500"`
	Lines    []line `json:"lines" minItems:"1" maxItems:"1000"`
}

type line struct {
	SKU       string `json:"sku" minLength:"1" maxLength:"40"`
	Quantity  int    `json:"quantity" minimum:"1"`
	UnitCents int64  `json:"unit_cents" minimum:"0"`
}

type total struct {
	Customer string `json:"customer"`
	Currency string `json:"currency"`
	Cents    int64  `json:"cents" minimum:"0"`
}

func sum(_ context.Context, in invoice) (total, error) {
	out := total{Customer: in.Customer, Currency: in.Currency}
	for _, l := range in.Lines {
		out.Cents += int64(l.Quantity) * l.UnitCents
	}
	return out, nil
}

// The lines of the small and the large invoice: 227 bytes and 4.2 KB.
const smallLines, largeLines = 2, 78

func document(lines int) []byte {
	in := invoice{Customer: "Acme Trading GmbH", Currency: "EUR", DueDays: 30, Memo: "Order 2026-114, spare parts, second half"}
	for i := range lines {
		in.Lines = append(in.Lines, line{fmt.Sprintf("SKU-%06d", i), 1 + i%9, int64(1250 + i)})
	}
	return must(json.Marshal(in))
}

func newSpec(name string, effect sideeffect.Class) contract.Spec[invoice, total] {
	return contract.Spec[invoice, total]{Name: name, Description: "Adds up an invoice.", Effect: effect, Recovery: "Void it.", Handler: sum}
}

func newTool(name string, effect sideeffect.Class) *contract.Tool {
	return contract.MustNew(newSpec(name, effect))
}

var unshared int

// unsharedTools stands in for tools that each have types of their own: schemas are not shared between different limits.
func unsharedTools(n int) (tools []*contract.Tool) {
	for range n {
		unshared++
		spec := newSpec(fmt.Sprint("other_", unshared), sideeffect.ReadOnly)
		spec.MaxSchemaBytes = 1<<20 + unshared
		tools = append(tools, contract.MustNew(spec))
	}
	return tools
}

// newTools returns n tools, of which the last is "sum".
func newTools(n int, effect sideeffect.Class) (tools []*contract.Tool) {
	for i := 1; i < n; i++ {
		tools = append(tools, newTool(fmt.Sprint("other_", i), effect))
	}
	return append(tools, newTool("sum", effect))
}

// quiet returns an Executor that logs nothing, so that writes and refusals time no log handler.
func quiet(c toolcontract.Config) *toolcontract.Executor {
	c.Logger = slog.New(slog.DiscardHandler)
	return must(toolcontract.New(c))
}

func execute(exec *toolcontract.Executor, key string, arguments []byte) contract.Result {
	return exec.Execute(context.Background(), contract.Caller{ID: "clerk"}, contract.Call{ID: "call_1", Name: "sum", Arguments: arguments, Key: key})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
