package schema

import (
	"cmp"
	"fmt"
	"time"
)

// Limits is validate.Limits, which documents the fields.
type Limits struct {
	DocumentBytes, SchemaBytes, Depth, NumberLength, Work, Violations, ErrorBytes int

	PatternTime time.Duration
}

// Resolve returns l with a default in each zero field. It refuses a negative one.
func (l Limits) Resolve() (Limits, error) {
	if min(l.DocumentBytes, l.SchemaBytes, l.Depth, l.NumberLength, l.Work, l.Violations, l.ErrorBytes) < 0 || l.PatternTime < 0 {
		return l, fmt.Errorf("a limit is negative: %+v", l)
	}
	return Limits{
		DocumentBytes: cmp.Or(l.DocumentBytes, 4<<20),
		SchemaBytes:   cmp.Or(l.SchemaBytes, 1<<20),
		Depth:         cmp.Or(l.Depth, 128),
		NumberLength:  cmp.Or(l.NumberLength, 128),
		Work:          cmp.Or(l.Work, 32),
		Violations:    cmp.Or(l.Violations, 20),
		ErrorBytes:    cmp.Or(l.ErrorBytes, 4<<10),
		PatternTime:   cmp.Or(l.PatternTime, 250*time.Millisecond),
	}, nil
}
