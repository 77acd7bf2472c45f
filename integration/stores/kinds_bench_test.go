package stores

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/budget"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// BenchmarkKinds measures each kind of write with one writer and with 64. All take turns in short bursts.
func BenchmarkKinds(b *testing.B) {
	for name, empty := range map[string]func(testing.TB) source{"sqlite": newSQLite, "postgres": newPostgres} {
		b.Run(name, func(b *testing.B) {
			kinds := kindsOfWrite(b, empty(b))
			alone, crowd := map[string]time.Duration{}, map[string]time.Duration{}
			for _, write := range kinds { // This opens the connections.
				burst(b, write, 64, 2)
			}
			const aloneWrites, crowdWrites = 64, 64 * 8
			for b.Loop() {
				for kind, write := range kinds {
					alone[kind] += burst(b, write, 1, aloneWrites)
					crowd[kind] += burst(b, write, 64, crowdWrites/64)
				}
			}
			b.ReportMetric(0, "ns/op")
			for kind := range kinds {
				rate := float64(b.N*crowdWrites) / crowd[kind].Seconds()
				b.ReportMetric(rate, kind+"/s")
				b.ReportMetric(rate/(float64(b.N*aloneWrites)/alone[kind].Seconds()), kind+":64/1")
				b.ReportMetric(crowd["plain"].Seconds()/crowd[kind].Seconds(), kind+"/plain")
			}
		})
	}
}

// kindsOfWrite returns a function for each kind, which makes one write of it.
func kindsOfWrite(b *testing.B, s source) map[string]func() error {
	ctx := b.Context()
	var tools []*contract.Tool
	for name, edit := range map[string]func(*contract.Spec[draft, json.RawMessage]){
		"plain": func(*contract.Spec[draft, json.RawMessage]) {},
		"budget": func(s *contract.Spec[draft, json.RawMessage]) {
			s.Charges = func(draft) []budget.Charge { return []budget.Charge{{Budget: "all", Amount: 1}} }
		},
		"approved": func(s *contract.Spec[draft, json.RawMessage]) {
			s.Effect, s.Scopes = sideeffect.Irreversible, []string{"pay"}
		},
		"grant": func(s *contract.Spec[draft, json.RawMessage]) {
			s.Effect, s.Scopes, s.GrantIgnores = sideeffect.Irreversible, []string{"pay"}, []string{"draft_id"}
		},
	} {
		spec := contract.Spec[draft, json.RawMessage]{
			Name: name, Description: "Pays a draft.", Effect: sideeffect.Reversible, Recovery: "Ask for a refund.",
			Handler: func(context.Context, draft) (json.RawMessage, error) { return []byte(benchOutput), nil },
		}
		edit(&spec)
		tools = append(tools, contract.MustNew(spec))
	}
	store, err := s.open(ctx, benchDB(b, s))
	require.NoError(b, err)
	exec, err := toolcontract.New(toolcontract.Config{
		Tools: tools, Store: store, Logger: slog.New(slog.DiscardHandler),
		Budgets: []budget.Budget{{Name: "all", Per: budget.PerTenant, Limit: 1 << 40, Window: time.Hour}},
	})
	require.NoError(b, err)

	call := func(tool string) contract.Call {
		id := uuid.NewString()
		return contract.Call{Name: tool, Key: id, Arguments: fmt.Appendf(nil, `{"draft_id":%q,"version":3}`, id)}
	}
	direct := func(tool string) func() error {
		return func() error { return exec.Execute(ctx, clerk(), call(tool)).Err }
	}
	approver := contract.Caller{ID: "max", Tenant: "acme", Scopes: []string{"approve:*"}}
	_, err = exec.Grant(ctx, approver, exec.Execute(ctx, clerk(), call("grant")).Approval, 1<<30, time.Hour)
	require.NoError(b, err)

	return map[string]func() error{
		"plain": direct("plain"), "budget": direct("budget"), "grant": direct("grant"),
		"approved": func() error {
			c := call("approved")
			if err := exec.Approve(ctx, approver, exec.Execute(ctx, clerk(), c).Approval); err != nil {
				return err
			}
			return exec.Execute(ctx, clerk(), c).Err
		},
		"turn": func() error {
			conversation, err := exec.Conversation(uuid.NewString(), clerk())
			if err != nil {
				return err
			}
			c := call("plain")
			c.Key = ""
			return conversation.Execute(ctx, "1", []contract.Call{c})[0].Err
		},
	}
}
