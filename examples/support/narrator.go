package main

import (
	"context"
	"sync"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/examples/internal/script"
)

// narrator prints what the agents do. A turn that is executed again prints only what is new.
type narrator struct {
	*script.Transcript
	// busy is held for reading while a coordinator's call runs.
	busy sync.RWMutex
	mu   sync.Mutex
	said map[string]bool
}

// step waits until the agents have come to rest.
func (n *narrator) step(title string) {
	n.busy.Lock()
	defer n.busy.Unlock()
	n.mu.Lock()
	defer n.mu.Unlock()
	n.Step(title)
}

func (n *narrator) say(who, format string, args ...any) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.Say(who, format, args...)
}

func (n *narrator) sayOnce(key, who, format string, args ...any) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if !n.said[key] {
		n.said[key] = true
		n.Say(who, format, args...)
	}
}

func (n *narrator) observe(ctx context.Context, caller contract.Caller, call contract.Call) (context.Context, func(contract.Result)) {
	if caller.Role == "coordinator" {
		n.busy.RLock()
	}
	n.sayOnce(call.Key, caller.Role, "-> %s %s", call.Name, call.Arguments)
	return ctx, func(r contract.Result) {
		if r.Waiting {
			n.sayOnce(call.Key+" waits", caller.Role, ".. %s waits (%s)", call.Name, errors.CodeOf(r.Err))
		} else if e := errors.EnvelopeOf(r.Err); e.Code == errors.CodeSkipped {
			n.sayOnce(call.Key+e.Message, caller.Role, "<- %s is skipped: %s", call.Name, e.Message)
		} else {
			n.sayOnce(call.Key+" ends", caller.Role, "<- %s", r.Text())
		}
		if caller.Role == "coordinator" {
			n.busy.RUnlock()
		}
	}
}

type model = func(role string, heard script.Heard) script.Reply

// listening prints the coordinator's answers.
func (n *narrator) listening(respond model) model {
	return func(role string, heard script.Heard) script.Reply {
		reply := respond(role, heard)
		if role == "coordinator" && reply.Text != "" {
			n.sayOnce(reply.Text, role, "answers: %s", reply.Text)
		}
		return reply
	}
}
