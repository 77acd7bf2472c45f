// Package pattern matches the regular expressions of schemas at a bounded cost.
//
// Go's regexp takes every pattern that it can compile. The rest, such as those
// with lookahead, go to regexp2, which backtracks and so runs against the clock.
package check

import (
	"bytes"
	"io"
	"regexp"
	"regexp/syntax"
	"time"

	"github.com/dlclark/regexp2/v2"
)

const (
	// Go's regexp takes time in proportion to the text times the program. Up to
	// smallProgram instructions, or quickProduct of the two, it is not timed.
	smallProgram = 16
	quickProduct = 1 << 14
	// When it is timed, this much a byte is free, so that length alone refuses nothing.
	linearAllowance = 150 * time.Nanosecond
	// backtrackSlots lets a group repeat over some hundred kilobytes.
	backtrackSlots = 1 << 22
)

// Pattern is a compiled regular expression. It is safe for concurrent use.
type Pattern struct {
	text         string
	linear       *regexp.Regexp
	instructions int
	backtracking *regexp2.Regexp
}

// CompilePattern compiles a pattern.
func CompilePattern(text string) (*Pattern, error) {
	p := &Pattern{text: text}
	tree, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		p.backtracking, err = compileBacktracking(text)
		return p, err
	}
	p.instructions = size(tree)
	p.linear, err = regexp.Compile(text)
	return p, err
}

// ValidPattern returns the error that CompilePattern would, without building a program.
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

// size estimates the instructions that a pattern compiles to.
func size(re *syntax.Regexp) int {
	n := 0
	for _, sub := range re.Sub {
		n += size(sub)
	}
	switch re.Op {
	case syntax.OpRepeat:
		return n*max(re.Min, re.Max, 1) + 1
	case syntax.OpLiteral:
		return len(re.Rune)
	}
	return n + 1
}

// String returns the pattern as written.
func (p *Pattern) String() string { return p.text }

// Match reports whether s holds a match. A match that could take long takes its
// time from left; if that runs out, there is no answer and done is false.
func (p *Pattern) Match(s []byte, left *time.Duration) (matched, done bool) {
	if p.quick(s) {
		return p.linear.Match(s), true
	}
	return p.timedMatch(s, left)
}

// MatchesQuickly reports whether s holds a match that can be found untimed.
func (p *Pattern) MatchesQuickly(s []byte) bool { return p.quick(s) && p.linear.Match(s) }

func (p *Pattern) quick(s []byte) bool {
	return p.linear != nil && (p.instructions <= smallProgram || len(s) <= quickProduct/p.instructions)
}

func (p *Pattern) timedMatch(s []byte, left *time.Duration) (matched, done bool) {
	if *left <= 0 {
		return false, false
	}
	onRealClock(func() {
		var took time.Duration
		matched, done, took = p.attempt(s, *left)
		if done && took > *left/8 {
			// On a busy machine the time may have gone to other goroutines. Trying
			// again tells, and keeps one stall from refusing a harmless call.
			_, _, again := p.attempt(s, *left)
			took = min(took, again)
		}
		*left -= took
	})
	return matched && done, done
}

func (p *Pattern) attempt(s []byte, limit time.Duration) (matched, done bool, took time.Duration) {
	start, limit := time.Now(), min(limit, 24*time.Hour)
	if p.linear != nil {
		start = start.Add(time.Duration(len(s)) * linearAllowance)
		r := &timedReader{Reader: bytes.NewReader(s), deadline: start.Add(limit)}
		matched = p.linear.MatchReader(r)
		return matched, !r.late, max(time.Since(start), 0)
	}
	re := *p.backtracking // The timeout is a field, and the original is shared.
	re.MatchTimeout = limit
	matched, err := re.MatchString(string(s))
	return matched, err == nil, time.Since(start)
}

// timedReader ends early at its deadline.
type timedReader struct {
	*bytes.Reader
	deadline time.Time
	read     int
	late     bool
}

func (r *timedReader) ReadRune() (rune, int, error) {
	if r.read++; r.late || r.read%64 == 0 && time.Now().After(r.deadline) {
		r.late = true
		return 0, 0, io.EOF
	}
	return r.Reader.ReadRune()
}
