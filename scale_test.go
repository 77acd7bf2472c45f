package toolcontract_test

import (
	"context"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// BenchmarkGrowth reports how much longer ten times the work takes. Linear is 10.
func BenchmarkGrowth(b *testing.B) {
	quiet := func(rows store.Change, failure error) *toolcontract.Executor {
		c := toolcontract.Config{Store: manualStore(), Logger: slog.New(slog.DiscardHandler)}
		_, err := store.BackendOf(c.Store).Apply(b.Context(), rows)
		require.NoError(b, err)
		c.Tools = []*contract.Tool{contract.MustNew(spec{
			Name: "pay", Effect: sideeffect.Reversible, Recovery: "Refund it.",
			Handler: func(context.Context, order) (receipt, error) {
				time.Sleep(100 * time.Microsecond)
				return receipt{1}, failure
			},
		})}
		exec, err := toolcontract.New(c)
		require.NoError(b, err)
		return exec
	}
	pay := func(exec *toolcontract.Executor, key int) {
		exec.Execute(b.Context(), clerk(), contract.Call{Name: "pay", Key: fmt.Sprint(key), Arguments: []byte(draftA)})
	}
	for _, job := range []struct {
		name    string
		size    int
		prepare func(n int) (work func())
	}{
		{"pending requests", 10_000, func(n int) func() {
			var change store.Change
			for i := range n {
				request := store.Request{ID: fmt.Sprint(i), Intent: fmt.Sprint(i), Tenant: "shop", Tool: "pay", State: approval.Pending, TTL: day}
				change.Requests = append(change.Requests, store.RequestChange{Request: request})
			}
			exec := quiet(change, nil)
			return func() {
				pending, _ := exec.Pending(b.Context(), manager())
				require.Len(b, pending, n)
			}
		}},
		{"unsettled records", 10_000, func(n int) func() {
			var change store.Change
			for i := range n {
				change.Records = append(change.Records, store.Record{ID: fmt.Sprint(i), Tenant: "shop", Tool: "pay", State: idempotency.Unknown})
			}
			exec := quiet(change, nil)
			return func() {
				unsettled, _ := exec.Unsettled(b.Context(), manager())
				require.Len(b, unsettled, n)
			}
		}},
		{"attachments", 10_000, func(n int) func() {
			result := contract.Result{Content: slices.Repeat([]contract.Content{{Type: contract.ContentText, Text: strings.Repeat("a", 100)}}, n)}
			return func() { _ = result.Text() }
		}},
		{"retries under new keys", 2000, func(n int) func() {
			exec := quiet(store.Change{}, errDropped())
			return func() {
				for i := range n {
					pay(exec, i)
				}
			}
		}},
		{"keys on one intent", 20, func(n int) func() {
			exec := quiet(store.Change{}, nil)
			return func() {
				var all sync.WaitGroup
				for i := range n {
					all.Go(func() { pay(exec, i) })
				}
				all.Wait()
			}
		}},
	} {
		b.Run(job.name, func(b *testing.B) {
			var took [2]time.Duration
			for b.Loop() {
				for i, n := range []int{job.size, 10 * job.size} {
					work := job.prepare(n)
					runtime.GC() // The work does not pay for its preparation.
					began := time.Now()
					work()
					took[i] += time.Since(began)
				}
			}
			b.ReportMetric(float64(took[1])/float64(b.N), "ns/op")
			b.ReportMetric(float64(took[1])/float64(took[0]), "large/small")
		})
	}
}
