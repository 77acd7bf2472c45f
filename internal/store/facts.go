package store

import (
	"time"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// The kinds of entry. Each is the start of its keys, so it never changes.
const (
	KeyEntry      = "key "      // by the digest of a Call.Key: KeyFacts
	TurnEntry     = "turn "     // by the digest of a turn that has waited: only a Lifetime
	IdentityEntry = "identity " // by the digest of an Identity: IdentityFacts
	EndedEntry    = "ended "    // by the ID of a request that has left its row: EndedFacts
	GrantEntry    = "grant "    // by tenant and grant ID: GrantFacts
	RunsAsEntry   = "runs as "  // by an intent that was amended and claimed: LinkFacts
	AmendsEntry   = "amends "   // by the intent of amended arguments: LinkFacts
)

// Lifetime says why an entry is kept past its TTL. Every kind of facts may have one, named Life.
type Lifetime struct {
	// The entry lasts as long as the record Owner, and as long as the turn Parent.
	Owner  string `json:"Owner"`
	Parent string `json:"Parent"`
	// It also lasts until Retention after its Waits have ended.
	Waits []Wait `json:"Waits"`
	// Retention is that of the Executor which wrote the entry. Format 2 has none, and goes by whoever sweeps.
	Retention time.Duration `json:"Retention"`
	// Keeps is how format 2 named Entry.Keeps. A sweep copies it there.
	Keeps string `json:"Keeps"`
}

// KeyFacts is what is known of a Call.Key that has waited, or whose turn has.
type KeyFacts struct {
	Life Lifetime `json:"Life"`
	// Waited is the request that a call with Intent waited for, and Kept the one that it spent on a read.
	Intent string `json:"Intent"`
	Waited string `json:"Waited"`
	Kept   string `json:"Kept"`

	// Operation is the one that it claimed in Turn.
	Turn      string `json:"Turn"`
	Operation string `json:"Operation"`
	// Final says that it has its answer for that turn. A failure has a Kind, and its text is the entry's personal part.
	Final bool        `json:"Final"`
	Kind  errors.Kind `json:"Kind"`
	Code  string      `json:"Code"`
}

// Answer is the personal part of an entry that holds a call's answer.
type Answer struct {
	// These are the fields of a failure.
	Message    string             `json:"Message"`
	Next       errors.Next        `json:"Next"`
	Violations []errors.Violation `json:"Violations"`
	Omitted    int                `json:"Omitted"`
	RetryAfter time.Duration      `json:"RetryAfter"`
	// Amended are the properties that an approver changed.
	Amended string `json:"Amended"`
}

// IdentityFacts is what is known of the requests for one Identity. Each new
// request and each claim swaps it, so no request opens unseen beside a claim.
type IdentityFacts struct {
	// Open has the latest request of each caller and subject.
	Open []OpenRequest `json:"Open"`
	// Until DeniedUntil, a call needs at least what a denied one did.
	Denied          sideeffect.Consent `json:"Denied"`
	DeniedApprovers int                `json:"DeniedApprovers"`
	DeniedUntil     time.Time          `json:"DeniedUntil"`
}

// OpenRequest names a request by its [HolderKey] and its intent.
type OpenRequest struct {
	Holder string `json:"Holder"`
	Intent string `json:"Intent"`
}

// EndedFacts have the [Request] itself as their entry's personal part.
type EndedFacts struct {
	Life   Lifetime `json:"Life"`
	Ending Ending   `json:"Ending"`
}

// Ending says how a request left its row.
type Ending struct {
	State approval.State `json:"State"`
	At    time.Time      `json:"At"`
	// By is the request that replaced it, and IsAmendment says that an approver made that.
	By          string `json:"By"`
	IsAmendment bool   `json:"IsAmendment"`
}

// GrantFacts hold a grant without its subject, text and arguments, which are the entry's personal part.
type GrantFacts struct {
	Grant   Grant `json:"Grant"`
	Revoked bool  `json:"Revoked"`
}

// LinkFacts lead from one intent to another, or to the operation that is their Life's Owner.
type LinkFacts struct {
	Life   Lifetime `json:"Life"`
	Intent string   `json:"Intent"`
}
