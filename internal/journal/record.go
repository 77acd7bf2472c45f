package journal

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/consent"
	"github.com/toolcontract/toolcontract/internal/store"
)

// Final is an answer that a worker would give for an empty position.
type Final struct {
	Position Position
	Verdict  store.Verdict
	Answer   store.Answer
}

// AfterEffect returns a refusal such that it no longer says that nothing changed. See [Position.WaitsForEffect].
func (f Final) AfterEffect() Final {
	f.Verdict.Kind, f.Answer.Next = errors.KindUnknown, errors.NextDoNotRetry
	f.Answer.Message = "The same operation was begun by an earlier call, and may have taken effect. This call was refused: " + f.Answer.Message
	return f
}

// Change returns the change that puts the answer into its position.
func (f Final) Change() store.Change {
	return f.Position.answered(f.Verdict, f.Answer).change(f.Answer)
}

// Outcome is what came of offering a [Final]. It is zero if the answer was recorded as it was offered.
type Outcome struct {
	// Instead is set if the position holds something else, which is then the call's answer.
	Instead *Position
	// StillWaits is set if nothing was recorded, because the failure may pass and the call's request is open.
	StillWaits *store.Request
	// IsPostponed is set if nothing was recorded, because the failure may pass and the call waits for an operation.
	IsPostponed bool
}

// Record puts final answers into their positions, in one change, and returns an outcome for each.
// A call that fails for good withdraws its request, unless something else waits for that.
func (j *Journal) Record(ctx context.Context, finals []Final) ([]Outcome, error) {
	return j.record(ctx, finals, false)
}

// End is like [Journal.Record], for a turn that is given up. The calls' requests
// stay open, and their answers say so.
func (j *Journal) End(ctx context.Context, finals []Final) ([]Outcome, error) {
	return j.record(ctx, finals, true)
}

// NotRun answers a call whose turn was ended before it began.
func NotRun() *errors.Error {
	return errors.Conflict(errors.CodeNotRun, "This call was not run, because its turn was ended first. Nothing changed.")
}

// Erased answers an empty position of a turn whose subject has been erased.
func (p Position) Erased() *errors.Error {
	if p.entry.Value.Request != "" {
		return consent.Withdrawn()
	}
	return errors.Conflict(errors.CodeErased, "The data of the person whom this call is for has been erased meanwhile. Nothing ran.")
}

func (j *Journal) record(ctx context.Context, finals []Final, isEnding bool) ([]Outcome, error) {
	return store.Retry(func() ([]Outcome, error) {
		plan, err := store.Read(ctx, j.turn.Backend, func(r *store.Reading) recording { return j.plan(r, finals, isEnding) })
		if err != nil || plan.change.IsEmpty() {
			return plan.outcomes, err
		}
		_, err = j.turn.Backend.Apply(ctx, plan.change)
		if errors.Is(err, store.ErrErased) {
			err = store.ErrStale // The next round sees that, and records no content.
		}
		return plan.outcomes, err
	})
}

// recording is the change that records some answers, with their outcomes if it is applied.
type recording struct {
	change   store.Change
	outcomes []Outcome
}

func (j *Journal) plan(r *store.Reading, finals []Final, isEnding bool) recording {
	plan := recording{outcomes: make([]Outcome, len(finals))}
	isErased := r.Subject(j.turn.Tenant, j.turn.Subject) != j.subject || j.IsErased()
	// leaving has the keys of the positions that no longer wait for each request.
	leaving := map[*store.Request][]string{}
	for i, final := range finals {
		p := final.Position.Reread(r)
		request := r.RequestFor(p.entry.Value.Request)
		isWaiting := consent.IsOpen(request) && slices.Contains(request.Positions, p.Key())
		deniesEffect := p.WaitsForEffect(r) && !isEnding && saysNothingChanged(final.Verdict)
		switch {
		case p.IsRecorded():
			plan.outcomes[i].Instead = &p
		case isErased:
			verdict, _ := store.SplitFailure(p.Erased())
			p = p.answered(verdict, store.Answer{Next: verdict.Next})
			plan.change.Entries = append(plan.change.Entries, p.put())
			plan.outcomes[i].Instead = &p
		case isWaiting && final.Verdict.Kind == errors.KindDependency:
			plan.outcomes[i].StillWaits = request
		case deniesEffect && final.Verdict.Kind == errors.KindDependency:
			plan.outcomes[i].IsPostponed = true
		default:
			if deniesEffect {
				final = final.AfterEffect()
				plan.outcomes[i].Instead = &p
			}
			if isWaiting {
				leaving[request] = append(leaving[request], p.Key())
			}
			if isWaiting && isEnding {
				final.Answer.Approval = request.ID
				final.Answer.Message += " Its request for approval is still open. Once that is approved, send the call again if it is still wanted."
			}
			p = p.answered(final.Verdict, final.Answer)
			plan.change.Add(p.change(final.Answer))
			if isWaiting && isEnding {
				plan.outcomes[i].Instead = &p
			}
		}
	}
	for _, request := range slices.SortedFunc(maps.Keys(leaving), func(a, b *store.Request) int { return cmp.Compare(a.ID, b.ID) }) {
		plan.change.Add(j.turn.Consent.Leave(*request, leaving[request], j.turn.Waiter, !isEnding))
	}
	return plan
}

// WaitsForEffect reports whether an empty position has waited for another call's operation that is done or unsettled.
func (p Position) WaitsForEffect(r *store.Reading) bool {
	return slices.ContainsFunc(p.entry.Value.Life.Waits, func(w store.Wait) bool {
		record := r.Record(w.Operation)
		return record != nil && record.State != idempotency.Released
	})
}

// saysNothingChanged reports whether a verdict is a refusal that does not mention an earlier operation.
func saysNothingChanged(v store.Verdict) bool {
	return v.Kind != "" && v.Kind != errors.KindUnknown && v.Code != errors.CodeKeyReused && v.Code != errors.CodeUndone
}

func (p Position) answered(verdict store.Verdict, answer store.Answer) Position {
	verdict.Next, verdict.Operation = answer.Next, answer.Operation
	p.entry.Value.IsAnswered, p.entry.Value.Verdict = true, verdict
	p.entry.Value.Life.Waits = nil
	p.Answer = answer
	return p
}
