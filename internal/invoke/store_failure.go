package invoke

import (
	"context"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/guard"
	"github.com/toolcontract/toolcontract/internal/store"
)

// StoreDown reports a store's error from before any effect.
func StoreDown(cause error) *errors.Error {
	if errors.Is(cause, store.ErrInsideAtomic) {
		return InsideAtomic()
	}
	if _, panicked := errors.AsType[*guard.Panic](cause); panicked {
		return Crashed(cause)
	}
	return errors.Dependency(errors.CodeStoreUnavailable, "The record of this call could not be read or written. Nothing ran.").Wrap(cause)
}

// StoreFailure is like [StoreDown], but blames the end of ctx if that has come.
func StoreFailure(ctx context.Context, cause error) *errors.Error {
	if ended := ctx.Err(); ended != nil {
		return Interrupted(errors.Join(ended, cause))
	}
	return StoreDown(cause)
}

// InsideAtomic refuses a call that needs the store under an atomic handler.
func InsideAtomic() *errors.Error {
	refusal := errors.Conflict(errors.CodeInsideAtomic, "A call that needs the store cannot be made inside an Atomic tool's handler. Nothing ran.")
	return WithNext(refusal, errors.NextStop)
}
