package conform

import (
	"cmp"
	"context"
	"fmt"

	"github.com/toolcontract/toolcontract/errors"
)

// The experiments in this file take an effect back.

func undoEffect(t *trial) (fault, obstacle string) {
	before := t.snapshot()
	result, _ := t.call()
	after := t.snapshot()
	if result.Err != nil {
		return "", ending(result)
	}
	if Change(before, after) == "" {
		return "", unseen
	}
	undone := t.exec.Undo(context.Background(), t.caller, result.Operation)
	for _, r := range t.ran(undoName) {
		if panicked(r) {
			return fmt.Sprintf("Undo ended in a %v", r.err), ""
		}
	}
	switch now := t.snapshot(); {
	case undone.Err == nil && Change(before, now) != "":
		return "the operation was undone, and against the state before it " + Change(before, now), ""
	case undone.Err == nil:
		return "", ""
	case errors.KindOf(undone.Err) != errors.KindUnknown && Change(after, now) != "":
		return fmt.Sprintf("Undo %s, but %s", ending(undone), Change(after, now)), ""
	}
	return "", "had an Undo that " + ending(undone)
}

// rollBack fails a run after its handler has succeeded, and then lets one through to see that it has an effect.
func rollBack(t *trial) (fault, obstacle string) {
	succeeded := false
	t.intercept = func(run func() (any, error)) (any, error) {
		_, err := run()
		succeeded = err == nil
		return nil, cmp.Or(err, LostAnswer())
	}
	before := t.snapshot()
	result, _ := t.call()
	if !succeeded {
		return "", ending(result)
	}
	if change := Change(before, t.snapshot()); change != "" {
		return "the transaction was rolled back after the handler, and yet " + change, ""
	}
	t.intercept = nil
	_, _, obstacle = t.takeEffect()
	return "", obstacle
}
