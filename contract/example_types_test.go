package contract_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"reflect"
	"time"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func Example_tags() {
	type Search struct {
		Vendor string     `json:"vendor" description:"Part of the vendor's name." minLength:"2"`
		States []string   `json:"states,omitempty" enum:"draft,paid"`
		Since  *time.Time `json:"since"`
		Limit  int        `json:"limit" minimum:"1" maximum:"100" default:"20"`
	}
	tool := contract.MustNew(contract.Spec[Search, []string]{
		Name:    "search_invoices",
		Effect:  sideeffect.ReadOnly,
		Handler: func(context.Context, Search) ([]string, error) { return nil, nil },
	})

	var schema struct {
		Properties map[string]json.RawMessage
		Required   []string
	}
	if err := json.Unmarshal(tool.Definition().InputSchema, &schema); err != nil {
		log.Fatal(err)
	}
	for _, name := range []string{"vendor", "states", "since", "limit"} {
		fmt.Printf("%s: %s\n", name, schema.Properties[name])
	}
	fmt.Println("required:", schema.Required)
	// Output:
	// vendor: {"type":"string","description":"Part of the vendor's name.","minLength":2}
	// states: {"type":"array","items":{"type":"string","enum":["draft","paid"]}}
	// since: {"type":"string","format":"date-time"}
	// limit: {"type":"integer","minimum":1,"maximum":100,"default":20}
	// required: [vendor]
}

type Denomination string

func (Denomination) Enum() []Denomination { return []Denomination{"USD", "EUR"} }

type IBAN string

func (IBAN) JSONSchema() json.RawMessage {
	return json.RawMessage(`{"type":"string","pattern":"^[A-Z]{2}[0-9]{2}[A-Z0-9]+$"}`)
}

func Example_ownSchemas() {
	type Statement struct {
		Account  IBAN         `json:"account"`
		Currency Denomination `json:"currency"`
		Month    time.Month   `json:"month"`
	}
	tool := contract.MustNew(contract.Spec[Statement, string]{
		Name:    "get_statement",
		Effect:  sideeffect.ReadOnly,
		Handler: func(context.Context, Statement) (string, error) { return "", nil },
		Types: map[reflect.Type]json.RawMessage{
			reflect.TypeFor[time.Month](): json.RawMessage(`{"type":"integer","minimum":1,"maximum":12}`),
		},
	})

	var schema struct{ Properties map[string]json.RawMessage }
	if err := json.Unmarshal(tool.Definition().InputSchema, &schema); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s\n%s\n%s\n", schema.Properties["account"], schema.Properties["currency"], schema.Properties["month"])
	// Output:
	// {"type":"string","pattern":"^[A-Z]{2}[0-9]{2}[A-Z0-9]+$"}
	// {"type":"string","enum":["USD","EUR"]}
	// {"type":"integer","minimum":1,"maximum":12}
}

func ExampleField() {
	type Update struct {
		Note contract.Field[string] `json:"note,omitzero" maxLength:"200"`
	}
	preview := func(_ context.Context, in Update) (string, error) {
		if note, ok := in.Note.Get(); ok {
			return "set it to " + note, nil
		}
		if in.Note.IsNull() {
			return "clear it", nil
		}
		return "leave it", nil
	}
	exec, err := toolcontract.New(toolcontract.Config{Tools: []*contract.Tool{
		contract.MustNew(contract.Spec[Update, string]{Name: "preview_update", Effect: sideeffect.ReadOnly, Handler: preview}),
	}})
	if err != nil {
		log.Fatal(err)
	}

	for _, arguments := range []string{`{}`, `{"note":null}`, `{"note":"urgent"}`} {
		res := exec.Execute(context.Background(), contract.Caller{}, contract.Call{Name: "preview_update", Arguments: json.RawMessage(arguments)})
		fmt.Println(arguments, string(res.Output))
	}
	// Output:
	// {} "leave it"
	// {"note":null} "clear it"
	// {"note":"urgent"} "set it to urgent"
}
