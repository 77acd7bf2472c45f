package openapitool_test

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/openapitool"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
)

//go:embed testdata/payments.yaml
var document []byte

// payments refunds once for each idempotency key, and loses its first answer.
type payments struct {
	mu      sync.Mutex
	refunds map[string]string
}

func (p *payments) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := r.Header.Get("Idempotency-Key")
	if _, isKnown := p.refunds[key]; !isKnown {
		p.refunds[key] = fmt.Sprint("re_", len(p.refunds)+1)
		fmt.Println("service:", r.URL.Path, "refunds", r.PostFormValue("amount"), "for order", r.PostFormValue("metadata[order]"))
		panic(http.ErrAbortHandler)
	}
	_, _ = fmt.Fprintf(w, `{"id":%q,"status":"succeeded","charge":"ch_1"}`, p.refunds[key])
}

// A refund goes from a document through approval and a lost answer, and is made once.
func Example() {
	server := httptest.NewServer(&payments{refunds: map[string]string{}})
	defer server.Close()
	const token = "a-test-token"

	tools, err := openapitool.Import(document, openapitool.Options{
		BaseURL: server.URL,
		Prepare: func(r *http.Request) error {
			r.Header.Set("Authorization", "Bearer "+token)
			return nil
		},
		Fixed: map[string]any{"account": "acct_7"},
		Operations: map[string]openapitool.Operation{
			"createRefund": {Name: "refund", Input: []string{"charge", "amount", "metadata"}, Output: []string{"id", "status"}},
		},
		Configure: func(_ string, s *contract.Spec[json.RawMessage, json.RawMessage]) {
			s.Idempotent = true // This service honours Idempotency-Key.
		},
	})
	if err != nil {
		log.Panic(err)
	}
	exec, err := toolcontract.New(toolcontract.Config{Tools: tools, Store: toolcontract.NewMemoryStore(), Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		log.Panic(err)
	}

	ctx := context.Background()
	agent := contract.Caller{ID: "agent", Scopes: []string{"call:refund"}}
	call := contract.Call{Name: "refund", Key: "turn-1", Arguments: []byte(`{"charge":"ch_1","amount":500,"metadata":{"order":"A-17"}}`)}
	asked := exec.Execute(ctx, agent, call)
	fmt.Println("first:", errors.CodeOf(asked.Err))

	if err := exec.Approve(ctx, contract.Caller{ID: "manager", Scopes: []string{"approve:refund"}}, asked.Approval); err != nil {
		log.Panic(err)
	}
	fmt.Println("approved:", errors.CodeOf(exec.Execute(ctx, agent, call).Err))
	fmt.Println("again:", string(exec.Execute(ctx, agent, call).Output))
	// Output:
	// first: approval_required
	// service: /accounts/acct_7/refunds refunds 500 for order A-17
	// approved: outcome_unknown
	// again: {"id":"re_1","status":"succeeded"}
}

func ExampleList() {
	operations, err := openapitool.List(document)
	if err != nil {
		log.Panic(err)
	}
	for _, o := range operations {
		fmt.Println(o.Key, o.Method, o.Path, o.Err)
	}
	// Output:
	// createRefund POST /accounts/{account}/refunds <nil>
	// listRefunds GET /accounts/{account}/refunds <nil>
	// uploadReceipt POST /receipts its body is "multipart/form-data", as for a file upload, and only JSON and URL-encoded forms can be sent
}
