package stores

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/internal/store"
)

// BenchmarkRead times a snapshot of one record, and one of every kind of row, against
// a bare lookup of a record. It also times 10,000 names against 1,000.
func BenchmarkRead(b *testing.B) {
	names := make([]string, 10_000)
	for i := range names {
		names[i] = fmt.Sprint("00000000-0000-7000-8000-", 100000000001+i)
	}
	one := names[:1]
	for name, empty := range map[string]func(testing.TB) source{"sqlite": newSQLite, "postgres": newPostgres} {
		s := empty(b)
		opened, db := s.store(b), s.db(b)
		fill(b, s, db, len(names))
		bare, err := db.Prepare("SELECT * FROM toolcontract_operations WHERE id = $1")
		require.NoError(b, err)
		often := func(times int, q store.Query) func() {
			return func() {
				for range times {
					require.Len(b, snapshot(b, opened, q).Records, len(q.Operations))
				}
			}
		}
		contenders := map[string]func(){
			"bare": func() {
				for range 200 {
					rows, err := bare.QueryContext(b.Context(), one[0])
					require.NoError(b, err)
					require.True(b, rows.Next())
					require.NoError(b, errors.Join(rows.Err(), rows.Close()))
				}
			},
			"record": often(200, store.Query{Operations: one}),
			"all":    often(200, store.Query{Operations: one, Keys: one, Intents: one, RequestIntents: one, Entries: names[:4]}),
			"1k":     often(1, store.Query{Operations: names[:1000]}),
			"10k":    often(1, store.Query{Operations: names}),
		}
		b.Run(name, func(b *testing.B) {
			took := map[string]time.Duration{}
			for b.Loop() {
				for name, read := range contenders {
					began := time.Now()
					read()
					took[name] += time.Since(began)
				}
			}
			b.ReportMetric(0, "ns/op")
			for _, pair := range [][2]string{{"record", "bare"}, {"all", "bare"}, {"10k", "1k"}} {
				b.ReportMetric(took[pair[0]].Seconds()/took[pair[1]].Seconds(), pair[0]+"/"+pair[1])
			}
		})
	}
}
