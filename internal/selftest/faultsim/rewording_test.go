package faultsim

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// In the schedules of this file, a model wants one payment and retries every failure within its
// conversation, mostly in other words. Meanwhile deploys rename the tool, with and without OriginalName.
// Its host does what the manual says: it executes a turn again until it has an answer, or ends it.

const shownFirst = "a payment is made twice only if an approver was shown the earlier call"

// naming is the name of the payment tool in one version of the program.
type naming struct{ name, original string }

func (n naming) String() string {
	switch {
	case n.name == "pay":
		return "the first name"
	case n.original == "":
		return "a rename without OriginalName"
	}
	return "a rename with OriginalName"
}

// helpdesk is a world whose callers are models that reword. Its fields need the world's lock.
type helpdesk struct {
	*world
	// namings has the one that each node runs.
	namings []naming
	built   map[naming][]*contract.Tool
	// shown has each request that an approver tried to approve, as they read it.
	shown map[string]approval.Request
	// starts has every run of the handler, in order.
	starts []start
}

// start is one run of the handler. A payment's Draft is its wording, and its Amount says which model wants it.
type start struct {
	payment
	operation, approval string
}

func (h *helpdesk) toolsOf(n naming) []*contract.Tool {
	if h.built[n] != nil {
		return h.built[n]
	}
	spec := contract.Spec[payment, receipt]{
		Name: n.name, OriginalName: n.original, Effect: sideeffect.Irreversible, Scopes: []string{"pay"},
		Timeout: timeout, Idempotent: h.plan.idempotent, Handler: h.transfer,
	}
	if !h.plan.approval {
		spec.Consent = func(payment) sideeffect.Consent { takeAnInstant(); return sideeffect.NoConsent }
	}
	if h.plan.keys == identityKeys {
		spec.Identity = func(in payment) string { return in.Draft }
	}
	if h.plan.reconcile != cannotAsk {
		spec.Reconcile = h.status
	}
	h.built[n] = []*contract.Tool{contract.MustNew(spec)}
	return h.built[n]
}

// transfer is the handler.
func (h *helpdesk) transfer(ctx context.Context, in payment) (out receipt, _ error) {
	takeAnInstant()
	e, d := errandOf(ctx, "Handler")
	operation := contract.OperationFrom(ctx)
	consent, _ := contract.ApprovalFrom(ctx)
	f, travel := paid, 1
	h.locked(func() {
		if d.percent(h.plan.bankFaults) {
			f, travel = pick(d, paid, refused, requestLost, answerLost, answerLost), 1+d.IntN(pick(d, 2, 20, 60))
		}
		if e.node.crashed {
			f = requestLost
		}
		h.note(e.name, "handler of %s for %v under %q: %s in %d ticks", operation, in, consent.ID, f, travel)
		h.starts = append(h.starts, start{in, operation, consent.ID})
		h.onTheWay[operation]++
	})
	d.sleep(travel)

	h.mu.Lock()
	defer h.mu.Unlock()
	h.onTheWay[operation]--
	if f == paid || f == answerLost {
		out = h.bookOnce(operation)
	}
	switch f {
	case paid:
		return out, nil
	case refused:
		return out, errors.Business("declined", "The bank declined.")
	default:
		return receipt{}, errors.Dependency("connection_lost", "The connection dropped.")
	}
}

// bookOnce moves the money for an operation. It needs the lock.
func (h *helpdesk) bookOnce(operation string) receipt {
	if earlier, isPaid := h.effectOf(operation); isPaid {
		if !h.plan.idempotent {
			h.violated(atMostOnce, "%s is paid again", operation)
		}
		return earlier.receipt
	}
	booked := effect{receipt: receipt{len(h.effects) + 1}, operation: operation}
	h.effects = append(h.effects, booked)
	h.seen["payments"]++
	h.note("bank", "pays receipt %d for %s", booked.Number, operation)
	return booked.receipt
}

// reworder is a model that tries until it hears of a success.
func (h *helpdesk) reworder(d dice, name string, amount int) {
	in := payment{name + "'s first wording", amount}
	for turn := range 8 {
		d.sleep(1 + d.IntN(pick(d, 2, 20, 80)))
		result, isAnswered := h.answer(d, name, fmt.Sprint(turn), in)
		if !isAnswered || result.Err == nil {
			return
		}
		if result.Approval != "" {
			h.review(d, result.Approval)
		}
		if result.Approval == "" && d.percent(70) || d.percent(10) {
			in.Draft = fmt.Sprintf("%s's wording after turn %d", name, turn)
		}
	}
}

// answer is the host. It returns what the model is told of a turn, unless the turn waits without end.
func (h *helpdesk) answer(d dice, conversation, turn string, in payment) (_ contract.Result, isAnswered bool) {
	var calls []contract.Call
	h.locked(func() { calls = []contract.Call{in.call(pick(d, h.namings...).name)} })
	isEnding := false
	for range 50 {
		result, isLost := h.executeOnce(d, conversation, turn, calls, isEnding)
		isTrouble := errors.EnvelopeOf(result.Err).RetryAfter > 0
		if !isLost && (!result.Waiting || isEnding && !isTrouble) {
			return result, true
		}
		isEnding = isEnding || d.percent(h.plan.ends)
		if !isLost && !isEnding && result.Approval != "" {
			h.review(d, result.Approval)
		}
		d.sleep(1 + d.IntN(10))
	}
	return contract.Result{}, false
}

// executeOnce executes or ends a turn on some node. isLost says that the node crashed before it could answer.
func (h *helpdesk) executeOnce(d dice, name, turn string, calls []contract.Call, isEnding bool) (result contract.Result, isLost bool) {
	ctx, e := h.errand(d, name)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if d.percent(h.plan.cancels) {
		time.AfterFunc(d.after(1+d.IntN(12)), cancel)
	}
	talk, err := e.node.Conversation(name, caller("ann", "pay"))
	assert.NoError(h.t, err)
	do := talk.Execute
	if isEnding {
		do = talk.End
	}
	result = do(ctx, turn, calls)[0]
	h.locked(func() {
		isLost = e.node.crashed
		code := errors.CodeOf(result.Err)
		h.seen[fmt.Sprintf("ending %t: %s", isEnding, code)]++
		h.note(name, "turn %s, %s %s, ending %t: %s, waiting %t, lost %t, %s %s",
			turn, calls[0].Name, calls[0].Arguments, isEnding, code, result.Waiting, isLost, result.Operation, result.Approval)
	})
	d.sleep(1) // Back onto the ticks.
	return result, isLost
}

// review is a careless approver, who mostly says yes whatever the request shows.
func (h *helpdesk) review(d dice, id string) {
	ctx, e := h.errand(d, "approver")
	who := caller("max", "approve:pay", "approve:transfer")
	request, err := e.node.Approval(ctx, who, id)
	if err != nil {
		return
	}
	if d.percent(15) {
		_ = e.node.Deny(ctx, who, id, "No.") // Its store may be down.
		return
	}
	h.locked(func() {
		h.shown[id] = request
		h.note(e.name, "approves %s, which shows %v", id, request.Causes)
	})
	_ = e.node.Approve(ctx, who, id) // Even one that fails may have been stored.
}

// renamer deploys to one node after another, by Replace or by a new process. The old process finishes its work.
func (h *helpdesk) renamer(d dice) {
	for range d.IntN(3) {
		d.sleep(1 + d.IntN(70))
		n := pick(d, naming{"transfer", ""}, naming{"transfer", "pay"}, naming{"transfer", ""}, naming{"transfer", "pay"}, naming{"pay", ""})
		for i := range h.plan.nodes {
			h.locked(func() {
				h.namings[i] = n
				h.seen["deploy: "+n.String()]++
				h.note("deploy", "node %d: %s", i, n)
				if d.percent(50) {
					h.nodes[i] = h.newNode(i)
				} else {
					assert.NoError(h.t, h.nodes[i].Replace(h.toolsOf(n), nil))
				}
			})
			d.sleep(1 + d.IntN(20))
		}
	}
}

// judgeRepeats looks at every two operations that paid what a model wanted once.
func (h *helpdesk) judgeRepeats() {
	var paying []start
	for _, s := range h.starts {
		_, isPaid := h.effectOf(s.operation)
		if isPaid && !slices.ContainsFunc(paying, func(p start) bool { return p.operation == s.operation }) {
			paying = append(paying, s)
		}
	}
	for i, later := range paying {
		for _, earlier := range paying[:i] {
			if earlier.Amount != later.Amount {
				continue
			}
			// An operation that was released may run again after the other, and is then the one that had to ask.
			if !h.wasShown(earlier, later) && !h.wasShown(later, earlier) {
				h.violated(shownFirst, "%s and %s both paid %d", earlier.operation, later.operation, later.Amount)
			}
			h.seen[fmt.Sprint("an approved repeat, reworded: ", earlier.Draft != later.Draft)]++
			if h.records[earlier.operation].Tool != h.records[later.operation].Tool {
				h.seen["an approved repeat under another name"]++
			}
		}
	}
}

// wasShown reports whether some attempt of repeat ran under an approval that named first, with its wording.
func (h *helpdesk) wasShown(first, repeat start) bool {
	describesFirst := func(cause string) bool {
		return strings.Contains(cause, first.operation) && strings.Contains(cause, first.Draft)
	}
	return slices.ContainsFunc(h.starts, func(s start) bool {
		request := h.shown[s.approval]
		isShown := slices.Contains(request.Earlier, first.operation) && slices.ContainsFunc(request.Causes, describesFirst)
		return s.operation == repeat.operation && isShown && request.Consent == sideeffect.Approval
	})
}

// simulateRewording runs one schedule of models that reword.
func simulateRewording(t *testing.T, p plan) *world {
	if !p.rewording {
		d := dice{rand.New(rand.NewPCG(uint64(p.seed), 6))}
		p.rewording, p.ends, p.approval = true, pick(d, 0, 10, 50), d.percent(30)
		p.reconcile = pick(d, cannotAsk, knows)
	}
	var h *helpdesk
	synctest.Test(t, func(t *testing.T) {
		h = &helpdesk{
			world: newWorld(t, p), namings: slices.Repeat([]naming{{name: "pay"}}, p.nodes),
			built: map[naming][]*contract.Tool{}, shown: map[string]approval.Request{},
		}
		h.tools = func(i int) []*contract.Tool { return h.toolsOf(h.namings[i]) }
		h.startNodes()

		acts := []func(dice){h.renamer, h.sweeper, h.mishaps}
		acts = append(acts, func(d dice) { d.sleep(1 + d.IntN(150)); h.operator(d) })
		for i := range 3 {
			acts = append(acts, func(d dice) { h.reworder(d, fmt.Sprint("model", i), 100+i) })
		}
		d := dice{rand.New(rand.NewPCG(uint64(p.seed), 7))}
		var actors sync.WaitGroup
		for _, act := range acts {
			own := d.split()
			actors.Go(func() { act(own) })
		}
		actors.Wait()
		h.locked(func() { h.calm = true })
		h.rest(d, 2*time.Hour)
		h.locked(h.judgeRepeats)
	})
	return h.world
}

func TestRewordingSchedulesKeepEveryPromise(t *testing.T) {
	wanted := []string{
		"crash", "deploy: a rename with OriginalName", "deploy: a rename without OriginalName",
		"an approved repeat, reworded: true", "an approved repeat under another name",
		"ending false: outcome_unknown", "ending false: approval_denied", "ending true: not_run", "ending true: in_progress",
	}
	campaign{simulate: simulateRewording, tenths: 2, wanted: wanted, often: 1500}.run(t)
}
