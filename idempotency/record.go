// Package idempotency describes the record that an Executor keeps of every
// write, so that one operation has at most one effect.
//
// An Executor claims a [Record] before it runs a handler, and settles it after:
//
//	(none), released -> running    claimed, under a lease
//	running -> done                success: the output is kept and replayed
//	running -> released            a failure that proves that there was no effect
//	running -> unknown             anything else, an expired lease included
//	unknown -> done, released      the late handler, Reconcile, or an operator
//	unknown -> running             idempotent tools only
//
// A Record is a copy, for an operator to read. To change it changes nothing:
// an outcome is settled through the Executor.
//
// # Retries under a new key
//
// The intent of a call is its tenant, caller, subject, tool and arguments. The order of properties,
// spacing, escapes and the spelling of numbers make no difference to it.
//
// A call with the intent of a running operation waits for it, for up to one timeout. A call with
// the intent of an unknown operation is taken for its retry, whatever its key. Once that operation
// is settled, the first new key within 24 hours is still taken for a retry, and gets the result. A
// further new key is a new operation. A key that was taken for a retry leads to that operation from
// then on.
//
// A record stores 256 keys. If an unknown operation is retried under more, every key with its
// intent gets its result until the record is pruned, and the keys past the limit are not checked
// for key_reused.
//
// A write whose output is invalid is done, with nothing to replay. Its key answers invalid_output.
// For 24 hours so do new keys with the same intent, since no caller has been told of a success.
//
// # Leases
//
// An attempt is taken for running for the tool's timeout plus Config.LeaseMargin, on the store's
// clock. An expired lease never permits a second run. Unknown records are never pruned.
package idempotency

import (
	"encoding/json"
	"time"
)

// State is where an operation stands.
type State string

// The four states. Done and Released are the settled ones.
const (
	Running  State = "running"  // an attempt holds the lease
	Done     State = "done"     // the effect happened
	Released State = "released" // there was no effect, and it may run again
	Unknown  State = "unknown"  // the effect may have happened, or may yet
)

// Record is one operation, as it stood when it was read.
type Record struct {
	// ID names the operation. It never changes.
	ID string
	// Reference names the operation downstream: it is what contract.OperationFrom gives. It equals ID,
	// unless a service refused an attempt and an adapter asked for a new idempotency key.
	Reference string

	// Tool, the caller who first claimed the operation, and the arguments that
	// its handler was given. They never change.
	Tool                   string
	Tenant, CallerID, Role string
	Scopes                 []string
	Arguments              json.RawMessage
	// Secrets are the properties that were secret when the arguments were stored. Mask them, as well as today's, before showing those.
	Secrets []string

	// Subject and Conversation say for whom and where the operation was first claimed.
	Subject, Conversation string
	// Atomic says that the latest attempt's effects commit together with its record.
	Atomic bool
	// Undoes is the operation that this one takes back, and UndoneBy the one that took this one back.
	Undoes, UndoneBy string

	State State
	// Attempt names the latest run of the handler.
	Attempt string
	// InDoubt says that an attempt before the latest may have had its effect.
	InDoubt bool
	// WasUnknown says that the outcome is, or once was, unknown to a caller.
	WasUnknown bool
	// LeaseEnd is when the latest attempt's lease ended or would have. It is
	// set once the record is no longer running.
	LeaseEnd time.Time

	// Output and Content are the answer of an operation that is done. Output is
	// empty if the effect happened but no valid output is known.
	Output, Content json.RawMessage
	// Approval and Approver say which approval the latest attempt ran under, and who gave it.
	Approval, Approver string
	// Note says why an outcome is unknown, or who settled it.
	Note string

	// Tombstone says that the record was pruned or erased, and that only its keys are left.
	Tombstone bool

	// Since is when the record entered its state.
	Since time.Time
	// TTL, from Since, is the lease of a running record and the retention of a settled one.
	TTL time.Duration
	// AsOf is the store's clock when it returned this copy.
	AsOf time.Time
}

// Settled reports whether the outcome is known.
func (r Record) Settled() bool { return r.State == Done || r.State == Released }

// Expired reports whether TTL had run out, on the store's clock, when r was read.
func (r Record) Expired() bool { return !r.AsOf.Before(r.Since.Add(r.TTL)) }
