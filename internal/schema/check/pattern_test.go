package check_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/internal/schema/check"
)

func TestATimedMatchGivesTheAnswerOrNone(t *testing.T) {
	long := bytes.Repeat([]byte("abcd"), 25_000)
	for _, text := range []string{`^([a-z0-9]{4})*([a-z0-9]{2}==|[a-z0-9]{3}=)?$`, `^(?!x)([a-z]{4})*$`} {
		p, err := check.CompilePattern(text)
		require.NoError(t, err)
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
	p, err := check.CompilePattern(`[a-z]{1000}$`)
	require.NoError(t, err)
	matched, done := p.Match(append(bytes.Repeat([]byte("a"), 200_000), '!'), new(time.Millisecond))
	require.False(t, matched || done)
}
