// Package budget limits what calls may spend in sum.
//
// A tool's Spec.Charges says what a call costs, and Config.Budgets what may be
// spent. Charges are reserved in the transaction that claims the operation, so
// no number of calls or nodes can pass a limit.
package budget

import (
	"fmt"
	"time"

	"github.com/toolcontract/toolcontract/sideeffect"
)

// Per says who shares a budget. No budget reaches across tenants.
type Per uint8

// The scopes of a budget. The zero value is invalid.
const (
	PerTenant Per = iota + 1
	PerCaller
	PerSubject
	PerConversation // the outermost one, for a call made inside a handler
)

// String returns "tenant", "caller", "subject" or "conversation".
func (p Per) String() string {
	if p < PerTenant || p > PerConversation {
		return fmt.Sprintf("Per(%d)", uint8(p))
	}
	return [...]string{"tenant", "caller", "subject", "conversation"}[p-1]
}

// Budget is a limit on the sum of charges.
type Budget struct {
	// Name is what a Charge names. Totals go by Name and Per, so a budget that changes either starts empty.
	Name string
	Per  Per
	// Limit is in the unit of the charges, such as cents or calls.
	Limit int64
	// Window is how long a charge counts. It may be zero only with PerConversation, for its whole life.
	Window time.Duration
	// Over is the consent that a call past the limit needs: Confirmation or
	// Approval. When it is zero, such a call is refused.
	Over sideeffect.Consent
	// LogOnly tries the budget out. Calls are counted, and none is refused or held for its sake.
	// Where one would have been, the history gets the event "over_budget".
	LogOnly bool
}

// Charge is what one call takes from one budget.
type Charge struct {
	Budget string
	Amount int64
}
