package check

import (
	"regexp"
	"regexp/syntax"
	"sync"
	"time"

	"github.com/dlclark/regexp2/v2"
)

const (
	// A linear pattern takes time in proportion to the text times the program. Up
	// to smallProgram instructions, or quickProduct of the two, it is not metered.
	smallProgram = 16
	quickProduct = 1 << 14
	// Go's regexp is used up to this weight. It copies each class for every
	// instruction that uses it, which is too much memory for a heavier pattern.
	lightPattern = 1000
	// backtrackSlots lets a group repeat over some hundred kilobytes.
	backtrackSlots = 1 << 22
)

// Pattern is a compiled regular expression. It is safe for concurrent use.
//
// A pattern in Go's syntax is linear, and its cost is counted in steps, so load
// never changes its verdict. The rest, such as those with lookahead, go to
// regexp2, which backtracks and so runs against the clock.
type Pattern struct {
	text         string
	instructions int
	// program is set for a linear pattern, and light if that is also light.
	program      func() *program
	light        *regexp.Regexp
	backtracking *regexp2.Regexp
}

// CompilePattern compiles a pattern at the allowance's expense.
func CompilePattern(text string, allowance *PatternAllowance) (*Pattern, error) {
	if allowance.Parsing -= ParseCost(text); allowance.Parsing < 0 {
		return nil, ErrCostlyPatterns
	}
	p := &Pattern{text: text}
	tree, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		p.backtracking, err = compileBacktracking(text)
		return p, err
	}
	var weight int
	p.instructions, weight = size(tree)
	if weight > lightPattern {
		weight = p.instructions
	} else if p.light, err = regexp.Compile(text); err != nil {
		return nil, err
	}
	if allowance.Instructions -= weight; allowance.Instructions < 0 {
		return nil, ErrCostlyPatterns
	}
	p.program = sync.OnceValue(func() *program { return newProgram(tree) })
	return p, nil
}

// ValidPattern says why text is no pattern, without building a program. It takes about [ParseCost] steps.
func ValidPattern(text string) error {
	_, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		_, err = compileBacktracking(text)
	}
	return err
}

// compileBacktracking reads a pattern as ECMA-262 does in Unicode mode, which
// is what JSON Schema asks for. That mode forbids harmless habits of other
// dialects, such as \- and (?P<name>), so Go's own is the second choice.
func compileBacktracking(text string) (*regexp2.Regexp, error) {
	stack := regexp2.OptionMaxBacktrackingStackSize(backtrackSlots)
	if re, err := regexp2.Compile(text, regexp2.ECMAScript|regexp2.Unicode, stack); err == nil {
		return re, nil
	}
	return regexp2.Compile(text, regexp2.RE2, stack)
}

// String returns the pattern as written.
func (p *Pattern) String() string { return p.text }

// Match reports whether s holds a match. A match that could take long takes its
// time from left. If that runs out, there is no answer and done is false.
func (p *Pattern) Match(s []byte, left *time.Duration) (matched, done bool) {
	switch {
	case p.quick(s):
		return p.MatchesQuickly(s), true
	case *left <= 0:
		return false, false
	case p.program != nil:
		return p.program().match(s, left)
	}
	onRealClock(func() {
		var took time.Duration
		matched, done, took = p.backtrack(s, *left)
		if done && took > *left/8 {
			// On a busy machine the time may have gone to other goroutines. Trying
			// again tells, and keeps one stall from refusing a harmless call.
			_, _, again := p.backtrack(s, *left)
			took = min(took, again)
		}
		*left -= took
	})
	return matched && done, done
}

// MatchesQuickly reports whether s holds a match that can be found unmetered.
func (p *Pattern) MatchesQuickly(s []byte) bool {
	switch {
	case !p.quick(s):
		return false
	case p.light != nil:
		return p.light.Match(s)
	}
	matched, _ := p.program().match(s, new(time.Hour))
	return matched
}

func (p *Pattern) quick(s []byte) bool {
	return p.program != nil && (p.instructions <= smallProgram || len(s) < quickProduct/p.instructions)
}

func (p *Pattern) backtrack(s []byte, limit time.Duration) (matched, done bool, took time.Duration) {
	start := time.Now()
	re := *p.backtracking // The timeout is a field, and the original is shared.
	re.MatchTimeout = min(limit, 24*time.Hour)
	matched, err := re.MatchString(string(s))
	return matched, err == nil, time.Since(start)
}
