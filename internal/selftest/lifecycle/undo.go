package lifecycle

import (
	"context"
	"sync"

	"github.com/stretchr/testify/assert"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/idempotency"
)

// undone makes the tool's Undo pay the amount back.
func (s *Shop) undone(t *spec) {
	t.Recovery, t.Undo = "", func(ctx context.Context, in refund, out payout) error {
		in.Cents = -out.Cents
		_, err := s.pay(ctx, in)
		return err
	}
}

// TestUndoHasOneEffect has a crowd undo one operation.
func (s *Shop) TestUndoHasOneEffect() {
	s.open(s.undone)
	made := s.refund("k", "o", 5, "")
	s.want(errors.CodeUnknownOperation, s.exec.Undo(s.ctx, bot("bob"), made.Operation))
	var crowd sync.WaitGroup
	for _, by := range []contract.Caller{bot("ada"), staff("max"), bot("ada"), staff("eve")} {
		crowd.Go(func() { assert.NoError(s.t, s.exec.Undo(s.ctx, by, made.Operation).Err) })
	}
	crowd.Wait()
	s.requirePaid(5, -5)
	s.Equal("ada", s.payouts()[1].subject)
	s.Regexp("^started, done, undone (bot|max|eve)$", s.story(history.Query{Operation: made.Operation}))

	s.refund("k", "o", 5, errors.CodeUndone)
	s.want(errors.CodeNotUndoable, s.exec.Undo(s.ctx, staff("max"), s.payouts()[1].operation))
	s.False(s.refund("new", "o", 5, "").Replayed)
}

// TestUndoClosesTheIntentAndKeepsTheIdentity undoes an operation that still awaits its retry.
func (s *Shop) TestUndoClosesTheIntentAndKeepsTheIdentity() {
	s.open(s.undone, s.reconciled)
	s.will(lost())
	made := s.refund("k", "o", 5, errors.CodeOutcomeUnknown)
	s.want(errors.CodeNotUndoable, s.exec.Undo(s.ctx, staff("max"), made.Operation))
	s.sweep()
	s.want("", s.exec.Undo(s.ctx, staff("max"), made.Operation))
	s.False(s.refund("new", "o", 5, "").Replayed)

	s.open(s.undone, byOrder)
	s.want("", s.exec.Undo(s.ctx, staff("max"), s.refund("", "p", 7, "").Operation))
	s.refund("", "p", 7, errors.CodeUndone)
}

// TestALostUndoGoesToAnOperator gives the tool both ways to settle its own operations.
func (s *Shop) TestALostUndoGoesToAnOperator() {
	s.open(s.undone, s.reconciled, func(t *spec) { t.Idempotent = true })
	s.will(nil, declined(), lost())
	made := s.refund("k", "o", 5, "")
	s.want("declined", s.exec.Undo(s.ctx, staff("max"), made.Operation))
	undo := s.want(errors.CodeOutcomeUnknown, s.exec.Undo(s.ctx, staff("max"), made.Operation))
	s.sweep()
	s.want(errors.CodeOutcomeUnknown, s.exec.Undo(s.ctx, staff("max"), made.Operation))
	s.want(errors.CodeOutcomeUnknown, s.exec.Reconcile(s.ctx, staff("max"), undo.Operation))
	s.NoError(s.exec.Resolve(s.ctx, staff("max"), undo.Operation, toolcontract.Resolution{Outcome: idempotency.Done}))
	s.refund("k", "o", 5, errors.CodeUndone)
	s.requirePaid(5, -5)
}

// TestTheCallerIsAuthorisedAgainToUndo takes the caller's right away first.
func (s *Shop) TestTheCallerIsAuthorisedAgainToUndo() {
	s.open(s.undone)
	made := s.refund("k", "o", 5, "")
	s.open(s.undone, func(t *spec) {
		t.Authorize = func(context.Context, contract.Caller, refund) error { return errors.New("no longer") }
	})
	s.want(errors.CodeForbidden, s.exec.Undo(s.ctx, bot("ada"), made.Operation))
	s.requirePaid(5)
}

// TestOverwritesEndsAtTheLastValue sets 2, 1 and 2, and loses the first answer.
func (s *Shop) TestOverwritesEndsAtTheLastValue() {
	overwrites := func(t *spec) { t.Overwrites = true }
	s.open(overwrites)
	s.will(lost())
	s.refund("a", "o", 2, errors.CodeOutcomeUnknown)
	s.refund("b", "o", 1, "")
	s.refund("c", "o", 2, errors.CodeOutcomeUnknown)
	s.open(overwrites, s.reconciled)
	s.False(s.refund("c", "o", 2, "").Replayed)
	s.True(s.refund("a", "o", 2, "").Replayed)
	s.requirePaid(2, 1, 2)
}

// TestListingsGoOnAfterAnID reads the second half of each.
func (s *Shop) TestListingsGoOnAfterAnID() {
	s.open()
	s.will(lost(), lost())
	first, second := s.refund("", "a", 1, errors.CodeOutcomeUnknown), s.refund("", "b", 1, errors.CodeOutcomeUnknown)
	records := all(s, s.exec.UnsettledAfter(s.ctx, staff("max"), first.Operation))
	s.Len(records, 1)
	s.Equal(second.Operation, records[0].ID)

	s.open(irreversible)
	first, second = s.refund("", "c", 1, errors.CodeApprovalRequired), s.refund("", "d", 1, errors.CodeApprovalRequired)
	requests := all(s, s.exec.PendingAfter(s.ctx, staff("max"), first.Approval))
	s.Len(requests, 1)
	s.Equal(second.Approval, requests[0].ID)
}
