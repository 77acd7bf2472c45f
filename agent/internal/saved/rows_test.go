package saved

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/internal/store/storetest"
)

var (
	noon     = time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC)
	wait     = Wait{Index: 1, Code: "underway", Approval: "request-1", Operation: "operation-1"}
	turnName = TurnName{Name: "turn-1", Line: 3}
	followed = Followed{Wait: wait, Turn: turnName, Tool: "pay", Arguments: "{}", Told: "digest", IsCancelled: true, Reruns: 2}
	life     = store.Lifetime{
		Owner: "operation-1", Parent: "turn-1", Waits: []store.Wait{{Request: "request-1", Operation: "operation-1"}},
		Written: noon, Retention: time.Hour, Under: "head-1", Epoch: "epoch-1",
	}
)

func TestAHeadKeepsItsStoredForm(t *testing.T) {
	facts := Facts{Life: life, Queue: "queue-1", Due: noon, Holder: "worker-1", Wakes: 1, Erased: 2, Last: 3, Pins: []string{"pin-1"}, IsCancelling: true}
	storetest.RequireGolden(t, facts, `{"Life":{"Owner":"operation-1","Parent":"turn-1","Waits":[{"Request":"request-1","Operation":"operation-1"}],"Written":"2026-01-02T12:00:00Z","Retention":3600000000000,"Under":"head-1","Epoch":"epoch-1"},"Queue":"queue-1","Due":"2026-01-02T12:00:00Z","Holder":"worker-1","Wakes":1,"Erased":2,"Last":3,"Pins":["pin-1"],"IsCancelling":true}`)

	alarm := Alarm{Wakes: 1, At: noon}
	progress := Progress{
		ID: "chat", Caller: Caller{ID: "bot", Tenant: "shop", Role: "clerk", Scopes: []string{"pay"}, Subject: "ada"},
		Format: "provider.Gemini", Bytes: 1, Inbox: []int64{2}, Told: 3, HasNews: true, OwesAnswer: true, Steps: 4, Failures: 5, NotBefore: noon,
		Turn:     &Turn{TurnName: turnName, Waits: []Wait{wait}, Others: []Wait{wait}, Alarm: alarm, HeldSince: noon},
		Followed: []Followed{followed}, Follow: alarm, Answer: 6,
		Failure: &Failure{Kind: errors.KindBusiness, Code: "empty_reply", Message: "Nothing."}, Stopped: "cancelled",
	}
	storetest.RequireGolden(t, progress, `{"ID":"chat","Caller":{"ID":"bot","Tenant":"shop","Role":"clerk","Scopes":["pay"],"Subject":"ada"},"Format":"provider.Gemini","Bytes":1,"Inbox":[2],"Told":3,"HasNews":true,"OwesAnswer":true,"Steps":4,"Failures":5,"NotBefore":"2026-01-02T12:00:00Z","Turn":{"TurnName":{"Name":"turn-1","Line":3},"Waits":[{"Index":1,"Code":"underway","Approval":"request-1","Operation":"operation-1"}],"Others":[{"Index":1,"Code":"underway","Approval":"request-1","Operation":"operation-1"}],"Alarm":{"Wakes":1,"At":"2026-01-02T12:00:00Z"},"HeldSince":"2026-01-02T12:00:00Z"},"Followed":[{"Wait":{"Index":1,"Code":"underway","Approval":"request-1","Operation":"operation-1"},"Turn":{"Name":"turn-1","Line":3},"Tool":"pay","Arguments":"%7B%7D","Told":"digest","IsCancelled":true,"Reruns":2}],"Follow":{"Wakes":1,"At":"2026-01-02T12:00:00Z"},"Answer":6,"Failure":{"Kind":"business","Code":"empty_reply","Message":"Nothing."},"Stopped":"cancelled"}`)
}

func TestALineKeepsItsStoredForm(t *testing.T) {
	line := Line{
		Position: 2, Kind: "waited", Text: "pay: is underway", Tool: "pay", Wait: wait, Of: 1, HadEffect: true, IsTrusted: true, IsUntrusted: true,
		Messages: []json.RawMessage{[]byte(`{"role":"user"}`)}, Setting: "setting-1", Notice: "It ran.",
		Calls: []Call{{ID: "call-1", Name: "pay", Arguments: []byte(`{"cut`), Key: "key-1", Incomplete: true, Duplicate: true, Shift: 1}},
	}
	storetest.RequireGolden(t, line, `{"Position":2,"Kind":"waited","Text":"pay%3A+is+underway","Tool":"pay","Wait":{"Index":1,"Code":"underway","Approval":"request-1","Operation":"operation-1"},"Of":1,"HadEffect":true,"IsTrusted":true,"IsUntrusted":true,"Messages":["%7B%22role%22%3A%22user%22%7D"],"Calls":[{"ID":"call-1","Name":"pay","Arguments":"%7B%22cut","Key":"key-1","Incomplete":true,"Duplicate":true,"Shift":1}],"Setting":"setting-1","Notice":"It+ran."}`)
}

func TestTheEntriesUnderAHeadKeepTheirStoredForm(t *testing.T) {
	storetest.RequireGolden(t, lifeFacts{life}, `{"Life":{"Owner":"operation-1","Parent":"turn-1","Waits":[{"Request":"request-1","Operation":"operation-1"}],"Written":"2026-01-02T12:00:00Z","Retention":3600000000000,"Under":"head-1","Epoch":"epoch-1"}}`)
	storetest.RequireGolden(t, Bequest{Followed: []Followed{followed}, SubAgents: []string{"head-1"}}, `{"Followed":[{"Wait":{"Index":1,"Code":"underway","Approval":"request-1","Operation":"operation-1"},"Turn":{"Name":"turn-1","Line":3},"Tool":"pay","Arguments":"%7B%7D","Told":"digest","IsCancelled":true,"Reruns":2}],"SubAgents":["head-1"]}`)
}
