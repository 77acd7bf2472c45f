package agent_test

import (
	"context"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/agent"
)

func TestALateStepWritesNoMoreThanAnEarlyOne(t *testing.T) {
	if testing.Short() {
		t.Skip("this takes one caller through many inputs")
	}
	inBubble(t, func(r *rig) {
		r.main.MaxSteps = 300
		var written []int64
		r.model = func(context.Context, request) (reply, error) {
			written = append(written, r.written.Swap(0))
			if len(written) > 200 {
				return reply{Text: "Done."}, nil
			}
			return reply{Calls: callsIn(fmt.Sprintf("pay %03d 5", len(written)))}, nil
		}
		require.Equal(r, "Done.", r.ask("hello").Answer)
		r.Logf("step 2 writes %d bytes, and step 200 writes %d", written[2], written[200])
		require.InDelta(r, written[2], written[200], 50, "only counters have more digits")
	})
}

func TestWaitingConversationsAddNothingToAnIdleNodesQueries(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.serve(r.start())
		idle := func() int64 {
			r.after(time.Minute)
			r.storeCalls.Store(0)
			r.after(time.Minute)
			return r.storeCalls.Load()
		}
		alone := idle()
		for i := range 300 {
			caller := ada
			caller.Subject = strconv.Itoa(i)
			s, err := r.agent.Ask(r.Context(), caller, "chat", agent.Message{Text: "pay bob 500"})
			require.NoError(r, err)
			require.Equal(r, agent.Waiting, s.State)
		}
		require.InDelta(r, alone, idle(), 3)
	})
}
