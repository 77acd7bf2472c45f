package spend

import (
	"fmt"
	"math"
	"slices"

	"github.com/toolcontract/toolcontract/internal/store"
)

// A LogOnly budget stops no call. What it would have stopped, it notes as its reservation's Objection.

// Observe is [Reservation.Judge] for a LogOnly budget.
func (r Reservation) Observe(q store.Quote) Reservation {
	b, amount := r.Budget, r.Amount.Value
	if amount > math.MaxInt64-q.Spent {
		return r.uncounted(fmt.Sprintf("The total of the budget %q would overflow.", b.Name))
	}
	if r.Charge("").Fits(q.Spent) {
		return r
	}
	outcome := "been refused"
	if b.Over != 0 {
		outcome = "needed " + b.Over.String()
	}
	r.Objection = fmt.Sprintf("The call would have %s. It takes %d from the budget %q, which has %d of %d left.", outcome, amount, b.Name, r.Left(q), b.Limit)
	return r
}

// uncounted returns a reservation of nothing, for a charge that is not valid.
func (r Reservation) uncounted(why string) Reservation {
	return Reservation{Budget: r.Budget, Objection: "The call would have been refused, and is not counted. " + why}
}

// IsCounted reports whether the reservation adds to a total.
func (r Reservation) IsCounted() bool { return r.Objection == "" || r.Amount.Value > 0 }

func counted(reservations []Reservation) []Reservation {
	return slices.DeleteFunc(slices.Clone(reservations), func(r Reservation) bool { return !r.IsCounted() })
}
