package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/catalog"
	"github.com/toolcontract/toolcontract/internal/digest"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/journal"
	"github.com/toolcontract/toolcontract/internal/json/scan"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/store"
)

// This file answers a call from its position in the journal. A recorded answer is
// the answer, whatever has since become of the tool. The caller is only authorised again.

// recall answers a call whose position is recorded, or whose key leads to an earlier operation.
func (c *call) recall() Answer {
	position := c.turn.Position
	if position.IsRecorded() {
		return c.recallFrom(position)
	}
	isSame, isKnown := c.isCallOf(*position.Earlier)
	if position.Call().IsKeyDerived {
		if isKnown && !isSame {
			return refuse(otherArguments())
		}
		return c.adopt(*position.Earlier)
	}
	// The host's own key may be that of a retry, which is free to run if its operation is released.
	// But a refusal must not say that nothing changed.
	a := c.fromTheStart()
	if isSame && !a.IsJournaled && !a.IsTrouble && !a.Result.Waiting && errors.KindOf(a.failure) != errors.KindUnknown {
		return c.adopt(*position.Earlier)
	}
	return a
}

// isCallOf reports whether the call is the one that made the operation, and whether that can be told at all.
func (c *call) isCallOf(r store.Record) (isSame, isKnown bool) {
	if r.Arguments != nil && scan.Fingerprint(r.Arguments) == scan.Fingerprint(c.request.Arguments) {
		return true, true
	}
	if c.tool == nil {
		return false, false
	}
	args, refusal := c.prepareArguments()
	if refusal != nil {
		return false, false
	}
	canonical, refusal := args.normal(c.tool)
	intent := digest.Intent(c.caller, r.Tool, canonical)
	return intent == r.Intent || intent == r.AskedIntent, refusal == nil && !r.Tombstone
}

// adopt makes the call's empty position follow an earlier operation.
func (c *call) adopt(r store.Record) Answer {
	ctx, cancel := store.Limit(c.ctx)
	defer cancel()
	position := c.turn.Position
	_, err := store.Update(ctx, c.Backend, func(reading *store.Reading) store.Change {
		fresh := position.Reread(reading)
		if fresh.IsRecorded() {
			return store.Change{}
		}
		return fresh.Claim(r, store.Answer{Amended: position.Answer.Amended})
	})
	if err != nil {
		return troubled(invoke.StoreFailure(ctx, err))
	}
	return c.recallAgain()
}

// recallAgain reads a position that has been recorded since the turn read it.
func (c *call) recallAgain() Answer {
	ctx, cancel := store.Limit(c.ctx)
	defer cancel()
	position, err := store.Read(ctx, c.Backend, c.turn.Position.Reread)
	if err == nil && !position.IsRecorded() {
		err = errors.New("the position has been pruned")
	}
	if err != nil {
		return troubled(invoke.StoreFailure(ctx, err))
	}
	again := *c
	again.turn.Position, again.began = position, time.Now()
	return again.recallFrom(position)
}

func (c *call) recallFrom(position journal.Position) (a Answer) {
	switch {
	case position.IsForAnotherCall():
		a = Answer{failure: AnotherCall(), isFinal: true}
	case position.IsClaimed():
		a = withNotes(c.follow(position), position.Answer)
	default:
		a = withNotes(c.recallAnswer(position), position.Answer)
	}
	a.IsJournaled = true
	return a
}

// AnotherCall answers a call whose turn was first executed with other calls.
func AnotherCall() *errors.Error {
	return errors.Conflict(errors.CodeKeyReused, "This turn was already executed with other calls. The host program must give each turn a name of its own. Nothing ran.")
}

// recallAnswer gives the failure or the read's result that a position holds.
func (c *call) recallAnswer(position journal.Position) Answer {
	stored := position.Answer
	a := Answer{failure: position.Failure(), isFinal: true, Report: invoke.Report{Marked: position.Facts().Verdict.Marked}}
	if a.failure != nil {
		a.Result.Operation, a.Result.Approval = stored.Operation, stored.Approval
		a.approval = stored.Approval
		return a
	}
	a.HasSucceeded = true
	as, _, refusal := c.authorizeAgain(position, stored.Arguments)
	if refusal != nil {
		a.failure, a.isFinal, a.IsTrouble = refusal, false, refusal.Kind == errors.KindDependency
		return a
	}
	a.Arguments, a.Result.Output, a.Report.Vouched = stored.Arguments, stored.Output, stored.Vouched
	a.Result.Content, a.failure = storedContent(as.tool, stored.Output, stored.Content)
	return a
}

// follow answers a claimed position by its operation.
func (c *call) follow(position journal.Position) Answer {
	ctx, cancel := store.Limit(c.ctx)
	defer cancel()
	id := position.Facts().Operation
	claimed, err := store.Read(ctx, c.Backend, position.Follow)
	var a Answer
	switch {
	case err != nil:
		a = troubled(invoke.StoreFailure(ctx, err))
	case claimed.IsReleased:
		a = Answer{failure: cmp.Or(claimed.Failure, operation.NotApplied()), isFinal: true, Report: invoke.Report{Marked: claimed.Marked}}
	case claimed.Record == nil:
		a = refuse(invoke.OutcomeUnknown(errors.New("the operation's record is no longer kept")))
	case claimed.Record.State == idempotency.Done:
		a = c.followDone(ctx, position, *claimed.Record)
	default:
		return c.followUnsettled(position, *claimed.Record)
	}
	a.Result.Operation = id
	return a
}

func (c *call) followDone(ctx context.Context, position journal.Position, r store.Record) Answer {
	c.parent.NoteAnswer(store.Wait{Operation: r.ID, Request: r.Approval}, false)
	c.parent.CountWrite(1)
	var refusal *errors.Error
	as := c.using(c.toolOf(position))
	if !r.Tombstone { // A tombstone has no arguments, and no result to give away.
		as, _, refusal = c.authorizeAgain(position, r.Arguments)
	}
	a := replay(as.tool, r)
	a.Arguments, a.secrets = r.Arguments, r.Secrets
	a.HasSucceeded, a.isFinal = len(r.Output) > 0, refusal == nil
	switch {
	case refusal != nil && r.UndoneBy == "":
		a.failure, a.IsTrouble = withheld(refusal), refusal.Kind == errors.KindDependency
		a.Result.Replayed = false
		if a.IsTrouble {
			a.failure.RetryAfter = PauseAt(r.AsOf.Sub(r.Since))
		}
	case a.failure == nil && r.Underway.Only:
		c.Ledger.Collect(ctx, r)
	}
	return a
}

// withheld tells a caller who may not see a result that the effect happened. Its kind must not promise that nothing changed.
func withheld(refusal *errors.Error) *errors.Error {
	message := "The operation was done, so do not repeat it. Its result cannot be shown: " + refusal.Message
	return errors.Unknown(refusal.Code, message).Wrap(errors.New(invoke.ErrorText(refusal)))
}

// followUnsettled waits for the operation, reconciles it or runs it again, as far as the caller still may.
func (c *call) followUnsettled(position journal.Position, r store.Record) Answer {
	as, args, refusal := c.authorizeAgain(position, r.Arguments)
	args.secrets = r.Secrets
	l := newLoop(as, args, names{intent: cmp.Or(r.AskedIntent, r.Intent), callKey: as.callKey(c.caller), identity: r.Identity, pause: as.pauseKey()})
	mayOnlyLook := refusal != nil || args.input.IsZero() || c.turn.IsEnding
	l.mode = mode{
		follows:     r.ID,
		intent:      r.Intent,
		noRerun:     mayOnlyLook || as.tool != c.tool || !as.tool.IsWrite(),
		noReconcile: mayOnlyLook,
		noWaiting:   c.turn.IsEnding,
	}
	if refusal != nil {
		l.whyUnknown = refusal
	}
	a := l.run()
	if refusal != nil && refusal.Kind == errors.KindDependency && a.failure != nil && !a.isFinal {
		a.IsTrouble = true // It may have been the caller's to settle.
	}
	return a
}

// toolOf returns the tool that speaks for a recorded position today: the one that the call names
// if that still has the same root, or else that root, even if it has been removed.
func (c *call) toolOf(position journal.Position) *catalog.Tool {
	facts := position.Facts()
	if c.tool != nil && c.tool.StoredName() == facts.Tool {
		return c.tool
	}
	if root := c.catalog.Known(facts.Tool); root != nil && root.Base == root {
		return root
	}
	return catalog.Placeholder(facts.Tool, facts.Scopes)
}

// authorizeAgain holds the caller of a recorded position to what a new call would need. It returns the call with
// today's tool, and the stored arguments. Those have no input if they no longer fit the tool's type.
func (c *call) authorizeAgain(position journal.Position, stored []byte) (as call, args arguments, refusal *errors.Error) {
	as = c.using(c.toolOf(position))
	args, misfit := decode(as.tool, stored)
	if misfit != nil {
		args = arguments{json: stored}
	}
	if c.tool == nil && c.catalog.Tool(c.request.Name) != nil {
		return as, args, errors.Authorization(errors.CodeForbidden, "The caller's role no longer has this tool.")
	}
	refusal = as.checkCaller(as.tool)
	switch {
	case refusal != nil:
		return as, args, refusal
	case misfit != nil && as.tool.Authorize != nil:
		return as, args, forbidden.Wrap(fmt.Errorf("the stored arguments no longer fit the tool's input type: %s", misfit.Error()))
	}
	return as, args, as.authorize(&args)
}
