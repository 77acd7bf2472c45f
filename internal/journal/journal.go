// Package journal keeps the answers of a conversation's turn in the store, so that
// every worker who executes the turn gives the same ones.
//
// Each call of the turn has a position, which is an entry. A position is empty,
// claimed by an operation, or answered, and it leaves the empty state once, by
// compare-and-swap. So a refusal cannot be recorded over a claim, nor a claim made
// over an answer. An empty position is stored too if its call waits.
//
// A write claims its position in the transaction that claims its operation. From
// then on the position follows that operation's record. A final answer that names a new
// request is stored with that request. Every other is put into its position by [Journal.Record].
package journal

import (
	"context"
	"slices"
	"time"

	"github.com/toolcontract/toolcontract/internal/consent"
	"github.com/toolcontract/toolcontract/internal/store"
)

// Turn says whose journal it is.
type Turn struct {
	Backend store.Backend
	Consent consent.Rules
	// Retention is how long the journal is kept once nothing in it waits or is unsettled.
	Retention time.Duration

	// Key is the digest of the turn.
	Key             string
	Tenant, Subject string
	// Waiter is the outermost conversation, and Parent the operation whose handler executes the turn, if any.
	Waiter store.Waiter
	Parent string
}

// Call is what the journal knows of a call.
type Call struct {
	// Index is its position.
	Index int
	// Digest is that of the call as it was sent.
	Digest string
	// Tool is the name of its root tool, or the name that was called if there is no such tool. Scopes are that tool's.
	Tool    string
	Scopes  []string
	IsWrite bool
	// Key is the digest of its Call.Key. IsKeyDerived says that this position alone has that key.
	Key          string
	IsKeyDerived bool
}

// Journal is a turn's positions, as they stood when they were read.
type Journal struct {
	turn Turn
	// subject refuses every write of content once the subject has been erased.
	subject store.SubjectVersion
	// Positions has one for each call that was given to Read, in their order.
	Positions []Position
	// IsMarked says that the conversation's untrusted mark is set.
	IsMarked bool
}

// Read reads the positions of the calls, in one snapshot with the conversation's mark.
func Read(ctx context.Context, turn Turn, calls []Call, mark store.MarkName) (*Journal, error) {
	return store.Read(ctx, turn.Backend, func(r *store.Reading) *Journal {
		subject := store.OlderSubject(ctx, r.Subject(turn.Tenant, turn.Subject))
		j := &Journal{turn: turn, subject: subject, IsMarked: mark.IsSet(r)}
		for _, call := range calls {
			p := Position{journal: j, call: call}.Reread(r)
			j.Positions = append(j.Positions, p.withEarlier(r))
		}
		return j
	})
}

// Exists reports whether any position is stored.
func (j *Journal) Exists() bool {
	return slices.ContainsFunc(j.Positions, func(p Position) bool { return p.entry.Version > 0 || p.IsRecorded() })
}

// IsErased reports whether the turn was ended by the erasing of its subject.
func (j *Journal) IsErased() bool { return slices.ContainsFunc(j.Positions, Position.isErased) }

// IsForOtherCalls reports whether any position belongs to another call than the one that was sent for it.
func (j *Journal) IsForOtherCalls() bool {
	return slices.ContainsFunc(j.Positions, Position.IsForAnotherCall)
}
