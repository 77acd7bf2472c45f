package storetest

import (
	"bytes"
	"context"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/idempotency"
)

// verdict notes a rule's failure, and leaves the test to pass.
type verdict struct {
	testing.TB
	failed bool
}

func (v *verdict) Fatalf(string, ...any) { v.failed = true; runtime.Goexit() }

func breaks[S any](t *testing.T, rules []rule[S], name string, subject func(probe) S) {
	i := slices.IndexFunc(rules, func(r rule[S]) bool { return r.name == name })
	require.NotEqual(t, -1, i, "there is no rule %q", name)
	v := &verdict{TB: t}
	var done sync.WaitGroup
	done.Go(func() { rules[i].check(subject(probe{v})) })
	done.Wait()
	require.True(t, v.failed, "a broken store passed the rule %q", name)
}

// bentOperations changes each record before the store gets it.
type bentOperations struct {
	idempotency.Store
	bend func(idempotency.Store, *record)
}

func (b bentOperations) Claim(ctx context.Context, r record) (record, error) {
	b.bend(b.Store, &r)
	return b.Store.Claim(ctx, r)
}

func (b bentOperations) Swap(ctx context.Context, r record) (record, error) {
	b.bend(b.Store, &r)
	return b.Store.Swap(ctx, r)
}

func TestBrokenOperationStoresFail(t *testing.T) {
	lastWriteWins := func(s idempotency.Store, r *record) {
		if found, _ := s.Get(t.Context(), idempotency.Query{ID: r.ID}); len(found) > 0 {
			r.Version = found[0].Version
		}
	}
	for name, bend := range map[string]func(idempotency.Store, *record){
		"every field comes back": func(_ idempotency.Store, r *record) { r.InDoubt = false },
		"any bytes come back":    func(_ idempotency.Store, r *record) { r.Output = bytes.TrimSpace(r.Output) },
		"swap needs the version": lastWriteWins,
		"one racer wins":         lastWriteWins,
		"claim refuses what is taken": func(s idempotency.Store, r *record) {
			found, _ := s.Get(t.Context(), idempotency.Query{Intent: r.Intent})
			r.Open = r.Open && len(found) == 0
		},
		"times are the store's": func(_ idempotency.Store, r *record) {
			if r.Since.IsZero() {
				r.Since = time.Now().Add(time.Hour)
			}
		},
	} {
		breaks(t, operationRules(), name, func(p probe) operations { return operations{p, bentOperations{idempotency.NewMemory(), bend}} })
	}
}

type unpagedOperations struct{ idempotency.Store }

func (u unpagedOperations) List(ctx context.Context, p idempotency.Page) ([]record, error) {
	p.After = ""
	return u.Store.List(ctx, p)
}

func (u unpagedOperations) Prune(ctx context.Context, _ int) (int, error) {
	return u.Store.Prune(ctx, 1000)
}

func TestOperationStoreThatIgnoresPagesFails(t *testing.T) {
	for _, name := range []string{"list pages through the unsettled", "prune removes only what expired"} {
		breaks(t, operationRules(), name, func(p probe) operations { return operations{p, unpagedOperations{idempotency.NewMemory()}} })
	}
}

// carelessApprovals ignores versions, and the case of tenants.
type carelessApprovals struct{ approval.Store }

func (c carelessApprovals) Swap(ctx context.Context, id string, r request) (request, error) {
	stored, _ := c.Get(ctx, approval.Query{ID: id})
	r.Version = stored.Version
	return c.Store.Swap(ctx, id, r)
}

func (c carelessApprovals) List(ctx context.Context, p approval.Page) ([]request, error) {
	p.Tenant = strings.ToLower(p.Tenant)
	return c.Store.List(ctx, p)
}

func TestBrokenApprovalStoreFails(t *testing.T) {
	for _, name := range []string{"swap needs the version", "one racer wins", "any bytes come back"} {
		breaks(t, approvalRules(), name, func(p probe) approvals { return approvals{p, carelessApprovals{approval.NewMemory()}} })
	}
}
