package store_test

import (
	"testing"
	"time"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/internal/store/storetest"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// The bytes in this file are what the release of format 2 wrote. A new field may add to them, and nothing may change them.

func at(day int) time.Time { return time.Date(2026, 1, day, 4, 5, 6, 789012000, time.UTC) }

func TestRecordDetailsKeepTheirStoredForm(t *testing.T) {
	const golden = `{"Subject":"ada+%22%C3%A9%22%00%FF","Conversation":"talk","Undoes":"operation-1","UndoneBy":"operation-2",` +
		`"Atomic":true,"Internal":{"Waiters":[{"Tenant":"acme","CallerID":"ann","Role":"clerk","Conversation":"talk+2",` +
		`"HasSubject":true}],"AskedIntent":"asked-intent","Identity":"identity","Grant":"grant-1",` +
		`"Underway":{"Now":true,"Only":true,"Until":"2026-01-01T04:05:06.789012Z","For":3600000000000,` +
		`"WakeAt":"2026-01-02T04:05:06.789012Z","Children":[{"Request":"request-2","Operation":"operation-3"}]},` +
		`"ChildEffects":true,"Charges":[{"Key":"total","Amount":250,"Window":60000000000}],"Marked":true,` +
		`"Vouched":["digest"]}}`
	storetest.RequireGolden(t, store.RecordDetails{
		Subject: "ada \"é\"\x00\xff", Conversation: "talk", Undoes: "operation-1", UndoneBy: "operation-2", Atomic: true, Secrets: []string{"pin"},
		SpentKeys: 2, Retention: time.Hour,
		RecordProgress: store.RecordProgress{
			Waiters:     []store.Waiter{{Tenant: "acme", CallerID: "ann", Role: "clerk", Conversation: "talk 2", HasSubject: true}},
			Unaware:     []store.Waiter{{Tenant: "acme", CallerID: "bob", Role: "clerk", Conversation: "c", HasSubject: true}},
			AskedIntent: "asked-intent", Identity: "identity", Grant: "grant-1",
			Underway: store.Underway{
				Now: true, Only: true, Until: at(1), For: time.Hour, WakeAt: at(2),
				Children: []store.Wait{{Request: "request-2", Operation: "operation-3"}},
			},
			Began: at(3), BeganIdempotent: true,
			ChildEffects: true, Charges: []store.Amount{{Key: "total", Value: 250, Window: time.Minute, At: at(4)}},
			Marked: true, Vouched: []string{"digest"},
		},
	}, golden,
		`"Secrets":["pin"],`, `,"At":"2026-01-04T04:05:06.789012Z"`,
		`"Began":"2026-01-03T04:05:06.789012Z","BeganIdempotent":true,`,
		`"SpentKeys":2,"Retention":3600000000000,`,
		`"Unaware":[{"Tenant":"acme","CallerID":"bob","Role":"clerk","Conversation":"c","HasSubject":true}],`,
	)
}

func TestARequestKeepsItsStoredForm(t *testing.T) {
	const golden = `{"ID":"request-1","Intent":"intent","Tool":"pay","Tenant":"acme","CallerID":"ann","Role":"clerk",` +
		`"Subject":"ada+%22%C3%A9%22%00%FF","Conversation":"talk","Arguments":"%7B%22n%22%3A1%7D",` +
		`"Description":"Pay+1+%2B+1%25.","Consent":"approval","Needed":2,"Votes":["bob"],"Causes":["It+is+large."],` +
		`"Amends":"request-0","ReplacedBy":"request-2","Internal":{"Waiters":[{"Tenant":"acme","CallerID":"ann",` +
		`"Role":"clerk","Conversation":"talk+2","HasSubject":true}],"First":"request-0","Called":"pay_small",` +
		`"Scopes":["pay%3A%2A"],"ConversationKey":"conversation-key","Identity":"identity","CauseKeys":["cause-key"],` +
		`"Asked":"%7B%22n%22%3A2%7D","AmendedIntent":"amended-intent"},"State":"spent","Approver":"max",` +
		`"Reason":"Fine.","ValidUntil":"2026-01-01T04:05:06.789012Z","Operation":"operation-1","Attempt":"attempt.1",` +
		`"Since":"2026-01-02T04:05:06.789012Z","TTL":3600000000000,"Version":3,"AsOf":"2026-01-03T04:05:06.789012Z"}`
	storetest.RequireGolden(t, store.Request{
		ID: "request-1", Intent: "intent", Tool: "pay", Tenant: "acme", CallerID: "ann", Role: "clerk",
		Subject: "ada \"é\"\x00\xff", Conversation: "talk", Arguments: []byte(`{"n":1}`), Description: "Pay 1 + 1%.",
		Consent: sideeffect.Approval, Needed: 2, Votes: []string{"bob"}, Causes: []string{"It is large."},
		Amends: "request-0", ReplacedBy: "request-2",
		State: approval.Spent, Approver: "max", Reason: "Fine.", ValidUntil: at(1), Operation: "operation-1", Attempt: "attempt.1",
		Since: at(2), TTL: time.Hour, Version: 3, AsOf: at(3),
		RequestCall: store.RequestCall{
			Waiters: []store.Waiter{{Tenant: "acme", CallerID: "ann", Role: "clerk", Conversation: "talk 2", HasSubject: true}},
			First:   "request-0", Called: "pay_small", Scopes: []string{"pay:*"}, ConversationKey: "conversation-key",
			Identity: "identity", CauseKeys: []string{"cause-key"}, Asked: `{"n":2}`, AmendedIntent: "amended-intent",
			Positions: []string{"call"}, Parents: []store.Principal{{ID: "eve", Subject: "ada"}}, Secrets: []string{"pin"}, Grant: "grant-1",
			ApprovedBefore: []string{"sue"},
		},
	}, golden,
		`"Positions":["call"],"Parents":[{"ID":"eve","Subject":"ada"}],"Secrets":["pin"],"Grant":"grant-1",`,
		`"ApprovedBefore":["sue"],`,
	)
}

func TestAGrantKeepsItsStoredForm(t *testing.T) {
	const golden = `{"ID":"grant-1","Request":"request-1","Approver":"max","Tool":"pay","Tenant":"acme","CallerID":"ann",` +
		`"Subject":"ada","Description":"Pay+1.","Arguments":"%7B%22n%22%3A1%7D","Ignores":["note"],` +
		`"Consent":"confirmation","Uses":5,"Left":4,"Expires":"2026-01-01T04:05:06.789012Z"}`
	storetest.RequireGolden(t, store.Grant{
		ID: "grant-1", Request: "request-1", Approver: "max", Tool: "pay", Tenant: "acme", CallerID: "ann", Subject: "ada",
		Description: "Pay 1.", Arguments: []byte(`{"n":1}`), Ignores: []string{"note"}, Consent: sideeffect.Confirmation,
		Uses: 5, Left: 4, Expires: at(1),
	}, golden)
}
