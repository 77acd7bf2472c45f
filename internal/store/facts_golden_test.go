package store_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/internal/store/storetest"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// Unless a test says otherwise, its bytes are what the release of format 2 wrote. Nothing may change them.

const (
	lifeOfFormat2 = `{"Owner":"operation-1","Parent":"turn-1","Waits":[{"Request":"request-1","Operation":"operation-2"}]}`
	addedToLife   = `,"Written":"2026-01-02T04:05:06.789012Z","Retention":3600000000000,"Under":"entry-1","Epoch":"epoch-1"`
)

func life() store.Lifetime {
	return store.Lifetime{
		Owner: "operation-1", Parent: "turn-1", Waits: []store.Wait{{Request: "request-1", Operation: "operation-2"}},
		Written: at(2), Retention: time.Hour, Under: "entry-1", Epoch: "epoch-1",
	}
}

func TestKeyFactsKeepTheirStoredForm(t *testing.T) {
	const golden = `{"Life":` + lifeOfFormat2 + `,"Intent":"intent","Waited":"request-1","Kept":"request-2",` +
		`"Turn":"turn-1","Operation":"operation-1","Final":true,"Kind":"business","Code":"declined"}`
	storetest.RequireGolden(t, store.KeyFacts{
		Life: life(), Intent: "intent", Waited: "request-1", Kept: "request-2",
		Turn: "turn-1", Operation: "operation-1", Final: true, Kind: errors.KindBusiness, Code: "declined",
	}, golden, addedToLife)
}

func TestIdentityFactsKeepTheirStoredForm(t *testing.T) {
	const golden = `{"Open":[{"Holder":"holder","Intent":"intent"}],"Denied":"approval","DeniedApprovers":2,"DeniedUntil":"2026-01-01T04:05:06.789012Z"}`
	storetest.RequireGolden(t, store.IdentityFacts{
		Open: []store.OpenRequest{{Holder: "holder", Intent: "intent"}}, Denied: sideeffect.Approval, DeniedApprovers: 2, DeniedUntil: at(1),
	}, golden)
}

func TestEndedFactsKeepTheirStoredForm(t *testing.T) {
	const golden = `{"Life":` + lifeOfFormat2 + `,"Ending":{"State":"replaced","At":"2026-01-01T04:05:06.789012Z","By":"request-2","IsAmendment":true}}`
	storetest.RequireGolden(t, store.EndedFacts{
		Life: life(), Ending: store.Ending{State: approval.Replaced, At: at(1), By: "request-2", IsAmendment: true},
	}, golden, addedToLife)
}

func TestGrantFactsKeepTheirStoredForm(t *testing.T) {
	const golden = `{"Grant":{"ID":"grant-1","Request":"request-1","Approver":"max","Tool":"pay","Tenant":"acme","CallerID":"ann",` +
		`"Subject":"ada","Description":"Pay+1.","Arguments":"%7B%22n%22%3A1%7D","Ignores":["note"],` +
		`"Consent":"confirmation","Uses":5,"Left":4,"Expires":"2026-01-01T04:05:06.789012Z"},"Revoked":true}`
	storetest.RequireGolden(t, store.GrantFacts{Revoked: true, Grant: store.Grant{
		ID: "grant-1", Request: "request-1", Approver: "max", Tool: "pay", Tenant: "acme", CallerID: "ann", Subject: "ada",
		Description: "Pay 1.", Arguments: []byte(`{"n":1}`), Ignores: []string{"note"}, Consent: sideeffect.Confirmation,
		Uses: 5, Left: 4, Expires: at(1),
	}}, golden)
}

func TestLinkFactsKeepTheirStoredForm(t *testing.T) {
	storetest.RequireGolden(t, store.LinkFacts{Life: life(), Intent: "intent"}, `{"Life":`+lifeOfFormat2+`,"Intent":"intent"}`, addedToLife)
}

func TestALifetimeOfFormat2IsReadThoughItNamesTheRecordThatItKeeps(t *testing.T) {
	const stored = `{"Life":{"Owner":"operation-1","Parent":"turn-1","Waits":[{"Request":"request-1","Operation":"operation-2"}],"Keeps":"operation-3"}}`
	var facts store.PositionFacts
	require.NoError(t, store.Decode([]byte(stored), &facts))
	require.Equal(t, lifeOfFormat2, string(store.Encode(facts.Life)))
}

func TestAnAnswerKeepsItsStoredForm(t *testing.T) {
	const golden = `{"Message":"Too+much.","Next":"retry_later","Violations":[{"pointer":"%2Fn","message":"Is+large."}],` +
		`"Omitted":2,"RetryAfter":1000000000,"Amended":"%7B%22n%22%3A1%7D"}`
	storetest.RequireGolden(t, store.Answer{
		Message: "Too much.", Next: errors.NextRetryLater, Violations: []errors.Violation{{Pointer: "/n", Message: "Is large."}},
		Omitted: 2, RetryAfter: time.Second, Operation: "operation-1", Approval: "request-1",
		Amended: `{"n":1}`, Repairs: []store.Repair{{Pointer: "/m", Message: "Was unknown.", Dropped: true}},
		Arguments: []byte(`{"n":2}`), Output: []byte(`"ok"`), Content: []byte(`[]`), Vouched: []string{"digest"},
	}, golden,
		`"Operation":"operation-1","Approval":"request-1",`,
		`,"Repairs":[{"Pointer":"%2Fm","Message":"Was+unknown.","Dropped":true}]`,
		`,"Arguments":"%7B%22n%22%3A2%7D","Output":"%22ok%22","Content":"%5B%5D","Vouched":["digest"]`,
	)
}

// Format 3 brought these.
func TestTheJournalKeepsItsStoredForm(t *testing.T) {
	const storedVerdict = `"Verdict":{"Kind":"business","Code":"declined","Next":"stop","Operation":"earlier","Marked":true}`
	storedLife := `"Life":` + lifeOfFormat2[:len(lifeOfFormat2)-1] + addedToLife + `}`
	verdict := store.Verdict{Kind: errors.KindBusiness, Code: "declined", Next: errors.NextStop, Operation: "earlier", Marked: true}

	storetest.RequireGolden(t, store.PositionFacts{
		Life: life(), Call: "call", Tool: "pay", Scopes: []string{"pay:*"}, IsWrite: true, Request: "intent",
		Operation: "operation-1", Releases: 2, IsAnswered: true, Verdict: verdict,
	}, `{`+storedLife+`,"Call":"call","Tool":"pay","Scopes":["pay%3A%2A"],"IsWrite":true,"Request":"intent",`+
		`"Operation":"operation-1","Releases":2,"IsAnswered":true,`+storedVerdict+`}`)
	storetest.RequireGolden(t, store.ReleasedFacts{Life: life(), Verdict: verdict}, `{`+storedLife+`,`+storedVerdict+`}`)
	storetest.RequireGolden(t, store.MarkFacts{Turn: "turn-1"}, `{"Turn":"turn-1"}`)
	require.Equal(t, "operation-1 2", store.ReleasedName("operation-1", 2))
}

func TestAFailureIsStoredWholeButForItsCause(t *testing.T) {
	failure := &errors.Error{
		Kind: errors.KindBusiness, Code: "declined", Message: "Too much.", Next: errors.NextRetryLater,
		Violations: []errors.Violation{{Pointer: "/n", Message: "Is large."}}, Omitted: 2, RetryAfter: time.Second,
	}
	require.Equal(t, failure, store.JoinFailure(store.SplitFailure(failure.Wrap(errors.New("a secret")))))
	require.Nil(t, store.JoinFailure(store.Verdict{Marked: true}, store.Answer{}))
}

// Pauses came with format 3.
func TestAPauseKeepsItsStoredForm(t *testing.T) {
	const golden = `{"Tool":"pay","Operator":"max","Reason":"Bank+down.","Since":"2026-01-01T04:05:06.789012Z"}`
	pause := store.Pause{Tool: "pay", Operator: "max", Reason: "Bank down.", Since: at(1)}
	require.Equal(t, golden, string(pause.Put(store.Entry{}).Personal))
	require.Equal(t, "paused "+store.TenantKey("acme")+" pay", store.PauseKey("acme", "pay"))
}
