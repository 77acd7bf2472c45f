package consent

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func TestWhoeverDelegatesACallThatJoinsARequestCannotApproveIt(t *testing.T) {
	request := store.Request{ID: "r", Tool: "pay", CallerID: "clerk", State: approval.Pending, Consent: sideeffect.Approval, TTL: time.Hour}
	request.Positions = []string{outsideJournal}
	boss := contract.Caller{ID: "boss", Scopes: []string{"approve:pay"}}
	require.Nil(t, MayDecide(boss, request))

	change := Rules{}.Join(View{Current: &request, Call: Call{Parents: []store.Principal{{ID: boss.ID}}}})
	require.Len(t, change.Requests, 1)
	require.Equal(t, errors.CodeSelfApproval, MayDecide(boss, change.Requests[0].Request).Code)
}

func TestNobodyDecidesWithoutAnID(t *testing.T) {
	request := store.Request{Tool: "pay", CallerID: "clerk", Consent: sideeffect.Confirmation}
	require.NotNil(t, MayDecide(contract.Caller{Scopes: []string{"approve:*"}}, request))
}

func TestAReadDoesNotKeepAnApprovalThatAPartyToItGave(t *testing.T) {
	need := RuleNeed(approval.Requirement{Consent: sideeffect.Approval})
	kept := Rules{}.Draft(store.Request{}, need)
	kept.Votes = []string{"boss"}
	require.Equal(t, Run, Weigh(need, View{Kept: &kept}, nil).Action)
	require.Equal(t, Describe, Weigh(need, View{Kept: &kept, Call: Call{Parties: []string{"boss"}}}, nil).Action)
}

func TestAnAmendmentStillShowsTargetsAndRepeats(t *testing.T) {
	shown := []Cause{{Key: targetCause + " eve", Text: "A stranger."}, {Key: store.RepeatCause + "earlier", Text: "A repeat."}}
	need := RuleNeed(approval.Requirement{Consent: sideeffect.Approval})
	need.Causes = append(need.Causes, shown...)
	causes := AmendmentNeed(Rules{}.Draft(store.Request{}, need), "sue", []byte(`{"cents":1}`)).Causes
	require.Equal(t, shown, causes[:len(causes)-1])
}

func TestACallerWhoWorksForOneSubjectCannotConfirmAsAnother(t *testing.T) {
	request := store.Request{Tool: "pay", CallerID: "clerk", Subject: "ada", Consent: sideeffect.Confirmation}
	require.Nil(t, MayDecide(contract.Caller{ID: "ada"}, request))
	require.NotNil(t, MayDecide(contract.Caller{ID: "ada", Subject: "bob"}, request))
}

func TestAGrantCoversOnlyTheArgumentsThatItWasFoundBy(t *testing.T) {
	need := RuleNeed(approval.Requirement{Consent: sideeffect.Approval})
	v := View{Call: Call{Intent: "as sent"}, grants: []Grant{{Grant: store.Grant{Consent: sideeffect.Approval, Left: 1}}}}
	require.Equal(t, UseGrant, Weigh(need, v.Under(nil, nil, "as sent"), nil).Action)
	require.Equal(t, Describe, Weigh(need, v.Under(nil, nil, "as amended"), nil).Action)
}
