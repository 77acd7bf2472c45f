package sqlstore

import (
	"encoding/base64"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func goldenKeyring(t *testing.T) keyring {
	k, err := newKeyring(settings{keys: [][32]byte{{1, 2, 3}}, hasKeys: true})
	require.NoError(t, err)
	return k
}

func goldenRows() (store.Record, store.Request, store.Entry, store.Event) {
	record := store.Record{
		ID: "operation-1", Keys: []string{"key"}, Intent: "intent", Open: true, Parent: "operation-0",
		Tool: "pay", Tenant: "acme", CallerID: "ann", Role: "clerk", Scopes: []string{"pay:*"}, Arguments: []byte(`{"n":1}`),
		RecordDetails: store.RecordDetails{Subject: "ada"},
		State:         idempotency.Done, Attempt: "attempt", Releases: 2, WasUnknown: true, LeaseEnd: time.UnixMicro(3), TTL: time.Hour,
		Output: []byte(`{"n":2}`), Content: []byte(`[]`), Approval: "request-1", Approver: "max", Note: "Found.", Permanent: true,
	}
	request := store.Request{
		ID: "request-1", Intent: "intent", Tool: "pay", Tenant: "acme", CallerID: "ann", Subject: "ada", Consent: sideeffect.Approval,
		Arguments: []byte(`{"n":1}`), Description: "Pay 1.", Reason: "Fine.",
		State: approval.Spent, Approver: "max", Operation: "operation-1", Attempt: "attempt", TTL: time.Hour,
	}
	entry := store.Entry{Key: "grant 1", SubjectKey: "subject-key", Keeps: "operation-1", Facts: []byte(`{}`), Personal: []byte("Hello.")}
	event := store.Event{Event: history.Event{Kind: history.Done, Tool: "pay", Operation: "operation-1", Subject: "ada", Reason: "Fine."}}
	return record, request, entry, event
}

// Format 3 wrote these ciphertexts, so every later release must decrypt them.
func TestEncryptedRowsKeepTheirStoredForm(t *testing.T) {
	const (
		recordDetails = "9k5kMvmsa4F2NPE1GqyOGqPBq0XJcyXzIQATplxO/6xxB3rZKhAK7PsdH8DpIlLO9NATzrmpDQL/uuQ2Vw=="
		recordContent = "yhuz0XXefYuWpvWS0ourd89BWEPZedMB8/xixE3nj7IUU3fEL+eXIeDcrhuspgw57mHBVDTucp+T0L1cSUFvbw96ByBneSXVQuxx4w9X0ihaBKU="
		requestAll    = "9aP/EyYd9J8JYB62y7OhVxudU9SVdkTbmvbVKSjMRj6WE93Re/JDDoGUvwM1zXFI+0KZP1SMFlrCm+c8JpCOPwlNdvz2A+B+0SVaoHxeduN6u3xzgdG4hKnGLpOg6gVsd10O4g=="
		entryPersonal = "Lzywo1Iihhp7Y9+dYPVJxRmOii5ZQIw+YJI46KKUXq1SHslDeBLR0mjMJ4RBE8GE1T0="
		eventPersonal = "rcbkwUbAoHrpq8PYOW3yekeyICTAqEIV7xU/mfVWF0eLmDdrpdIcZvLOsBN5/6c4RO8DKU59WxY="
	)
	k, keyID := goldenKeyring(t), new("ff01f676b5f12e6b")
	column := func(encoded string) []byte { return must(base64.StdEncoding.DecodeString(encoded)) }
	wantRecord, wantRequest, entry, event := goldenRows()

	r := wantRecord
	r.RecordDetails, r.Role, r.Scopes, r.Arguments, r.Output, r.Content, r.Note = store.RecordDetails{}, "", nil, nil, nil, nil, ""
	require.NoError(t, k.readRecordPart(&r, recordPart{keyID: keyID, details: column(recordDetails), content: column(recordContent)}))
	require.Equal(t, wantRecord, r)

	request := wantRequest
	request.Subject, request.Arguments, request.Description, request.Reason = "", nil, "", ""
	require.NoError(t, k.readRequestPart(&request, requestPart{keyID: keyID, details: column(requestAll)}))
	require.Equal(t, wantRequest, request)

	plain, err := k.readPersonalColumn(keyID, column(entryPersonal), func() binding { return entryBinding(entry) })
	require.NoError(t, err)
	require.Equal(t, entry.Personal, plain)

	plain, err = k.readPersonalColumn(keyID, column(eventPersonal), func() binding { return eventBinding(event, "tenant-key", "subject-key") })
	require.NoError(t, err)
	require.Equal(t, "\x03ada\x00\x05Fine.\x00", string(plain))
}

func TestARecordIsNotMadeOfTwoOfItsVersions(t *testing.T) {
	k := goldenKeyring(t)
	r, _, _, _ := goldenRows()
	earlier, later := k.recordPartOf(r), k.recordPartOf(r)
	require.NotEqual(t, earlier.details, later.details)
	mixed := recordPart{keyID: new(k.first().id), details: later.details, content: earlier.content}
	require.ErrorIs(t, k.readRecordPart(&r, mixed), errAltered)
}
