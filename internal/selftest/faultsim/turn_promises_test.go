package faultsim

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/internal/store"
)

// What the turn schedules check. The judge is what the bank did and workers heard. Nothing here reads a journal.
const (
	finalsAgree  = "all final answers for one position agree"
	runsOnce     = "a recorded position runs no handler or charge again"
	staysOpen    = "End leaves requests open"
	onlyToHolder = "a caller who has lost access is shown no output"
)

// position is one call of a turn, with what has become of it.
type position struct {
	name, tool string
	order
	// finals are the final answers that workers have heard, in that order.
	finals []answer
	// paidAs is the operation under which its own handler had an effect, if it did.
	paidAs      string
	mayBeUndone bool
}

// answer is a result that a worker heard.
type answer struct {
	contract.Result
	by    *visit
	heard time.Time
}

// wait is an answer that promises its conversation the event "ready".
type wait struct {
	answer
	at *position
}

// turnFacts are what has happened so far. They need the world's lock.
type turnFacts struct {
	visits map[*errand]*visit
	waits  []wait
	// orders has what the bank paid under each operation.
	orders map[string]order
	// settled has the times at which each operation was stored as done or released, after it had been neither.
	settled map[string][]time.Time
	// erasures counts those that may have taken effect.
	erasures int
}

func newTurnFacts() turnFacts {
	return turnFacts{visits: map[*errand]*visit{}, orders: map[string]order{}, settled: map[string][]time.Time{}}
}

// isFinal reports whether a result is the position's last word. The kind unknown is that only for a read, which has no outcome to settle.
func (p *position) isFinal(r contract.Result) bool {
	return !r.Waiting && (p.tool == "quote" || errors.KindOf(r.Err) != errors.KindUnknown)
}

func isUnknownOutcome(r contract.Result) bool {
	return errors.CodeOf(r.Err) == errors.CodeOutcomeUnknown
}

// applied notes each change that the store accepts, before the world notes its records.
func (s *shop) applied(by *errand, change store.Change) {
	for _, r := range change.Records {
		if r.Settled() && !s.records[r.ID].Settled() {
			s.settled[r.ID] = append(s.settled[r.ID], time.Now())
		}
	}
	if slices.ContainsFunc(change.Entries, func(e store.Entry) bool { return e.Delete }) && by.name == "last sweep" {
		s.seen["an entry is pruned"]++
	}

	v := s.visits[by]
	if v == nil {
		return
	}
	for _, c := range change.Charges {
		if !c.Return {
			s.judgeRun(by, int(c.Value), "")
		}
	}
	for _, c := range change.Requests {
		isOpen := !c.Delete && (c.Request.State == approval.Pending || c.Request.State == approval.Approved)
		if v.isEnding && !isOpen {
			s.violated(staysOpen, "%s ended the request %s", by.name, c.Request.ID)
		}
	}
}

// judgeRun judges each handler and each charge of a visit. operation is that of a write's handler.
func (s *shop) judgeRun(e *errand, amount int, operation string) {
	v := s.visits[e]
	p := v.turn.positionOf(amount)
	if v.isEnding {
		s.violated(runsOnce, "End ran or charged %s", p.name)
	}
	if len(p.finals) == 0 || !p.finals[0].heard.Before(v.began) {
		return
	}
	// A success may not have reached the store. An Idempotent tool then finds it out again.
	first := p.finals[0]
	if s.plan.idempotent && first.by.troubled && first.Err == nil && operation != "" && operation == first.Operation {
		return
	}
	s.violated(runsOnce, "%s ran or charged %s, which had been told %s", e.name, p.name, first.Text())
}

// hear judges each result that a worker gets.
func (s *shop) hear(p *position, a answer) {
	code := cmp.Or(errors.CodeOf(a.Err), "success")
	s.note(a.by.name, "hears for %s, %s %v: %s %s, waiting %t, %s %s", p.name, p.tool, p.order, code, a.Output, a.Waiting, a.Operation, a.Approval)
	hasLostAccess := a.by.access == unscoped || a.by.refused[p.Amount]
	mayLackAccess := hasLostAccess || a.by.unchecked[p.Amount]
	if a.Err == nil && hasLostAccess {
		s.violated(onlyToHolder, "%s was shown %s", p.name, a.Output)
	}
	if a.Waiting || isUnknownOutcome(a.Result) || a.Approval != "" {
		s.waits = append(s.waits, wait{a, p})
	}

	switch {
	case !p.isFinal(a.Result):
		if hasLostAccess && !a.Waiting && !isUnknownOutcome(a.Result) {
			s.seen["an effect is withheld"]++
		}
		return
	case p.tool == "quote" && a.Err != nil && mayLackAccess:
		return // This may be the refusal to show a recorded read, which is no answer of the position.
	case a.Err == nil && p.tool != "quote":
		found, isPaid := s.effectOf(a.Operation)
		if !isPaid || s.orders[a.Operation] != p.order || !bytes.Equal(a.Output, found.output()) {
			s.violated(truthfulness, "%s was told %s, which is not what happened", p.name, a.Output)
		}
	}
	s.seen["final: "+code]++
	for _, earlier := range p.finals {
		if !s.agree(p, earlier, a) {
			s.violated(finalsAgree, "%s was told %s, and then %s", p.name, earlier.Text(), a.Text())
		}
	}
	if len(p.finals) > 0 {
		s.seen["an answer is given again"]++
		if s.versions[0] != s.versions[1] {
			s.seen["an answer is given again after a deploy"]++
		}
	}
	p.finals = append(p.finals, a)
}

// agree compares two final answers, in the order in which they were heard.
func (s *shop) agree(p *position, first, second answer) bool {
	firstHides, secondHides := s.hidesSuccess(p, first), s.hidesSuccess(p, second)
	switch {
	case firstHides && secondHides:
		return true
	case first.Err == nil && secondHides:
		s.seen["an "+whyHidden(second)+" success is hidden"]++
		return p.tool == "quote" || first.Operation == second.Operation
	case firstHides && second.Err == nil:
		// What was hidden does not come back, unless this worker had read it before.
		return second.by.began.Before(first.heard)
	case errors.CodeOf(first.Err) != errors.CodeOf(second.Err), first.Operation != second.Operation:
		return false
	case first.Err == nil:
		return bytes.Equal(first.Output, second.Output)
	}
	// Erasing takes a failure's text away.
	return s.erasures > 0 || errors.EnvelopeOf(first.Err).Message == errors.EnvelopeOf(second.Err).Message
}

// hidesSuccess reports whether the answer stands for a success that an Erase or an Undo keeps from being shown.
func (s *shop) hidesSuccess(p *position, a answer) bool {
	switch errors.CodeOf(a.Err) {
	case errors.CodeUndone:
		return p.mayBeUndone
	case errors.CodeErased:
		return s.erasures > 0 && p.tool == "quote"
	case errors.CodeKeyReused: // It says "this was already done".
		_, isPaid := s.effectOf(a.Operation)
		return s.erasures > 0 && isPaid && errors.EnvelopeOf(a.Err).Next == errors.NextDoNotRetry
	}
	return false
}

func whyHidden(a answer) string {
	if errors.CodeOf(a.Err) == errors.CodeUndone {
		return "undone"
	}
	return "erased"
}

// judgeEffects wants no final answer to deny an effect, whether that came before the answer or after it.
func (s *shop) judgeEffects(turns []*turn) {
	for _, t := range turns {
		for _, p := range t.positions {
			for _, a := range p.finals {
				isOwned := a.Operation == p.paidAs && (a.Err == nil || s.hidesSuccess(p, a))
				if p.paidAs != "" && !isOwned {
					s.violated(noEffect, "%s was told %s, and paid as %s", p.name, a.Text(), p.paidAs)
				}
			}
		}
	}
}

// judgeBudget wants the writes' budget to end at what was paid. An Undo gives nothing back.
func (s *shop) judgeBudget(d dice) {
	ctx, e := s.errand(d, "auditor")
	left, err := e.node.Remaining(ctx, manager(), "writes")
	require.NoError(s.t, err)
	s.mu.Lock()
	defer s.mu.Unlock()
	total := 0
	for _, in := range s.orders {
		total += in.Amount
	}
	if int(left) != turnBudget-total {
		s.violated(withinBudget, "%d was charged, and %d paid", turnBudget-left, total)
	}
}

// judgeWaits wants a "ready" for every wait, now that all requests are decided and all operations settled.
func (s *shop) judgeWaits(d dice) {
	ctx, e := s.errand(d, "auditor")
	var readies []history.Event
	for event, err := range e.node.History(ctx, manager(), history.Query{}) {
		require.NoError(s.t, err)
		if event.Kind == history.Ready {
			readies = append(readies, event)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, w := range s.waits {
		due, isOwed := s.readyFor(w)
		if !isOwed {
			continue
		}
		s.seen["ready: "+due.cause]++
		if !slices.ContainsFunc(readies, func(e history.Event) bool { return e.Conversation == w.by.turn.conversation && due.isMetBy(e) }) {
			s.violated(isWoken, "%s waited for %s from tick %d, after %s", w.at.name, due.cause, w.heard.Sub(s.began)/tick, w.Text())
		}
	}
}

// ready describes the event that a wait is owed. An empty field matches any.
type ready struct {
	cause               string
	operation, approval string
	from                time.Time
}

func (r ready) isMetBy(e history.Event) bool {
	isInTime := !e.Time.Before(r.from.Truncate(time.Microsecond))
	return isInTime && cmp.Or(r.operation, e.Operation) == e.Operation && cmp.Or(r.approval, e.Approval) == e.Approval
}

func (s *shop) readyFor(w wait) (_ ready, isOwed bool) {
	failure := errors.EnvelopeOf(w.Err)
	switch {
	case w.Waiting && failure.RetryAfter > 0:
		// Only the worker's process knows of this wait. If that dies, the host has the RetryAfter.
		return ready{cause: "a worker's trouble", from: w.heard}, !w.by.node.crashed
	case w.Approval != "" && failure.Code == errors.CodeNotRun:
		return ready{cause: "an ended turn's request", approval: w.Approval}, true
	case w.Approval != "":
		return ready{cause: "a request", approval: w.Approval}, true
	case isUnknownOutcome(w.Result):
		due := ready{cause: "an unknown outcome", operation: w.Operation, from: w.by.began}
		times := s.settled[w.Operation]
		if i := slices.IndexFunc(times, w.by.began.Before); i >= 0 {
			due.from = times[i]
		}
		return due, true
	case failure.Code == errors.CodeSkipped:
		return ready{}, false // It waits for the call before it, which is judged.
	}
	return ready{cause: "a running operation", operation: w.Operation, from: w.by.began}, true
}
