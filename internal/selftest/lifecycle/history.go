package lifecycle

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing/synctest"
	"time"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
)

// TestHistorySaysWhoDidWhatAndWhoApproved follows one refund from its request to its outcome.
func (s *Shop) TestHistorySaysWhoDidWhatAndWhoApproved() {
	s.open(irreversible, s.reconciled)
	talk, err := s.exec.Conversation("ticket \xff\x00", bot("ada"))
	s.NoError(err)
	call := []contract.Call{{Name: "refund", Arguments: []byte(`{"order":"o\u0000","cents":9007199254740993,"pin":"hunter2"}`)}}
	asked := s.want(errors.CodeApprovalRequired, talk.Execute(s.ctx, "", call)[0])
	s.approve("max", asked)
	s.will(lost())
	made := s.want(errors.CodeOutcomeUnknown, talk.Execute(s.ctx, "", call)[0])
	s.sweep()
	s.refund("", "o", 0, errors.CodeInvalidArguments)

	s.Equal("started max, unknown, done, ready", s.story(history.Query{Operation: made.Operation}))
	events := s.events(history.Query{Conversation: "ticket \xff\x00", Subject: "ada", Tool: "refund", CallerID: "bot"})
	s.Equal(s.events(history.Query{}), events)
	s.Equal(history.Requested, events[0].Kind)
	events = events[:len(events)-1] // The last is the "ready" for the outcome, which names only the operation.
	for _, e := range events {
		s.Equal(asked.Approval, e.Approval)
		s.NotContains(fmt.Sprintf("%s %s", e.Arguments, e.Description), "hunter2")
	}
	s.Contains(string(events[len(events)-1].Arguments), "9007199254740993")
}

// TestHistoryIsPagedAndFiltered reads more events than one page of the store holds.
func (s *Shop) TestHistoryIsPagedAndFiltered() {
	s.open()
	for i := range 130 {
		s.want("", s.exec.Execute(s.ctx, bot([]string{"ada", "bob"}[i%2]), refundCall("", fmt.Sprint(i), 1)))
	}
	events := s.events(history.Query{})
	s.Len(events, 260)
	s.True(slices.IsSortedFunc(events, func(a, b history.Event) int { return strings.Compare(a.ID, b.ID) }))
	s.Equal(events[:150], s.events(history.Query{Before: events[150].ID}))
	s.Len(s.events(history.Query{Subject: "bob"}), 130)
	s.Empty(s.events(history.Query{Tool: "other"}))
	s.Empty(s.events(history.Query{CallerID: "other"}))

	middle := events[100].Time
	early, late := s.events(history.Query{To: middle}), s.events(history.Query{From: middle})
	s.Equal(events, append(early, late...))
	s.Equal(middle, late[0].Time)
}

// TestAReaderSeesOnlyWhatItsScopesAllow tries a reader of each kind.
func (s *Shop) TestAReaderSeesOnlyWhatItsScopesAllow() {
	s.open()
	s.refund("", "o", 1, "")
	s.want("", s.exec.Execute(s.ctx, bot("bob"), refundCall("", "o", 1)))
	sees := func(tenant, subject, scope string, q history.Query) int {
		return len(all(s, s.exec.History(s.ctx, contract.Caller{ID: "r", Tenant: tenant, Subject: subject, Scopes: []string{scope}}, q)))
	}
	s.Equal(4, sees("shop", "", "audit:refund", history.Query{}))
	s.Equal(2, sees("shop", "bob", "audit:*", history.Query{}))
	s.Zero(sees("shop", "bob", "audit:*", history.Query{Subject: "ada"}))
	s.Zero(sees("shop", "bob", "audit:*", history.Query{Operation: s.payouts()[0].operation}))
	s.Zero(sees("shop", "", "audit:other", history.Query{}))
	s.Zero(sees("other", "", "audit:*", history.Query{}))

	firstError := func(reader contract.Caller, q history.Query) (err error) {
		for _, err = range s.exec.History(s.ctx, reader, q) {
			break
		}
		return err
	}
	s.fails(errors.CodeMissingScope, firstError(bot(""), history.Query{}))
	s.fails(errors.CodeInvalidQuery, firstError(staff("max"), history.Query{Before: "yesterday"}))
}

// TestHistoryOutlastsRecordsInTime lets both retentions pass.
func (s *Shop) TestHistoryOutlastsRecordsInTime() {
	s.open(irreversible)
	s.refund("", "o", 1, errors.CodeApprovalRequired)
	time.Sleep(399 * day)
	s.sweep()
	s.Equal("requested, expired", s.story(history.Query{}))
	time.Sleep(2 * day)
	s.sweep()
	s.Equal("expired", s.story(history.Query{}))
}

// subscribe returns the events that a new subscriber gets, and a function that stops it.
func (s *Shop) subscribe(name string, handle func(history.Event) error) (<-chan history.Event, func()) {
	ctx, cancel := context.WithCancel(s.ctx)
	got, ended := make(chan history.Event, 100), make(chan error)
	exec := s.exec
	go func() {
		ended <- exec.Subscribe(ctx, name, func(_ context.Context, e history.Event) error {
			err := handle(e)
			if err == nil {
				got <- e
			}
			return err
		})
	}()
	return got, func() { cancel(); s.NoError(<-ended) }
}

// TestASubscriberKeepsItsPlaceAndTriesAgain restarts one that fails and panics.
func (s *Shop) TestASubscriberKeepsItsPlaceAndTriesAgain() {
	s.open()
	s.refund("", "a", 1, "")
	tries := 0
	got, stop := s.subscribe("mail", func(history.Event) error {
		if tries++; tries == 1 {
			return errors.New("not now")
		} else if tries == 2 {
			panic("a bug")
		}
		return nil
	})
	s.Equal(s.events(history.Query{}), []history.Event{<-got, <-got})
	stop()

	second := s.refund("", "b", 1, "")
	got, stop = s.subscribe("mail", func(history.Event) error { return nil })
	defer stop()
	s.Equal(second.Operation, (<-got).Operation)
	fresh, stopFresh := s.subscribe("another name", func(history.Event) error { return nil })
	defer stopFresh()
	s.Equal(s.events(history.Query{})[0], <-fresh)
}

// TestOneNodeAtATimeDeliversInTime keeps a handler busy for longer than its lease.
func (s *Shop) TestOneNodeAtATimeDeliversInTime() {
	s.open()
	s.refund("", "a", 1, "")
	first, stopFirst := s.subscribe("mail", func(history.Event) error { time.Sleep(time.Minute); return nil })
	synctest.Wait()
	second, stopSecond := s.subscribe("mail", func(history.Event) error { return nil })
	defer stopSecond()
	time.Sleep(3 * time.Minute)
	s.Equal([]int{2, 0}, []int{len(first), len(second)})
	stopFirst()
	made := s.refund("", "b", 1, "")
	s.Equal(made.Operation, (<-second).Operation)
}
