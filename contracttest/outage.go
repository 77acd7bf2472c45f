package contracttest

import (
	"context"
	"sync/atomic"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/store"
)

// outages counts the calls of StoreDown that are not yet restored.
type outages struct{ atomic.Int32 }

// intercept fails every call to the store during an outage.
func (o *outages) intercept(ctx context.Context, _ string, _ any, call func(context.Context) (any, error)) (any, error) {
	if o.Load() > 0 {
		return nil, errors.New("contracttest: the store is down")
	}
	return call(ctx)
}

// around returns s behind the outages, or a memory store if s is nil. It is swept only when a test asks.
func (o *outages) around(s toolcontract.Store) toolcontract.Store {
	if s == nil {
		s = toolcontract.NewMemoryStore()
	}
	return store.WithManualSweeps(store.Intercept(s, o.intercept))
}
