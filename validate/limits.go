package validate

import "time"

// Limits bound what one schema or document can cost. A zero field takes its
// default, and a negative one is an error.
type Limits struct {
	// DocumentBytes is the largest document, or a call's arguments with their
	// defaults filled in: 4 MiB.
	DocumentBytes int
	// SchemaBytes is the largest schema: 1 MiB. A schema may have 16,384
	// subschemas, or one for every 64 of these bytes if that is more.
	SchemaBytes int
	// Depth is the deepest nesting of objects and arrays: 128, and never more
	// than 10,000.
	Depth int
	// NumberLength is the most characters in one number: 128, and never more
	// than 10,000. Whatever its length, a number must be within the range of
	// float64.
	NumberLength int
	// Work is the steps that may be spent for each byte of a document, which is
	// reckoned 256 KiB larger than it is: 16. A step is about the check of one
	// small value. Ordinary schemas take under one a byte. The time that a
	// hostile schema or document can take grows in proportion to this.
	Work int
	// Violations is the most that one error lists: 20. It counts the rest, but
	// past a thousand in one array it counts each further wrong item as one.
	Violations int
	// ErrorBytes is the largest error, as a model reads it: 4 KiB.
	ErrorBytes int
	// PatternTime is what one document may spend, in all, on patterns that can
	// be slow: those that Go's regexp cannot compile, and large ones on long
	// strings. It is 250 ms. Go's patterns are charged by the step, so load never
	// changes their verdict. The others go by the wall clock, and may overrun it
	// by about 200 ms: for them, raise it on a machine that stalls for longer.
	PatternTime time.Duration
}
