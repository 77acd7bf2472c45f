package stores

import (
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/history"
)

// agedWork is what a sweep or an erasure had reduced before the in-flight fixture was written.
func agedWork() []workInFlight {
	tombstone := depotJob{Name: "tombstone", Cents: 1}.call("refund")
	return []workInFlight{{
		name: "a tombstone keeps its Identity",
		begin: func(d *depot) {
			brief := d.otherNode(func(c *toolcontract.Config) { c.Retention = time.Microsecond })
			defer brief.stop()
			brief.send(tombstone, "", "")
			time.Sleep(10 * time.Millisecond)
			require.NoError(d.t, brief.Sweep(d.t.Context()))
		},
		finish: func(d *depot) {
			d.send(tombstone, "", "key_reused")
			d.requireEffects(1, "tombstone")
		},
	}, {
		name: "an expired request answers the key that waited",
		begin: func(d *depot) {
			brief := d.otherNode(func(c *toolcontract.Config) { c.ApprovalTTL = 200 * time.Millisecond })
			defer brief.stop()
			brief.ask("expired")
			time.Sleep(300 * time.Millisecond)
			require.NoError(d.t, brief.Sweep(d.t.Context()))
		},
		finish: func(d *depot) {
			require.Equal(d.t, approval.Expired, d.request(d.Requests["expired"]).State)
			d.do("pay", "expired", "approval_expired")
			again := d.send(jobCall("pay", "expired"), "a new key", "approval_required")
			require.NotEqual(d.t, d.Requests["expired"], again.Approval)
			d.requireEffects(0, "expired")
		},
	}, {
		name: "an erased subject's work is not done again",
		begin: func(d *depot) {
			d.caller.Subject = "erased subject"
			d.do("note", "erased note", "")
			d.do("pay", "erased pending", "approval_required")
			denied := d.do("pay", "erased denied", "approval_required").Approval
			require.NoError(d.t, d.Deny(d.t.Context(), supervisor("max"), denied, "No."))
			require.NoError(d.t, d.Erase(d.t.Context(), supervisor("max"), d.caller.Subject))
		},
		finish: func(d *depot) {
			d.caller.Subject = "erased subject"
			for _, event := range d.events(history.Query{Subject: d.caller.Subject}) {
				require.Empty(d.t, event.Subject+event.Description+event.Reason+string(event.Arguments))
			}
			require.Empty(d.t, d.do("note", "erased note", "key_reused").Output)
			d.do("pay", "erased denied", "approval_denied")
			d.requireEffects(1, "erased note")
			d.requireEffects(0, "erased pending", "erased denied")
		},
	}}
}
