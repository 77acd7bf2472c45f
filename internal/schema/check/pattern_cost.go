package check

import (
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"

	"github.com/toolcontract/toolcontract/errors"
)

// ErrCostlyPatterns says that a [PatternAllowance] ran out.
var ErrCostlyPatterns = errors.New("the schema's patterns are too large to compile: " +
	"use minLength and maxLength in place of counted repeats, and fewer wide or Unicode classes, above all under (?i)")

// PatternAllowance is what the patterns of one schema may still cost to compile.
type PatternAllowance struct {
	// Parsing is in steps of [Budget.Work].
	Parsing, Instructions int
}

var (
	ignoresCase = regexp.MustCompile(`\(\?[a-zA-Z]*i`)
	// wideRangeEnd finds the end of what may be a range that goes past ASCII.
	wideRangeEnd = regexp.MustCompile(`-(?:\\[xu]\{?([0-9a-fA-F]+)|\\?([^\x00-\x7f]))`)
)

// ParseCost estimates, from above, the steps that it takes to parse a pattern.
// A parser copies the table of each Unicode class. To ignore case, it also visits
// every character of a class or range, up to the last one that has a case.
func ParseCost(text string) int {
	const perByte, perClass, perFoldedClass, lastCased = 8, 4000, 32_000, 0x1E943
	classes := int64(strings.Count(text, `\p`) + strings.Count(text, `\P`))
	cost := perByte*int64(len(text)) + perClass*classes
	if ignoresCase.MatchString(text) {
		cost += perFoldedClass * classes
		for _, end := range wideRangeEnd.FindAllStringSubmatch(text, -1) {
			last, _ := strconv.ParseInt(end[1], 16, 32) // Too many digits give the largest value.
			for _, r := range end[2] {
				last = int64(r)
			}
			cost += min(last, lastCased)
		}
	}
	return int(min(cost, 1<<30))
}

// size estimates the instructions that a pattern compiles to. In its weight, a
// large class counts as several.
func size(re *syntax.Regexp) (instructions, weight int) {
	for _, sub := range re.Sub {
		i, w := size(sub)
		instructions, weight = instructions+i, weight+w
	}
	switch re.Op {
	case syntax.OpRepeat:
		times := max(re.Min, re.Max, 1)
		return instructions*times + 1, weight*times + 1
	case syntax.OpLiteral:
		return len(re.Rune), len(re.Rune)
	}
	return instructions + 1, weight + 1 + len(re.Rune)/16
}
