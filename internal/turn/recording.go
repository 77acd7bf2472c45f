package turn

import (
	"context"
	"time"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/internal/digest"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/journal"
	"github.com/toolcontract/toolcontract/internal/json/scan"
	"github.com/toolcontract/toolcontract/internal/pipeline"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/store"
)

// recording is an execution's use of its turn's journal.
type recording struct {
	// needsJournal says that the turn may have one, so that no answer counts until the journal has been read.
	needsJournal bool
	// journal is nil if the turn needs none, or if it could not be read.
	journal *journal.Journal
	// positions has one for each call. It is zero for a duplicate, and where there is no journal.
	positions []journal.Position
	// isKept says that final answers are recorded. A turn of reads keeps them only once one of its calls waits.
	isKept bool
	// unrecorded are the indexes of the final answers that are not in the journal yet.
	unrecorded []int
	// isForOtherCalls and isErased say that no empty position may run.
	isForOtherCalls, isErased bool

	// trouble is why this worker can run no call at all, or nil.
	trouble *errors.Error
	// wake is the event "ready" that the conversation is owed because no row would bring one, or nil.
	wake *pipeline.Wake
}

// openJournal reads the turn's journal. A turn of plain reads has none, and costs the store nothing.
func (x *execution) openJournal() {
	if x.name == "" || store.InsideAtomic(x.ctx) { // Inside an atomic handler, all that would need one is refused.
		return
	}
	for _, call := range x.calls {
		// A tool that is unknown here may be a write on another node, or may have been one.
		t := x.role.Tool(call.Name)
		x.isKept = x.isKept || t == nil || t.IsWrite()
		x.needsJournal = x.needsJournal || x.isKept || t.MayNeedConsent()
	}
	if !x.needsJournal || x.trouble != nil {
		return
	}

	indexes, calls := x.journalCalls()
	ctx, cancel := store.Limit(x.ctx)
	defer cancel()
	j, err := journal.Read(ctx, x.journalTurn(), calls, x.markName())
	if err != nil {
		x.trouble = invoke.StoreFailure(ctx, err)
		return
	}
	x.journal = j
	for n, i := range indexes {
		x.positions[i] = j.Positions[n]
	}
	x.isKept = x.isKept || x.isEnding || j.Exists()
	x.isForOtherCalls, x.isErased = j.IsForOtherCalls(), j.IsErased()
	if j.IsMarked {
		x.wasMarked, x.isMarkStored, x.inherited.Marked = true, true, true
	}
	x.Keeper.Start()
}

func (x *execution) journalTurn() journal.Turn {
	return journal.Turn{
		Backend: x.Pipeline.Backend, Consent: x.Pipeline.Consent, Retention: x.Retention,
		Key: digest.Turn(x.caller, x.id, x.name), Tenant: x.caller.Tenant, Subject: x.caller.Subject,
		Waiter: x.inherited.Root, Parent: x.inherited.Parent(),
	}
}

// journalCalls describes each call that is no duplicate, and returns their indexes too.
func (x *execution) journalCalls() (indexes []int, calls []journal.Call) {
	for i, sent := range x.sent {
		if _, isCopy := x.originals[i]; isCopy {
			continue
		}
		call := journal.Call{
			Index:        i + sent.Shift,
			Digest:       digest.Of(scan.Fingerprint(sent.Arguments, sent.Name, sent.Key)),
			Tool:         safetext.Name(sent.Name),
			IsKeyDerived: sent.Key == "",
		}
		if t := x.catalog.Known(sent.Name); t != nil {
			call.Tool, call.Scopes = t.StoredName(), t.Scopes
			// A write that has been removed still keeps later ones from running. Another role's must not show that it exists.
			call.IsWrite = t.IsWrite() && (x.role.Tool(sent.Name) != nil || !x.catalog.Has(sent.Name))
		}
		call.Key = digest.CallKey(x.caller, call.Tool, x.calls[i].Key)
		indexes, calls = append(indexes, i), append(calls, call)
	}
	return indexes, calls
}

// blocked says why the call at that index may not begin, or returns nil. A recorded position is answered all the same.
func (x *execution) blocked(i int) *errors.Error {
	switch {
	case x.trouble != nil:
		return x.trouble
	case x.isForOtherCalls:
		return pipeline.AnotherCall()
	case x.isErased:
		return x.positions[i].Erased()
	case x.isEnding && x.name == "" && x.isWrite(i):
		return invoke.OutcomeUnknown(errors.New("a turn without a name has no journal, which would say whether this call has run"))
	case x.isEnding:
		return journal.NotRun()
	case x.order.isHeldUp:
		return notYet()
	}
	return nil
}

// record makes the step's answers agree with the journal. Each then is the recorded one, or is waiting.
func (x *execution) record(step []int) {
	if !x.needsJournal {
		return
	}
	isHeldUp := x.order.isHeldUp && !x.isEnding && !x.isErased
	for _, i := range step {
		switch a := &x.answers[i]; {
		case a.IsTrouble || x.trouble != nil:
			x.postpone(a, pipeline.Soon)
		case a.Result.Waiting:
			x.isKept = true
		case a.IsJournaled || x.isForOtherCalls:
		case isHeldUp:
			a.Result.Waiting = true
		default:
			x.unrecorded = append(x.unrecorded, i)
		}
	}
	if x.isKept && len(x.unrecorded) > 0 {
		x.recordFinals(x.unrecorded)
		x.unrecorded = nil
	}
}

func (x *execution) recordFinals(indexes []int) {
	ctx, cancel := store.Limit(x.ctx)
	defer cancel()
	outcomes, err := x.offer(ctx, indexes)
	for n, i := range indexes {
		a := &x.answers[i]
		switch {
		case err != nil:
			x.holdBack(a, invoke.StoreFailure(ctx, err))
		case outcomes[n].StillWaits != nil:
			x.keepWaiting(a, *outcomes[n].StillWaits)
		case outcomes[n].IsPostponed:
			x.postpone(a, pipeline.Soon)
		case outcomes[n].Instead != nil:
			x.positions[i] = *outcomes[n].Instead
			x.runCall(i, x.turnFor(i))
			if a.IsTrouble {
				x.postpone(a, pipeline.Soon)
			}
		}
	}
}

// offer offers the answers to the journal, where another worker's may have come first.
func (x *execution) offer(ctx context.Context, indexes []int) ([]journal.Outcome, error) {
	var finals []journal.Final
	for _, i := range indexes {
		final := journal.Final{Position: x.positions[i]}
		final.Verdict, final.Answer = x.answers[i].Stored()
		finals = append(finals, final)
	}
	if x.isEnding {
		return x.journal.End(ctx, finals)
	}
	return x.journal.Record(ctx, finals)
}

// keepWaiting answers a call whose request is open, after a failure that may pass.
// Deciding a pending request wakes the conversation. For an approved one, the pauses grow with its age.
func (x *execution) keepWaiting(a *pipeline.Answer, request store.Request) {
	if request.State == approval.Pending {
		a.Result.Waiting, a.Result.Approval = true, request.ID
		return
	}
	x.postpone(a, pipeline.PauseAt(request.AsOf.Sub(request.Since)))
}

// postpone makes a failure a waiting one, because it cannot be known to be final. The conversation is woken after the pause.
func (x *execution) postpone(a *pipeline.Answer, pause time.Duration) {
	failure, failed := errors.AsType[*errors.Error](a.Result.Err)
	if !failed {
		return
	}
	failure = pipeline.WithRetryAfter(failure, pause)
	a.Result.Err, a.Result.Waiting = failure, true
	if a.FollowUp.Wake != nil || x.wake != nil && x.wake.After <= failure.RetryAfter {
		return
	}
	about := history.Event{Subject: x.caller.Subject, Operation: a.Result.Operation}
	if t := x.role.Tool(a.Result.Name); t != nil {
		about.Tool = t.StoredName()
	}
	x.wake = &pipeline.Wake{Waiter: x.inherited.Root, About: about, After: failure.RetryAfter}
}

func (x *execution) wakeIfOwed() { x.Keeper.FollowUp(pipeline.FollowUp{Wake: x.wake}) }
