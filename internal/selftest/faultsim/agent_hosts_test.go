package faultsim

import (
	"context"
	"slices"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/agent"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/selftest/storelog"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// host is the agent of one node.
type host struct {
	agent *agent.Agent
	// stop ends its Serve.
	stop func()
	// Until stalledUntil, its calls to the store hang, whatever their deadlines.
	stalledUntil time.Time
}

type task struct {
	Task string `json:"task"`
}

// startHost starts a process that serves the agent, which has a clerk as its sub-agent. It needs the lock.
func (s *agency) startHost() *node {
	n, h := new(node), new(host)
	n.own = &errand{name: "node", node: n, seed: s.chance.Uint64()}
	s.hosts[n] = h

	var clerk *agent.Agent
	delegate := contract.MustNew(contract.Spec[task, string]{
		Name: "delegate", Effect: sideeffect.Reversible, Recovery: "None is needed.", Idempotent: true, Timeout: timeout / 2,
		Handler: func(ctx context.Context, in task) (string, error) {
			return clerk.Delegate(ctx, caller("clerk", "pay"), in.Task)
		},
	})
	var err error
	n.Executor, err = toolcontract.New(toolcontract.Config{
		Tools: append(slices.Clip(s.toolsOf(naming{name: "pay"})), delegate), Store: s.storeOf(n, h), LeaseMargin: margin, Logger: s.logger(),
	})
	assert.NoError(s.t, err)
	config := agent.Config{Executor: n.Executor, Model: s.modelFor(n, false), Begin: s.begin, MaxSteps: 6, HoldUnknown: 4 * tick}
	h.agent, err = agent.New(config)
	assert.NoError(s.t, err)
	config.Name, config.Model = "clerk", s.modelFor(n, true)
	clerk, err = agent.New(config)
	assert.NoError(s.t, err)

	ctx, stop := context.WithCancel(context.WithValue(context.Background(), errandKey{}, n.own))
	h.stop = stop
	s.serving.Go(func() { assert.NoError(s.t, h.agent.Serve(ctx)) })
	return n
}

// begin is Config.Begin.
func (s *agency) begin(context.Context, *toolcontract.Conversation, contract.Caller) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.calm || !s.chance.percent(s.plan.hookFaults):
		return nil
	case s.chance.percent(70):
		return errors.Dependency("directory_down", "The directory is down.")
	}
	s.note("Begin", "refuses")
	return errors.New("the account is locked")
}

// storeOf returns the store as a host sees it. An agent makes many calls, so only some go through
// the world's faults, which take a tick. The others take a millisecond.
func (s *agency) storeOf(n *node, h *host) store.Store {
	return store.Intercept(s.store, func(ctx context.Context, method string, argument any, call func(context.Context) (any, error)) (any, error) {
		e, hasErrand := ctx.Value(errandKey{}).(*errand)
		if !hasErrand {
			e = n.own
		}
		apply := func() (any, error) {
			s.mu.Lock()
			defer s.mu.Unlock()
			answer, err := call(context.Background())
			if change, isWrite := answer.(store.Change); isWrite && err == nil {
				if s.plan.detailed {
					s.note(e.name, "%s", storelog.Line(method, argument, answer, err))
				}
				s.applied(e, change)
			}
			return answer, err
		}

		kind := storelog.Kind(method, argument)
		var d dice
		var isCutOff bool
		var stall time.Duration
		s.locked(func() {
			isCutOff = n.crashed || !s.calm && time.Now().Before(s.downUntil)
			if !s.calm {
				stall = time.Until(h.stalledUntil)
			}
			if !s.calm && s.chance.percent(exposureOf(kind)) {
				d = s.chance.split()
			}
		})
		time.Sleep(max(stall, time.Millisecond))
		switch {
		case isCutOff:
			return nil, errStore
		case d.Rand != nil:
			return s.through(ctx, e, d, kind, apply)
		}
		return apply()
	})
}

// exposureOf returns how many calls of a kind, in a hundred, go through the world's faults.
func exposureOf(kind string) int {
	switch kind {
	case storelog.Claim, storelog.Record, storelog.Request:
		return 100
	case "Apply":
		return 25
	}
	return 5
}

// mishap crashes, restarts or stalls a node, or takes the store away for a while.
func (s *agency) mishap(d dice) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i, until := d.IntN(len(s.nodes)), time.Now().Add(d.after(1+d.IntN(30)))
	n, what := s.nodes[i], pick(d, "crash", "crash", "restart", "stall", "stall", "outage")
	s.seen[what]++
	s.note("mishap", "%s, node %d, %d ticks", what, i, time.Until(until)/tick)
	switch what {
	case "stall":
		s.hosts[n].stalledUntil = until
	case "outage":
		s.downUntil = until
	default:
		n.crashed = what == "crash"
		s.hosts[n].stop()
		s.nodes[i] = s.startHost()
	}
}
