package contracttest_test

import (
	"cmp"
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/budget"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/contracttest"
	"github.com/toolcontract/toolcontract/contracttest/internal/conform"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

type credit struct {
	Cents int `json:"cents" minimum:"1"`
}

// creditSpec needs two approvers, who may lower it, and takes a minute.
func creditSpec() contract.Spec[credit, int] {
	var ready time.Time
	return contract.Spec[credit, int]{
		Name: "credit", Effect: sideeffect.Reversible, Recovery: "Debit it.", Idempotent: true, Amendable: []string{"cents"},
		Require: func(context.Context, credit) (approval.Requirement, error) {
			return approval.Requirement{Consent: sideeffect.Approval, Approvers: 2}, nil
		},
		CheckAmend: func(_ context.Context, asked, amended credit) error {
			return map[bool]error{true: errors.Business("only_lower", "It can only be lowered.")}[amended.Cents > asked.Cents]
		},
		Handler: func(_ context.Context, in credit) (int, error) {
			if ready = cmp.Or(ready, time.Now().Add(time.Second)); time.Now().Before(ready) {
				return 0, contract.ErrUnderway
			}
			return in.Cents, nil
		},
	}
}

func TestTheHarnessVotesAmendsAndWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := contracttest.New(t, toolcontract.Config{Tools: []*contract.Tool{contract.MustNew(creditSpec())}})
		asked := h.Call("credit", credit{Cents: 1500})
		contracttest.RequireError(t, h.Amend(asked, `{"cents":2000}`), errors.KindBusiness, "only_lower")
		lowered := h.Amend(asked, `{"cents":1200}`)
		contracttest.RequireError(t, h.Vote(lowered, "sue"), errors.KindAuthorization, errors.CodeApprovalRequired)
		begun := h.Vote(lowered, "max")
		require.Equal(t, 1200, contracttest.RequireOutput[int](t, h.Await(begun)))
		require.NoError(t, h.Approve(h.Call("credit", credit{Cents: 7})).Err)
	})
}

func TestConformCastsEveryVoteAndChecksCharges(t *testing.T) {
	status := func(spec contract.Spec[credit, int], name string) conform.Status {
		suite, err := conform.New(contract.MustNew(spec), conform.Options{})
		require.NoError(t, err)
		rules := suite.Rules()
		return suite.Check(rules[slices.IndexFunc(rules, func(r conform.Rule) bool { return r.Name == name })]).Status
	}
	spec := creditSpec()
	spec.Charges = func(in credit) []budget.Charge { return []budget.Charge{{Budget: "daily", Amount: int64(in.Cents)}} }
	for _, rule := range []string{"approval_holds", "errors_classified", "charges_valid"} {
		require.Equal(t, conform.Passed, status(spec, rule), rule)
	}
	spec.Charges = func(in credit) []budget.Charge {
		return []budget.Charge{{Budget: "daily", Amount: int64(in.Cents - 2)}}
	}
	require.Equal(t, conform.Failed, status(spec, "charges_valid"))
	spec = creditSpec()
	spec.Require = func(context.Context, credit) (approval.Requirement, error) {
		return approval.Requirement{Consent: sideeffect.Approval, Reason: uuid.NewString()}, nil
	}
	require.Equal(t, conform.Failed, status(spec, "approval_holds"))
}

func TestLintNamesAWayOutForUntrustedText(t *testing.T) {
	ticket := contract.Definition{Name: "read_ticket", Effect: sideeffect.ReadOnly, Untrusted: true, InputSchema: []byte(`{}`)}
	mail := contract.Definition{Name: "send_mail", Effect: sideeffect.Irreversible, GrantIgnores: []string{"amount"},
		InputSchema: []byte(`{"properties":{"to":{"type":"array","items":{"type":"string"}},"amount":{"type":"integer"}}}`)}
	finds := func(rule string, tools ...contract.Definition) bool {
		return slices.ContainsFunc(contracttest.Lint(tools...), func(f contracttest.Finding) bool { return f.Rule == rule })
	}
	require.True(t, finds("untrusted-free-target", mail, ticket))
	require.False(t, finds("untrusted-free-target", mail))
	require.True(t, finds("grant-ignores-amount", mail))
	mail.Targets = []string{"to"}
	require.False(t, finds("untrusted-free-target", mail, ticket))
}
