package otelcontract_test

import (
	"context"
	"fmt"
	"log"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/otelcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func ExampleObserver() {
	tools := []*contract.Tool{contract.MustNew(contract.Spec[struct{}, string]{
		Name:        "get_status",
		Description: "Says whether the service is up.",
		Effect:      sideeffect.ReadOnly,
		Handler:     func(context.Context, struct{}) (string, error) { return "up", nil },
	})}

	observe, err := otelcontract.Observer(otelcontract.Options{Tools: tools})
	if err != nil {
		log.Fatal(err)
	}
	exec, err := toolcontract.New(toolcontract.Config{Tools: tools, Observe: observe})
	if err != nil {
		log.Fatal(err)
	}

	// The span "execute_tool get_status" goes to the global provider.
	fmt.Println(exec.Execute(context.Background(), contract.Caller{}, contract.Call{Name: "get_status"}).Text())
	// Output: "up"
}
