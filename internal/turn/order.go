package turn

import (
	"fmt"
	"slices"

	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/json/scan"
)

// order is what the calls so far mean for the next call of a turn.
type order struct {
	// done are the role's First tools that have succeeded.
	done   []string
	choice choice.Choice
	// stuck are the digests of the calls that have been repeated too often.
	stuck map[string]bool
	// afterFailedWrite says that an earlier write did not succeed, and afterAmended that one was amended.
	afterFailedWrite, afterAmended bool
	// isHeldUp says that an earlier write or First tool waits, or a read is not recorded, so that the later calls cannot be judged yet.
	isHeldUp bool
}

// refusal says why the call at that index may not be made now, or returns nil.
func (x *execution) refusal(i int) *errors.Error {
	o, name, isWrite := &x.order, x.toolName(i), x.isWrite(i)
	switch {
	case o.choice.Mode() == choice.ModeNone:
		return invoke.WithNext(errors.Conflict(errors.CodeOutOfOrder, "No tool may be called in this turn. Answer in text."), errors.NextStop)
	case o.choice.IsSerial() && i > 0:
		return errors.Conflict(errors.CodeOutOfOrder, "Only one call may be made in this turn. Send this one in the next.")
	case o.stuck != nil && o.stuck[callDigest(x.calls[i])]:
		message := "This same call has got the same result %d times, with no progress in between, so it was not run again. Do something else, or answer with what you have."
		return invoke.WithNext(errors.Conflict(errors.CodeRepeatedCall, fmt.Sprintf(message, x.MaxRepeats)), errors.NextDoNotRetry)
	case o.afterAmended && isWrite:
		return errors.Conflict(errors.CodeSkipped,
			"An approver changed an earlier call of this turn, so this one was not run. Read that result, and send this again if it still fits.")
	case o.afterFailedWrite && isWrite:
		return errors.Conflict(errors.CodeSkipped, "An earlier write of this turn did not succeed, so this one was not run. Deal with that first.")
	case x.role.NextFirst(o.done) != "":
		return x.role.CheckFirst(name, o.done)
	case !o.choice.Allows(name):
		return errors.Conflict(errors.CodeOutOfOrder, fmt.Sprintf("%s may not be called in this turn, only %v.", name, o.choice.Names()))
	}
	return nil
}

// notYet answers a call that comes after one which waits.
func notYet() *errors.Error {
	refusal := errors.Conflict(errors.CodeSkipped, "An earlier call of this turn is not finished, so this one has not run yet.")
	return invoke.WithNext(refusal, errors.NextWait)
}

// passed moves the order on, after the write or First tool at that index. It goes by the recorded answer, even if the caller is not shown that.
func (x *execution) passed(i int) {
	o, a, name := &x.order, &x.answers[i], x.toolName(i)
	o.afterAmended = o.afterAmended || a.WasAmended || a.Result.Amended != nil
	switch {
	case a.HasSucceeded || a.Result.Err == nil:
		if slices.Contains(x.role.First, name) && !slices.Contains(o.done, name) {
			o.done = append(slices.Clip(o.done), name)
		}
	case a.Result.Waiting && x.name != "":
		o.isHeldUp = true
	case x.isWrite(i):
		o.afterFailedWrite = true
	}
}

// steps divides the calls into those that run together: each write or First tool
// alone, and the reads between them. A duplicate is in none.
func (x *execution) steps() (steps [][]int) {
	isOpenGroup := false
	for i := range x.calls {
		if _, isCopy := x.originals[i]; isCopy {
			continue
		}
		if isOpenGroup && !x.runsAlone(i) {
			steps[len(steps)-1] = append(steps[len(steps)-1], i)
			continue
		}
		steps = append(steps, []int{i})
		isOpenGroup = !x.runsAlone(i)
	}
	return steps
}

func (x *execution) runsAlone(i int) bool {
	return x.isWrite(i) || slices.Contains(x.role.First, x.toolName(i))
}

// toolName returns today's name of the tool that a call names, which may be by its original name.
func (x *execution) toolName(i int) string {
	if t := x.role.Tool(x.calls[i].Name); t != nil {
		return t.Name
	}
	return x.calls[i].Name
}

// isWrite also goes by the journal, since the tool may have changed or gone.
func (x *execution) isWrite(i int) bool {
	t := x.role.Tool(x.calls[i].Name)
	return t != nil && t.IsWrite() || x.positions[i].IsWrite()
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
