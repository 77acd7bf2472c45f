package sqlstore

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/toolcontract/toolcontract/internal/store"
)

func addChargeStatements(t *statementTexts) {
	t[lockTotal] = `INSERT INTO toolcontract_totals AS old VALUES ($1, 0)
		ON CONFLICT (budget_key) DO UPDATE SET total = old.total RETURNING total`
	t[setTotal] = `UPDATE toolcontract_totals SET total = $2 WHERE budget_key = $1`
	t[deleteTotal] = `DELETE FROM toolcontract_totals WHERE budget_key = $1`
	t[addCharge] = `INSERT INTO toolcontract_charges (budget_key, operation, amount, ends) VALUES ($1, $2, $3, {now} + $4)
		ON CONFLICT DO NOTHING RETURNING 1`
	t[deleteCharge] = `DELETE FROM toolcontract_charges WHERE budget_key = $1 AND operation = $2 RETURNING amount`
	t[deleteEndedCharges] = `DELETE FROM toolcontract_charges WHERE budget_key = $1 AND ends <= {now} RETURNING amount`
	t[listEndedCharges] = `SELECT budget_key FROM toolcontract_charges WHERE ends <= {now} ORDER BY ends LIMIT $1`
	t[getSpent] = `SELECT total - CAST(coalesce(
			(SELECT sum(amount) FROM toolcontract_charges WHERE budget_key = $1 AND ends <= {now}), 0) AS bigint)
		FROM toolcontract_totals WHERE budget_key = $1`
	t[findRoom] = `SELECT ends - {now} FROM (SELECT ends, sum(amount) OVER (ORDER BY ends ROWS UNBOUNDED PRECEDING) AS freed
		FROM toolcontract_charges WHERE budget_key = $1 AND ends > {now}) AS ending WHERE freed >= CAST($2 AS bigint) LIMIT 1`
}

// charge makes charges that have one key, under the lock of the total's row. The total
// is kept as a number, so the cost does not grow with the charges in the window.
func (b backend) charge(ctx context.Context, charges []store.Charge) error {
	key := charges[0].Key
	total, err := b.sum(ctx, lockTotal, key)
	if err != nil {
		return err
	}
	ended, err := b.sum(ctx, deleteEndedCharges, key)
	if err != nil {
		return err
	}
	total -= ended

	// If several changes share the transaction, their new charges share a statement.
	var shared [][]any
	for _, c := range charges {
		switch {
		case c.Return:
			total, err = b.giveBack(ctx, c, total)
		case !c.IsFact && !c.Fits(total):
			err = store.ErrOverBudget
		case !c.IsFact && len(charges) > 1 && b.db.nestsWrites:
			shared = append(shared, []any{key, c.Operation, c.Value, windowOf(c)})
			total += c.Value
		default:
			total, err = b.reserve(ctx, c, total)
		}
		if err != nil {
			return err
		}
	}
	if err := b.insertAll(ctx, addCharges, shared); err != nil {
		return err
	}
	if total == 0 {
		return b.db.execAll(ctx, []any{key}, deleteTotal)
	}
	return b.db.execAll(ctx, []any{key, total}, setTotal)
}

func windowOf(c store.Charge) int64 { return cmp.Or(c.Window, store.Never).Microseconds() }

// giveBack deletes the operation's charge, and returns the total without it.
func (b backend) giveBack(ctx context.Context, c store.Charge, total int64) (int64, error) {
	own, err := b.sum(ctx, deleteCharge, c.Key, c.Operation)
	return total - own, err
}

// reserve adds the charge in place of any that its operation has, and returns the new total.
func (b backend) reserve(ctx context.Context, c store.Charge, total int64) (int64, error) {
	amount := min(c.Value, math.MaxInt64-total)
	added, err := b.db.count(ctx, addCharge, c.Key, c.Operation, amount, windowOf(c))
	if err != nil || added == 1 {
		return total + amount, err
	}
	total, err = b.giveBack(ctx, c, total)
	if err != nil {
		return 0, err
	}
	return b.reserve(ctx, c, total)
}

// sum adds up the amounts that a statement returns.
func (b backend) sum(ctx context.Context, s statement, args ...any) (sum int64, _ error) {
	amounts, err := query(ctx, b.db, s, args, scanOne[int64])
	for _, amount := range amounts {
		sum += amount
	}
	return sum, err
}

func (b backend) Quote(ctx context.Context, c store.Charge) (store.Quote, error) {
	spent, err := b.sum(ctx, getSpent, c.Key)
	q := store.Quote{Spent: spent}
	if err != nil || c.Fits(spent) || !c.Fits(0) {
		return q, err
	}
	excess := spent - (c.Limit - c.Value)
	waits, err := query(ctx, b.db, findRoom, []any{c.Key, excess}, scanOne[span])
	if len(waits) > 0 {
		q.RoomIn = time.Duration(waits[0])
	}
	return q, err
}

// pruneCharges gives nothing back to each total that has expired charges, which removes them.
func (b backend) pruneCharges(ctx context.Context, limit int) (int, error) {
	keys, err := query(ctx, b.db, listEndedCharges, []any{limit}, scanOne[string])
	if len(keys) == 0 {
		return 0, err
	}
	var c store.Change
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		c.Charges = append(c.Charges, store.Charge{Amount: store.Amount{Key: key}, Return: true})
	}
	_, err = b.Apply(ctx, c)
	return len(keys), err
}
