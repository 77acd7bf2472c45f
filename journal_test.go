package toolcontract_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/selftest/lifecycle"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// Most tests of the journal are in internal/selftest/lifecycle, so that they run on every store.

func TestATurnOfPlainReadsMakesNoStoreCall(t *testing.T) {
	r := newRig(t, sideeffect.Reversible, withReads, onEach(anyCall, func(ctx context.Context, do storeCall) error {
		t.Error("the turn called the store")
		return do(ctx)
	}))
	k := r.talk()
	for _, name := range []string{"1", "1", "2", ""} {
		require.Equal(t, "ok ok", k.turn(name, "look:a look:b"))
	}
}

func BenchmarkLookAtAWaitingTurn(b *testing.B) {
	lifecycle.MeasureLooks(b, toolcontract.NewMemoryStore())
}

func TestAReleaseStaysTheAnswerIfItsSubjectIsErasedWhileTheTurnIsRead(t *testing.T) {
	var exec *toolcontract.Executor
	erasesNext := false
	erasing := func(ctx context.Context, _ string, in any, call func(context.Context) (any, error)) (any, error) {
		if query, _ := in.(store.Query); erasesNext && len(query.Operations) > 0 {
			erasesNext = false
			require.NoError(t, exec.Erase(t.Context(), contract.Caller{ID: "operator", Scopes: []string{"erase"}}, "ada"))
		}
		return call(ctx)
	}
	exec, err := toolcontract.New(toolcontract.Config{
		Store: store.Intercept(toolcontract.NewMemoryStore(), erasing),
		Tools: []*contract.Tool{contract.MustNew(contract.Spec[struct{}, int]{
			Name: "book", Description: "Books.", Effect: sideeffect.Reversible, Recovery: "Cancel it.",
			Handler: func(context.Context, struct{}) (int, error) { return 0, errors.Business("full", "It is full.") },
		})},
	})
	require.NoError(t, err)
	c, err := exec.Conversation("chat", contract.Caller{ID: "bot", Subject: "ada"})
	require.NoError(t, err)
	calls := []contract.Call{{Name: "book"}}
	requireCode(t, "full", c.Execute(t.Context(), "1", calls)[0].Err)

	erasesNext = true
	requireCode(t, "full", c.Execute(t.Context(), "1", calls)[0].Err)
	require.False(t, erasesNext)
}
