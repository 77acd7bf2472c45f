package conform

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/json/bind"
	"github.com/toolcontract/toolcontract/internal/testkit/compiled"
)

// Each experiment in this file takes one operation through a story. It returns
// a fault, or else what kept it from testing its rule, or neither.

// twins is how many calls or runs are started at once.
const twins = 4

const unseen = "succeeded, but changed nothing that WithState shows"

// takeEffect makes the call, and returns the state after it.
func (t *trial) takeEffect() (before, after StateCopy, obstacle string) {
	before = t.snapshot()
	if result, _ := t.call(); result.Err != nil {
		return before, after, ending(result)
	}
	if after = t.snapshot(); Change(before, after) == "" {
		return before, after, unseen
	}
	return before, after, ""
}

func repeatKey(t *trial) (fault, obstacle string) {
	_, after, obstacle := t.takeEffect()
	if obstacle != "" {
		return "", obstacle
	}
	t.call()
	if change := Change(after, t.snapshot()); change != "" {
		return "the same call was sent again under the same key, and " + change, ""
	}
	return "", ""
}

func raceKey(t *trial) (fault, obstacle string) {
	before := t.snapshot()
	var started, finished sync.WaitGroup
	started.Add(twins)
	t.intercept = func(run func() (any, error)) (any, error) {
		started.Wait()
		return run()
	}
	var results [twins]contract.Result
	for i := range results {
		finished.Go(func() {
			started.Done()
			results[i], _ = t.call()
		})
	}
	finished.Wait()
	switch effects := len(slices.DeleteFunc(t.ran(handlerName), func(r handlerRun) bool { return r.err != nil })); {
	case effects == 0:
		return "", ending(results[0])
	case Change(before, t.snapshot()) == "":
		return "", unseen
	case effects > 1:
		return fmt.Sprintf("%d equal calls were sent at once under one key, and the handler succeeded %d times", twins, effects), ""
	}
	return "", ""
}

func rerun(t *trial) (fault, obstacle string) {
	var again func() (any, error)
	var first any
	t.intercept = func(run func() (any, error)) (_ any, err error) {
		again = run
		first, err = run()
		return first, err
	}
	before, after, obstacle := t.takeEffect()
	if runs := t.ran(handlerName); len(runs) == 1 && runs[0].err != nil && t.mayHaveActed(runs[0]) && !t.shaken.Load() {
		return t.rerunFailed(before, again, obstacle)
	}
	if obstacle != "" {
		return "", obstacle
	}
	const story = "the handler ran again under the same key, and "
	told, _ := bind.Encode(first) // The Executor has encoded it.
	second, err := again()
	if panicked(handlerRun{err: err}) {
		return fmt.Sprintf(story+"ended in a %v", err), ""
	}
	if change := Change(after, t.snapshot()); change != "" {
		return story + change, ""
	}
	if retold, encodeErr := bind.Encode(second); err == nil && encodeErr == nil {
		if name := otherIdentifier(told, retold); name != "" {
			return fmt.Sprintf(story+"gave another %q: first it said %s, and then %s", name, told, retold), ""
		}
	}
	single := Growth(before, after)
	if fault = t.rerunLater(after, single, again); fault != "" {
		return fault, ""
	}
	return t.overlap(single), ""
}

// rerunLater runs the handler again after another operation, since a memory of
// the latest key alone is not enough. A rerun may set a value back, so it looks
// only for a count or a length that all three runs moved the same way.
func (t *trial) rerunLater(from StateCopy, single map[string]int64, again func() (any, error)) (fault string) {
	if !t.bystander() {
		return ""
	}
	before := t.snapshot()
	_, _ = again() // Only the state matters.
	other, later := Growth(from, before), Growth(before, t.snapshot())
	for _, where := range compiled.Names(single) {
		if one := single[where]; later[where] == one && cmp.Compare(other[where], 0) == cmp.Compare(one, 0) {
			return fmt.Sprintf("the handler ran again under the same key after another operation, and changed %s by %d once more", where, one)
		}
	}
	return ""
}

// rerunFailed goes on from a run that left its outcome unknown. The next run may
// finish the work, and so it is the one after that which must change nothing.
func (t *trial) rerunFailed(before StateCopy, again func() (any, error), ending string) (fault, obstacle string) {
	if Change(before, t.snapshot()) == "" {
		return "", ending
	}
	_, _ = again() // Only the state matters.
	after := t.snapshot()
	_, _ = again()
	if change := Change(after, t.snapshot()); change != "" {
		return "the handler left its outcome unknown and ran twice more under the same key, and even the last time " + change, ""
	}
	return "", ""
}

// overlap runs the handler several times at once under one key. Copies of the
// state cannot say how many effects that had, so it looks for a count or a
// length that grew by a multiple of what single runs add, before and after.
func (t *trial) overlap(single map[string]int64) (fault string) {
	growth := func(runs int) map[string]int64 {
		next, err := t.begin(t.input)
		if err != nil {
			return nil
		}
		next.intercept = func(run func() (any, error)) (any, error) {
			var others sync.WaitGroup
			defer others.Wait()
			for range runs - 1 {
				others.Go(func() { _, _ = run() }) // Only the state matters.
			}
			return run()
		}
		before := next.snapshot()
		next.call()
		return Growth(before, next.snapshot())
	}
	together, control := growth(twins), growth(1)
	for _, where := range compiled.Names(single) {
		if one, all := single[where], together[where]; control[where] == one && all%one == 0 && all/one >= 2 && all/one <= twins {
			return fmt.Sprintf("%d runs at once under one key changed %s by %d, where one run changes it by %d", twins, where, all, one)
		}
	}
	return ""
}

// ask has the Executor reconcile an operation, and returns Reconcile's own error too.
func (t *trial) ask(operation string) (contract.Result, handlerRun) {
	result := t.exec.Reconcile(context.Background(), t.colleague(), operation)
	runs := t.ran(reconcileName)
	if len(runs) > 0 && runs[len(runs)-1].hung { // Once may be the machine.
		result = t.exec.Reconcile(context.Background(), t.colleague(), operation)
		runs = t.ran(reconcileName)
		t.reconcileHangs = runs[len(runs)-1].hung
	}
	if len(runs) == 0 {
		return result, handlerRun{err: errors.New("it was not asked")}
	}
	return result, runs[len(runs)-1]
}

func loseAnswer(t *trial) (fault, obstacle string) {
	var lost []byte
	t.intercept = func(run func() (any, error)) (any, error) {
		out, err := run()
		if err == nil {
			lost, err = bind.Encode(out)
		}
		if err != nil {
			return nil, err
		}
		return nil, LostAnswer()
	}
	before := t.snapshot()
	call, _ := t.call()
	after := t.snapshot()
	if lost == nil {
		return "", ending(call)
	}
	if Change(before, after) == "" {
		return "", unseen
	}

	// The latest operation need not be the one that is asked about.
	if !t.bystander() {
		return "", "left the outcome of a second operation unknown"
	}
	after = t.snapshot()

	// A system of record may take a moment to show what it has done.
	result, answer := t.ask(call.Operation)
	for tick := 0; tick < ticks && invoke.ReadFinding(answer.err) == invoke.NoTrace; tick++ {
		time.Sleep(t.Patience / ticks)
		t.busy.Add(int64(t.Patience / ticks))
		result, answer = t.ask(call.Operation)
	}
	const story = "the handler took effect and its answer was lost; a like call was tried as another operation; and Reconcile "
	switch finding := invoke.ReadFinding(answer.err); {
	case panicked(answer):
		return fmt.Sprintf(story+"ended in a %v", answer.err), ""
	case t.reconcileHangs:
		return fmt.Sprintf(story+"was still running %s after its context ended", t.grace()), ""
	case finding == invoke.NotApplied:
		return story + "said ErrNotApplied", ""
	case finding == invoke.NoTrace:
		return fmt.Sprintf(story+"still said ErrNoTrace after %s", t.Patience), ""
	case answer.err != nil:
		return "", "left Reconcile unable to tell: " + invoke.ErrorText(answer.err)
	case result.Err != nil:
		return story + "gave an output that does not fit the schema", ""
	}
	if change := Change(after, t.snapshot()); change != "" {
		return story + "had an effect of its own: " + change, ""
	}
	if name := otherIdentifier(lost, result.Output); name != "" {
		return fmt.Sprintf(story+"gave another %q: the handler said %s, and Reconcile %s", name, lost, result.Output), ""
	}
	return "", ""
}

var (
	identifier = regexp.MustCompile(`^(id|ID|Id|uuid|reference)$|[_-](id|uuid|reference)$|[a-z](Id|ID)$`)
	// voucher names are ids too, unless they hold a sentence.
	voucher = regexp.MustCompile(`(?i)^(ref|(receipt|confirmation|reference)([_-]?(number|no|code))?)$|[_-](ref|receipt)$`)
	// perRequest are ids that rightly differ between a request and an inquiry.
	perRequest = regexp.MustCompile(`(?i)request|trace|span|correlation`)
)

// otherIdentifier names an id that two outputs disagree on. Other properties,
// such as a status, may have moved on.
func otherIdentifier(first, second []byte) string {
	a, _ := compiled.Decode(first) // Both were encoded a moment ago.
	b, _ := compiled.Decode(second)
	told, _ := a.(map[string]any)
	found, _ := b.(map[string]any)
	for _, name := range compiled.Names(told) {
		known := !compiled.Contains([]any{nil, ""}, told[name])
		text, isText := told[name].(string)
		isID := identifier.MatchString(name) || voucher.MatchString(name) && isText && !strings.Contains(text, " ")
		if known && isID && !perRequest.MatchString(name) && !compiled.Contains([]any{told[name]}, found[name]) {
			return name
		}
	}
	return ""
}

func loseRequest(t *trial) (fault, obstacle string) {
	var deliver func() (any, error)
	t.intercept = func(run func() (any, error)) (any, error) {
		deliver = run
		return nil, LostAnswer()
	}
	call, _ := t.call()
	if deliver == nil {
		return "", ending(call)
	}
	const story = "the request was lost before the handler ran, and Reconcile "
	before := t.snapshot()
	switch _, answer := t.ask(call.Operation); {
	case panicked(answer):
		return fmt.Sprintf(story+"ended in a %v", answer.err), ""
	case t.reconcileHangs:
		return fmt.Sprintf(story+"was still running %s after its context ended", t.grace()), ""
	case answer.err != nil && invoke.ReadFinding(answer.err) == invoke.CannotTell:
		return "", "left Reconcile unable to tell: " + invoke.ErrorText(answer.err)
	case invoke.ReadFinding(answer.err) == invoke.IsUnderway:
		return story + "said ErrUnderway", ""
	case answer.err != nil:
		return "", ""
	}
	after := t.snapshot()
	if change := Change(before, after); change != "" {
		return story + "carried it out itself: " + change, ""
	}
	// Success is true enough if there was nothing left to do.
	if _, err := deliver(); err == nil {
		if change := Change(after, t.snapshot()); change != "" {
			return story + "reported success. The work was not done: when the handler then ran, " + change, ""
		}
	}
	return "", "had nothing left to do, so Reconcile may be right to report success"
}
