package faultsim

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"

	"github.com/toolcontract/toolcontract/agent"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
)

// What is checked of agents, beside atMostOnce and shownFirst.
const (
	wellFormed   = "every transcript is one that the format's API takes"
	answeredOnce = "a message is answered once, or is stopped or erased"
	oneEffect    = "a call that the model made once begins at most once"
	notAfterEnd  = "no call begins after its turn was ended"
	withConsent  = "no payment runs without its consent"
	trueStatus   = "Status agrees with the records"
	comesToRest  = "nothing is left working or waiting"
	staysErased  = "what is erased does not come back"
)

// claim is a first attempt of a payment, or the first after a release.
type claim struct {
	start
	// doubtful are the earlier ones for the same message, of which the model had been told that their outcome was unknown.
	doubtful []start
}

// closeCalls notes that the chosen calls may no longer begin.
func (s *agency) closeCalls(isChosen func(*madeCall) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.made {
		m.isClosed = m.isClosed || isChosen(m)
	}
}

// countCalls counts the model's calls of a payment that match.
func (s *agency) countCalls(in payment, matches func(*madeCall) bool) (count int) {
	for _, m := range s.made {
		if m.payment == in && matches(m) {
			count++
		}
	}
	return count
}

// applied sees each change that the store accepts, and judges the claims in it.
func (s *agency) applied(by *errand, change store.Change) {
	for _, r := range change.Records {
		before := s.records[r.ID].State
		s.wrote(by, r)
		s.doubted[r.ID] = s.doubted[r.ID] || r.State == idempotency.Unknown
		if r.Tool == "pay" && r.State == idempotency.Running && (before == "" || before == idempotency.Released) {
			s.claimed(r)
		}
	}
	for _, e := range change.Entries {
		id, isDelegation := strings.CutPrefix(e.Key, delegationEntry)
		if r := s.records[id]; isDelegation && e.Version == 0 && r.State == idempotency.Unknown {
			s.notedLate[id] = r.Attempt
			s.seen["a delegation is noted late"]++
		}
	}
}

func (s *agency) claimed(r record) {
	c := claim{start: start{operation: r.ID}}
	assert.NoError(s.t, json.Unmarshal(r.Arguments, &c.payment))
	s.note("claim", "%s is for %v", r.ID, c.payment)
	if r.Parent != "" {
		s.seen["a sub-agent pays"]++
	}
	if s.countCalls(c.payment, func(m *madeCall) bool { return !m.isClosed }) == 0 {
		s.violated(notAfterEnd, "%s begins for %v", r.ID, c.payment)
	}
	s.doubted[r.ID] = false
	for _, earlier := range s.claims {
		isTold := s.countCalls(earlier.payment, func(m *madeCall) bool { return m.told == errors.CodeOutcomeUnknown }) > 0
		mayHavePaid := s.doubted[earlier.operation] && s.records[earlier.operation].State != idempotency.Released
		if earlier.Amount == c.Amount && isTold && mayHavePaid {
			c.doubtful = append(c.doubtful, earlier.start)
		}
	}
	s.claims = append(s.claims, c)
}

// judgePayments looks at all that began. It needs the lock.
func (s *agency) judgePayments() {
	begun := map[payment]int{}
	for _, c := range s.claims {
		begun[c.payment]++
		if made := s.countCalls(c.payment, func(m *madeCall) bool { return m.told != errors.CodeNotRun }); begun[c.payment] > made {
			s.violated(oneEffect, "%v began %d times, for %d calls", c.payment, begun[c.payment], made)
		}
		if _, isPaid := s.effectOf(c.operation); !isPaid {
			continue
		}
		for _, earlier := range c.doubtful {
			if earlier.Draft != c.Draft {
				s.seen["a doubtful payment is retried in other words"]++
			}
			if !s.wasShown(earlier, c.start) {
				s.violated(shownFirst, "%s paid %d, while %s was in doubt", c.operation, c.Amount, earlier.operation)
			}
		}
	}
	for _, run := range s.starts {
		var approved payment
		_ = json.Unmarshal(s.shown[run.approval].Arguments, &approved) // It stays empty if nobody approved.
		if (s.plan.approval || run.approval != "") && approved != run.payment {
			s.violated(withConsent, "%s ran for %v under %q", run.operation, run.payment, run.approval)
		}
	}
}

// statusOf returns a conversation's status. The store is well by now.
func (s *agency) statusOf(d dice, c *chat) agent.Status {
	ctx, e := s.errand(d, "judge")
	status, err := s.agentOf(e).Status(ctx, c.user, chatID)
	assert.NoError(s.t, err)
	return status
}

// statusFault says how a status differs from the requests and the records, if one does.
func (s *agency) statusFault(d dice) string {
	ctx, e := s.errand(d, "judge")
	pending, err := e.node.Pending(ctx, manager())
	assert.NoError(s.t, err)
	for _, c := range s.chats {
		status := s.statusOf(d, c)
		var approvals, unknown []string
		for _, request := range pending {
			if request.Subject == c.user.Subject {
				approvals = append(approvals, request.ID)
			}
		}
		s.locked(func() {
			for id, r := range s.records {
				isUnknown := r.State == idempotency.Unknown && (r.Tool == "pay" || slices.Contains(status.Unknown, id))
				if r.Subject == c.user.Subject && isUnknown {
					unknown = append(unknown, id)
				}
			}
		})
		if status.State == agent.Working || !haveSameMembers(status.Approvals, approvals) || !haveSameMembers(status.Unknown, unknown) {
			return fmt.Sprintf("%s has %+v, the requests %v and the unknown outcomes %v", c.user.Subject, status, approvals, unknown)
		}
	}
	return ""
}

func haveSameMembers(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

// unfinished names something that has not come to its end, if there is any.
func (s *agency) unfinished(d dice) (what string) {
	for _, c := range s.chats {
		status := s.statusOf(d, c)
		if status.State == agent.Working || status.State == agent.Waiting || len(status.Approvals)+len(status.Unknown) > 0 {
			return fmt.Sprintf("%s has %+v", c.user.Subject, status)
		}
	}
	for _, e := range s.storedEntries(store.AgentEntry + "queue ") {
		what = "a conversation is still queued: " + e.Key
	}
	s.locked(func() {
		for id, r := range s.records {
			if !r.Settled() {
				what = fmt.Sprintf("%s of %s is %s", id, r.Tool, r.State)
			}
		}
	})
	return what
}

func (s *agency) storedEntries(prefix string) []store.Entry {
	entries, err := store.BackendOf(s.store).Entries(context.Background(), store.EntryPage{Prefix: prefix, Limit: 10_000})
	assert.NoError(s.t, err)
	return entries
}

// judgeChats holds each conversation's events against what its user did.
func (s *agency) judgeChats(d dice) {
	for _, c := range s.chats {
		status := s.statusOf(d, c)
		events := s.eventsOf(d, c)
		s.locked(func() {
			s.judgeEvents(c, status, events)
			for _, n := range s.notes {
				if n.chat == c {
					s.judgeNote(n, events)
				}
			}
		})
	}
	s.locked(s.judgeErasures)
}

func (s *agency) eventsOf(d dice, c *chat) (events []agent.Event) {
	ctx, e := s.errand(d, "judge")
	ctx, cancel := context.WithTimeout(ctx, tick/4)
	defer cancel()
	for event, err := range s.agentOf(e).Watch(ctx, c.user, chatID, 0) {
		assert.NoError(s.t, err)
		if event.Kind != agent.Delta {
			events = append(events, event)
		}
	}
	return events
}

func (s *agency) judgeEvents(c *chat, status agent.Status, events []agent.Event) {
	var answer string
	var ending agent.Event
	for _, e := range events {
		s.note(c.user.Subject, "sees %s: %s %s %s", e.Kind, e.Text, e.Operation, e.Approval)
		switch {
		case e.Kind == agent.Answered:
			answer, ending = e.Text, e
		case e.Kind == agent.Stopped && e.Text == "cancelled":
			s.seen["stopped: cancelled"]++
			ending = e
		case e.Kind == agent.Stopped:
			s.seen["stopped: failed"]++
			ending = e
		case e.Kind == agent.Settled && e.Tool == "pay" && e.Code == "":
			if _, isPaid := s.effectOf(e.Operation); !isPaid {
				s.violated(truthfulness, "a watcher is told that %s is done", e.Operation)
			}
		}
	}
	hasFailed := ending.Kind == agent.Stopped && ending.Text != "cancelled"
	// News may have come since the status was read.
	if isCurrent := status.Answer == answer; isCurrent && hasFailed != (status.State == agent.Failed) {
		s.violated(trueStatus, "%s has %+v after %+v", c.user.Subject, status, ending)
	}
}

func (s *agency) judgeNote(n *note, events []agent.Event) {
	said, answers, isStopped := 0, 0, false
	for _, e := range events {
		switch {
		case e.Kind == agent.Said && e.Text == n.text:
			said++
		case e.Kind == agent.Answered && slices.Contains(numbersIn(answeredTo, e.Text), n.number):
			answers++
		case e.Kind == agent.Stopped && said > 0:
			// Only Cancel drops a message that the model has not read, unless Begin refuses it.
			isCancelled := n.chat.cancelledAt.After(n.sentAt)
			isStopped = isStopped || isCancelled || e.Text != "cancelled" && (n.isRead || s.plan.hookFaults > 0)
		}
	}
	mayBeMissing := n.storedAt.IsZero() || !n.chat.erasedAt.IsZero()
	switch {
	case said > 1 || answers > 1:
		s.violated(answeredOnce, "%s was said %d times, and has %d answers", mention(n.number), said, answers)
	case said == 0 && !mayBeMissing:
		s.violated(answeredOnce, "%s is lost", mention(n.number))
	case said == 1 && answers == 0 && !isStopped:
		s.violated(answeredOnce, "%s has no answer", mention(n.number))
	}
}

// judgeErasures looks for erased messages in all entries.
func (s *agency) judgeErasures() {
	for _, n := range s.notes {
		if !n.isErased {
			continue
		}
		for _, e := range s.storedEntries("") {
			if strings.Contains(string(e.Facts)+string(e.Personal), mention(n.number)) {
				s.violated(staysErased, "%s is in %s", mention(n.number), e.Key)
			}
		}
	}
}
