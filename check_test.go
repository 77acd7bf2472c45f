package toolcontract_test

import (
	"context"
	"encoding/json"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func withRule(rule func(context.Context, contract.Caller, contract.Definition, json.RawMessage) error) func(*rig, *spec) {
	return func(r *rig, _ *spec) { r.config.Check = rule }
}

func TestOneRuleChecksEveryCall(t *testing.T) {
	for _, effect := range []sideeffect.Class{sideeffect.ReadOnly, sideeffect.Reversible, sideeffect.Irreversible} {
		bubble(t, effect.String(), func(t *testing.T) {
			r := newRig(t, effect, unapproved, withRule(func(_ context.Context, caller contract.Caller, tool contract.Definition, arguments json.RawMessage) error {
				var in order
				_ = json.Unmarshal(arguments, &in)
				clear(arguments) // It is the rule's own copy.
				switch in.Draft {
				case "closed":
					return errors.Business("closed", caller.ID+" "+tool.Name)
				case "plain":
					return errors.New("no")
				case "panic":
					panic("no")
				case "hang":
					time.Sleep(2 * timeout)
				}
				return nil
			}), func(_ *rig, s *spec) {
				s.Authorize = func(_ context.Context, _ contract.Caller, in order) error {
					if in.Amount > 0 {
						return errors.New("too much")
					}
					return nil
				}
				if effect == sideeffect.ReadOnly {
					s.Consent = nil // It is a plain read.
				}
			})
			refused := requireFailure(t, r.call(clerk(), "1", `{"draft":"closed"}`), errors.KindBusiness, "closed")
			require.Equal(t, "clerk pay", refused.Message)
			requireFailure(t, r.call(clerk(), "2", `{"draft":"closed","amount":1}`), errors.KindAuthorization, "forbidden")
			requireFailure(t, r.call(clerk(), "3", `{"draft":"plain"}`), errors.KindBusiness, "check_failed")
			requireFailure(t, r.call(clerk(), "4", `{"draft":"panic"}`), errors.KindBusiness, "check_failed")
			requireFailure(t, r.call(clerk(), "5", `{"draft":"hang"}`), errors.KindDependency, "timeout")
			time.Sleep(2 * timeout)
			requireReceipt(t, r.pay("6"), 1, false)
			r.requireCounts(1, 1)
		})
	}
}

func TestTheRuleWithholdsAReplayAndNeverDeniesItsEffect(t *testing.T) {
	var isClosed atomic.Bool
	r := newRig(t, sideeffect.Reversible, withRule(func(context.Context, contract.Caller, contract.Definition, json.RawMessage) error {
		if isClosed.Load() {
			return errors.New("closed")
		}
		return nil
	}))
	requireReceipt(t, r.payInTurn(), 1, false)
	keyed := r.call(clerk(), "k", `{"draft":"b"}`)
	isClosed.Store(true)
	requireFailure(t, r.call(clerk(), "k", `{"draft":"b"}`), errors.KindBusiness, "check_failed")
	requireFailure(t, r.Reconcile(t.Context(), clerk(), keyed.Operation), errors.KindBusiness, "check_failed")
	requireFailure(t, r.payInTurn(), errors.KindUnknown, "check_failed")

	// The rule holds for the recorded answers of a tool that has gone, too.
	require.NoError(t, r.Replace(nil, nil))
	requireFailure(t, r.payInTurn(), errors.KindUnknown, "check_failed")
	isClosed.Store(false)
	requireReceipt(t, r.payInTurn(), 1, true)
}

func TestTheRuleSeesAnApproversChanges(t *testing.T) {
	r := newRig(t, sideeffect.Irreversible, withRule(func(_ context.Context, _ contract.Caller, _ contract.Definition, arguments json.RawMessage) error {
		var in order
		if err := json.Unmarshal(arguments, &in); err != nil || in.Amount > 100 {
			return errors.Business("too_much", "The most is 100.")
		}
		return nil
	}), func(_ *rig, s *spec) {
		s.Amendable, s.CheckAmend = []string{"amount"}, func(context.Context, order, order) error { return nil }
	})
	_, err := r.Amend(t.Context(), manager(), r.pay("k").Approval, []byte(`{"amount":101}`))
	require.Equal(t, "too_much", errors.CodeOf(err))
}
