package store

import (
	"context"
	"time"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/retry"
)

// callLimit is the deadline of a store call that has no tool's timeout to go by.
const callLimit = 15 * time.Second

// Limit returns a context for store calls that have no tool's timeout to go by.
func Limit(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, callLimit)
}

// Limited makes one store call under [Limit].
func Limited[In, Out any](ctx context.Context, call func(context.Context, In) (Out, error), in In) (Out, error) {
	ctx, cancel := Limit(ctx)
	defer cancel()
	return call(ctx, in)
}

// Bounded returns b such that each call returns when its context ends, even if the driver does not, and none panics.
func Bounded(b Backend) Backend {
	if _, inProcess := b.(InProcess); inProcess {
		return b
	}
	return BackendOf(Intercept(NewHandle(b), func(ctx context.Context, _ string, _ any, call func(context.Context) (any, error)) (any, error) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if InsideAtomic(ctx) {
			return nil, ErrInsideAtomic
		}
		return retry.Await(ctx, func() (any, error) { return call(ctx) }, nil)
	}))
}

// ErrInsideAtomic stops a store call that could wait for the handler's own transaction, or outlast its rollback.
var ErrInsideAtomic = errors.New("the store cannot be used inside an atomic handler")

// AtomicKey is the context key of the atomic handler that a context comes from.
type AtomicKey struct{}

// InsideAtomic reports whether ctx comes from an atomic handler that is still running.
func InsideAtomic(ctx context.Context) bool {
	handler, ok := ctx.Value(AtomicKey{}).(interface{ IsRunning() bool })
	return ok && handler.IsRunning()
}
