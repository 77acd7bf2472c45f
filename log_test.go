package toolcontract_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func TestACallIsOneStructuredEvent(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Irreversible)
		asked := r.pay("k")
		r.approve(asked)
		r.will(after(time.Second, pays))
		operation := r.pay("k").Operation
		refused := event{Level: "INFO", Msg: "tool call", Tool: "pay", Caller: "clerk", Tenant: "shop", Class: "irreversible", Outcome: "authorization", Approval: asked.Approval}
		starting, paid := refused, refused
		starting.Msg, starting.Outcome, starting.Operation, starting.Approver = "tool call starting", "", operation, "manager"
		paid.Outcome, paid.Operation, paid.Approver, paid.Duration = "ok", operation, "manager", time.Second
		require.Equal(t, []event{refused, starting, paid}, r.log.events(t, "tool call"))
	})
}

func TestSecretsReachNoLogObserverOrApprover(t *testing.T) {
	type login struct {
		User string `json:"user"`
		Auth struct {
			Password string `json:"password" secret:"true" maxLength:"20"`
		} `json:"auth"`
	}
	type session struct {
		Token string `json:"token" maxLength:"12"`
	}
	var log logBook
	exec, err := toolcontract.New(toolcontract.Config{
		Logger: log.logger(),
		Observe: func(ctx context.Context, _ contract.Caller, call contract.Call) (context.Context, func(contract.Result)) {
			log.logger().Info("observed", "arguments", string(call.Arguments))
			return ctx, func(r contract.Result) { log.logger().Info("observed", "text", r.Text(), "error", r.Err) }
		},
		Tools: []*contract.Tool{contract.MustNew(contract.Spec[login, session]{
			Name: "login", Effect: sideeffect.ReadOnly, Secrets: []string{"token"},
			Consent: func(in login) sideeffect.Consent {
				if in.User == "asks" {
					return sideeffect.Confirmation
				}
				return sideeffect.NoConsent
			},
			Handler: func(_ context.Context, in login) (session, error) {
				switch in.User {
				case "panics":
					panic(in)
				case "errs":
					return session{}, fmt.Errorf("bad password %q", in.Auth.Password)
				case "refuses":
					return session{}, errors.Business("weak", in.Auth.Password+" is weak")
				case "rambles": // One copy straddles the place where the text is cut.
					return session{}, errors.Business("weak", strings.Repeat(in.Auth.Password, 1000))
				case "overflows":
					return session{"hunter2 token that is too long"}, nil
				}
				return session{"hunter2 tok"}, nil
			},
		})},
	})
	require.NoError(t, err)
	run := func(arguments string) contract.Result {
		return exec.Execute(t.Context(), clerk(), contract.Call{Name: "login", Arguments: []byte(arguments)})
	}
	require.Contains(t, run(`{"user":"visible","auth":"{\"password\":\"hunter2\"}"}`).Text(), "hunter2 tok")
	for _, user := range []string{"panics", "errs", "refuses", "rambles", "overflows", "asks"} {
		require.Error(t, run(`{"user":"`+user+`","auth":{"password":"hunter2\"!"}}`).Err)
	}
	require.Error(t, run(`{"user":"u","auth":{"password":"hunter2 is much too long"}}`).Err)
	require.Error(t, run(`{"user":"u","auth":{"password":hunter2`).Err)
	require.Error(t, exec.Execute(t.Context(), clerk(), contract.Call{Name: "log_in", Arguments: []byte(`{"password":"hunter2"}`)}).Err)

	pending, err := exec.Pending(t.Context(), clerk())
	require.NoError(t, err)
	require.Equal(t, `login {"auth":{"password":"[redacted]"},"user":"asks"}`, pending[0].Description)
	require.NotRegexp(t, "hun|hu?…", log.String())
	require.Contains(t, log.String(), "visible")
	require.Contains(t, log.String(), "bad password")
}

func TestASecretIsMaskedHoweverAnErrorSpellsIt(t *testing.T) {
	type vault struct {
		Password string                 `json:"password" secret:"true"`
		Key      []byte                 `json:"key" secret:"true"`
		Cards    map[string]string      `json:"cards" secret:"true"`
		Login    struct{ Realm string } `json:"login" secret:"true"`
	}
	var log bytes.Buffer
	exec, err := toolcontract.New(toolcontract.Config{
		Logger: slog.New(slog.NewTextHandler(&log, nil)),
		Tools: []*contract.Tool{contract.MustNew(contract.Spec[vault, string]{
			Name: "store", Effect: sideeffect.ReadOnly,
			Handler: func(_ context.Context, in vault) (string, error) {
				body, _ := json.Marshal(in)
				return "", fmt.Errorf("sent %s, %v, with %s, %[3]q and %[3]x", body, in, in.Key)
			},
		})},
	})
	require.NoError(t, err)
	for _, card := range []string{`"gold"`, `7`} {
		arguments := `{"password":"hunter&<2","key":"aHVudGVyMw==","login":{"Realm":"hunter4"},"cards":{"hunter5":` + card + `}}`
		require.Error(t, exec.Execute(t.Context(), clerk(), contract.Call{Name: "store", Arguments: []byte(arguments)}).Err)
	}
	require.NotRegexp(t, "hunter|aHVudGVy|104 117|68756e74|gold", log.String())
	require.Contains(t, log.String(), "Realm")
	require.Contains(t, log.String(), "[/cards]")
}

func TestAnObserverSeesEveryCallAndDecidesNothing(t *testing.T) {
	type spanKey struct{}
	var codes []string
	r := newRig(t, sideeffect.ReadOnly, func(r *rig, _ *spec) {
		r.config.Observe = func(ctx context.Context, _ contract.Caller, call contract.Call) (context.Context, func(contract.Result)) {
			clear(call.Arguments)
			return context.WithValue(ctx, spanKey{}, 7), func(r contract.Result) {
				codes = append(codes, errors.CodeOf(r.Err))
				panic("exporter")
			}
		}
	})
	r.will(func(ctx context.Context, _ *rig) (receipt, error) { return receipt{ctx.Value(spanKey{}).(int)}, nil })
	requireReceipt(t, r.pay(""), 7, false)
	r.Execute(t.Context(), clerk(), contract.Call{Name: "nothing"})
	require.Equal(t, []string{"", "unknown_tool"}, codes)
	require.Len(t, r.log.events(t, "observer failed"), 2)
}
