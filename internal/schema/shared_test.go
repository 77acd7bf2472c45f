package schema

import (
	"crypto/sha256"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestOnlyTheSameTextAndLimitsShareASchema(t *testing.T) {
	shared := func(text string, l Limits) *Schema {
		s, err := Shared([]byte(text), l)
		require.NoError(t, err)
		return s
	}
	first := shared(`{"minimum":1}`, Limits{})
	require.Same(t, first, shared(`{"minimum":1}`, Limits{}))
	require.NotSame(t, first, shared(`{"minimum":2}`, Limits{}))
	_, err := Shared([]byte(`{"minimum":1}`), Limits{SchemaBytes: 5})
	require.ErrorContains(t, err, "the limit is 5")
	runtime.KeepAlive(first)
}

func TestASharedSchemaIsForgottenOnceNobodyUsesIt(t *testing.T) {
	text := []byte(`{"title":"short-lived"}`)
	isKept := func() bool {
		runtime.GC()
		_, ok := inUse.Load(sharedKey{text: sha256.Sum256(text)})
		return ok
	}
	s, err := Shared(text, Limits{})
	require.NoError(t, err)
	require.True(t, isKept())
	runtime.KeepAlive(s)
	require.Eventually(t, func() bool { return !isKept() }, time.Minute, time.Millisecond)
}
