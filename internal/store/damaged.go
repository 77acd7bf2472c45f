package store

import (
	"errors"
	"fmt"
)

// ErrUnreadable is wrapped by the error of a Read that has met a row which is damaged, or under a key that this node lacks.
var ErrUnreadable = errors.New("a row cannot be read")

// Damaged is the error of a listing that passed over rows which it could not
// read. The listing still returns a full page of the other rows, so that one bad
// row does not hide the rest.
type Damaged struct {
	// IDs name the rows.
	IDs []string
	// Err is what was wrong with the first.
	Err error
}

func (d *Damaged) Error() string {
	return fmt.Sprintf("the rows %q cannot be read: %v", d.IDs, d.Err)
}

func (d *Damaged) Unwrap() error { return d.Err }
