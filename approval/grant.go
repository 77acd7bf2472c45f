package approval

import (
	"encoding/json"
	"time"

	"github.com/toolcontract/toolcontract/sideeffect"
)

// Grant lets further calls like an approved one run unasked: those of the same
// caller, subject and tool whose arguments differ only in Ignores. It answers the
// tool's own rule, and no budget, denial, possible repeat or untrusted text.
//
// It lasts for a year at most. A use is counted just before the handler runs, and is not returned
// if the call fails. To deny the request that it was given with ends it.
type Grant struct {
	ID string
	// Request is the one that was approved with it, and Approver who gave it.
	Request, Approver string

	Tool, Tenant, CallerID, Subject string
	// Description and Arguments are that request's. Secret properties are masked.
	Description string
	Arguments   json.RawMessage
	Ignores     []string
	// Consent is the highest level that it answers.
	Consent sideeffect.Consent

	// Uses is how many calls it was given for, and Left how many remain.
	Uses, Left int
	Expires    time.Time
}
