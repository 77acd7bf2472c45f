package faultsim

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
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
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// The schedules in this file follow conversations that wait: with votes,
// amendments, grants, withdrawals, expiry, children and a budget.

const (
	hadConsent   = "no effect lacks the consent that it needed"
	withinGrant  = "no grant is overdrawn"
	withinBudget = "a budget holds, and ends at what was paid"
	isWoken      = "every conversation that waits gets its ready"
	oneAnswer    = "the workers of a turn agree with each other and with the bank"

	budgetLimit = 1800
	grantUses   = 2
)

// office is a world whose callers are hosts with conversations.
type office struct {
	*world
	// These need the world's lock. votes and grants are what people tried, which a store may or may not have kept.
	votes   map[string]map[string]bool
	amounts map[string]int
	grants  map[string]map[string]bool
	paid    map[string]payment // by operation
	spent   map[string]string  // the operation that each approval paid for
}

func approversFor(amount int) int {
	return len(slices.DeleteFunc([]int{50, 1000}, func(tier int) bool { return amount < tier }))
}

func (o *office) tools() []*contract.Tool {
	refund := contract.Spec[payment, receipt]{
		Name: "pay", Effect: sideeffect.Irreversible, Scopes: []string{"pay"}, Timeout: timeout, Handler: o.refund, Reconcile: o.inquire,
		Require: func(_ context.Context, in payment) (approval.Requirement, error) {
			if takeAnInstant(); approversFor(in.Amount) == 0 {
				return approval.Requirement{Consent: sideeffect.NoConsent}, nil
			}
			return approval.Requirement{Consent: sideeffect.Approval, Approvers: approversFor(in.Amount)}, nil
		},
		Amendable: []string{"amount"}, CheckAmend: func(context.Context, payment, payment) error { return nil }, GrantIgnores: []string{"draft"},
		Charges: func(in payment) []budget.Charge { return []budget.Charge{{Budget: "all", Amount: int64(in.Amount)}} },
	}
	if o.plan.keys == identityKeys {
		refund.Identity = func(in payment) string { return in.Draft }
	}
	delegate := contract.Spec[payment, string]{
		Name: "delegate", Effect: sideeffect.Reversible, Recovery: "-", Idempotent: true, Timeout: 4 * timeout,
		Handler: func(ctx context.Context, in payment) (string, error) {
			e, _ := errandOf(ctx, "")
			agent, err := e.node.Conversation(contract.OperationFrom(ctx), caller("billing", "pay"))
			if err == nil && contract.AnyWaiting(agent.Execute(ctx, "1", []contract.Call{in.call("pay")})) {
				err = contract.ErrUnderway
			}
			return "Done.", err
		},
	}
	return []*contract.Tool{contract.MustNew(refund), contract.MustNew(delegate)}
}

func (p payment) call(tool string) contract.Call {
	arguments, _ := json.Marshal(p)
	return contract.Call{Name: tool, Arguments: arguments}
}

func (o *office) refund(ctx context.Context, in payment) (receipt, error) {
	e, d := errandOf(ctx, "Handler"+in.Draft)
	operation := contract.OperationFrom(ctx)
	consent, isApproved := contract.ApprovalFrom(ctx)
	o.mu.Lock()
	defer o.mu.Unlock()
	fails := !o.calm && d.percent(o.plan.bankFaults)
	if e.node.crashed || fails && d.percent(40) {
		return receipt{}, errors.Business("declined", "The bank declined.")
	}
	o.note(e.name, "pays %v as %s under %s", in, operation, consent.ID)
	if _, twice := o.paid[operation]; twice {
		o.violated(atMostOnce, "%s paid twice", operation)
	}
	for _, earlier := range o.paid {
		if o.plan.keys == identityKeys && earlier.Draft == in.Draft {
			o.violated(atMostOnce, "draft %s was paid twice", in.Draft)
		}
	}
	if o.paid[operation] = in; o.total() > budgetLimit {
		o.violated(withinBudget, "%d was paid", o.total())
	}
	o.seen["payments"]++
	o.judgeConsent(in, operation, consent, isApproved)
	switch {
	case fails && d.percent(50):
		return receipt{}, contract.ErrUnderway
	case fails:
		return receipt{}, errors.Dependency("connection_lost", "The connection dropped.")
	}
	return receipt{1}, nil
}

func (o *office) judgeConsent(in payment, operation string, consent approval.Request, isApproved bool) {
	id, needed := consent.ID, approversFor(in.Amount)
	switch {
	case !isApproved && needed == 0:
	case len(o.votes[id]) < max(needed, 1) || o.amounts[id] != in.Amount:
		o.violated(hadConsent, "%v was paid under %q, which is for %d and has the votes %v", in, id, o.amounts[id], o.votes[id])
	case o.records[operation].Grant != "":
		if o.seen["paid under a grant"]++; o.grants[id] == nil || len(o.grants[id]) == grantUses {
			o.violated(withinGrant, "%s was paid beside %v", operation, o.grants[id])
		} else {
			o.grants[id][operation] = true
		}
	case o.spent[id] != "":
		o.violated(oneApproval, "%s paid for %s and %s", id, o.spent[id], operation)
	default:
		o.spent[id] = operation
		o.seen[fmt.Sprint("paid with votes: ", needed, ", amended: ", consent.Amends != "")]++
	}
}

func (o *office) total() (sum int) {
	for _, p := range o.paid {
		sum += p.Amount
	}
	return sum
}

// inquire is true, since a handler here pays as it starts. One that has yet to start has passed its deadline.
func (o *office) inquire(ctx context.Context, _ payment) (receipt, error) {
	takeAnInstant()
	o.mu.Lock()
	defer o.mu.Unlock()
	if _, paid := o.paid[contract.OperationFrom(ctx)]; paid {
		return receipt{1}, nil
	}
	return receipt{}, contract.ErrNotApplied
}

// host takes one conversation through a few turns. It executes a turn that waits again only when it is told to.
func (o *office) host(d dice, name string) {
	for turn := range 3 {
		in := payment{pick(d, "a", "b", fmt.Sprint(name, turn), fmt.Sprint(name, turn)), pick(d, 10, 60, 60, 60, 300, 1500)}
		calls := []contract.Call{in.call(pick(d, "pay", "pay", "delegate")), payment{fmt.Sprint(name, turn, "tip"), 1}.call("pay")}
		var answers [][]contract.Result
		for workers, tries := 1, 0; answers == nil; tries++ {
			if tries == 1000 {
				o.locked(func() { o.violated(isWoken, "%s is told to come back without end", name) })
				return
			} else if tries%100 == 99 { // Work that is underway for a call which is now skipped is settled only by a sweep.
				ctx, e := o.errand(d, "sweeper")
				_ = e.node.Sweep(ctx) // Its store may be down.
			}
			before, hasWaited := o.readies(name), workers > 1
			var results [2][]contract.Result
			var running sync.WaitGroup
			for i := range workers {
				own := d.split()
				running.Go(func() { results[i] = o.execute(own, name, turn, calls) })
			}
			running.Wait()
			comesBack := false
			for _, r := range results[:workers] {
				if r != nil && !contract.AnyWaiting(r) {
					answers = append(answers, r)
				}
				comesBack = comesBack || r == nil || slices.ContainsFunc(r, func(r contract.Result) bool { return r.Waiting && errors.EnvelopeOf(r.Err).RetryAfter > 0 })
			}
			if answers == nil && !comesBack {
				if workers = 2; !o.awaitReady(d, name, before) {
					return
				}
			}
			if d.sleep(1 + d.IntN(10)); answers != nil && hasWaited {
				o.judgeTurn(name, calls[1], answers)
			}
		}
	}
}

// execute returns nil if the node crashed before it could answer.
func (o *office) execute(d dice, name string, turn int, calls []contract.Call) (results []contract.Result) {
	d.sleep(1 + d.IntN(5))
	ctx, e := o.errand(d, name)
	talk, err := e.node.Conversation(name, caller("ann", "pay"))
	assert.NoError(o.t, err)
	results = talk.Execute(ctx, fmt.Sprint(turn), calls)
	o.locked(func() {
		for i, r := range results {
			o.seen["turn: "+errors.CodeOf(r.Err)]++
			o.note(name, "turn %d, %s %s: %s, waiting %t, %s %s", turn, r.Name, calls[i].Arguments, errors.CodeOf(r.Err), r.Waiting, r.Operation, r.Approval)
		}
		if e.node.crashed {
			results = nil
		}
	})
	return results
}

func (o *office) judgeTurn(name string, tip contract.Call, answers [][]contract.Result) {
	o.mu.Lock()
	defer o.mu.Unlock()
	isPaid := slices.ContainsFunc(slices.Collect(maps.Values(o.paid)), func(p payment) bool { return bytes.Equal(p.call("pay").Arguments, tip.Arguments) })
	for _, results := range answers {
		if kind := errors.KindOf(results[1].Err); kind != errors.KindUnknown && isPaid != (kind == "") {
			o.violated(oneAnswer, "%s was told %s", name, results[1].Text())
		}
		for i, r := range results {
			// A worker that knows of a success says so, even if it cannot read that another was told "unknown".
			kinds := errors.KindOf(r.Err) + errors.KindOf(answers[0][i].Err)
			if errors.CodeOf(r.Err) != errors.CodeOf(answers[0][i].Err) && kinds != errors.KindUnknown {
				o.violated(oneAnswer, "%s was told %s, and %s", name, r.Text(), answers[0][i].Text())
			}
		}
	}
}

func (o *office) readies(conversation string) (n int) {
	events, err := store.BackendOf(o.store).Events(context.Background(), store.Selection{
		Index: store.ByConversation, Key: store.Key("acme", conversation), Before: store.Place{Time: math.MaxInt64}, Limit: math.MaxInt,
	})
	assert.NoError(o.t, err)
	return len(slices.DeleteFunc(events, func(e store.Event) bool { return e.Kind != "ready" }))
}

// awaitReady has people look at the requests, and sweeps. Past that, only an expiry can end the wait.
func (o *office) awaitReady(d dice, name string, before int) bool {
	for round := 0; o.readies(name) == before; round++ {
		if round < 3 && d.percent(90) {
			o.approver(d)
		} else if round > 2 {
			d.sleep(int(time.Hour / tick))
			ctx, e := o.errand(d, "sweeper")
			_ = e.node.Sweep(ctx) // Its store may be down.
		}
		if round == 100 {
			o.locked(func() { o.violated(isWoken, "%s has waited for four days", name) })
			return false
		}
	}
	return true
}

// approver is one of three people, who does something with each pending request.
func (o *office) approver(d dice) {
	d.sleep(1 + d.IntN(30))
	ctx, e := o.errand(d, "approver")
	who := caller(pick(d, "max", "eve", "sue"), "approve:pay")
	pending, _ := e.node.Pending(ctx, who)
	for _, r := range pending {
		var asked payment
		assert.NoError(o.t, json.Unmarshal(r.Arguments, &asked))
		does := pick(d, "approves", "approves", "approves", "approves", "approves", "amends", "amends", "grants", "grants", "denies", "withdraws")
		o.locked(func() {
			if o.note(who.ID, "%s %s", does, r.ID); o.votes[r.ID] == nil {
				o.votes[r.ID], o.amounts[r.ID] = map[string]bool{}, asked.Amount
			}
			if does == "approves" || does == "grants" {
				o.votes[r.ID][who.ID] = true
			}
			if does == "grants" && o.grants[r.ID] == nil {
				o.grants[r.ID] = map[string]bool{}
			}
		})
		switch does { // Any of these may fail, or lose a race.
		case "approves":
			_ = e.node.Approve(ctx, who, r.ID)
		case "amends":
			_, _ = e.node.Amend(ctx, who, r.ID, fmt.Appendf(nil, `{"amount":%d}`, asked.Amount*4/5))
		case "grants":
			_, _ = e.node.Grant(ctx, who, r.ID, grantUses, day)
		case "denies":
			_ = e.node.Deny(ctx, who, r.ID, "No.")
		default:
			_ = e.node.Withdraw(ctx, caller(r.CallerID), r.ID)
		}
	}
}

// simulateTickets runs one schedule of conversations.
func simulateTickets(t *testing.T, p plan) *world {
	if !p.tickets {
		p.tickets, p.storeFaults = true, p.storeFaults/3
	}
	var o *office
	synctest.Test(t, func(t *testing.T) {
		o = &office{
			world: newWorld(t, p), votes: map[string]map[string]bool{}, amounts: map[string]int{},
			grants: map[string]map[string]bool{}, paid: map[string]payment{}, spent: map[string]string{},
		}
		o.world.tools, o.budgets = onEveryNode(o.tools()...), []budget.Budget{{Name: "all", Per: budget.PerTenant, Limit: budgetLimit, Window: 365 * day}}
		o.startNodes()
		d := dice{rand.New(rand.NewPCG(uint64(p.seed), 3))}
		var actors sync.WaitGroup
		for _, act := range []func(dice){o.sweeper, o.mishaps, func(d dice) { o.host(d, "first") }, func(d dice) { o.host(d, "second") }, func(d dice) { o.host(d, "third") }} {
			own := d.split()
			actors.Go(func() { act(own) })
		}
		actors.Wait()
		o.rest(d, 2*time.Hour)
		o.locked(func() { o.calm = true })
		o.sweep(d)
		ctx, e := o.errand(d, "auditor")
		left, err := e.node.Remaining(ctx, manager(), "all")
		require.NoError(t, err)
		if int(left) != budgetLimit-o.total() {
			o.violated(withinBudget, "%d is left after %d was paid", left, o.total())
		}
		o.rest(d, 2*time.Hour)
	})
	return o.world
}

func TestTicketSchedulesKeepEveryPromise(t *testing.T) {
	wanted := []string{
		"crash", "paid under a grant", "paid with votes: 2, amended: true", "paid with votes: 0, amended: true",
		"turn: underway", "turn: over_budget", "turn: approval_withdrawn", "turn: approval_expired", "turn: approval_denied", "turn: skipped",
	}
	campaign{simulate: simulateTickets, tenths: 1, wanted: wanted, often: 1500}.run(t)
}
