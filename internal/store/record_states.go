package store

import (
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/toolcontract/toolcontract/idempotency"
)

// retryWindow is how long a settled operation whose outcome was once unknown
// waits for its retry under a new key.
const retryWindow = 24 * time.Hour

// AwaitsRetry reports whether a call with r's intent and a new key belongs to r.
func (r Record) AwaitsRetry() bool {
	return r.Open && (!r.Settled() || r.AsOf.Before(r.Since.Add(retryWindow)))
}

// Reference returns the idempotency key that a handler and Reconcile are given. It is the ID until a
// key has been spent. After that it is another UUID, since some services accept nothing longer.
func (r Record) Reference() string {
	if r.SpentKeys == 0 {
		return r.ID
	}
	return uuid.NewSHA1(uuid.Nil, fmt.Appendf(nil, "%s/%d", r.ID, r.SpentKeys)).String()
}

// Start returns r running under a new attempt. r must be new or released, or
// unknown if its tool is idempotent. An expired lease permits nothing: such a
// record must first be finished as unknown.
func (r Record) Start(attempt string, lease time.Duration, idempotent bool) (Record, error) {
	switch {
	case r.State == "" || r.State == idempotency.Released:
		r.InDoubt = false
	case r.State == idempotency.Unknown && idempotent:
		r.InDoubt = true
	default:
		return r, fmt.Errorf("operation %s is %s, and cannot start", r.ID, r.State)
	}
	if r.State == idempotency.Released {
		r.Releases++
	}
	r.State, r.Attempt, r.Open = idempotency.Running, attempt, true
	r.Since, r.TTL, r.LeaseEnd = time.Time{}, lease, time.Time{}
	return r, nil
}

// Finish returns r after the attempt's own report, on time or late: Done,
// Released or Unknown. A settled record is kept for the retention.
//
// An attempt speaks only for itself, so while an earlier one is in doubt its
// Released leaves the record unknown. Its Done stands even against a release,
// since the effect is a fact and a rerun would double it.
func (r Record) Finish(attempt string, outcome idempotency.State, retention time.Duration) (Record, error) {
	if r.Attempt != attempt || r.State == idempotency.Done || r.State == idempotency.Released && outcome != idempotency.Done {
		return r, r.refuse(attempt, outcome)
	}
	if outcome == idempotency.Released && r.InDoubt {
		outcome = idempotency.Unknown
	}
	return r.enter(outcome, retention)
}

// Settle returns an unknown r after a verdict, Done or Released, on the whole
// operation. attempt is the latest one that the verdict took into account.
func (r Record) Settle(attempt string, verdict idempotency.State, retention time.Duration) (Record, error) {
	if r.Attempt != attempt || r.State != idempotency.Unknown || verdict == idempotency.Unknown {
		return r, r.refuse(attempt, verdict)
	}
	r.InDoubt = false
	return r.enter(verdict, retention)
}

func (r Record) enter(state idempotency.State, retention time.Duration) (Record, error) {
	if state != idempotency.Done && state != idempotency.Released && state != idempotency.Unknown {
		return r, r.refuse(r.Attempt, state)
	}
	if r.State == idempotency.Running {
		r.LeaseEnd = r.Since.Add(r.TTL)
	}
	if state != r.State {
		r.Since = time.Time{}
	}
	r.State, r.TTL = state, max(retention, r.Retention)
	r.WasUnknown = r.WasUnknown || state == idempotency.Unknown
	// An intent stays open for as long as a model may be about to retry it.
	r.Open = r.Open && r.WasUnknown
	if r.Open {
		r.TTL = max(r.TTL, retryWindow)
	}
	return r, nil
}

func (r Record) refuse(attempt string, to idempotency.State) error {
	return fmt.Errorf("operation %s is %s under attempt %s, so attempt %s cannot make it %s", r.ID, r.State, r.Attempt, attempt, to)
}
