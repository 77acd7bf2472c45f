package stores

import (
	"fmt"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
)

// ask sends the named payment, and notes the request that it opens.
func (d *depot) ask(name string) string {
	d.t.Helper()
	d.Requests[name] = d.do("pay", name, "approval_required").Approval
	return d.Requests[name]
}

// amend lowers the named job's request to 20 cents, and notes the request that takes its place.
func (d *depot) amend(name string) string {
	d.t.Helper()
	amended, err := d.Amend(d.t.Context(), supervisor("max"), d.Requests[name], []byte(`{"cents":20}`))
	require.NoError(d.t, err)
	d.Requests[name+", lowered"] = amended.ID
	return amended.ID
}

// grant gives two further payments like the named one, for the longest time that is allowed.
func (d *depot) grant(name string) string {
	d.t.Helper()
	grant, err := d.Grant(d.t.Context(), supervisor("max"), d.ask(name), 2, 365*24*time.Hour)
	require.NoError(d.t, err)
	d.GrantIDs[name] = grant.ID
	return grant.ID
}

func (d *depot) grantsByID() map[string]approval.Grant {
	d.t.Helper()
	grants := map[string]approval.Grant{}
	for grant, err := range d.Grants(d.t.Context(), supervisor("max")) {
		require.NoError(d.t, err)
		grants[grant.ID] = grant
	}
	return grants
}

// requestsInFlight are the in-flight fixture's requests and grants outside any conversation.
func requestsInFlight() []workInFlight {
	large := depotJob{Name: "voted", Cents: 1000}.call("pay")
	overBudget := depotJob{Name: "over budget", Cents: 11, To: pettyCash().Name}.call("spend")
	return []workInFlight{{
		name:  "a pending request can be approved",
		begin: func(d *depot) { d.ask("pending") },
		finish: func(d *depot) {
			pending, err := d.Pending(d.t.Context(), supervisor("max"))
			require.NoError(d.t, err)
			var ids []string
			for _, request := range pending {
				ids = append(ids, request.ID)
			}
			require.Contains(d.t, ids, d.Requests["pending"])

			require.Equal(d.t, d.Requests["pending"], d.do("pay", "pending", "approval_required").Approval)
			d.approve("max", d.Requests["pending"])
			d.do("pay", "pending", "")
			d.requireEffects(1, "pending")
		},
	}, {
		name: "one of two votes counts once",
		begin: func(d *depot) {
			d.Requests["voted"] = d.send(large, "voted", "approval_required").Approval
			d.approve("max", d.Requests["voted"])
		},
		finish: func(d *depot) {
			d.approve("max", d.Requests["voted"])
			d.send(large, "voted", "approval_required")
			d.approve("eve", d.Requests["voted"])
			d.send(large, "voted", "")
			d.requireEffects(1, "voted")
		},
	}, {
		name:  "an approval is spent once",
		begin: func(d *depot) { d.approve("max", d.ask("approved")) },
		finish: func(d *depot) {
			d.do("pay", "approved", "")
			require.Equal(d.t, approval.Spent, d.request(d.Requests["approved"]).State)
			d.send(jobCall("pay", "approved"), "approved again", "approval_required")
			d.requireEffects(1, "approved")
		},
	}, {
		name: "a spent approval is the key of a call that had none",
		begin: func(d *depot) {
			d.Requests["spent"] = d.send(jobCall("pay", "spent"), "", "approval_required").Approval
			d.approve("max", d.Requests["spent"])
			d.Operations["spent"] = d.send(jobCall("pay", "spent"), "", "").Operation
		},
		finish: func(d *depot) {
			d.requireReplayOf("spent", d.send(jobCall("pay", "spent"), "", ""))
			d.requireEffects(1, "spent")
		},
	}, {
		name: "an approval passes on once its attempt is found to have had no effect",
		begin: func(d *depot) {
			d.caller.Subject = "in doubt"
			d.approve("max", d.ask("passed on"))
			d.startWith(requestLost, "pay", "passed on", "outcome_unknown")
		},
		finish: func(d *depot) {
			d.caller.Subject = "in doubt"
			d.do("pay", "passed on", "outcome_unknown")
			d.resolve("passed on", idempotency.Released)
			d.requireAnswerOf("passed on", d.do("pay", "passed on", ""))
			d.requireEffects(1, "passed on")
		},
	}, {
		name: "an amended request runs with the new arguments",
		begin: func(d *depot) {
			d.ask("amended")
			d.amend("amended")
		},
		finish: func(d *depot) {
			lowered := d.Requests["amended, lowered"]
			require.Equal(d.t, lowered, d.do("pay", "amended", "approval_required").Approval)
			d.approve("eve", lowered)
			result := d.do("pay", "amended", "")
			require.JSONEq(d.t, `{"cents":20}`, string(result.Amended))
			require.JSONEq(d.t, `{"name":"amended","cents":20,"to":""}`, string(result.Output))
			d.requireEffects(1, "amended")
		},
	}, {
		name: "both forms of an amended call find its operation",
		begin: func(d *depot) {
			d.caller.Subject = "amended in doubt"
			d.ask("either form")
			d.approve("eve", d.amend("either form"))
			d.startWith(answerLost, "pay", "either form", "outcome_unknown")
		},
		finish: func(d *depot) {
			d.caller.Subject = "amended in doubt"
			for _, cents := range []int64{50, 20} {
				call := depotJob{Name: "either form", Cents: cents}.call("pay")
				retry := d.send(call, fmt.Sprint("a new key for ", cents), "outcome_unknown")
				require.Equal(d.t, d.Operations["either form"], retry.Operation)
			}
			d.resolve("either form", idempotency.Done)
			result := d.do("pay", "either form", "")
			d.requireReplayOf("either form", result)
			require.JSONEq(d.t, `{"cents":20}`, string(result.Amended))
			d.requireEffects(1, "either form")
		},
	}, {
		name: "a request remembers that its tool was narrowed",
		begin: func(d *depot) {
			d.Requests["narrowed"] = d.do("pay_little", "narrowed", "approval_required").Approval
		},
		finish: func(d *depot) {
			_, err := d.Amend(d.t.Context(), supervisor("max"), d.Requests["narrowed"], []byte(`{"cents":101}`))
			require.Equal(d.t, "invalid_arguments", errors.CodeOf(err))
			d.approve("eve", d.amend("narrowed"))
			d.do("pay_little", "narrowed", "")
			d.requireEffects(1, "narrowed")
		},
	}, {
		name: "a denial stands for its Identity",
		begin: func(d *depot) {
			d.Requests["denied"] = d.do("refund", "denied", "approval_required").Approval
			require.NoError(d.t, d.Deny(d.t.Context(), supervisor("max"), d.Requests["denied"], "It is 100% wrong."))
		},
		finish: func(d *depot) {
			require.Contains(d.t, d.do("refund", "denied", "approval_denied").Text(), "It is 100% wrong.")
			// The tool's own rule would let 49 cents through.
			d.send(depotJob{Name: "denied", Cents: 49}.call("refund"), "", "approval_required")
			d.requireEffects(0, "denied")
		},
	}, {
		name: "a newer request for an Identity replaces the older",
		begin: func(d *depot) {
			d.Requests["replaced"] = d.do("refund", "replaced", "approval_required").Approval
			newer := depotJob{Name: "replaced", Cents: 60}.call("refund")
			d.Requests["replacing"] = d.send(newer, "replacing", "approval_required").Approval
		},
		finish: func(d *depot) {
			d.do("refund", "replaced", "approval_replaced")
			newest := depotJob{Name: "replaced", Cents: 70}.call("refund")
			d.approve("max", d.send(newest, "newest", "approval_required").Approval)
			require.Equal(d.t, approval.Replaced, d.request(d.Requests["replacing"]).State)
			d.send(newest, "newest", "")
			d.requireEffects(1, "replaced")
		},
	}, {
		name: "a withdrawn request answers the key that waited",
		begin: func(d *depot) {
			require.NoError(d.t, d.Withdraw(d.t.Context(), d.caller, d.ask("withdrawn")))
		},
		finish: func(d *depot) {
			d.do("pay", "withdrawn", "approval_withdrawn")
			d.requireEffects(0, "withdrawn")
		},
	}, {
		name: "an approval covers the budget that it was shown",
		begin: func(d *depot) {
			d.Requests["over budget"] = d.send(overBudget, "over budget", "approval_required").Approval
			d.approve("max", d.Requests["over budget"])
		},
		finish: func(d *depot) {
			d.send(overBudget, "over budget", "")
			d.requireEffects(1, "over budget")
		},
	}, {
		name: "a grant has the uses that were left",
		begin: func(d *depot) {
			d.caller.Subject = "granted"
			d.grant("granted")
			d.start("pay", "first use", "")
		},
		finish: func(d *depot) {
			d.caller.Subject = "granted"
			grant := d.grantsByID()[d.GrantIDs["granted"]]
			require.Equal(d.t, []int{2, 1}, []int{grant.Uses, grant.Left})
			require.Equal(d.t,
				[]string{d.Requests["granted"], "max", "pay", depotTenant, "ann", "granted"},
				[]string{grant.Request, grant.Approver, grant.Tool, grant.Tenant, grant.CallerID, grant.Subject})
			require.Equal(d.t, []string{"name"}, grant.Ignores)
			require.JSONEq(d.t, string(jobCall("pay", "granted").Arguments), string(grant.Arguments))

			d.do("pay", "granted", "")
			d.requireReplayOf("first use", d.do("pay", "first use", ""))
			d.do("pay", "second use", "")
			d.do("pay", "third use", "approval_required")
			d.requireEffects(1, "granted", "first use", "second use")
		},
	}, {
		name: "a revoked grant covers nothing",
		begin: func(d *depot) {
			d.caller.Subject = "revoked"
			require.NoError(d.t, d.Revoke(d.t.Context(), supervisor("max"), d.grant("revoked")))
		},
		finish: func(d *depot) {
			d.caller.Subject = "revoked"
			require.NotContains(d.t, d.grantsByID(), d.GrantIDs["revoked"])
			d.do("pay", "after revoking", "approval_required")
			d.requireEffects(0, "after revoking")
		},
	}}
}
