package invoke_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/internal/invoke"
)

func TestAFunctionThatIgnoresItsContextIsLeftBehindOnTime(t *testing.T) {
	for name, c := range map[string]struct {
		cancelAfter, want time.Duration
		cause             error
	}{
		"deadline":  {time.Hour, 2 * time.Second, context.DeadlineExceeded},
		"cancelled": {time.Second, time.Second, context.Canceled},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithCancel(t.Context())
				defer time.AfterFunc(c.cancelAfter, cancel).Stop()
				began, late := time.Now(), make(chan invoke.Return)
				ret, finished := invoke.Call(ctx, invoke.Scope{Deadline: began.Add(2 * time.Second)}, func(ctx context.Context, in any) (any, error) {
					time.Sleep(time.Minute)
					return in, ctx.Err()
				}, "paid", func(ret invoke.Return) { late <- ret })
				require.False(t, finished)
				require.ErrorIs(t, ret.Err, c.cause)
				require.Equal(t, c.want, time.Since(began))
				require.Equal(t, invoke.Return{Value: "paid", Err: c.cause}, <-late)
			})
		})
	}
}

func TestAFunctionsContextEndsWhenItReturns(t *testing.T) {
	ret, finished := invoke.Call(t.Context(), invoke.Scope{Deadline: time.Now().Add(time.Hour)}, func(ctx context.Context, _ any) (any, error) {
		return ctx, nil
	}, nil, nil)
	require.True(t, finished)
	require.ErrorIs(t, ret.Value.(context.Context).Err(), context.Canceled)
}
