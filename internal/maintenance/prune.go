package maintenance

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/store"
)

// changeSize is how many requests or entries a sweep changes in one transaction.
const changeSize = 100

// pruner removes one page of what has expired, and reports whether there may be more.
type pruner func(context.Context) (more bool, _ error)

// unless returns a pruner that does nothing while isBusy is set, and otherwise sets it for the page.
func (p pruner) unless(isBusy *atomic.Bool) pruner {
	return func(ctx context.Context) (bool, error) {
		if !isBusy.CompareAndSwap(false, true) {
			return false, nil
		}
		defer isBusy.Store(false)
		return p(ctx)
	}
}

const tableCount = 5

// pruners returns one for each table.
func (k *Keeper) pruners() [tableCount]pruner {
	return [...]pruner{k.pruneRequests, k.pruneEntries, k.pruneTable(store.Records), k.pruneTable(store.Charges), k.pruneTable(store.Events)}
}

// prune removes what has expired. The tables take turns, a page at a time, so that none can hold up another.
func (k *Keeper) prune(ctx context.Context, pruners [tableCount]pruner) error {
	var failures error
	left := pruners[:]
	for len(left) > 0 {
		left = slices.DeleteFunc(left, func(prune pruner) bool {
			more, err := prune(ctx)
			failures = errors.Join(failures, store.PassOverDamage(ctx, k.Log, err))
			return err != nil || !more
		})
	}
	return failures
}

func (k *Keeper) pruneTable(table store.Table) pruner {
	return func(ctx context.Context) (bool, error) {
		n, err := store.Limited(ctx, k.Backend.Prune, store.Pruning{Table: table, Limit: store.PageSize, Age: k.HistoryRetention})
		return n == store.PageSize, err
	}
}

func (k *Keeper) pruneEntries(ctx context.Context) (bool, error) {
	due, err := store.Limited(ctx, k.Backend.Entries, store.EntryPage{Due: true, Limit: changeSize})
	err = store.PassOverDamage(ctx, k.Log, err)
	if err != nil || len(due) == 0 {
		return false, err
	}
	return len(due) == changeSize, k.renewOrDelete(ctx, due)
}

// pruneRequests ends the requests whose time has run out, and so wakes those who wait for them.
func (k *Keeper) pruneRequests(ctx context.Context) (bool, error) {
	expired, listErr := store.Limited(ctx, k.Backend.ExpiredRequests, changeSize)
	if len(expired) == 0 {
		return false, listErr
	}
	ctx, cancel := store.Limit(ctx)
	defer cancel()
	_, err := store.Update(ctx, k.Backend, func(r *store.Reading) (change store.Change) {
		for _, listed := range expired {
			if request := r.Request(listed.ID); request != nil && request.Expired() {
				change.Add(k.Consent.Expire(*request))
			}
		}
		return change
	})
	if err != nil {
		return false, err
	}
	return len(expired) == changeSize, listErr
}
