package stores

import (
	"encoding/json"
	"time"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/idempotency"
)

// depotNotes is what the depot knew outside its database when the in-flight fixture was written.
type depotNotes struct {
	Downstream *depotDownstream `json:"downstream"`
	// Operations, Requests and GrantIDs have ids, by the name of the job.
	Operations map[string]string `json:"operations"`
	Requests   map[string]string `json:"requests"`
	GrantIDs   map[string]string `json:"grants"`
	// States has what Conversation.State returned, by the conversation's id.
	States map[string]json.RawMessage `json:"states"`
	// Delivered has the ids of the events that the subscriber handled.
	Delivered []string `json:"delivered"`

	// The rest is what the release that wrote the fixture read back from it.
	UnknownRecords []notedRecord  `json:"unknown_records"`
	StoredRequests []notedRequest `json:"stored_requests"`
	Events         []notedEvent   `json:"events"`
}

func newDepotNotes() *depotNotes {
	return &depotNotes{
		Downstream: &depotDownstream{Effects: map[string][]string{}, Troubles: map[string]jobTrouble{}},
		Operations: map[string]string{},
		Requests:   map[string]string{},
		GrantIDs:   map[string]string{},
		States:     map[string]json.RawMessage{},
	}
}

// The types below copy the fields that every later release must read back. The library's own types may gain others.

type notedRecord struct {
	ID, Tool, Tenant, CallerID, Role, Subject, Conversation string
	Arguments, Attempt, Approval, Approver, Undoes          string
	Scopes                                                  []string
}

func noteRecord(r idempotency.Record) notedRecord {
	return notedRecord{
		ID: r.ID, Tool: r.Tool, Tenant: r.Tenant, CallerID: r.CallerID, Role: r.Role,
		Subject: r.Subject, Conversation: r.Conversation, Arguments: string(r.Arguments),
		Attempt: r.Attempt, Approval: r.Approval, Approver: r.Approver, Undoes: r.Undoes, Scopes: r.Scopes,
	}
}

type notedRequest struct {
	ID, Tool, Tenant, CallerID, Role, Subject, Conversation string
	Arguments, Description, Consent, State                  string
	Approver, Reason, Amends, ReplacedBy, Operation         string
	Needed                                                  int
	Votes, Causes                                           []string
}

func noteRequest(r approval.Request) notedRequest {
	return notedRequest{
		ID: r.ID, Tool: r.Tool, Tenant: r.Tenant, CallerID: r.CallerID, Role: r.Role,
		Subject: r.Subject, Conversation: r.Conversation, Arguments: string(r.Arguments),
		Description: r.Description, Consent: r.Consent.String(), State: string(r.State),
		Approver: r.Approver, Reason: r.Reason, Amends: r.Amends, ReplacedBy: r.ReplacedBy, Operation: r.Operation,
		// Appending makes an empty list nil, since the two need not be told apart.
		Needed: r.Needed, Votes: append([]string(nil), r.Votes...), Causes: append([]string(nil), r.Causes...),
	}
}

type notedEvent struct {
	ID, Time, Kind, Tool, Tenant, CallerID, Role, Subject, Conversation string `json:",omitempty"`
	Operation, Approval, Grant, Actor, Description, Reason, Arguments   string `json:",omitempty"`
}

func noteEvents(events []history.Event) []notedEvent {
	var noted []notedEvent
	for _, e := range events {
		noted = append(noted, notedEvent{
			ID: e.ID, Time: e.Time.UTC().Format(time.RFC3339Nano), Kind: string(e.Kind), Tool: e.Tool,
			Tenant: e.Tenant, CallerID: e.CallerID, Role: e.Role, Subject: e.Subject, Conversation: e.Conversation,
			Operation: e.Operation, Approval: e.Approval, Grant: e.Grant, Actor: e.Actor,
			Description: e.Description, Reason: e.Reason, Arguments: string(e.Arguments),
		})
	}
	return noted
}
