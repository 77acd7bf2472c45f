package schema

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/toolcontract/toolcontract/internal/json/scan"
	"github.com/toolcontract/toolcontract/internal/schema/check"
)

// Limits is validate.Limits, which documents the fields.
type Limits struct {
	DocumentBytes, SchemaBytes, Depth, NumberLength, Work, Violations, ErrorBytes int

	PatternTime time.Duration
}

const (
	defaultSchemaBytes  = 1 << 20
	defaultDepth        = 128
	defaultNumberLength = 128
	defaultWork         = 16
	// bytesPerSubschema turns the limit on a schema's size into one on its subschemas.
	bytesPerSubschema = 64
	// freeBytes is the size that every document's work is reckoned from.
	freeBytes = 256 << 10
)

// Resolve returns l with a default in each zero field. It refuses a negative one.
func (l Limits) Resolve() (Limits, error) {
	if min(l.DocumentBytes, l.SchemaBytes, l.Depth, l.NumberLength, l.Work, l.Violations, l.ErrorBytes) < 0 || l.PatternTime < 0 {
		return l, fmt.Errorf("no limit may be negative, and zero means the default: %+v", l)
	}
	return Limits{
		DocumentBytes: min(cmp.Or(l.DocumentBytes, 4<<20), math.MaxInt32),
		SchemaBytes:   cmp.Or(l.SchemaBytes, defaultSchemaBytes),
		Depth:         min(cmp.Or(l.Depth, defaultDepth), scan.MaxDepth),
		NumberLength:  min(cmp.Or(l.NumberLength, defaultNumberLength), scan.MaxNumberLength),
		Work:          min(cmp.Or(l.Work, defaultWork), 1<<30),
		Violations:    cmp.Or(l.Violations, 20),
		ErrorBytes:    cmp.Or(l.ErrorBytes, 4<<10),
		PatternTime:   cmp.Or(l.PatternTime, 250*time.Millisecond),
	}, nil
}

// DefaultLimits returns the zero Limits, resolved.
func DefaultLimits() Limits {
	l, _ := Limits{}.Resolve() // None is negative.
	return l
}

func (l *Limits) rules() scan.Rules { return scan.Rules{Depth: l.Depth, NumberLength: l.NumberLength} }

func (l *Limits) budget(size int) check.Budget {
	return check.Budget{
		Work:        int64(l.Work) * (int64(size) + freeBytes),
		Nesting:     2048 + 8*l.Depth,
		PatternTime: l.PatternTime,
	}
}

// ForOutput returns the limits for outputs. Limits are there for what models
// send. An output is the host's own, so its size is free, and no limit that was
// lowered applies to it.
func (l Limits) ForOutput() *Limits {
	defaults := DefaultLimits()
	l.DocumentBytes = math.MaxInt32
	l.Depth = max(l.Depth, defaults.Depth)
	l.NumberLength = max(l.NumberLength, defaults.NumberLength)
	l.Work = max(l.Work, defaults.Work)
	return &l
}
