// Package consent holds the rules for asking people: requests, votes, amendments, grants and denials.
//
// The rules are pure. They read rows that they are given, and return a decision or a
// [store.Change] for someone else to apply. A change swaps every row that its decision
// rests on, so a decision that was made on an old snapshot fails when it is applied.
//
// A call goes through them in this order. [Look] gathers its rows into a [View].
// [Weigh] says whether anyone must agree. If so, the call is described, and [Match] says
// whether the stored request covers it. [Rules.Ask], [Rules.Join] or [Rules.Spend] then gives the change.
package consent

import (
	"time"

	"github.com/toolcontract/toolcontract/internal/events"
)

// Rules are one Executor's settings for the changes that this package returns.
type Rules struct {
	Events events.Writer
	// Retention is how long an ended request is kept, and ApprovalTTL how long a request or a decision lasts.
	Retention, ApprovalTTL time.Duration
}

// outlastRequests is a TTL that is longer than a request and its decision together. The doubling may overflow.
func (r Rules) outlastRequests() time.Duration {
	return max(r.Retention, r.ApprovalTTL, 2*r.ApprovalTTL)
}
