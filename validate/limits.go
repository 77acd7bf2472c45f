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
	//
	// The time to compile grows with the square of the number of subschemas, and is seconds near the
	// limit. Lower it for schemas that you do not trust. Enum lists that hold objects or arrays are
	// bounded too, at about 800 objects of two properties each.
	SchemaBytes int
	// Depth is the deepest nesting of objects and arrays: 128, and never more
	// than 10,000. References and combinations may nest 2,048 deep, plus 8 for each of these levels.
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
	// ErrorBytes is the largest error, as a model reads it: 4 KiB. Its fixed
	// parts take 320 bytes, so under about 600 it says little.
	ErrorBytes int
	// PatternTime is what one document may spend, in all, on patterns that can
	// be slow: those that Go's regexp cannot compile, and large ones on long
	// strings. It is 250 ms. Go's patterns are charged by the step, so load never
	// changes their verdict. The others go by the wall clock, and may overrun it
	// by about 200 ms: for them, raise it on a machine that stalls for longer.
	PatternTime time.Duration
}
