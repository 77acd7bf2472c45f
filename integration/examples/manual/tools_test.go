package manual_test

import (
	"context"
	"fmt"
	"log"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
	"github.com/toolcontract/toolcontract/toolset"
)

func Example_firstTool() {
	type Search struct {
		Vendor string `json:"vendor" description:"Part of the vendor's name." minLength:"2"`
		State  string `json:"state,omitempty" enum:"draft,paid"`
		Limit  int    `json:"limit" minimum:"1" maximum:"100" default:"20"`
	}
	search := contract.MustNew(contract.Spec[Search, string]{
		Name:        "search_invoices",
		Description: "Finds a vendor's invoices. Do not use it to pay one.",
		Effect:      sideeffect.ReadOnly,
		Handler: func(_ context.Context, in Search) (string, error) {
			return fmt.Sprintf("up to %d invoices of %s", in.Limit, in.Vendor), nil
		},
	})
	exec, err := toolcontract.New(toolcontract.Config{Tools: []*contract.Tool{search}})
	if err != nil {
		log.Fatal(err)
	}

	for _, arguments := range []string{
		`{"vendor":"Acme"}`,
		`{"vendor":"Acme","limit":"5"}`,
		`{"vendor":"Acme","state":"Paid"}`,
	} {
		call := contract.Call{Name: "search_invoices", Arguments: []byte(arguments)}
		result := exec.Execute(context.Background(), contract.Caller{}, call)
		if result.Err != nil {
			fmt.Println(errors.EnvelopeOf(result.Err).Violations)
			continue
		}
		fmt.Println(result.Text())
	}
	// Output:
	// "up to 20 invoices of Acme"
	// "up to 5 invoices of Acme"
	// [{/state must be one of "draft", "paid"; did you mean "paid"?}]
}

func Example_rolesAndSuggestions() {
	page := func(name, description string) *contract.Tool {
		return contract.MustNew(contract.Spec[struct{}, string]{
			Name: name, Description: description, Effect: sideeffect.ReadOnly,
			Handler: func(context.Context, struct{}) (string, error) { return "ok", nil },
		})
	}
	exec, err := toolcontract.New(toolcontract.Config{Roles: []toolset.Role{
		{Name: "finance", Tools: []*contract.Tool{page("list_salaries", "Lists salaries.")}},
		{Name: "support", Searchable: []*contract.Tool{
			page("track_parcel", "Says where a parcel is."),
			page("list_invoices", "Lists a customer's invoices."),
		}},
	}})
	if err != nil {
		log.Fatal(err)
	}
	ctx, caller := context.Background(), contract.Caller{ID: "bot", Role: "support"}

	result := exec.Execute(ctx, caller, contract.Call{Name: "list_salaries"})
	fmt.Println(errors.CodeOf(result.Err))

	conversation, err := exec.Conversation("chat-1", caller)
	if err != nil {
		log.Fatal(err)
	}
	if err := conversation.Suggest(ctx, "My parcel is late."); err != nil {
		log.Fatal(err)
	}
	for _, tool := range conversation.Tools() {
		if tool.Found {
			fmt.Println("suggested:", tool.Name)
		}
	}
	// Output:
	// unknown_tool
	// suggested: track_parcel
}
