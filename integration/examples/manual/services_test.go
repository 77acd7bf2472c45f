package manual_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/openapitool"
	"github.com/toolcontract/toolcontract/adapter/prototool"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func Example_grpcMethod() {
	server := health.NewServer() // gRPC's own health service stands in for yours.
	server.SetServingStatus("billing", healthpb.HealthCheckResponse_SERVING)

	check, err := prototool.New(contract.Spec[*healthpb.HealthCheckRequest, *healthpb.HealthCheckResponse]{
		Name: "check_health", Description: "Says whether a service is up.", Effect: sideeffect.ReadOnly,
		Handler: server.Check,
	})
	if err != nil {
		log.Fatal(err)
	}
	exec, err := toolcontract.New(toolcontract.Config{Tools: []*contract.Tool{check}})
	if err != nil {
		log.Fatal(err)
	}
	call := contract.Call{Name: "check_health", Arguments: []byte(`{"service":"billing"}`)}
	fmt.Println(exec.Execute(context.Background(), contract.Caller{}, call).Text())

	call.Arguments = []byte(`{"service":"shipping"}`) // The server answers NotFound.
	fmt.Println(errors.KindOf(exec.Execute(context.Background(), contract.Caller{}, call).Err))
	// Output:
	// {"status":"SERVING"}
	// business
}

func Example_openAPIOperation() {
	const document = `
openapi: 3.1.0
info: {title: Shop, version: "1"}
paths:
  /orders/{id}:
    get:
      operationId: getOrder
      summary: Gives one order.
      parameters: [{name: id, in: path, required: true, schema: {type: string}}]
      responses:
        "200":
          description: The order.
          content:
            application/json:
              schema: {type: object, properties: {status: {type: string}, note: {type: string}}}
`
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprint(w, `{"status":"shipped","note":"slow payer"}`)
	}))
	defer shop.Close()

	tools, err := openapitool.Import([]byte(document), openapitool.Options{
		BaseURL:    shop.URL,
		Operations: map[string]openapitool.Operation{"getOrder": {Name: "get_order", Output: []string{"status"}}},
	})
	if err != nil {
		log.Panic(err)
	}
	exec, err := toolcontract.New(toolcontract.Config{Tools: tools})
	if err != nil {
		log.Panic(err)
	}
	call := contract.Call{Name: "get_order", Arguments: []byte(`{"id":"A-17"}`)}
	fmt.Println(exec.Execute(context.Background(), contract.Caller{}, call).Text())
	// Output: {"status":"shipped"}
}
