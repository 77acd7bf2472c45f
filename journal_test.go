package toolcontract_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/internal/selftest/lifecycle"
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
