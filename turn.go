package toolcontract

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/internal/ambient"
	"github.com/toolcontract/toolcontract/internal/json/scan"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/run"
	"github.com/toolcontract/toolcontract/internal/store"
)

// maxParallel bounds the reads of one turn that run at once.
const maxParallel = 64

// Execute runs the calls of one model response, and returns one result for
// each, in their order. First tools and writes run in the order given, and the
// reads between them in parallel. After a write that did not succeed, or was
// amended, the later writes are skipped.
//
// turn must differ for each response of the conversation. Number the turns
// yourself, because some servers repeat their response ids. A call with no Key gets one from the
// conversation's id, the turn and its position, so to execute a turn again
// replays its writes. The latest turn is held to the choice that it first met,
// and an older one to the present choice. With an empty turn, calls get no key.
//
// While [contract.AnyWaiting] holds, keep the results from the model, and execute
// the same turn again later. That is safe in any process, early,
// or twice at once.
func (c *Conversation) Execute(ctx context.Context, turn string, calls []contract.Call) []contract.Result {
	x := &execution{Conversation: c, name: turn, calls: slices.Clone(calls), results: make([]contract.Result, len(calls)), reports: make([]run.Report, len(calls))}
	x.ctx = ambient.WithConversation(ctx, string(c.snapshot().ID))
	if x.at.missed = c.waitForTurn(ctx); x.at.missed == nil {
		defer func() { <-c.turn }()
	}
	x.begin()
	x.runCalls()
	if x.at.missed == nil {
		x.end()
	}
	return x.results
}

// execution is one run of [Conversation.Execute].
type execution struct {
	*Conversation
	role    *role
	ctx     context.Context
	name    string
	calls   []contract.Call
	results []contract.Result
	reports []run.Report

	// start is the progress that the calls are judged by.
	start progress
	// isLatest and isOlder say that the turn has been executed before.
	isLatest, isOlder bool
	// at is the place of the next call.
	at place
	// unreadable is why it is not known whether the turn has waited.
	unreadable error
}

// place is where a call stands in a conversation. Outside one it is zero.
type place struct {
	// catalog is the one that the turn began with.
	catalog *catalog
	// done are the role's First tools that have succeeded.
	done   []string
	choice choice.Choice
	// position counts the calls before this one in its turn.
	position int
	// afterFailedWrite says that one of those was a write that did not succeed, and afterAmended that one was amended.
	afterFailedWrite, afterAmended bool
	// isStuck says that the call has been repeated too often.
	isStuck bool
	// missed is set if the context ended while the turn waited for an earlier one, or if a write's stored answer cannot be read.
	missed error

	turn *operation.Turn
	run.Inheritance
	// report is filled in by the call.
	report run.Report
}

func (x *execution) begin() {
	e := x.executor
	x.at.catalog = e.catalog.Load()
	x.role = x.at.catalog.role(x.caller.Role)
	above := run.FamilyOf(x.ctx).Inherit()
	if above.Marked {
		x.Distrust()
	}
	s := x.snapshot()
	x.start, x.isLatest = s.Now, x.name != "" && x.name == string(s.LastTurn)
	if len(s.Turns) > 0 {
		at := slices.Index(s.Turns, shortDigest(x.name))
		x.isOlder = at >= 0 && (!x.isLatest || at < len(s.Turns)-1)
	}
	if x.isLatest { // The calls are judged as they were the first time.
		x.start, s.Trust = s.Before, s.Trust.without(s.Added)
	}
	x.at.done, x.at.choice = slices.Clip(x.start.Done), x.chosen(x.role, x.start)
	for i, call := range x.calls {
		if call.Key == "" && x.name != "" {
			x.calls[i].Key = operation.TurnKey(string(s.ID), x.name, i+call.Shift)
		}
	}
	caller := inheriting(x.ctx, x.caller)
	x.at.Inheritance, x.at.Marked, x.at.Vouched = above, s.Trust.Marked, slices.Concat(above.Vouched, s.Trust.Vouched)
	if above.Root.Conversation == "" {
		x.at.Root = store.Waiter{Tenant: caller.Tenant, CallerID: caller.ID, Role: caller.Role, Conversation: string(s.ID), HasSubject: caller.Subject != ""}
	}
	if x.name != "" {
		x.at.turn = e.ledger.NewTurn(caller, string(s.ID), x.name, above.NoteWait)
		if x.at.NoteWait = x.at.turn.NoteWait; slices.ContainsFunc(x.calls, x.isWrite) {
			x.unreadable = x.at.turn.Load(x.ctx)
		}
	}
}

func (x *execution) isWrite(call contract.Call) bool {
	t := x.role.tools[call.Name]
	return t != nil && t.IsWrite()
}

func (x *execution) runCalls() {
	var reads sync.WaitGroup
	slots := make(chan struct{}, maxParallel)
	originals, stuck := originalsOf(x.calls), x.start.stuck(x.executor.config.MaxRepeats)
	// unsettled are the writes whose answers are to be stored if the turn turns out to wait.
	var unsettled []int
	isHeldUp, seen := false, 0
	for i, call := range x.calls {
		if _, isCopy := originals[i]; isCopy {
			continue
		}
		x.calls[i].Duplicate = false
		x.at.position, x.at.isStuck = i, stuck != nil && !x.isOlder && stuck[callDigest(call)]
		isWrite, isFirst := x.isWrite(call), slices.Contains(x.role.First, call.Name)
		if !isWrite && !isFirst {
			slots <- struct{}{}
			here := x.at
			reads.Go(func() { x.results[i] = x.runCall(i, here); <-slots })
		} else {
			for reads.Wait(); seen < i; seen++ {
				x.at.Marked = x.at.Marked || x.reports[seen].Marked
			}
			// What is refused because an earlier call waits has no answer yet.
			if x.results[i] = x.runCall(i, x.at); isWrite && !isHeldUp && !x.settle(i, true) {
				unsettled = append(unsettled, i)
			}
			isHeldUp = isHeldUp || x.results[i].Waiting
			x.passed(i, isWrite, isFirst)
		}
		if t := x.role.tools[call.Name]; t != nil && t.Untrusted {
			x.at.Marked = true
		}
	}
	reads.Wait()
	for _, i := range unsettled {
		x.settle(i, false)
	}
	for i, original := range originals {
		x.results[i] = x.results[original]
		x.results[i].Replayed = x.results[i].Err == nil && x.results[i].Operation != ""
	}
}

func (x *execution) runCall(i int, here place) contract.Result {
	if x.unreadable != nil && x.isWrite(x.calls[i]) {
		here.missed = cmp.Or[error](here.missed, operation.StoreDown(x.unreadable))
	}
	result := x.executor.execute(x.ctx, x.caller, x.calls[i], &here)
	x.reports[i] = here.report
	return result
}

// settle gives a write its first final answer, if the turn has waited, and reports whether it has.
func (x *execution) settle(i int, mayRunAgain bool) bool {
	turn, call := x.at.turn, x.calls[i]
	if !turn.HasWaited() && x.unreadable == nil {
		return false
	}
	w := operation.Write{Caller: inheriting(x.ctx, x.caller), Root: x.at.Root, Tool: x.role.tools[call.Name].Base.Name, Key: call.Key}
	var again func() contract.Result
	if mayRunAgain {
		again = func() contract.Result { return x.runCall(i, x.at) }
	}
	if x.unreadable != nil {
		x.results[i] = turn.Postpone(x.ctx, w, x.results[i])
	} else {
		x.results[i] = turn.Settle(x.ctx, w, x.results[i], again)
	}
	return true
}

// passed moves the place on, after a write or a First tool.
func (x *execution) passed(i int, isWrite, isFirst bool) {
	result, at := x.results[i], &x.at
	at.afterAmended = at.afterAmended || result.Amended != nil
	if result.Err != nil {
		at.afterFailedWrite = at.afterFailedWrite || isWrite
	} else if isFirst && !slices.Contains(at.done, result.Name) {
		at.done = append(slices.Clip(at.done), result.Name)
	}
}

// end puts what the turn has brought into the conversation's state.
func (x *execution) end() {
	x.mu.Lock()
	defer x.mu.Unlock()
	s, most := &x.state, x.executor.config.MaxRepeats
	s.LastTurn, s.Before = []byte(x.name), x.start
	if len(x.at.done) > len(s.Now.Done) {
		s.Now.Done, s.Now.Forced = x.at.done, 0
	} else if !x.isLatest && x.role.nextFirst(s.Now.Done) != "" && x.at.choice.Mode() != choice.ModeNone {
		s.Now.Forced = min(s.Now.Forced+1, maxForced)
	}
	if most > 0 && !x.isOlder {
		if s.Now.Repeats = countRepeats(x.start.Repeats, most, x.calls, x.results); !x.isLatest && x.name != "" {
			s.Turns = append(slices.Clip(s.Turns[max(len(s.Turns)+1-recentTurns, 0):]), shortDigest(x.name))
		}
	}

	var learnt, added trust
	for i, report := range x.reports {
		s.Found = withFound(s.Found, x.results[i].Found)
		if learnt.Marked = learnt.Marked || report.Marked; x.results[i].Err == nil {
			learnt.Vouched = append(learnt.Vouched, report.Vouched...)
		}
	}
	if s.Trust, added = s.Trust.and(learnt); !x.isLatest {
		s.Added = trust{}
	}
	if s.Added, _ = s.Added.and(added); s.Trust.Marked {
		run.FamilyOf(x.ctx).Mark()
	}
}

// originalsOf maps the index of each Duplicate call to that of the call which it repeats.
func originalsOf(calls []contract.Call) map[int]int {
	if !slices.ContainsFunc(calls, func(call contract.Call) bool { return call.Duplicate }) {
		return nil
	}
	first, originals := map[string]int{}, map[int]int{}
	for i, call := range calls {
		fingerprint := scan.Fingerprint(call.Arguments, call.ID, call.Name)
		if original, seen := first[fingerprint]; !seen {
			first[fingerprint] = i
		} else if call.Duplicate {
			originals[i] = original
		}
	}
	return originals
}

// waitForTurn waits until no other turn runs, or ctx ends.
func (c *Conversation) waitForTurn(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case c.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
