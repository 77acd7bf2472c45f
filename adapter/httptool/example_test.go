package httptool_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/httptool"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func ExampleNew() {
	api := http.NewServeMux() // The service that you already have.
	api.HandleFunc("GET /orders/{id}", func(w http.ResponseWriter, r *http.Request) {
		if r.PathValue("id") != "A-17" {
			http.Error(w, "no such order", http.StatusNotFound)
			return
		}
		_, _ = fmt.Fprint(w, `{"status":"shipped","internal_note":"slow payer"}`)
	})

	type Query struct {
		ID string `json:"id" description:"The order's number."`
	}
	type Order struct {
		Status string `json:"status"`
	}
	getOrder := contract.MustNew(contract.Spec[Query, Order]{
		Name:        "get_order",
		Description: "Gives the status of one order.",
		Effect:      sideeffect.ReadOnly,
		Handler:     httptool.MustNew[Query, Order](httptool.Endpoint{Method: "GET", URL: "/orders/{id}", Handler: api}),
	})

	exec, err := toolcontract.New(toolcontract.Config{Tools: []*contract.Tool{getOrder}})
	if err != nil {
		log.Fatal(err)
	}
	for _, arguments := range []string{`{"id":"A-17"}`, `{"id":"B-2"}`} {
		call := contract.Call{Name: "get_order", Arguments: json.RawMessage(arguments)}
		fmt.Println(exec.Execute(context.Background(), contract.Caller{}, call).Text())
	}
	// Output:
	// {"status":"shipped"}
	// {"error":{"kind":"business","code":"http_404","message":"The service answered 404 Not Found. It says: no such order","next":"do_not_retry"}}
}

func ExampleFetcher() {
	fetcher, err := httptool.NewFetcher(httptool.FetchRules{
		Hosts:        []string{"docs.example.com", "*.example.org"},
		Extensions:   []string{".md", ".pdf"},
		ContentTypes: []string{"text/*", "application/pdf"},
		MaxBytes:     1 << 20,
	})
	if err != nil {
		log.Fatal(err)
	}

	// Fetch(ctx, url) makes the same check, and then reads the document.
	fmt.Println(fetcher.Check("https://docs.example.com/guide.md"))
	fmt.Println(fetcher.Check("https://docs.example.net/guide.md"))
	// Output:
	// <nil>
	// validation (host_not_allowed): The host "docs.example.net" is not allowed. These are: docs.example.com, *.example.org.
}
