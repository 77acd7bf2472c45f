package main

import (
	"context"
	"encoding/json"
	"strings"
	"sync/atomic"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/sideeffect"
)

type account struct {
	ID int `json:"id" minimum:"1"`
}

type tree struct {
	Children []tree `json:"children"`
}

type payment struct {
	Cents int `json:"cents"`
}

type tally struct {
	Payments  int32 `json:"payments"`
	Cancelled int32 `json:"cancelled"`
}

// clientTools are those that client.mjs and client.py call. Most have a schema that, listed
// as it is, would make that client refuse the whole listing.
func clientTools() []*contract.Tool {
	var payments, cancelled atomic.Int32
	return []*contract.Tool{
		read("account", contract.Spec[account, account]{Handler: func(_ context.Context, in account) (account, error) { return in, nil }}),
		read("booleans", contract.Spec[json.RawMessage, json.RawMessage]{
			InputSchema:  []byte(`{"properties":{"any":true,"never":false}}`),
			OutputSchema: []byte(`{"type":"object","properties":{"any":true}}`),
			Handler:      echo,
		}),
		read("go_pattern", contract.Spec[json.RawMessage, json.RawMessage]{
			InputSchema:  []byte(`{}`),
			OutputSchema: []byte(`{"type":"object","properties":{"code":{"type":"string","pattern":"(?i)^a\\-b$"}}}`),
			Handler:      echo,
		}),
		read("forest", contract.Spec[none, []tree]{Handler: func(context.Context, none) ([]tree, error) { return []tree{{Children: []tree{{}}}}, nil }}),
		read("export", contract.Spec[none, string]{Handler: func(ctx context.Context, _ none) (string, error) {
			contract.ReportProgress(ctx, contract.Progress{})
			return strings.Repeat("x", 5_000_000), nil
		}}),
		read("word", contract.Spec[none, string]{Handler: func(context.Context, none) (string, error) { return "hello", nil }}),
		read("nothing", contract.Spec[none, *account]{Handler: func(context.Context, none) (*account, error) { return nil, nil }}),
		read("wait", contract.Spec[none, none]{Handler: func(ctx context.Context, _ none) (none, error) {
			contract.ReportProgress(ctx, contract.Progress{})
			<-ctx.Done()
			cancelled.Add(1)
			return none{}, ctx.Err()
		}}),
		read("tally", contract.Spec[none, tally]{Handler: func(context.Context, none) (tally, error) { return tally{payments.Load(), cancelled.Load()}, nil }}),
		contract.MustNew(contract.Spec[payment, payment]{
			Name: "pay", Description: "Pays.", Effect: sideeffect.Irreversible, Scopes: []string{"pay"},
			Consent: func(in payment) sideeffect.Consent {
				switch {
				case in.Cents < 100:
					return sideeffect.NoConsent
				case in.Cents < 10_000:
					return sideeffect.Confirmation
				}
				return sideeffect.Approval
			},
			Handler: func(_ context.Context, in payment) (payment, error) {
				payments.Add(1)
				return in, nil
			},
		}),
	}
}
