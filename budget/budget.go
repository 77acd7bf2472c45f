// Package budget limits what calls may spend in sum.
//
// A tool's Spec.Charges says what a call costs, and Config.Budgets what may be
// spent. Charges are reserved in the transaction that claims the operation, so
// no number of calls or nodes can pass a limit.
//
// What becomes of a charge depends on its call:
//
//   - If the call is done or its outcome is unknown, the charge counts until it leaves the window.
//     That holds even if the operation is undone, pruned or erased, or was approved past the limit.
//   - If the call had no effect, the charge is returned. It is made again if the operation then
//     proves done.
//   - A replay is not charged. A read is charged when it runs.
//   - A rerun after an unknown outcome is charged if the first charge has left the window. If there
//     is no room for it, the outcome stays unknown.
//
// An unknown budget, a negative amount, an overflow, or a missing subject or conversation refuses
// the call with invalid_charge.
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
	// Window is how long a charge counts. It may be zero only with PerConversation, whose charges are
	// then kept for good. Two subjects whose conversations have the same id do not share a budget.
	Window time.Duration
	// Over is the consent that a call past the limit needs: Confirmation or
	// Approval. When it is zero, such a call is refused.
	Over sideeffect.Consent
	// LogOnly tries the budget out. Calls are counted, and none is refused or held for its sake.
	// Where one would have been, the history gets the event "over_budget".
	//
	// Calls that pass the limit at the same moment may lack the event. The total carries over when
	// LogOnly is taken away.
	LogOnly bool
}

// Charge is what one call takes from one budget.
type Charge struct {
	Budget string
	Amount int64
}
