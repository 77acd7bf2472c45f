package faultsim

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/agent"
	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/fakemodel"
	"github.com/toolcontract/toolcontract/internal/store"
)

// In the schedules of this file, package agent is the host. Users write, cancel and are erased, while a
// fickle model pays and delegates for them. Agents poll and back off between the ticks, so a seed
// fixes the plan and the users' choices, and two runs of it may still differ.

// agency is a helpdesk whose nodes serve agents. Its fields need the world's lock.
type agency struct {
	*helpdesk
	format provider.Chat
	// chance is for those who have no dice of their own: the store, the model and Begin.
	chance dice
	// modelFaults is a chance in a hundred.
	modelFaults int
	hosts       map[*node]*host
	serving     sync.WaitGroup
	chats       []*chat
	// notes has each message by its number, from 1.
	notes map[int]*note
	// made has every payment call that the model has made, by its ID.
	made map[string]*madeCall
	// claims has each first attempt of a payment, in order.
	claims []claim
	// notedLate has the attempts of delegations whose first write for the clerk landed when they had been given up, by operation.
	notedLate map[string]string
	// replies counts the model's.
	replies int
}

// chat is one user's conversation.
type chat struct {
	user contract.Caller
	// cancelledAt and erasedAt are the ends of the latest tries, whether or not those succeeded.
	cancelledAt, erasedAt time.Time
}

const chatID = "chat"

// note is a user's message. One that wants a payment wants that of its own number.
type note struct {
	chat   *chat
	number int
	text   string
	// sentAt is the start of the first try, and storedAt the end of the one that succeeded.
	sentAt, storedAt time.Time
	// isRead says that the model was sent it, and isErased that it was stored before an erasure which succeeded.
	isRead, isErased bool
}

// mention is how messages, tasks and the wordings of payments name a message.
func mention(number int) string { return fmt.Sprintf("[note %d]", number) }

func (s *agency) agentOf(e *errand) *agent.Agent {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.hosts[e.node].agent
}

// user writes a few messages, without waiting for their answers.
func (s *agency) user(d dice, c *chat, first int) {
	for number := first; number < first+2+d.IntN(2); number++ {
		d.sleep(1 + d.IntN(pick(d, 2, 8, 20)))
		n := &note{chat: c, number: number, text: mention(number) + pick(d, " pay", " pay", " pay", " delegate", " delegate", " hello"), sentAt: time.Now()}
		s.locked(func() { s.notes[number] = n })
		for range 5 {
			if s.write(d, n) && !d.percent(15) { // Some are delivered again.
				break
			}
			d.sleep(1 + d.IntN(4))
		}
	}
}

// write delivers a message once, by Send or by an Ask that may be given up.
func (s *agency) write(d dice, n *note) (isStored bool) {
	ctx, e := s.errand(d, n.chat.user.Subject)
	a, m := s.agentOf(e), agent.Message{ID: fmt.Sprint(n.number), Text: n.text}
	s.locked(func() { s.note(e.name, "writes %q", n.text) })
	var err error
	if patience := d.after(1 + d.IntN(12)); d.percent(30) {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		_, err = a.Ask(ctx, n.chat.user, chatID, m)
	} else {
		err = a.Send(ctx, n.chat.user, chatID, m)
	}
	s.locked(func() {
		if err == nil && n.storedAt.IsZero() {
			n.storedAt = time.Now()
		}
	})
	return err == nil
}

// canceller cancels a conversation. Once that is seen to be over, no call that the model had made before may begin.
func (s *agency) canceller(d dice, c *chat) {
	d.sleep(2 + d.IntN(30))
	ctx, e := s.errand(d, "canceller")
	a, began := s.agentOf(e), time.Now()
	err := a.Cancel(ctx, c.user, chatID)
	s.locked(func() {
		c.cancelledAt = time.Now()
		s.note(e.name, "has cancelled for %s: %v", c.user.Subject, err)
	})
	for try := 0; err == nil && try < 5; try++ {
		if status, err := a.Status(ctx, c.user, chatID); err == nil && status.State != agent.Working {
			// A delegation that had begun may still be on its way to hearing of it.
			s.closeCalls(func(m *madeCall) bool { return m.chat == c && m.at.Before(began) && !m.isDelegated })
			return
		}
		d.sleep(2)
	}
}

// eraser erases a user, which is refused while one of their operations is unsettled.
func (s *agency) eraser(d dice, c *chat) {
	d.sleep(2 + d.IntN(30))
	ctx, e := s.errand(d, "eraser")
	began := time.Now()
	err := e.node.Erase(ctx, caller("max", "erase"), c.user.Subject)
	s.locked(func() {
		c.erasedAt = time.Now()
		s.note(e.name, "has erased %s: %v", c.user.Subject, err)
		for _, n := range s.notes {
			if err == nil && n.chat == c && !n.storedAt.IsZero() && n.storedAt.Before(began) {
				n.isErased = true
				s.seen["a message is erased"]++
			}
		}
	})
}

// approver decides what is pending.
func (s *agency) approver(d dice) {
	ctx, e := s.errand(d, "approver")
	pending, _ := e.node.Pending(ctx, manager()) // Its store may be down.
	for _, request := range pending {
		s.review(d, request.ID)
	}
}

// delegationEntry starts the key of the entry which says that an operation has reached the clerk.
const delegationEntry = store.AgentEntry + "delegation "

// releaseUnbegun is the operator of delegations that were given up before they reached the clerk. All others must settle by themselves.
func (s *agency) releaseUnbegun(d dice) {
	ctx, e := s.errand(d, "operator")
	operator := caller("max", "resolve:delegate")
	unsettled, _ := e.node.Unsettled(ctx, operator) // What is missed now is found the next time.
	for _, r := range unsettled {
		var isLate bool
		s.locked(func() { isLate = s.notedLate[r.ID] == r.Attempt })
		if isLate || len(s.storedEntries(delegationEntry+r.ID)) == 0 {
			_ = e.node.Resolve(ctx, operator, r.ID, toolcontract.Resolution{Outcome: idempotency.Released, Attempt: r.Attempt}) // It may have moved on.
		}
	}
}

func (s *agency) sweepOnce(d dice) {
	ctx, e := s.errand(d, "sweeper")
	_ = e.node.Sweep(ctx) // Its store may be down.
}

// atTimes returns an actor who does something a few times in the course of the storm.
func atTimes(times int, do func(dice)) func(dice) {
	return func(d dice) {
		for range times {
			d.sleep(1 + d.IntN(40/times))
			do(d)
		}
	}
}

func (s *agency) storm(d dice) {
	acts := []func(dice){atTimes(3, s.approver), atTimes(1, s.operator), atTimes(1, s.sweepOnce), atTimes(s.plan.mishaps, s.mishap)}
	for i, c := range s.chats {
		acts = append(acts, func(d dice) { s.user(d, c, 1+10*i) })
		if d.percent(s.plan.ends) {
			acts = append(acts, func(d dice) { s.canceller(d, c) })
		}
		if d.percent(20) {
			acts = append(acts, func(d dice) { s.eraser(d, c) })
		}
	}
	var actors sync.WaitGroup
	for _, act := range acts {
		own := d.split()
		actors.Go(func() { act(own) })
	}
	actors.Wait()
	s.locked(func() {
		s.calm = true
		s.note("calm", "no more faults")
	})
}

// aftermath has no faults. Status must come to agree with the records while nobody decides anything. Then all is decided, and must end.
func (s *agency) aftermath(d dice) {
	if !s.eventually(d, trueStatus, s.statusFault, s.sweepOnce) {
		return
	}
	tidy := func(d dice) {
		s.approver(d)
		s.sweepOnce(d)
		s.operator(d)
		s.releaseUnbegun(d)
	}
	if s.eventually(d, comesToRest, s.unfinished, tidy) {
		s.judgeChats(d)
	}
}

// eventually waits until find has found no fault twice in a row. Meanwhile it helps things along.
func (s *agency) eventually(d dice, promise string, find func(dice) string, help func(dice)) bool {
	deadline, latest := time.Now().Add(4*time.Minute), ""
	for wasWell := false; time.Now().Before(deadline); {
		fault := find(d)
		switch {
		case fault == "" && wasWell:
			return true
		case fault == "":
			d.sleep(1)
		default:
			latest = fault
			help(d)
			d.sleep(4)
		}
		wasWell = fault == ""
	}
	s.locked(func() {
		s.violated(promise, "%s", latest)
		for _, e := range slices.Concat(s.storedEntries(store.AgentEntry+"head "), s.storedEntries(store.AgentEntry+"queue ")) {
			s.note("stored", "%s: %s %s", e.Key, e.Facts, e.Personal)
		}
	})
	return false
}

// simulateAgents runs one schedule of agents.
func simulateAgents(t *testing.T, p plan) *world {
	if !p.rewording {
		d := dice{rand.New(rand.NewPCG(uint64(p.seed), 8))}
		p.rewording, p.ends, p.hookFaults = true, pick(d, 0, 30, 80), pick(d, 0, 0, 10)
		p.keys, p.reconcile = callKeys, pick(d, cannotAsk, knows)
	}
	var s *agency
	synctest.Test(t, func(t *testing.T) {
		d := dice{rand.New(rand.NewPCG(uint64(p.seed), 9))}
		formats := fakemodel.Formats()
		format := pick(d, slices.Sorted(maps.Keys(formats))...)
		s = &agency{
			helpdesk: &helpdesk{world: newWorld(t, p), built: map[naming][]*contract.Tool{}, shown: map[string]approval.Request{}},
			format:   formats[format], chance: d.split(), modelFaults: pick(d, 0, 10, 30),
			hosts: map[*node]*host{}, notes: map[int]*note{}, made: map[string]*madeCall{}, notedLate: map[string]string{},
		}
		s.seen["format: "+format]++
		for i := range p.models {
			user := caller("bot", "pay")
			user.Subject = fmt.Sprint("user", i)
			s.chats = append(s.chats, &chat{user: user})
		}
		s.locked(func() {
			for range p.nodes {
				s.nodes = append(s.nodes, s.startHost())
			}
		})

		s.storm(d)
		s.aftermath(d)
		for n, h := range s.hosts {
			h.stop()
			defer func() { assert.NoError(t, n.Shutdown(context.Background())) }()
		}
		s.serving.Wait()
		s.rest(d, time.Hour)
		s.locked(s.judgePayments)
	})
	return s.world
}

func TestAgentSchedulesKeepEveryPromise(t *testing.T) {
	wanted := []string{
		"crash", "stall", "outage", "a message is erased", "a sub-agent pays", "a doubtful payment is retried in other words",
		"told: not_run", "told: outcome_unknown", "told: approval_denied", "told: a notice",
		"stopped: cancelled", "stopped: failed", "model: fails", "model: says nothing", "model: repeats itself",
	}
	for format := range fakemodel.Formats() {
		wanted = append(wanted, "format: "+format)
	}
	campaign{simulate: simulateAgents, tenths: 1, wanted: wanted, often: 1500, varies: true}.run(t)
}
