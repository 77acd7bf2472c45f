package lifecycle

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync/atomic"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// These tests concern a journal's end: pruning, and the erasing of its subject.

// TestAJournalIsKeptWhileItIsUnsettledInTime and then for Retention.
func (s *Shop) TestAJournalIsKeptWhileItIsUnsettledInTime() {
	reads := s.withLookup()
	s.open()
	turn := calls(callOf("lookup", "a"), refundCall("", "o", 1), refundCall("", "p", 2))
	s.will(nil, lost())
	s.turn("1", turn, "", "", errors.CodeOutcomeUnknown)
	s.pass(20)
	s.open(s.reconciled)
	s.sweep()
	s.pass(6)
	s.turn("1", turn, "", "", "")
	s.EqualValues(1, reads.Load())
	s.requirePaid(1, 2)

	s.pass(2)
	s.turn("1", turn, "", "", "")
	s.EqualValues(2, reads.Load())
}

// TestAChildsRecordIsKeptWhileItsParentWaitsInTime although the child has no journal.
func (s *Shop) TestAChildsRecordIsKeptWhileItsParentWaitsInTime() {
	s.config.ApprovalTTL = 30 * day
	s.withLookup(func(t *spec) {
		t.Name, t.Effect, t.Recovery, t.Idempotent = "task", sideeffect.Reversible, "-", true
		t.Handler = func(ctx context.Context, _ refund) (payout, error) {
			for _, cents := range []int{1, 300} {
				key := fmt.Sprint(contract.OperationFrom(ctx), cents)
				if s.exec.Execute(ctx, bot("ada"), refundCall(key, "o", cents)).Waiting {
					return payout{}, contract.ErrUnderway
				}
			}
			return payout{}, nil
		}
	})
	s.open(tiered)
	turn := calls(callOf("task", "t"))
	waiting := s.turn("1", turn, errors.CodeUnderway)[0]
	s.pass(20)
	s.approve("max", waiting)
	s.turn("1", turn, "")
	s.requirePaid(1, 300)
}

// TestAnErasedTurnIsEnded and keeps no content.
func (s *Shop) TestAnErasedTurnIsEnded() {
	reads := s.withLookup()
	s.open(tiered)
	turn := calls(callOf("lookup", "a"), refundCall("", "o", 1), refundCall("", "p", 300), refundCall("", "q", 2))
	s.approve("max", s.turn("1", turn, "", "", required)[2])
	s.NoError(s.exec.Erase(s.ctx, staff("max"), "ada"))
	for range 2 {
		results := s.turn("1", turn, errors.CodeErased, errors.CodeKeyReused, errors.CodeApprovalWithdrawn, errors.CodeErased)
		s.False(contract.AnyWaiting(results))
	}
	s.EqualValues(1, reads.Load())
	s.requirePaid(1)
	s.Empty(s.pending())
}

// TestNoStepThatRacesEraseBringsTheSubjectBack erases before each write of a turn in turn.
func (s *Shop) TestNoStepThatRacesEraseBringsTheSubjectBack() {
	s.withLookup()
	s.open(tiered)
	turn := calls(callOf("lookup", "a"), refundCall("", "o", 1), callOf("lookup", "b"), refundCall("", "p", 300))
	const writes = 5 // The first read, the claim, the outcome, the second read and the request.
	for nth := range int32(writes) {
		subject := fmt.Sprint("customer ", nth)
		var seen atomic.Int32
		var erasure error
		s.setFault(func(ctx context.Context, method string, _ any, call func(context.Context) (any, error)) (any, error) {
			if method == "Apply" && seen.Add(1) == nth+1 {
				erasure = s.exec.Erase(s.ctx, staff("max"), subject)
			}
			return call(ctx)
		})
		results := s.talk("ticket", bot(subject)).Execute(s.ctx, "1", turn)
		s.setFault(nil)
		s.Greater(seen.Load(), nth)
		if errors.CodeOf(erasure) == errors.CodeUnsettled {
			continue
		}
		s.NoError(erasure)
		s.False(contract.AnyWaiting(results), subject)
		s.want(errors.CodeErased, results[3])
		s.requireNothingOf(subject)
	}
}

// requireNothingOf wants no entry, request or event to hold the subject's data.
func (s *Shop) requireNothingOf(subject string) {
	s.t.Helper()
	entries, err := store.BackendOf(s.config.Store).Entries(s.ctx, store.EntryPage{Prefix: store.TurnEntry, Limit: 1000})
	s.NoError(err)
	s.NotEmpty(entries)
	for _, e := range entries {
		s.NotEqual(store.Key("shop", subject), e.SubjectKey, e.Key)
	}
	for _, r := range all(s, s.exec.PendingAfter(s.ctx, staff("max"), "")) {
		s.NotEqual(subject, r.Subject)
	}
	for _, e := range s.events(history.Query{}) {
		s.NotEqual(subject, e.Subject, e.Kind)
	}
}

// TestAWriteWaitsForTheReadsBeforeItToBeRecordedInTime or a later look would run them after it.
func (s *Shop) TestAWriteWaitsForTheReadsBeforeItToBeRecordedInTime() {
	s.withLookup()
	s.open()
	s.setFault(func(ctx context.Context, method string, _ any, call func(context.Context) (any, error)) (any, error) {
		if method != "Apply" {
			return call(ctx)
		}
		s.setFault(nil)
		return nil, io.EOF
	})
	turn := calls(callOf("lookup", "a"), refundCall("", "o", 1))
	for _, r := range s.turn("1", turn, errors.CodeStoreUnavailable, errors.CodeSkipped) {
		s.True(r.Waiting)
	}
	s.requirePaid()
	s.turn("1", turn, "", "")
}

// TestTheLastConversationToFailWithdrawsASharedRequest unless one of them was ended.
func (s *Shop) TestTheLastConversationToFailWithdrawsASharedRequest() {
	var refusal error
	s.open(tiered, checking(&refusal))
	mine, theirs := s.talk("ticket", bot("ada")), s.talk("other", bot("ada"))
	for _, name := range []string{"fails", "ends", "ends before the other asks"} {
		refusal = nil
		turn := calls(refundCall("", name, 300))
		asked := s.want(required, mine.Execute(s.ctx, name, turn)[0])
		if name == "ends before the other asks" {
			mine.End(s.ctx, name, turn)
		}
		s.want(required, theirs.Execute(s.ctx, name, turn)[0])
		if name == "ends" {
			mine.End(s.ctx, name, turn)
		}

		refusal = declined()
		mine.Execute(s.ctx, name, turn)
		s.Contains(s.pending(), asked.Approval, name)
		s.want("declined", theirs.Execute(s.ctx, name, turn)[0])
		s.Equal(name != "fails", slices.Contains(s.pending(), asked.Approval), name)
	}
}

// TestAnErasedFailureKeepsItsAdviceAndItsOperation so that "already done" does not become a reason to try again.
func (s *Shop) TestAnErasedFailureKeepsItsAdviceAndItsOperation() {
	s.open(byOrder)
	first := s.refund("", "o", 5, "")
	s.NoError(s.exec.Erase(s.ctx, staff("max"), "ada"))

	again := calls(refundCall("", "o", 5))
	before := s.turn("1", again, errors.CodeKeyReused)[0]
	s.NoError(s.exec.Erase(s.ctx, staff("max"), "ada"))
	after := s.turn("1", again, errors.CodeKeyReused)[0]
	s.Equal(errors.EnvelopeOf(before.Err).Next, errors.EnvelopeOf(after.Err).Next)
	s.Equal(before.Operation, after.Operation)
	s.Equal(first.Operation, after.Operation)
}
