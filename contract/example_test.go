package contract_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

type StockQuery struct {
	SKU string `json:"sku" description:"The article." pattern:"^[A-Z]{3}$"`
}

type Stock struct {
	Count int `json:"count"`
}

// Warehouse is an existing service, with methods of the usual shapes.
type Warehouse struct{}

func (Warehouse) Stock(_ context.Context, q StockQuery) (Stock, error) {
	if q.SKU != "TEA" {
		return Stock{}, sql.ErrNoRows
	}
	return Stock{12}, nil
}
func (Warehouse) Shelf(tenant, sku string) string       { return tenant + "/" + strings.ToLower(sku) }
func (Warehouse) Orders(context.Context) ([]int, error) { return nil, nil }
func (Warehouse) Reserve(context.Context, string) error { return nil }

func printCall(tool *contract.Tool, arguments string) {
	exec, _ := toolcontract.New(toolcontract.Config{Tools: []*contract.Tool{tool}, Logger: slog.New(slog.DiscardHandler)})
	call := contract.Call{Name: tool.Definition().Name, Arguments: []byte(arguments)}
	fmt.Println(exec.Execute(context.Background(), contract.Caller{ID: "clerk", Tenant: "shop"}, call).Text())
}

// A func(ctx, In) (Out, error) is wrapped as it is, and Classify says what its errors mean.
func ExampleNew() {
	var warehouse Warehouse
	tool, err := contract.New(contract.Spec[StockQuery, Stock]{
		Name:        "get_stock",
		Description: "Counts an article's stock. Do not use it to reserve any.",
		Effect:      sideeffect.ReadOnly,
		Handler:     warehouse.Stock,
		Classify: func(err error) *errors.Error {
			if errors.Is(err, sql.ErrNoRows) {
				return errors.Business("no_article", "There is no such article.")
			}
			return nil
		},
	})
	if err != nil {
		panic(err)
	}
	printCall(tool, `{"sku":"TEA"}`)
	printCall(tool, `{"sku":"OIL"}`)
	// Output:
	// {"count":12}
	// {"error":{"kind":"business","code":"no_article","message":"There is no such article.","next":"do_not_retry"}}
}

// Other shapes fit with a closure.
func ExampleMustNew_shapes() {
	var warehouse Warehouse

	// Positional arguments, no context and no error. The tenant comes from the caller, never the model.
	shelf := contract.MustNew(contract.Spec[StockQuery, string]{
		Name: "find_shelf", Effect: sideeffect.ReadOnly,
		Handler: func(ctx context.Context, q StockQuery) (string, error) {
			return warehouse.Shelf(contract.CallerFrom(ctx).Tenant, q.SKU), nil
		},
	})
	// No input. An empty collection is a success.
	orders := contract.MustNew(contract.Spec[struct{}, []int]{
		Name: "list_orders", Effect: sideeffect.ReadOnly,
		Handler: func(ctx context.Context, _ struct{}) ([]int, error) { return warehouse.Orders(ctx) },
	})
	// No output.
	reserve := contract.MustNew(contract.Spec[StockQuery, struct{}]{
		Name: "reserve_article", Effect: sideeffect.Reversible, Recovery: "A reservation lapses in an hour.",
		Handler: func(ctx context.Context, q StockQuery) (struct{}, error) {
			return struct{}{}, warehouse.Reserve(ctx, q.SKU)
		},
	})
	// Raw JSON, under a schema of your own.
	echo := contract.MustNew(contract.Spec[json.RawMessage, json.RawMessage]{
		Name: "echo", Effect: sideeffect.ReadOnly,
		InputSchema: []byte(`{"type":"object","required":["n"]}`),
		Handler:     func(_ context.Context, in json.RawMessage) (json.RawMessage, error) { return in, nil },
	})

	printCall(shelf, `{"sku":"TEA"}`)
	printCall(orders, ``)
	printCall(reserve, `{"sku":"TEA"}`)
	printCall(echo, `{"n":9007199254740993}`)
	// Output:
	// "shop/tea"
	// []
	// {}
	// {"n":9007199254740993}
}

func ExampleAttach() {
	report := contract.MustNew(contract.Spec[struct{}, Stock]{
		Name: "count_stock", Effect: sideeffect.ReadOnly,
		Handler: func(ctx context.Context, _ struct{}) (Stock, error) {
			contract.ReportProgress(ctx, contract.Progress{Done: 1, Total: 2, Message: "Counting"})
			contract.Attach(ctx, contract.Text("Aisle 4 was closed."), contract.Link("file:///stock.csv", "stock.csv"))
			return Stock{12}, nil
		},
	})
	printCall(report, `{}`)
	// Output:
	// {"count":12}
	//
	// Aisle 4 was closed.
	//
	// Link: stock.csv <file:///stock.csv>
}
