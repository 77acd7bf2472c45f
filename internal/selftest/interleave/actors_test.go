package interleave

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
)

// actor is what one node does, through the public API.
type actor struct {
	act func(w *world, n *node)
	// resends says that the host does the same once more when all else is over.
	resends bool
}

// call is one request for a payment.
type call struct {
	payment
	// key is empty if the call has none. Calls with the same key name one operation.
	key string
	// lacksScope says that its caller has lost the tool's scope.
	lacksScope bool
	node       *node
	// answersBefore counts the calls that had been answered when it began.
	answersBefore int
	// result is zero until the caller has heard it.
	result contract.Result
}

func (c *call) succeeded() bool { return c.result.Err == nil }

// isFinal reports whether the call was answered for good. An unknown outcome may yet be settled.
func (c *call) isFinal() bool {
	return !c.result.Waiting && errors.KindOf(c.result.Err) != errors.KindUnknown
}

func ann() contract.Caller {
	return contract.Caller{ID: "ann", Tenant: "acme", Scopes: []string{"pay"}}
}

func manager() contract.Caller {
	return contract.Caller{ID: "max", Tenant: "acme", Scopes: []string{"approve:pay"}}
}

// send makes a call in whatever way execute does, and has its answer judged.
func (w *world) send(n *node, c *call, execute func(contract.Call) contract.Result) {
	c.node = n
	w.locked(func() { n.call, c.answersBefore = c, len(w.calls) })
	arguments, _ := json.Marshal(c.payment)
	result := execute(contract.Call{Name: "pay", Arguments: arguments})

	w.mu.Lock()
	defer w.mu.Unlock()
	if n.hasCrashed || w.isOver {
		return
	}
	c.result = result
	code := cmp.Or(errors.CodeOf(result.Err), "success")
	w.reached["answer: "+code]++
	w.note("    %s is told %s %s %s", n.name, code, result.Output, result.Operation)
	w.answered(c)
}

// pays calls Execute for that amount of the one draft. The key may be empty.
func pays(amount int, key string) actor {
	act := func(w *world, n *node) {
		w.send(n, &call{payment: payment{"draft", amount}, key: key}, func(c contract.Call) contract.Result {
			c.Key = key
			return n.Execute(w.ctx, ann(), c)
		})
	}
	return actor{act: act, resends: true}
}

// position is the key of the calls that come from the one turn of the one conversation.
const position = "the turn's first position"

// turnMethod is Execute or End.
type turnMethod func(*toolcontract.Conversation, context.Context, string, []contract.Call) []contract.Result

// worksOnTurn is a worker on that turn, whose only call is a payment.
func worksOnTurn(who contract.Caller, method turnMethod) actor {
	act := func(w *world, n *node) {
		w.send(n, &call{payment: payment{"draft", 1}, key: position, lacksScope: who.Scopes == nil}, func(c contract.Call) contract.Result {
			talk, err := n.Conversation("talk", who)
			if err != nil {
				return contract.Result{Err: err}
			}
			return method(talk, w.ctx, "1", []contract.Call{c})[0]
		})
	}
	return actor{act: act, resends: true}
}

func executesTurn() actor { return worksOnTurn(ann(), (*toolcontract.Conversation).Execute) }

func endsTurn() actor { return worksOnTurn(ann(), (*toolcontract.Conversation).End) }

// executesTurnWithoutScope has a refusal to record, which races the other worker's claim.
func executesTurnWithoutScope() actor {
	who := ann()
	who.Scopes = nil
	return worksOnTurn(who, (*toolcontract.Conversation).Execute)
}

// approves approves the scenario's request.
func approves() actor {
	return actor{act: func(w *world, n *node) {
		// Even an approval that fails may have been stored.
		w.locked(func() { w.approved[w.request] = true })
		_ = n.Approve(w.ctx, manager(), w.request)
	}}
}

// denies denies the scenario's request, or takes its approval back.
func denies() actor {
	return actor{act: func(w *world, n *node) {
		if n.Deny(w.ctx, manager(), w.request, "No.") == nil {
			w.locked(func() { w.denied[w.request] = !n.hasCrashed })
		}
	}}
}

// prepare has the host do what the scenario begins with. It acts as the first actor would.
func (w *world) prepare() {
	first := w.actors[0]
	if w.has(needsApproval) {
		first.act(w, w.host)
		w.request = w.host.call.result.Approval
		if w.breach == "" {
			require.NotEmpty(w.t, w.request, "the first actor must ask for approval")
		}
		if !w.has(undecided) {
			approves().act(w, w.host)
		}
	}
	if w.earlier != "" {
		w.hostFate = w.earlier
		first.act(w, w.host)
		w.hostFate = ""
	}
}

// finish lets every lease end, and then has the host send each call again, which must still keep every promise.
func (w *world) finish() {
	w.free()
	var lastLease time.Duration
	w.locked(func() {
		w.note("the host sends each call again")
		for _, r := range w.records {
			if !r.Settled() {
				lastLease = max(lastLease, time.Until(r.Since.Add(leaseMargin+timeoutOf(len(w.nodes)))))
			}
		}
	})
	time.Sleep(lastLease)
	w.locked(w.judgeEnd)
	for _, a := range w.actors {
		if a.resends {
			a.act(w, w.host)
		}
	}
	w.locked(w.judgeEnd)
}
