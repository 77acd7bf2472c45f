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
	TurnEntry     = "turn "     // by the digest of a turn, and a position: PositionFacts. Format 2 has no position, and only a Lifetime.
	ReleasedEntry = "released " // by ReleasedName: ReleasedFacts
	MarkEntry     = "mark "     // by the digest of a conversation: MarkFacts
	IdentityEntry = "identity " // by the digest of an Identity: IdentityFacts
	EndedEntry    = "ended "    // by the ID of a request that has left its row: EndedFacts
	GrantEntry    = "grant "    // by tenant and grant ID: GrantFacts
	RunsAsEntry   = "runs as "  // by an intent that was amended and claimed: LinkFacts
	AmendsEntry   = "amends "   // by the intent of amended arguments: LinkFacts
	PauseEntry    = "paused "   // by tenant and tool: a Pause, as the personal part
	AgentEntry    = "agent "    // the rows of package agent
)

// Lifetime says why an entry is kept past its TTL. Every kind of facts may have one, named Life.
type Lifetime struct {
	// The entry lasts as long as the record Owner, and as long as the journal of the turn Parent.
	Owner  string `json:"Owner"`
	Parent string `json:"Parent"`
	// It also lasts until Retention after its Waits have ended.
	Waits []Wait `json:"Waits"`
	// Written is when a position was last changed. It lasts until Retention after that.
	Written time.Time `json:"Written"`
	// Retention is that of the Executor which wrote the entry. Format 2 has none, and goes by whoever sweeps.
	Retention time.Duration `json:"Retention"`
	// Under is the key of another entry. This one lasts as long as that is there, and has the same Epoch.
	Under string `json:"Under"`
	Epoch string `json:"Epoch"`
}

// KeyFacts is what is known of a Call.Key that has waited for a request.
type KeyFacts struct {
	Life Lifetime `json:"Life"`
	// Waited is the request that a call with Intent waited for, and Kept the one that it spent on a read.
	Intent string `json:"Intent"`
	Waited string `json:"Waited"`
	Kept   string `json:"Kept"`

	// The rest is how format 2 kept a turn's answers. An empty position of the journal reads it.
	// Operation is the one that the key claimed in Turn.
	Turn      string `json:"Turn"`
	Operation string `json:"Operation"`
	// Final says that it has its answer for that turn. A failure has a Kind, and its text is the entry's personal part.
	Final bool        `json:"Final"`
	Kind  errors.Kind `json:"Kind"`
	Code  string      `json:"Code"`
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
