package sqlstore

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/internal/store/extra"
)

// charge works under the lock of the total's row. The total is kept as a number,
// so the cost does not grow with the charges in the window.
func (b backend) charge(ctx context.Context, c store.Charge) error {
	totals, err := query(ctx, b.db, lockTotal, []any{c.Key}, scanOne[int64])
	if err != nil {
		return err
	}
	total := totals[0]
	ended, err := query(ctx, b.db, deleteEndedCharges, []any{c.Key}, scanOne[int64])
	if err == nil && (c.Return || c.IsFact) {
		var own []int64
		own, err = query(ctx, b.db, deleteCharge, []any{c.Key, c.Operation}, scanOne[int64])
		ended = append(ended, own...)
	}
	for _, amount := range ended {
		total -= amount
	}
	switch amount := min(c.Amount, math.MaxInt64-total); {
	case err != nil || c.Return:
	case !c.IsFact && !c.Fits(total):
		err = store.ErrOverBudget
	default:
		total += amount
		err = b.db.execAll(ctx, []any{c.Key, c.Operation, amount, cmp.Or(c.Window, store.Never).Microseconds()}, addCharge)
	}
	switch {
	case err != nil:
		return err
	case total == 0:
		return b.db.execAll(ctx, []any{c.Key}, deleteTotal)
	}
	return b.db.execAll(ctx, []any{c.Key, total}, setTotal)
}

func (b backend) Quote(ctx context.Context, c store.Charge) (q store.Quote, _ error) {
	spent, err := query(ctx, b.db, getSpent, []any{c.Key}, scanOne[int64])
	if len(spent) == 0 {
		return q, err
	}
	if q.Spent = spent[0]; c.Fits(q.Spent) || !c.Fits(0) {
		return q, nil
	}
	waits, err := query(ctx, b.db, findRoom, []any{c.Key, q.Spent - (c.Limit - c.Amount)}, scanOne[span])
	if len(waits) > 0 {
		q.RoomIn = time.Duration(waits[0])
	}
	return q, err
}

// PruneCharges gives nothing back to each total that has expired charges, which removes them.
func (b backend) PruneCharges(ctx context.Context, limit int) (int, error) {
	keys, err := query(ctx, b.db, listEndedCharges, []any{limit}, scanOne[string])
	if len(keys) == 0 {
		return 0, err
	}
	var c store.Change
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		c.Charges = append(c.Charges, store.Charge{Charge: extra.Charge{Key: key}, Return: true})
	}
	_, err = b.Apply(ctx, c)
	return len(keys), err
}
