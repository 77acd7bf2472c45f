package contracttest_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/contracttest"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func TestAHarnessNeverSweepsUnasked(t *testing.T) {
	for _, given := range []func() toolcontract.Store{func() toolcontract.Store { return nil }, toolcontract.NewMemoryStore} {
		synctest.Test(t, func(t *testing.T) {
			var questions atomic.Int32
			ship := contract.MustNew(contract.Spec[struct{}, string]{
				Name: "ship", Effect: sideeffect.Reversible, Recovery: "Call it back.",
				Handler: func(context.Context, struct{}) (string, error) { return "shipped", nil },
				Reconcile: func(context.Context, struct{}) (string, error) {
					questions.Add(1)
					return "shipped", nil
				},
			})
			h := contracttest.New(t, toolcontract.Config{Store: given(), Tools: []*contract.Tool{ship}})
			h.LoseAnswer("ship")
			contracttest.RequireError(t, h.Call("ship", "{}"), errors.KindUnknown, errors.CodeOutcomeUnknown)
			time.Sleep(time.Hour)
			require.Zero(t, questions.Load())
			require.NoError(t, h.Executor.Sweep(t.Context()))
			require.EqualValues(t, 1, questions.Load())
		})
	}
}
