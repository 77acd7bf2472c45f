package eino

import (
	"testing"
	"time"

	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/internal/store/storetest"
)

func TestAConversationKeepsItsStoredForm(t *testing.T) {
	life := store.Lifetime{
		Owner: "operation-1", Parent: "turn-1", Waits: []store.Wait{{Request: "request-1", Operation: "operation-1"}},
		Written: time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC), Retention: time.Hour, Under: "head-1", Epoch: "epoch-1",
	}
	storetest.RequireGolden(t, facts{Life: life, Receipts: []string{"receipt-1"}, Pin: "pin-1"}, `{"Life":{"Owner":"operation-1","Parent":"turn-1","Waits":[{"Request":"request-1","Operation":"operation-1"}],"Written":"2026-01-02T12:00:00Z","Retention":3600000000000,"Under":"head-1","Epoch":"epoch-1"},"Receipts":["receipt-1"],"Pin":"pin-1"}`)

	personal := content{
		State: []byte("state"), Transcript: []byte("\xffgob"), Turn: "turn-1", Checkpoint: []byte("checkpoint"),
		Inbox: []unread{{Text: "Pay Zoë.", IsTrusted: true, IsUntrusted: true}},
	}
	storetest.RequireGolden(t, personal, `{"State":"c3RhdGU=","Transcript":"/2dvYg==","Inbox":[{"Text":"Pay+Zo%C3%AB.","IsTrusted":true,"IsUntrusted":true}],"Turn":"turn-1","Checkpoint":"Y2hlY2twb2ludA=="}`)
}
