package store

import "time"

// Amount is what an operation takes from one total.
type Amount struct {
	// Key is the digest of the budget and of who shares it.
	Key   string `json:"Key"`
	Value int64  `json:"Amount"`
	// Window is how long it counts. Zero is for good.
	Window time.Duration `json:"Window"`
	// At is when it was charged. It is zero until the operation is run again.
	At time.Time `json:"At"`
}

// Never is the window that a store gives to an amount which counts for good.
const Never = 200 * 365 * 24 * time.Hour

// Charge reserves an amount for an operation, or gives it back.
type Charge struct {
	Amount
	Operation string
	// Limit refuses the change with [ErrOverBudget] if the total would pass it.
	Limit int64
	// Return gives back what the operation has reserved under Key.
	Return bool
	// IsFact says that the money is spent already, so that nothing can refuse the charge.
	IsFact bool
}

// Fits reports whether the charge may be added to that total.
func (c Charge) Fits(total int64) bool { return c.Value <= c.Limit-total }

// Quote is where a total stands.
type Quote struct {
	Spent int64
	// RoomIn is how long it is until the charge fits. It is zero if it does now, or never will.
	RoomIn time.Duration
}
