package toolcontract

import (
	"context"
	"iter"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
)

// History yields the events that match q, newest first. An error ends it.
//
// The reader sees the tenant's events for tools whose scope "audit:<tool name>"
// it holds, or all with "audit:*". A reader with a Subject sees only that subject's.
//
// Subject, conversation, operation, approval and time each have an index. Tool, caller and the reader's
// scopes are checked event by event, so give a query that has only those a range of time.
func (e *Executor) History(ctx context.Context, reader contract.Caller, q history.Query) iter.Seq2[history.Event, error] {
	return e.desk.History(ctx, reader, q)
}

// Subscribe delivers the events of every tenant to handle, one after another,
// and returns nil when ctx ends. Each event comes at least once, and those of
// one operation or request come in order.
//
// Run it on every node: one at a time delivers for each name, and another takes
// over within seconds if that one dies. The name's place is stored, and a new
// name starts at the oldest event that is kept.
//
// If handle fails, that is logged and the event is tried again, with backoff,
// while all later ones wait. So it should only pass work on.
//
// No event is skipped, even if transactions commit out of order. An event that cannot be decrypted
// holds up the later ones.
func (e *Executor) Subscribe(ctx context.Context, name string, handle func(context.Context, history.Event) error) error {
	if name == "" || handle == nil {
		return errors.New("toolcontract: Subscribe needs a name and a handler")
	}
	e.keeper.Subscribe(ctx, name, handle)
	return nil
}

// Erase removes a subject's name, arguments, outputs, texts and notes from the
// records, requests, journals and events of the operator's tenant. It withdraws the
// subject's unused requests, and ends its turns. The operator needs an ID and the scope "erase".
//
// Digests stay, so no resend runs again and a denial still stands. While one of
// the subject's operations is unsettled, Erase names it and changes nothing.
//
// Settle that operation first. If it waits for a sub-agent's approval, decide that request and execute
// the waiting turn again.
//
// The subject's grants are revoked, and its operations that had no effect are deleted. The keys of
// those that are done answer key_reused, and their charges still count. A call that had not begun
// answers erased, or approval_withdrawn if it waited for a request. A call in flight cannot bring the
// data back.
//
// The IDs of callers, approvers and conversations stay. Digests are unsalted, so someone who can read
// the tables can confirm a guess at a subject's name, or at arguments with few possible values. Package
// sqlstore says what remains in each database's files.
func (e *Executor) Erase(ctx context.Context, operator contract.Caller, subject string) error {
	return e.desk.Erase(ctx, operator, subject)
}
