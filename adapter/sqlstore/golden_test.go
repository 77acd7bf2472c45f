package sqlstore

import (
	"testing"

	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/internal/store/storetest"
)

func TestRequestDetailsKeepTheirStoredForm(t *testing.T) {
	// The release of format 2 wrote these bytes. A new field may add to them, and nothing may change them.
	const golden = `{"Subject":"ada+%22%C3%A9%22%00%FF","Conversation":"talk","Role":"clerk","Amends":"request-0","Needed":2,` +
		`"Votes":["bob"],"Causes":["It+is+large."],"Internal":{"Waiters":[{"Tenant":"acme","CallerID":"ann",` +
		`"Role":"clerk","Conversation":"talk+2","HasSubject":true}],"First":"request-0","Called":"pay_small",` +
		`"Scopes":["pay%3A%2A"],"ConversationKey":"conversation-key","Identity":"identity","CauseKeys":["cause-key"],` +
		`"Asked":"%7B%22n%22%3A2%7D","AmendedIntent":"amended-intent"},"ID":"request-1"}`
	storetest.RequireGolden(t, detailsOf(store.Request{
		ID: "request-1", Subject: "ada \"é\"\x00\xff", Conversation: "talk", Role: "clerk", Amends: "request-0",
		Needed: 2, Votes: []string{"bob"}, Causes: []string{"It is large."},
		RequestCall: store.RequestCall{
			Waiters: []store.Waiter{{Tenant: "acme", CallerID: "ann", Role: "clerk", Conversation: "talk 2", HasSubject: true}},
			First:   "request-0", Called: "pay_small", Scopes: []string{"pay:*"}, ConversationKey: "conversation-key",
			Identity: "identity", CauseKeys: []string{"cause-key"}, Asked: `{"n":2}`, AmendedIntent: "amended-intent",
			Positions: []string{"call"}, Parents: []store.Principal{{ID: "eve", Subject: "ada"}}, Secrets: []string{"pin"}, Grant: "grant-1",
			ApprovedBefore: []string{"sue"},
		},
	}), golden,
		`"Positions":["call"],"Parents":[{"ID":"eve","Subject":"ada"}],"Secrets":["pin"],"Grant":"grant-1",`,
		`"ApprovedBefore":["sue"],`,
	)
}
