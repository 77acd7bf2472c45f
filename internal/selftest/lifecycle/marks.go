package lifecycle

import (
	"context"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// This file tests that a conversation's untrusted mark is never lost.

func untrusted(t *spec) { t.Untrusted = true }

func targeted(t *spec) { t.Targets = []string{"order"} }

// TestAMarkIsInTheStore for a new Conversation, an old State and a turn without a name.
func (s *Shop) TestAMarkIsInTheStore() {
	s.withLookup(untrusted)
	s.open(targeted)
	talk := s.talk("ticket", bot("ada"))
	old := talk.State()
	s.want("", talk.Execute(s.ctx, "1", calls(callOf("lookup", "a")))[0])

	s.open(targeted)
	s.turn("2", calls(refundCall("", "eve", 1)), required)
	s.turn("", calls(refundCall("k", "eve", 2)), required)
	resumed, err := s.exec.Resume(old, bot("ada"))
	s.NoError(err)
	s.want(required, resumed.Execute(s.ctx, "3", calls(refundCall("", "eve", 3)))[0])

	s.want("", s.talk("other", bot("ada")).Execute(s.ctx, "1", calls(refundCall("", "eve", 4)))[0])
	s.want("", s.talk("ticket", bot("bob")).Execute(s.ctx, "1", calls(refundCall("", "eve", 5)))[0])
	s.requirePaid(4, 5)
}

// TestAMarkIsWrittenOnce however many marked results follow.
func (s *Shop) TestAMarkIsWrittenOnce() {
	s.withLookup(untrusted)
	s.open()
	var storeCalls atomic.Int32
	s.setFault(func(ctx context.Context, _ string, _ any, call func(context.Context) (any, error)) (any, error) {
		storeCalls.Add(1)
		return call(ctx)
	})
	talk := s.talk("ticket", bot("ada"))
	for _, name := range []string{"1", "2", "3"} {
		s.want("", talk.Execute(s.ctx, name, calls(callOf("lookup", name)))[0])
	}
	s.EqualValues(1, storeCalls.Load())
}

// TestAMarkedResultWaitsForItsMarkInTime while the store is down.
func (s *Shop) TestAMarkedResultWaitsForItsMarkInTime() {
	s.withLookup(untrusted)
	s.open(targeted)
	s.setFault(func(context.Context, string, any, func(context.Context) (any, error)) (any, error) {
		return nil, io.EOF
	})
	turn := calls(callOf("lookup", "a"))
	held := s.turn("1", turn, errors.CodeStoreUnavailable)[0]
	s.True(held.Waiting)
	s.Empty(held.Output)
	s.setFault(nil)
	s.turn("1", turn, "")
	s.turn("2", calls(refundCall("", "eve", 1)), required)
}

// TestARecordedAnswerBringsItsMarkAndItsVouchedValues to a worker that has lost everything else.
func (s *Shop) TestARecordedAnswerBringsItsMarkAndItsVouchedValues() {
	s.withLookup()
	s.withLookup(untrusted, func(t *spec) { t.Name = "mail" })
	s.withLookup(func(t *spec) {
		t.Name, t.Effect, t.Recovery = "task", sideeffect.Reversible, "-"
		t.Handler = func(ctx context.Context, _ refund) (payout, error) {
			return payout{}, errors.Business("unclear", s.exec.Execute(ctx, bot("ada"), callOf("mail", "m")).Text())
		}
	})
	s.open(targeted)
	turn := calls(callOf("lookup", "a"), callOf("task", "t"))
	s.turn("1", turn, "", "unclear")

	// A crash has come between the answers and the conversation's own mark.
	backend := store.BackendOf(s.config.Store)
	marks, err := backend.Entries(s.ctx, store.EntryPage{Prefix: store.MarkEntry, Limit: 2})
	s.NoError(err)
	s.Len(marks, 1)
	marks[0].Delete = true
	_, err = backend.Apply(s.ctx, store.Change{Entries: marks})
	s.NoError(err)

	talk := s.talk("ticket", bot("ada"))
	s.want("unclear", talk.Execute(s.ctx, "1", turn)[1])
	s.want("", talk.Execute(s.ctx, "2", calls(refundCall("", "found by a", 1)))[0])
	s.want(required, talk.Execute(s.ctx, "3", calls(refundCall("", "eve", 2)))[0])
	s.turn("4", calls(refundCall("", "eve", 3)), required)
}

// TestAMarkLastsForTheHistorysRetentionInTime which is longer than a journal's.
func (s *Shop) TestAMarkLastsForTheHistorysRetentionInTime() {
	s.config.HistoryRetention = 30 * day
	s.withLookup(untrusted)
	s.open(targeted)
	s.turn("1", calls(callOf("lookup", "a")), "")
	s.pass(29)
	s.turn("2", calls(refundCall("", "eve", 1)), required)
	s.pass(2)
	s.turn("3", calls(refundCall("", "eve", 2)), "")
}

// TestUnderwayWorkWhoseMarkCannotBeStoredStillWaitsInTime when the store fails after the claim.
func (s *Shop) TestUnderwayWorkWhoseMarkCannotBeStoredStillWaitsInTime() {
	s.open(untrusted, s.reconciled, func(t *spec) {
		t.Handler = func(ctx context.Context, in refund) (payout, error) {
			s.setFault(func(context.Context, string, any, func(context.Context) (any, error)) (any, error) {
				return nil, io.EOF
			})
			return s.pay(ctx, in)
		}
	})
	turn := calls(refundCall("", "o", 1))
	s.will(contract.ErrUnderway)
	s.True(s.turn("1", turn)[0].Waiting)
	s.setFault(nil)
	time.Sleep(time.Minute)
	s.turn("1", turn, "")
	s.requirePaid(1)
}

// TestASubAgentsMarkIsStoredForTheConversationsAboveIt though the call that would pass it up never returns.
func (s *Shop) TestASubAgentsMarkIsStoredForTheConversationsAboveIt() {
	hasRead, crash := make(chan struct{}), make(chan struct{})
	s.withLookup(untrusted)
	s.withLookup(func(t *spec) {
		t.Name = "task"
		t.Handler = func(ctx context.Context, in refund) (payout, error) {
			next := callOf("task", in.Order+"/sub")
			if in.Order == "top/sub" {
				next = callOf("lookup", "a")
			}
			agent, err := s.exec.Conversation(in.Order, bot("ada"))
			if err != nil {
				return payout{}, err
			}
			err = agent.Execute(ctx, "1", calls(next))[0].Err
			if next.Name == "lookup" {
				close(hasRead)
				<-crash
			}
			return payout{}, err
		}
	})
	s.open(targeted)
	talk := s.talk("ticket", bot("ada"))
	var worker sync.WaitGroup
	defer worker.Wait()
	defer close(crash)
	worker.Go(func() { talk.Execute(s.ctx, "1", calls(callOf("task", "top"))) })

	<-hasRead
	for i, id := range []string{"ticket", "top", "top/sub"} {
		s.want(required, s.talk(id, bot("ada")).Execute(s.ctx, "2", calls(refundCall("", "eve", 1+i)))[0])
	}
	s.requirePaid()
}

// withClerk adds the read "clerk", whose handler does f in a conversation of its own.
func (s *Shop) withClerk(f func(context.Context, *toolcontract.Conversation) error) {
	s.config.Tools = append(s.config.Tools, contract.MustNew(spec{
		Name: "clerk", Effect: sideeffect.ReadOnly,
		Handler: func(ctx context.Context, _ refund) (payout, error) {
			inner, err := s.exec.Conversation("inner", bot("ada"))
			if err != nil {
				return payout{}, err
			}
			return payout{}, f(ctx, inner)
		},
	}))
}

// requireMarkedState wants the state alone to carry a mark, as it must once the store has pruned its own.
func (s *Shop) requireMarkedState(talk *toolcontract.Conversation) {
	s.t.Helper()
	elsewhere := &Shop{Assertions: s.Assertions, t: s.t, ctx: s.ctx, config: toolcontract.Config{Logger: s.config.Logger}}
	elsewhere.open(targeted)
	resumed, err := elsewhere.exec.Resume(talk.State(), bot("ada"))
	s.NoError(err)
	s.want(required, resumed.Execute(s.ctx, "later", calls(refundCall("", "eve", 1)))[0])
	s.NoError(elsewhere.exec.Shutdown(s.ctx))
}

// TestAMarkIsInTheState whatever else its turn has done.
func (s *Shop) TestAMarkIsInTheState() {
	s.withLookup(untrusted)
	s.open()
	talk := s.talk("ticket", bot("ada"))
	talk.Execute(s.ctx, "1", calls(callOf("lookup", "a"), refundCall("", "o", 1)))
	s.requireMarkedState(talk)
}

// TestAMarkThatTheHostHasSetIsStoredByTheNextTurn though that reads nothing untrusted.
func (s *Shop) TestAMarkThatTheHostHasSetIsStoredByTheNextTurn() {
	s.withLookup()
	s.open(targeted)
	talk := s.talk("ticket", bot("ada"))
	talk.Distrust()
	talk.Execute(s.ctx, "1", calls(callOf("lookup", "a")))
	s.turn("2", calls(refundCall("", "eve", 1)), required)
}

// TestAMarkPassesUpIntoTheState from a conversation that was marked before it worked for this one.
func (s *Shop) TestAMarkPassesUpIntoTheState() {
	s.withClerk(func(ctx context.Context, inner *toolcontract.Conversation) error {
		inner.Distrust()
		inner.Execute(ctx, "", nil)
		return nil
	})
	s.open()
	talk := s.talk("ticket", bot("ada"))
	s.want("", talk.Execute(s.ctx, "1", calls(callOf("clerk", "a")))[0])
	s.requireMarkedState(talk)
}

// TestAStoredMarkReachesTheCallsOfAnInnerConversation from a turn that reads no journal.
func (s *Shop) TestAStoredMarkReachesTheCallsOfAnInnerConversation() {
	s.withLookup(untrusted)
	s.withClerk(func(ctx context.Context, inner *toolcontract.Conversation) error {
		return inner.Execute(ctx, "", calls(refundCall("k", "eve", 1)))[0].Err
	})
	s.open(targeted)
	s.turn("1", calls(callOf("lookup", "a")), "")
	s.turn("2", calls(callOf("clerk", "a")), required)
	s.requirePaid()
}
