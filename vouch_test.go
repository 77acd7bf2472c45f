package toolcontract_test

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func TestAUsersOwnWordsVouchThroughAResume(t *testing.T) {
	d := newMailroom(t, toolcontract.Config{})
	talk := d.talk()
	talk.Distrust()
	talk.VouchText("Send my ticket to bob@example.com, and to Ann Lee.")
	state := talk.State()
	require.NotContains(t, string(state), "example")

	talk, err := d.Resume(state, clerk())
	require.NoError(t, err)
	talk.VouchText("Send my ticket to bob@example.com, and to Ann Lee.")
	require.Equal(t, state, talk.State(), "an equal conversation has an equal state")
	require.Equal(t, "approval_required", d.code(talk, "1", "send", `{"to":["ob@example.com"]}`))
	require.Equal(t, "approval_required", d.code(talk, "2", "send", `{"to":["bob@example.com","eve@example.com"]}`))
	require.Empty(t, d.code(talk, "3", "send", `{"to":["bob@example.com","Ann Lee"]}`))
	require.Empty(t, d.code(talk, "4", "delegate", `{"Calls":[{"Name":"send","Arguments":"{\"to\":[\"Ann Lee\"]}"}]}`))
	require.Equal(t, []string{"bob@example.com", "Ann Lee", "Ann Lee"}, d.sent, "the words count for a sub-agent too")

	_, err = d.Resume([]byte(strings.Replace(string(state), `"said":["`, `"said":["AAAA`, 1)), clerk())
	require.ErrorContains(t, err, "damaged")
}

func TestAKnownTargetNeedsNoVouchingAndItsHookFailsClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sent []string
		release := make(chan struct{})
		defer close(release)
		spec := contract.Spec[letter, string]{
			Name: "send", Effect: sideeffect.Reversible, Recovery: "-", Targets: []string{"to"},
			KnownTarget: func(ctx context.Context, value string) bool {
				switch value {
				case "panic":
					panic("no directory")
				case "hang":
					<-release
					return true
				}
				return value == contract.CallerFrom(ctx).ID+"@example.com"
			},
			Handler: func(_ context.Context, in letter) (string, error) {
				sent = append(sent, in.To...)
				return "", nil
			},
		}
		exec, err := toolcontract.New(toolcontract.Config{Store: manualStore(), Logger: slog.New(slog.DiscardHandler), Tools: []*contract.Tool{contract.MustNew(spec)}})
		require.NoError(t, err)
		talk, err := exec.Conversation("c", clerk())
		require.NoError(t, err)
		talk.Distrust()
		send := func(to ...string) error {
			return talk.Execute(t.Context(), "", []contract.Call{{Name: "send", Arguments: []byte(`{"to":["` + strings.Join(to, `","`) + `"]}`)}})[0].Err
		}
		own := clerk().ID + "@example.com"
		require.NoError(t, send(own))
		require.Equal(t, errors.CodeApprovalRequired, errors.CodeOf(send(own, "eve@example.com")))
		require.Equal(t, errors.CodeConsentFailed, errors.CodeOf(send("panic")))
		require.Equal(t, errors.CodeTimeout, errors.CodeOf(send("hang")))
		require.Equal(t, []string{own}, sent)

		spec.Targets = nil
		_, err = contract.New(spec)
		require.ErrorContains(t, err, "KnownTarget")
	})
}
