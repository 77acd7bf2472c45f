// Package idempotency keeps the record of every write, so that one operation
// has at most one effect.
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
// Those rules are the methods [Record.Start], [Record.Finish] and
// [Record.Settle]. A [Store] knows none of them: it keeps records, and keeps
// their keys unique. Most programs only choose a store, [NewMemory] or one from
// package sqlstore, and read records that an Executor lists for an operator.
package idempotency

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"

	"github.com/toolcontract/toolcontract/internal/store/extra"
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

// Record is one operation. Its strings and byte slices may hold any bytes and
// be long, except ID, Attempt, Intent and Keys, which are printable ASCII of at
// most 64 characters. A store need not tell an empty slice from nil, and may
// round times and durations to the microsecond.
type Record struct {
	// ID names the operation, here and downstream. It never changes.
	ID string
	// Keys are digests of the idempotency keys that lead here: the first
	// claim's and those that joined it later. There may be none.
	Keys []string
	// Intent is the digest of tenant, caller, tool and arguments. It never changes.
	Intent string
	// Open says that a new key with this Intent belongs to this operation. It
	// is always set while the record is not settled.
	Open bool

	// Tool, the caller who first claimed the operation, and the arguments that
	// its handler was given. They never change.
	Tool                   string
	Tenant, CallerID, Role string
	Scopes                 []string
	Arguments              json.RawMessage

	// The fields of this group are set only under Config.Store, so a [Store] need not keep them.
	// Subject and Conversation say for whom and where the operation was first claimed.
	Subject, Conversation string
	// Atomic says that the latest attempt's effects commit together with its record.
	Atomic bool
	// Undoes is the operation that this one takes back, and UndoneBy the one that took this one back.
	Undoes, UndoneBy string
	// Internal is the Executor's own.
	Internal extra.Record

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

	// Permanent asks for a tombstone when the record is pruned in the state Done.
	Permanent bool
	// Tombstone says that the record was pruned down to its identity. See [Store].
	Tombstone bool

	// Since is when the record entered its state. A store that is given the zero
	// time writes its own clock here.
	Since time.Time
	// TTL, from Since, is the lease of a running record and the retention of a settled one.
	TTL time.Duration
	// Version is 1 after a claim, and the store adds one on every swap.
	Version int64
	// AsOf is the store's clock when it returned this copy. It is not stored.
	AsOf time.Time
}

// Settled reports whether the outcome is known.
func (r Record) Settled() bool { return r.State == Done || r.State == Released }

// Expired reports whether TTL had run out, on the store's clock, when r was read.
func (r Record) Expired() bool { return !r.AsOf.Before(r.Since.Add(r.TTL)) }

func (r Record) clone() Record {
	r.Keys, r.Scopes = slices.Clone(r.Keys), slices.Clone(r.Scopes)
	r.Arguments, r.Output, r.Content = bytes.Clone(r.Arguments), bytes.Clone(r.Output), bytes.Clone(r.Content)
	return r
}
