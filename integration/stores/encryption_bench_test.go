package stores

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/toolcontract/toolcontract/adapter/sqlstore"
)

// BenchmarkEncryption measures the time of a write's whole Execute on a store with keys, as a
// multiple of that on a plain one. A second plain store shows how much of a difference is chance.
func BenchmarkEncryption(b *testing.B) {
	b.Run("sqlite", func(b *testing.B) { benchmarkEncryption(b, newSQLite) })
	b.Run("postgres", func(b *testing.B) { benchmarkEncryption(b, newPostgres) })
}

// benchmarkEncryption reports the median of many short rounds, since the difference is smaller than the changes in a machine's load.
func benchmarkEncryption(b *testing.B, empty func(testing.TB) source) {
	const plain, control, encrypted = 0, 1, 2
	pay := func(context.Context, draft) (json.RawMessage, error) { return []byte(benchOutput), nil }
	writes := []func() error{
		plain:     toolWrite(b, empty(b), false, pay),
		control:   toolWrite(b, empty(b), false, pay),
		encrypted: toolWrite(b, empty(b), false, pay, sqlstore.WithKeys(newKey())),
	}
	for _, writers := range []int{1, 32} {
		b.Run(fmt.Sprint("writers=", writers), func(b *testing.B) {
			for _, write := range writes { // This opens the connections.
				burst(b, write, writers, 4)
			}
			order := rand.New(rand.NewPCG(1, 2))
			var ofEncrypted, ofControl []float64
			for b.Loop() {
				took := make([]float64, len(writes))
				for _, i := range order.Perm(len(writes)) {
					took[i] = burst(b, writes[i], writers, 1).Seconds()
				}
				ofEncrypted = append(ofEncrypted, took[encrypted]/took[plain])
				ofControl = append(ofControl, took[control]/took[plain])
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(ofEncrypted), "encrypted/plain")
			b.ReportMetric(median(ofControl), "plain/plain")
		})
	}
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}
