package turn

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/internal/ambient"
	"github.com/toolcontract/toolcontract/internal/catalog"
	"github.com/toolcontract/toolcontract/internal/digest"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/journal"
	"github.com/toolcontract/toolcontract/internal/pipeline"
	"github.com/toolcontract/toolcontract/internal/store"
)

// maxParallel bounds the reads of one turn that run at once.
const maxParallel = 64

// Execute runs the calls of one model response, and returns one result for each, in their order.
func (c *Conversation) Execute(ctx context.Context, name string, calls []contract.Call) []contract.Result {
	return c.execute(ctx, name, calls, false)
}

// End gives up on a turn. It runs nothing, and reports each call as it stands.
func (c *Conversation) End(ctx context.Context, name string, calls []contract.Call) []contract.Result {
	return c.execute(ctx, name, calls, true)
}

func (c *Conversation) execute(ctx context.Context, name string, calls []contract.Call, isEnding bool) []contract.Result {
	leave, missed := c.waitForTurn(ctx)
	if missed == nil {
		defer leave()
	}
	x := c.newExecution(ctx, name, calls, isEnding)
	if missed != nil {
		x.trouble = invoke.Interrupted(missed)
	}
	x.openJournal()
	for _, step := range x.steps() {
		x.run(step)
		x.record(step)
		x.moveOn(step)
	}
	if missed == nil {
		x.storeMark()
		x.updateState()
	}
	x.wakeIfOwed()
	return x.results()
}

// execution is one run of a turn.
type execution struct {
	*Conversation
	ctx context.Context
	// caller has the subject of the call that the conversation runs under, if it has none of its own.
	caller   contract.Caller
	id, name string
	// digest is that of the name together with the calls.
	digest   string
	isEnding bool

	catalog *catalog.Catalog
	role    *catalog.Role
	// calls have their keys. sent are the same calls as they came.
	calls, sent []contract.Call
	// originals maps the index of each duplicate to that of the call which it repeats.
	originals map[int]int

	// start is the progress that the calls are judged by. isLatest and isOlder say that the turn has been executed before.
	start             progress
	isLatest, isOlder bool
	// wasMarked says that the conversation held outsiders' text before this turn.
	wasMarked, isMarkStored bool

	// order and inherited are those of the next call.
	order     order
	inherited invoke.Inheritance
	answers   []pipeline.Answer
	recording
}

func (c *Conversation) newExecution(ctx context.Context, name string, calls []contract.Call, isEnding bool) *execution {
	above := invoke.FamilyOf(ctx).Inherit()
	if above.Marked {
		c.Distrust()
	}
	s := c.current()
	x := &execution{
		Conversation: c, caller: pipeline.Inheriting(ctx, c.caller), id: string(s.ID), name: name, isEnding: isEnding,
		catalog: c.Pipeline.Tools.Load(), sent: calls, calls: slices.Clone(calls), originals: originalsOf(calls),
		answers: make([]pipeline.Answer, len(calls)), isMarkStored: s.IsMarkStored,
	}
	x.ctx = ambient.WithConversation(ctx, x.id)
	x.role = x.catalog.Role(c.caller.Role)
	x.positions = make([]journal.Position, len(calls))
	x.giveKeys()

	known := x.judgeBy(s)
	x.wasMarked = known.Marked
	x.inherited = above
	x.inherited.Marked = known.Marked
	x.inherited.Vouched = slices.Concat(above.Vouched, known.Vouched)
	if len(s.Said) > 0 {
		x.inherited.UserTexts = append(slices.Clip(above.UserTexts), s.userText())
	}
	x.inherited.Marks = append(slices.Clip(above.Marks), x.markToStore())
	if above.Root.Conversation == "" {
		x.inherited.Root = store.Waiter{
			Tenant: x.caller.Tenant, CallerID: x.caller.ID, Role: x.caller.Role, Conversation: x.id, HasSubject: x.caller.Subject != "",
		}
	}
	return x
}

// giveKeys derives a key for each call that has none, and digests the turn.
func (x *execution) giveKeys() {
	parts := []string{x.name}
	for i, call := range x.calls {
		x.calls[i].Duplicate = false // A true duplicate is never run.
		if x.name == "" {
			continue
		}
		parts = append(parts, call.Name, string(call.Arguments))
		if call.Key == "" {
			x.calls[i].Key = digest.TurnKey(x.id, x.name, i+call.Shift)
		}
	}
	if x.name != "" {
		x.digest = digest.Of(parts...)
	}
}

// judgeBy sets the order, and returns the trust that the calls are judged by. If the
// turn is the latest one, both are as they were when it was first executed.
func (x *execution) judgeBy(s state) trust {
	x.start = s.Now
	x.isLatest = x.name != "" && x.name == string(s.LastTurn)
	if len(s.Turns) > 0 {
		at := slices.Index(s.Turns, shortDigest(x.name))
		x.isOlder = at >= 0 && (!x.isLatest || at < len(s.Turns)-1)
	}
	known := s.Trust
	if x.isLatest {
		x.start, known = s.Before, s.Trust.without(s.Added)
	}
	x.order = order{done: slices.Clip(x.start.Done), choice: x.chosen(x.role, x.start)}
	if !x.isOlder {
		x.order.stuck = x.start.stuck(x.MaxRepeats)
	}
	return known
}

// run runs the calls of one step, in parallel if there are several.
func (x *execution) run(step []int) {
	if len(step) == 1 {
		x.runCall(step[0], x.turnFor(step[0]))
		return
	}
	var reads errgroup.Group
	reads.SetLimit(maxParallel)
	for _, i := range step {
		turn := x.turnFor(i)
		reads.Go(func() error {
			x.runCall(i, turn)
			return nil
		})
		if t := x.role.Tool(x.calls[i].Name); t != nil && t.Untrusted {
			x.inherited.Marked = true
		}
	}
	_ = reads.Wait() // None returns an error.
}

func (x *execution) turnFor(i int) pipeline.Turn {
	return pipeline.Turn{
		Catalog: x.catalog, Inherited: x.inherited, Position: x.positions[i],
		Blocked: x.blocked(i), OutOfOrder: x.refusal(i), IsEnding: x.isEnding,
	}
}

func (x *execution) runCall(i int, turn pipeline.Turn) {
	a := x.Pipeline.Execute(x.ctx, x.Conversation.caller, x.calls[i], turn)
	x.Keeper.FollowUp(a.FollowUp)
	x.answers[i] = a
}

// moveOn makes the step's answers count for the calls after it.
func (x *execution) moveOn(step []int) {
	for _, i := range step {
		a := &x.answers[i]
		x.inherited.Marked = x.inherited.Marked || a.Report.Marked
		if x.order.stuck != nil && x.isNews(i) {
			x.order.stuck = nil // What has just happened may change the result of a call that was stuck.
		}
		if x.runsAlone(i) {
			x.passed(i)
		}
		// A read whose answer could not be recorded will run again, and must not then come after a later write.
		if x.needsJournal && a.IsTrouble && !a.IsJournaled {
			x.order.isHeldUp = true
		}
	}
}

// results gives each duplicate the result of its original.
func (x *execution) results() []contract.Result {
	results := make([]contract.Result, len(x.answers))
	for i := range x.answers {
		results[i] = x.answers[i].Result
	}
	for i, original := range x.originals {
		results[i] = results[original]
		results[i].Replayed = results[i].Err == nil && results[i].Operation != ""
	}
	return results
}

// updateState puts what the turn has brought into the conversation's state.
func (x *execution) updateState() {
	learnt := trust{Marked: x.wasMarked}
	for _, a := range x.answers {
		learnt.Marked = learnt.Marked || a.Report.Marked
		if a.Result.Err == nil {
			learnt.Vouched = append(learnt.Vouched, a.Report.Vouched...)
		}
	}
	results, isMarked := x.results(), false
	x.change(func(s *state) {
		s.LastTurn, s.Before = []byte(x.name), x.start
		x.updateProgress(s)
		for _, result := range results {
			s.Found = withFound(s.Found, result.Found)
		}
		if !x.isLatest {
			s.Added = trust{}
		}
		var added trust
		s.Trust, added = s.Trust.and(learnt)
		s.Added, _ = s.Added.and(added)
		s.Added.Marked = s.Added.Marked && !x.wasMarked
		s.IsMarkStored = s.IsMarkStored || x.isMarkStored
		isMarked = s.Trust.Marked
	})
	if isMarked {
		invoke.FamilyOf(x.ctx).Mark()
	}
}

func (x *execution) updateProgress(s *state) {
	isFirstDue := x.role.NextFirst(s.Now.Done) != "" && x.order.choice.Mode() != choice.ModeNone
	if len(x.order.done) > len(s.Now.Done) {
		s.Now.Done, s.Now.Forced = x.order.done, 0
	} else if isFirstDue && !x.isLatest {
		s.Now.Forced = min(s.Now.Forced+1, maxForced)
	}
	if x.MaxRepeats == 0 || x.isOlder {
		return
	}
	s.Now.Repeats = x.countRepeats()
	if !x.isLatest && x.name != "" {
		kept := s.Turns[max(len(s.Turns)+1-recentTurns, 0):]
		s.Turns = append(slices.Clip(kept), shortDigest(x.name))
	}
}
