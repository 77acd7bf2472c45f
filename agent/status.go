package agent

import (
	"context"
	"slices"

	"github.com/toolcontract/toolcontract/agent/internal/saved"
	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/consent"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/store"
)

// State is where a conversation stands.
type State string

// The states.
const (
	Idle    State = "idle"    // no message waits for an answer
	Working State = "working" // a step is being taken, or is due
	Waiting State = "waiting" // a turn waits for an approval, for long work or for an unknown outcome
	Failed  State = "failed"  // the latest message has no answer; the next starts afresh
)

// Status is the truth about a conversation, whatever the model says.
type Status struct {
	State State
	// Answer is the latest, which may be that to an earlier message.
	Answer string
	// CutOff says that the model did not finish it, as when it reached its token limit.
	CutOff bool
	// Approvals are the pending requests of its calls. There may be some when it is Idle, if the user wrote during a wait.
	Approvals []string
	// Unknown are its operations whose outcome is not known, those of sub-agents too.
	Unknown []string
	// Err is an *errors.Error that says why it has Failed.
	Err error
}

// Status returns where a conversation stands. One that has not begun, or has been erased or pruned, is Idle.
func (a *Agent) Status(ctx context.Context, caller contract.Caller, conversation string) (Status, error) {
	return a.status(ctx, a.nameOf(caller, conversation), nil)
}

// status gives a failure its cause, if that is known.
func (a *Agent) status(ctx context.Context, name saved.Name, cause error) (Status, error) {
	return read(ctx, a, func(r *store.Reading) Status {
		h := a.store.Read(r, name)
		answer := h.Line(r, h.Answer)
		s := Status{State: stateOf(h), Answer: answer.Text, CutOff: answer.Wait.Code == CodeCutOff}
		if s.State == Failed {
			s.Err = &errors.Error{Kind: h.Failure.Kind, Code: h.Failure.Code, Message: h.Failure.Message, Cause: cause}
		}
		a.addWaits(&s, r, h)
		return s
	})
}

func (s *Status) addRequest(r *store.Reading, id string) {
	if id, fate := consent.Latest(r, id); fate.State == approval.Pending && !slices.Contains(s.Approvals, id) {
		s.Approvals = append(s.Approvals, id)
	}
}

// addWaits notes the pending requests and the unknown outcomes among a conversation's unfinished calls, and all that is below them.
func (a *Agent) addWaits(s *Status, r *store.Reading, h *saved.Head) {
	isSeen := map[string]bool{}
	for waits := h.Waits(); len(waits) > 0; {
		var below []saved.Wait
		var unsettled []string
		for _, wait := range waits {
			s.addRequest(r, wait.Approval)
			if wait.Operation == "" || isSeen[wait.Operation] {
				continue
			}
			isSeen[wait.Operation] = true
			record := r.Record(wait.Operation)
			if record == nil || record.Settled() {
				continue
			}
			unsettled = append(unsettled, record.ID)
			if isInDoubt(*record) {
				s.Unknown = append(s.Unknown, record.ID)
			}
			for _, child := range record.Underway.Children {
				s.addRequest(r, child.Request)
			}
			below = append(below, a.waitsOfSubAgents(r, h.Name, record.ID)...)
		}
		for _, child := range r.Children(unsettled) {
			below = append(below, saved.Wait{Operation: child.ID})
		}
		waits = below
	}
}

// waitsOfSubAgents returns the unfinished calls of those who work for an operation of the conversation, or have done.
func (a *Agent) waitsOfSubAgents(r *store.Reading, root saved.Name, operation string) (waits []saved.Wait) {
	noted, _ := saved.IsDelegation(r, operation)
	for _, f := range noted.Followed {
		waits = append(waits, f.Wait)
	}
	for _, key := range noted.SubAgents {
		waits = append(waits, a.store.Read(r, saved.Name{Key: key, Tenant: root.Tenant, Subject: root.Subject}).Waits()...)
	}
	return waits
}

// isInDoubt reports whether an unsettled operation has lost its answer. That stays so while it is run again.
func isInDoubt(r store.Record) bool {
	if r.State == idempotency.Running {
		return r.Expired() || r.InDoubt && !r.Underway.Only
	}
	return !operation.IsUnderway(r)
}

func stateOf(h *saved.Head) State {
	switch {
	case h.IsCancelling || len(h.Inbox) > 0:
		return Working
	case h.IsWaiting() && h.Stopped == "":
		return Waiting
	case h.Turn != nil || h.Stopped == "" && (h.OwesAnswer || h.HasNews):
		return Working
	case h.Failure != nil:
		return Failed
	}
	return Idle
}
