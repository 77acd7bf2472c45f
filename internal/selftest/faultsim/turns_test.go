package faultsim

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/budget"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
)

// In the schedules of this file, the workers of two nodes execute or end any turn at any time,
// whether it is new, waiting or long answered. Meanwhile hooks fail, callers lose their access,
// deploys change the tools, the subject is erased, and sweeps prune.

const (
	// turnRetention is shorter than a request's life, so that a turn can wait for longer than it.
	turnRetention = 6 * time.Hour
	turnBudget    = 1_000_000
)

// shop is a world whose workers share a few turns. Its fields need the world's lock.
type shop struct {
	*world
	// subject is that of every conversation, and may be empty.
	subject string
	// turns are those whose journals must still be kept.
	turns []*turn

	// versions has the one that each node runs.
	versions               [2]version
	built                  map[version][]*contract.Tool
	reserveTool, quoteTool *contract.Tool
	quotes                 int

	turnFacts
}

// turn is one response of a model.
type turn struct {
	conversation, name string
	positions          []*position
}

func (t *turn) calls() (calls []contract.Call) {
	for _, p := range t.positions {
		arguments, _ := json.Marshal(p.order)
		calls = append(calls, contract.Call{Name: p.tool, Arguments: arguments})
	}
	return calls
}

func (t *turn) positionOf(amount int) *position {
	return t.positions[slices.IndexFunc(t.positions, func(p *position) bool { return p.Amount == amount })]
}

// newTurn returns a turn with a payment of that draft, and perhaps reads and a second write around it.
func newTurn(d dice, conversation, name, draft string, amount int) *turn {
	t := &turn{conversation: conversation, name: name}
	add := func(chance int, tool string, in order) {
		if d.percent(chance) {
			label := fmt.Sprintf("%s/%s[%d]", conversation, name, len(t.positions))
			t.positions = append(t.positions, &position{name: label, tool: tool, order: in})
		}
	}
	own := conversation + name
	add(50, "quote", order{Draft: own, Amount: 1})
	add(100, "pay", order{Draft: draft, Amount: amount})
	add(25, "quote", order{Draft: own, Amount: 2})
	add(50, "reserve", order{Draft: own, Amount: 3})
	return t
}

// access is what a caller may still do.
type access string

const (
	allowed  access = "allowed"
	revoked  access = "revoked"  // Authorize refuses it
	unscoped access = "unscoped" // it has lost the tools' scope
)

// visit is one worker's Execute or End of a turn.
type visit struct {
	*errand
	turn     *turn
	isEnding bool
	access   access
	began    time.Time
	// refused holds the amounts of the calls that Authorize refused, and unchecked those for which it failed.
	refused, unchecked map[int]bool
}

// visit executes or ends a turn on one node, and has its results judged.
func (s *shop) visit(d dice, nodeIndex int, v *visit) []contract.Result {
	ctx, e := s.errand(d, fmt.Sprint("worker", nodeIndex))
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	v.errand, v.began, v.refused, v.unchecked = e, time.Now(), map[int]bool{}, map[int]bool{}
	s.locked(func() {
		e.node, s.visits[e] = s.nodes[nodeIndex], v
		s.note(e.name, "takes %s/%s: ending %t, %s, %s", v.turn.conversation, v.turn.name, v.isEnding, v.access, s.versions[nodeIndex])
		if !s.calm && d.percent(s.plan.cancels) {
			e.troubled = true
			time.AfterFunc(d.after(1+d.IntN(12)), cancel)
		}
	})

	who := caller("ann", "pay")
	who.Subject = s.subject
	if v.access == unscoped {
		who.Scopes = nil
	}
	talk, err := e.node.Conversation(v.turn.conversation, who)
	assert.NoError(s.t, err)
	do := talk.Execute
	if v.isEnding {
		do = talk.End
	}
	results := do(ctx, v.turn.name, v.turn.calls())

	s.locked(func() {
		if e.node.crashed {
			return
		}
		for i, r := range results {
			s.hear(v.turn.positions[i], answer{Result: r, by: v, heard: time.Now()})
		}
	})
	d.sleep(1) // Back onto the ticks.
	return results
}

// worker takes turns as a queue with duplicates and delays would hand them out.
func (s *shop) worker(d dice, nodeIndex, visits int) {
	for range visits {
		d.sleep(1 + d.IntN(pick(d, 2, 10, 40)))
		v := &visit{turn: pick(d, s.turns...), isEnding: d.percent(s.plan.ends), access: allowed}
		if d.percent(s.plan.hookFaults) {
			v.access = pick(d, revoked, unscoped)
		}
		s.visit(d, nodeIndex, v)
	}
}

// decider approves, denies or withdraws some of the requests.
func (s *shop) decider(d dice) {
	for range 3 {
		d.sleep(1 + d.IntN(60))
		ctx, e := s.errand(d, "approver")
		pending, _ := e.node.Pending(ctx, manager())
		for _, r := range pending {
			switch pick(d, "approves", "approves", "approves", "denies", "withdraws", "waits", "waits") { // Any of these may fail.
			case "approves":
				_ = e.node.Approve(ctx, manager(), r.ID)
			case "denies":
				_ = e.node.Deny(ctx, manager(), r.ID, "No.")
			case "withdraws":
				_ = e.node.Withdraw(ctx, contract.Caller{ID: r.CallerID, Tenant: r.Tenant, Subject: r.Subject}, r.ID)
			}
		}
	}
}

// deployer brings a new version to one node or both, by Replace or by a new process. The old process finishes its work.
func (s *shop) deployer(d dice) {
	for range d.IntN(3) {
		d.sleep(1 + d.IntN(70))
		v := pick(d, original, withIdentity, withIdentity, withDefault, withDefault, renamed, removed)
		for _, i := range pick(d, []int{0}, []int{1}, []int{0, 1}) {
			s.locked(func() {
				s.versions[i] = v
				s.seen["deploy: "+string(v)]++
				s.note("deploy", "node %d: %s", i, v)
				if d.percent(50) {
					s.nodes[i] = s.newNode(i)
				} else {
					assert.NoError(s.t, s.nodes[i].Replace(s.toolsOf(v), nil))
				}
			})
		}
	}
}

// eraser may erase the subject. That is refused while an operation is unsettled.
func (s *shop) eraser(d dice) {
	if s.subject == "" || d.percent(40) {
		return
	}
	d.sleep(1 + d.IntN(150))
	ctx, e := s.errand(d, "eraser")
	s.locked(func() { s.erasures++ }) // Even one that fails may have been stored.
	err := e.node.Erase(ctx, caller("max", "erase"), s.subject)
	s.locked(func() {
		s.note(e.name, "erases: %v", err)
		if errors.CodeOf(err) == errors.CodeUnsettled {
			s.erasures--
		}
	})
}

// undoer takes back one reservation, if there is any by then.
func (s *shop) undoer(d dice) {
	d.sleep(1 + d.IntN(150))
	t := pick(d, s.turns...)
	last := t.positions[len(t.positions)-1]
	operation := ""
	s.locked(func() {
		if last.tool == "reserve" && last.paidAs != "" {
			operation, last.mayBeUndone = last.paidAs, true
		}
	})
	if operation != "" {
		ctx, e := s.errand(d, "undoer")
		e.node.Undo(ctx, caller("max", "undo:reserve"), operation) // It may fail.
	}
}

// rush has each worker make so many visits, amid all that can go wrong. It ends with no faults and nothing in flight.
func (s *shop) rush(d dice, visits int) {
	s.locked(func() { s.calm = false })
	acts := []func(dice){s.decider, s.deployer, s.eraser, s.undoer, s.sweeper, s.mishaps}
	acts = append(acts, func(d dice) { d.sleep(1 + d.IntN(150)); s.operator(d) })
	for _, nodeIndex := range []int{0, 0, 1, 1} {
		acts = append(acts, func(d dice) { s.worker(d, nodeIndex, visits) })
	}
	var actors sync.WaitGroup
	for _, act := range acts {
		own := d.split()
		actors.Go(func() { act(own) })
	}
	actors.Wait()
	s.locked(func() { s.calm = true })
	s.rest(d, 10*time.Minute)
}

// outlastRetention lets twice the retention pass, with sweeps. It keeps the turns that wait or are unsettled all that time.
func (s *shop) outlastRetention(d dice) {
	results := map[*turn][]contract.Result{}
	for _, t := range s.turns {
		results[t] = s.visit(d, d.IntN(2), &visit{turn: t, access: allowed})
	}
	for range 2 {
		s.rest(d, turnRetention+time.Hour)
		s.sweep(d)
	}
	pending := s.pending(d)
	s.mu.Lock()
	defer s.mu.Unlock()
	isOpen := func(r contract.Result) bool {
		record, isStored := s.records[r.Operation]
		isPending := slices.ContainsFunc(pending, func(request approval.Request) bool { return request.ID == r.Approval })
		return r.Waiting && isPending || isUnknownOutcome(r) && isStored && !record.Settled()
	}
	s.turns = slices.DeleteFunc(s.turns, func(t *turn) bool { return !slices.ContainsFunc(results[t], isOpen) })
	s.seen["a turn outlasts its retention"] += len(s.turns)
}

func (s *shop) pending(d dice) []approval.Request {
	ctx, e := s.errand(d, "approver")
	pending, err := e.node.Pending(ctx, manager())
	require.NoError(s.t, err)
	return pending
}

func (s *shop) replaceAll(versions [2]version) {
	for i, v := range versions {
		require.NoError(s.t, s.nodes[i].Replace(s.toolsOf(v), nil))
	}
}

// closeUp ends every wait, and then every turn. Each position must then have its final answer.
func (s *shop) closeUp(d dice) {
	// An operator can give an output only to a node that has the tool.
	s.replaceAll([2]version{original, original})
	s.sweep(d)
	s.operator(d)
	s.replaceAll(s.versions)
	ctx, e := s.errand(d, "approver")
	for _, r := range s.pending(d) {
		require.NoError(s.t, e.node.Deny(ctx, manager(), r.ID, "We are closing."))
	}
	s.rest(d, time.Minute)
	s.judgeWaits(d)

	for _, t := range s.turns {
		for i, r := range s.visit(d, d.IntN(2), &visit{turn: t, isEnding: true, access: allowed}) {
			if !t.positions[i].isFinal(r) {
				s.locked(func() { s.violated(truthfulness, "all is settled, and %s is told %s", t.positions[i].name, r.Text()) })
			}
		}
	}
	s.judgeBudget(d)
	s.rest(d, 2*time.Hour)
}

// simulateTurns runs one schedule of turns.
func simulateTurns(t *testing.T, p plan) *world {
	if !p.turns {
		d := dice{rand.New(rand.NewPCG(uint64(p.seed), 4))}
		p.turns, p.nodes, p.storeFaults = true, 2, p.storeFaults/2
		p.hookFaults, p.ends = pick(d, 0, 3, 10), pick(d, 0, 10, 25)
		p.reconcile = pick(d, cannotAsk, knows)
	}
	var s *shop
	synctest.Test(t, func(t *testing.T) {
		d := dice{rand.New(rand.NewPCG(uint64(p.seed), 5))}
		s = &shop{world: newWorld(t, p), subject: pick(d, "", "ada"), built: map[version][]*contract.Tool{}, turnFacts: newTurnFacts()}
		first := pick(d, original, original, withIdentity)
		s.versions = [2]version{first, first}
		s.tools = func(i int) []*contract.Tool { return s.toolsOf(s.versions[i]) }
		s.retention, s.observe = turnRetention, s.applied
		for _, name := range []string{"reads", "writes"} {
			s.budgets = append(s.budgets, budget.Budget{Name: name, Per: budget.PerTenant, Limit: turnBudget, Window: 365 * day})
		}
		s.startNodes()

		// Two conversations may want the very same payment.
		amount := pick(d, 10, 60)
		s.turns = []*turn{
			newTurn(d, "first", "1", "a", amount),
			newTurn(d, "first", "2", "b", pick(d, 10, 60)),
			newTurn(d, "second", "1", pick(d, "a", "a", "c"), amount),
		}
		all := slices.Clone(s.turns)

		s.rush(d, 3)
		if d.percent(40) {
			s.outlastRetention(d)
			if len(s.turns) > 0 {
				s.rush(d, 2)
			}
		}
		s.closeUp(d)
		s.locked(func() { s.judgeEffects(all) })
	})
	return s.world
}

func TestTurnSchedulesKeepEveryPromise(t *testing.T) {
	wanted := []string{
		"crash", "a hook is down", "a hook errs", "a hook panics", "a hook hangs",
		"a turn outlasts its retention", "an entry is pruned", "an answer is given again", "an answer is given again after a deploy",
		"an effect is withheld", "an erased success is hidden", "an undone success is hidden",
		"ready: a request", "ready: an ended turn's request", "ready: an unknown outcome", "ready: a running operation", "ready: a worker's trouble",
		"final: not_run", "final: erased", "final: unknown_tool", "final: skipped", "final: declined", "final: approval_denied", "final: not_applied",
	}
	for _, v := range []version{withIdentity, withDefault, renamed, removed} {
		wanted = append(wanted, "deploy: "+string(v))
	}
	campaign{simulate: simulateTurns, tenths: 3, wanted: wanted, often: 1500}.run(t)
}
