package check_test

import (
	"bytes"
	"math/rand/v2"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/internal/schema/check"
)

func compile(t *testing.T, text string) *check.Pattern {
	p, err := check.CompilePattern(text, &check.PatternAllowance{Parsing: 1 << 20, Instructions: 1 << 20})
	require.NoError(t, err)
	return p
}

func TestAMeteredMatchGivesTheAnswerOrNone(t *testing.T) {
	long := bytes.Repeat([]byte("abcd"), 25_000)
	for _, text := range []string{`^([a-z0-9]{4})*([a-z0-9]{2}==|[a-z0-9]{3}=)?$`, `^(?!x)([a-z]{4})*$`} {
		p := compile(t, text)
		require.False(t, p.MatchesQuickly(long))
		for size, want := range map[int]bool{len(long): true, len(long) - 1: false} {
			matched, done := p.Match(long[:size], new(time.Minute))
			require.True(t, done)
			require.Equal(t, want, matched)
		}
		matched, done := p.Match(long, new(time.Duration))
		require.False(t, matched || done)
	}
}

// A text that is cut off at the deadline would match this pattern.
func TestRunningOutOfTimeIsNeverAMatch(t *testing.T) {
	matched, done := compile(t, `[a-z]{1000}$`).Match(append(bytes.Repeat([]byte("a"), 200_000), '!'), new(time.Millisecond))
	require.False(t, matched || done)
}

func TestALinearPatternCostsTheSameOnEveryRun(t *testing.T) {
	first, second, p, text := time.Minute, time.Minute, compile(t, `[a-z]{100}!`), bytes.Repeat([]byte("a"), 10_000)
	p.Match(text, &first)
	p.Match(text, &second)
	require.Less(t, first, time.Minute)
	require.Equal(t, first, second)

	matched, done := compile(t, `^([a-z]{4})*([a-z]{2}==|[a-z]{3}=)?$`).Match(bytes.Repeat([]byte("abcd"), 1<<18), new(time.Nanosecond))
	require.True(t, matched && done, "length alone costs nothing")
}

func TestAMeteredMatchAgreesWithGo(t *testing.T) {
	pieces := []string{"a", "b", "é", ".", `\b`, `\B`, "^", "$", "(?m:^)", "(?m:$)", "(?s:.)", "(?i:É)", "[^a]", `\pL`, "(a|ab)", "(|b)", `\n`, "|", "(a*)*", "b{2,3}", "a+?"}
	random := rand.New(rand.NewPCG(1, 2))
	join := func(from []string, most int) (s string) {
		for range random.IntN(most) {
			s += from[random.IntN(len(from))]
		}
		return s
	}
	for range 2000 {
		text := "(?:" + join(pieces, 6) + `)(?:\p{Greek}{300})?` // Too heavy for Go's regexp to be used.
		p, want := compile(t, text), regexp.MustCompile(text)
		for range 20 {
			s := []byte(join([]string{"a", "b", "é", "\n", " ", "\xff"}, 7))
			matched, _ := p.Match(s, new(time.Second))
			require.Equal(t, want.Match(s), matched, "%q on %q", text, s)
		}
	}
}
