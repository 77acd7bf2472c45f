package stores

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/adapter/console"
	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// BenchmarkConsole times the inbox and the history with 100,000 pending requests and as many events behind them.
func BenchmarkConsole(b *testing.B) {
	for name, empty := range map[string]func(testing.TB) source{"sqlite": newSQLite, "postgres": newPostgres} {
		s := empty(b)
		exec, db := fillHistory(b, s, 100_000), s.db(b)
		apply(b, s.store(b), ofRequest(store.RequestChange{Request: store.Request{
			ID: "r", Intent: "i", Tool: "pay_draft", Tenant: "acme", CallerID: "ann", Description: "Pay 5.", Consent: sideeffect.Approval, State: approval.Pending, TTL: time.Hour,
		}}))
		execute(b, db, `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100000)
			INSERT INTO toolcontract_approvals (id, intent, version, state, since, ttl, consent, operation, attempt, tenant_digest, tool, tenant, caller_id, description)
			SELECT 'r' || i, 'i' || i, 1, state, since, ttl, consent, '', '', tenant_digest, tool, tenant, caller_id, description
			FROM n, (SELECT * FROM toolcontract_approvals LIMIT 1) AS first; ANALYZE toolcontract_approvals`)
		pages, err := console.New(exec, console.Options{Caller: func(*http.Request) (contract.Caller, error) { return manager(), nil }})
		require.NoError(b, err)
		for page, path := range map[string]string{
			"inbox": "/", "inbox of the busy tool": "/?tool=pay_draft", "inbox of a rare tool": "/?tool=mail", "inbox of a subject": "/?subject=ada",
			"inbox refresh of a later page": "/?after=r5&since=s",
			"history":                       "/history", "history of a subject": "/history?subject=ada", "history of a tool with no events": "/history?tool=none",
		} {
			b.Run(name+"/"+page, func(b *testing.B) {
				for b.Loop() {
					w := httptest.NewRecorder()
					pages.ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
					require.Equal(b, http.StatusOK, w.Code)
				}
			})
		}
	}
}
