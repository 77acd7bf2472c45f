package lifecycle

import (
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// MeasureLooks times a look at a waiting turn of 1,000 calls against one of 100. Linear cost is a ratio of 10.
// It does so for turns of reads that have run, of reads that wait, of writes that are done, and of writes that are held up.
func MeasureLooks(b *testing.B, on toolcontract.Store) {
	s := &Shop{Assertions: require.New(b), ctx: b.Context()}
	read := spec{Name: "read", Effect: sideeffect.ReadOnly, Handler: s.pay}
	write := spec{Name: "write", Effect: sideeffect.Reversible, Recovery: "Charge it again.", Handler: s.pay}
	tiered(&read)
	tiered(&write)
	exec, err := toolcontract.New(toolcontract.Config{
		Store: store.WithManualSweeps(on), Logger: slog.New(slog.DiscardHandler),
		Tools: []*contract.Tool{contract.MustNew(read), contract.MustNew(write)},
	})
	s.NoError(err)

	for _, shape := range []struct {
		name, tool string
		// The turn's first and last calls are for these amounts, and the others for cents. From 50 cents a call waits.
		first, cents, last int
	}{
		{"reads that have run", "read", 1, 1, 300},
		{"reads that wait", "read", 300, 300, 300},
		{"writes that are done", "write", 1, 1, 300},
		{"writes that are held up", "write", 300, 1, 1},
	} {
		b.Run(shape.name, func(b *testing.B) {
			looker := func(n int) func() time.Duration {
				turn := make([]contract.Call, n)
				for i := range turn {
					turn[i] = refundCall("", fmt.Sprint(i), shape.cents)
				}
				turn[0], turn[n-1] = refundCall("", "first", shape.first), refundCall("", "last", shape.last)
				for i := range turn {
					turn[i].Name = shape.tool
				}
				talk, err := exec.Conversation("ticket", bot(fmt.Sprint(shape.name, n)))
				require.NoError(b, err)
				return func() time.Duration {
					began := time.Now()
					require.True(b, talk.Execute(b.Context(), "1", turn)[n-1].Waiting)
					return time.Since(began)
				}
			}
			small, large := looker(100), looker(1000)
			small()
			large()
			var tookSmall, tookLarge time.Duration
			for b.Loop() {
				tookSmall += small()
				tookLarge += large()
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(tookLarge.Seconds()*1000/float64(b.N), "ms/1k")
			b.ReportMetric(tookLarge.Seconds()/tookSmall.Seconds(), "1k/100")
		})
	}
}
