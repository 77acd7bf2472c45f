package contracttest

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/internal/testkit/conform"
)

// outages counts the calls of StoreDown that are not yet restored.
type outages struct{ atomic.Int32 }

// intercept serves Config.Store.
func (o *outages) intercept(ctx context.Context, _ string, _ any, call func(context.Context) (any, error)) (any, error) {
	return unlessDown(ctx, o, func(ctx context.Context, _ struct{}) (any, error) { return call(ctx) }, struct{}{})
}

// giveStores fills in the stores that config lacks, and puts all of them behind the outages.
func (o *outages) giveStores(config *toolcontract.Config) {
	if config.Store == nil && config.Operations == nil && config.Approvals == nil {
		config.Store = defaultStore(*config)
	}
	if config.Store != nil {
		config.Store = store.Intercept(config.Store, o.intercept)
		return
	}
	config.Operations = operations{cmp.Or(config.Operations, idempotency.NewMemory()), o}
	config.Approvals = approvals{cmp.Or(config.Approvals, approval.NewMemory()), o}
}

// defaultStore returns a memory store if a tool needs one. Otherwise the Harness
// behaves as an Executor without Config.Store does.
func defaultStore(config toolcontract.Config) toolcontract.Store {
	tools := config.Tools
	for _, role := range config.Roles {
		tools = slices.Concat(tools, role.Tools, role.Searchable)
	}
	if len(config.Budgets) > 0 || slices.ContainsFunc(tools, func(t *contract.Tool) bool { return conform.Open(t) != nil && conform.Open(t).StoreFeature() != "" }) {
		return toolcontract.NewMemoryStore()
	}
	return nil
}

func unlessDown[A, R any](ctx context.Context, o *outages, method func(context.Context, A) (R, error), argument A) (R, error) {
	if o.Load() > 0 {
		var none R
		return none, errors.New("contracttest: the store is down")
	}
	return method(ctx, argument)
}

type operations struct {
	store idempotency.Store
	down  *outages
}

func (s operations) Claim(ctx context.Context, r idempotency.Record) (idempotency.Record, error) {
	return unlessDown(ctx, s.down, s.store.Claim, r)
}

func (s operations) Get(ctx context.Context, q idempotency.Query) ([]idempotency.Record, error) {
	return unlessDown(ctx, s.down, s.store.Get, q)
}

func (s operations) Swap(ctx context.Context, r idempotency.Record) (idempotency.Record, error) {
	return unlessDown(ctx, s.down, s.store.Swap, r)
}

func (s operations) List(ctx context.Context, p idempotency.Page) ([]idempotency.Record, error) {
	return unlessDown(ctx, s.down, s.store.List, p)
}

func (s operations) Prune(ctx context.Context, limit int) (int, error) {
	return unlessDown(ctx, s.down, s.store.Prune, limit)
}

type approvals struct {
	store approval.Store
	down  *outages
}

func (s approvals) Create(ctx context.Context, r approval.Request) (approval.Request, error) {
	return unlessDown(ctx, s.down, s.store.Create, r)
}

func (s approvals) Get(ctx context.Context, q approval.Query) (approval.Request, error) {
	return unlessDown(ctx, s.down, s.store.Get, q)
}

func (s approvals) Swap(ctx context.Context, id string, r approval.Request) (approval.Request, error) {
	return unlessDown(ctx, s.down, func(ctx context.Context, r approval.Request) (approval.Request, error) {
		return s.store.Swap(ctx, id, r)
	}, r)
}

func (s approvals) List(ctx context.Context, p approval.Page) ([]approval.Request, error) {
	return unlessDown(ctx, s.down, s.store.List, p)
}

func (s approvals) Prune(ctx context.Context, limit int) (int, error) {
	return unlessDown(ctx, s.down, s.store.Prune, limit)
}
