package lifecycle

import (
	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/idempotency"
)

// TestSubjectsShareNothing sends one bot's equal calls for two customers.
func (s *Shop) TestSubjectsShareNothing() {
	s.open(s.reconciled)
	s.will(lost())
	first := s.refund("k", "o", 5, errors.CodeOutcomeUnknown)
	second := s.want("", s.exec.Execute(s.ctx, bot("bob"), refundCall("k", "o", 5)))
	s.NotEqual(first.Operation, second.Operation)
	s.False(second.Replayed)

	s.want(errors.CodeUnknownOperation, s.exec.Reconcile(s.ctx, bot("bob"), first.Operation))
	s.want("", s.exec.Reconcile(s.ctx, staff("max"), first.Operation))
	s.JSONEq(`{"number":1,"cents":5}`, string(s.refund("new", "o", 5, "").Output))
	s.requirePaid(5, 5)
}

// TestAnIdentityAndAnApprovalStayWithTheirSubject lets no other customer use either.
func (s *Shop) TestAnIdentityAndAnApprovalStayWithTheirSubject() {
	s.open(irreversible, byOrder)
	asked := s.refund("", "o", 5, errors.CodeApprovalRequired)
	_, err := s.exec.Approval(s.ctx, bot("bob"), asked.Approval)
	s.Error(err)
	s.approve("max", asked)
	s.want(errors.CodeApprovalRequired, s.exec.Execute(s.ctx, bot("bob"), refundCall("", "o", 5)))
	s.refund("", "o", 5, "")
	s.Empty(s.want(errors.CodeKeyReused, s.exec.Execute(s.ctx, bot("bob"), refundCall("", "o", 5))).Operation)
}

// TestStartingToSetSubjectsPaysNothingTwice retries calls that were made without one.
func (s *Shop) TestStartingToSetSubjectsPaysNothingTwice() {
	s.open()
	s.will(nil, lost(), declined())
	for _, order := range []string{"done", "unknown", "released"} {
		s.exec.Execute(s.ctx, bot(""), refundCall(order, order, 1))
	}
	s.refund("done", "done", 1, errors.CodeKeyReused)
	s.refund("a new key", "unknown", 1, errors.CodeKeyReused)
	s.refund("released", "released", 1, "")
	s.requirePaid(1, 1, 1)

	talk, err := s.exec.Conversation("c", bot(""))
	s.NoError(err)
	talk, err = s.exec.Resume(talk.State(), bot("ada"))
	s.NoError(err)
	for _, other := range []string{"bob", ""} {
		_, err = s.exec.Resume(talk.State(), bot(other))
		s.ErrorContains(err, "another subject")
	}
}

// TestEraseLeavesOnlyDigests erases a customer with a record and a request in each state.
func (s *Shop) TestEraseLeavesOnlyDigests() {
	s.open(irreversible)
	run := func(order, code string) contract.Result {
		s.approve("max", s.refund(order, order, 1, errors.CodeApprovalRequired))
		return s.refund(order, order, 1, code)
	}
	s.will(nil, declined(), lost())
	run("done", "")
	run("released", "declined")
	unknown := run("unknown", errors.CodeOutcomeUnknown)
	pending := s.refund("pending", "pending", 1, errors.CodeApprovalRequired)
	s.NoError(s.exec.Deny(s.ctx, staff("max"), s.refund("", "denied", 1, errors.CodeApprovalRequired).Approval, "Ada lies."))
	s.want(errors.CodeApprovalRequired, s.exec.Execute(s.ctx, bot("bob"), refundCall("", "his", 1)))

	s.fails(errors.CodeMissingScope, s.exec.Erase(s.ctx, bot(""), "ada"))
	s.fails(errors.CodeMissingSubject, s.exec.Erase(s.ctx, staff("max"), ""))
	before := s.events(history.Query{})
	s.ErrorContains(s.exec.Erase(s.ctx, staff("max"), "ada"), unknown.Operation)
	s.Equal(before, s.events(history.Query{}))
	s.NoError(s.exec.Resolve(s.ctx, staff("max"), unknown.Operation, toolcontract.Resolution{Outcome: idempotency.Done, Note: "Ada has it."}))
	s.NoError(s.exec.Erase(s.ctx, staff("max"), "ada"))

	for _, e := range s.events(history.Query{Subject: "ada"}) {
		s.Empty(e.Subject + e.Description + e.Reason + string(e.Arguments))
	}
	s.Equal("requested, withdrawn max", s.story(history.Query{Approval: pending.Approval}))
	s.Contains(s.story(history.Query{}), "erased max")
	left := all(s, s.exec.PendingAfter(s.ctx, staff("max"), ""))
	s.Len(left, 1)
	s.Equal("bob", left[0].Subject)

	s.refund("done", "done", 1, errors.CodeKeyReused)
	s.refund("a new key", "unknown", 1, errors.CodeKeyReused)
	s.refund("", "denied", 1, errors.CodeApprovalDenied)
	s.refund("released", "released", 1, errors.CodeApprovalRequired)
	s.requirePaid(1, 1)
}
