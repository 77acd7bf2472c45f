package store

import (
	"context"

	"github.com/toolcontract/toolcontract/errors"
)

// ErrStale ends a round of [Retry] that has written or waited, so that what it read is out of date.
var ErrStale = errors.New("the rows must be read again")

// Retry is the one loop that goes round on a conflict. A round reads, decides and
// applies a change. If another writer got in first, the next round starts from a fresh read.
//
// The loop ends with any other error. That includes the end of a context, which fails the next store call.
func Retry[T any](round func() (T, error)) (T, error) {
	for {
		result, err := round()
		if !errors.Is(err, ErrStale) && !errors.Is(err, ErrConflict) && !errors.Is(err, ErrOverBudget) {
			return result, err
		}
	}
}

// Update is [Retry] for a change that follows from the rows alone. decide is given
// to [Read], and returns the change to apply: an empty one if there is nothing to do.
// Update returns the change as stored.
func Update(ctx context.Context, b Backend, decide func(*Reading) Change) (Change, error) {
	return Retry(func() (Change, error) {
		change, err := Read(ctx, b, decide)
		if err != nil || change.IsEmpty() {
			return change, err
		}
		return b.Apply(ctx, change)
	})
}
