// Suggest prints the tools that a model would be shown for a user's message.
// With -url it ranks by meaning too. A key for that endpoint goes in $EMBEDDINGS_KEY.
//
//	go run ./examples/suggest -message "Where is my order?"
//	go run ./examples/suggest -message "I want my money back" -url http://127.0.0.1:8081/v1/embeddings
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/examples/suggest/embeddings"
	"github.com/toolcontract/toolcontract/sideeffect"
	"github.com/toolcontract/toolcontract/toolset"
)

func main() {
	endpoint := embeddings.Endpoint{Key: os.Getenv("EMBEDDINGS_KEY")}
	flag.StringVar(&endpoint.URL, "url", "", "the `URL` of an embeddings endpoint")
	flag.StringVar(&endpoint.Model, "model", "all-MiniLM-L6-v2", "the embedding model's `name`")
	message := flag.String("message", "Where is my order?", "what the user wrote")
	flag.Parse()
	names, err := suggest(context.Background(), endpoint, *message)
	if err != nil {
		log.Fatal(err)
	}
	for _, name := range names {
		fmt.Println(name)
	}
}

// suggest returns the names of the tools that are suggested for the message.
func suggest(ctx context.Context, endpoint embeddings.Endpoint, message string) (names []string, _ error) {
	role := toolset.Role{Name: "assistant", Searchable: helpPages()}
	if endpoint.URL != "" {
		role.Embed = endpoint.Embed
	}
	exec, err := toolcontract.New(toolcontract.Config{Roles: []toolset.Role{role}})
	if err != nil {
		return nil, err
	}
	talk, err := exec.Conversation("chat", contract.Caller{Role: role.Name})
	if err != nil {
		return nil, err
	}
	if err := talk.Suggest(ctx, message); err != nil {
		return nil, err
	}
	for _, tool := range talk.Tools() {
		if tool.Found {
			names = append(names, tool.Name)
		}
	}
	return names, nil
}

// helpPages returns a tool for each page of a shop's help.
func helpPages() (tools []*contract.Tool) {
	for _, topic := range []string{
		"accounts", "careers", "cookies", "coupons", "delivery", "gifts", "invoices", "newsletters", "orders", "passwords",
		"privacy", "recycling", "refunds", "repairs", "reviews", "sizes", "stock", "stores", "vouchers", "warranties",
	} {
		tools = append(tools, contract.MustNew(contract.Spec[struct{}, string]{
			Name:        "explain_" + topic,
			Description: "Gives the link to the help page on " + topic + ".",
			Effect:      sideeffect.ReadOnly,
			Handler:     func(context.Context, struct{}) (string, error) { return "/help/" + topic, nil },
		}))
	}
	return tools
}
