package toolcontract_test

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// send executes a turn of one call.
func (k talk) send(name, tool, arguments string) contract.Result {
	return k.Execute(k.Context(), name, []contract.Call{{Name: tool, Arguments: []byte(arguments)}})[0]
}

// request reads the one that a result names.
func (r *rig) request(asked contract.Result) approval.Request {
	r.t.Helper()
	request, err := r.Approval(r.t.Context(), chief(), asked.Approval)
	require.NoError(r.t, err, asked.Text())
	return request
}

// delegating adds the Idempotent tool "task", whose handler is run.
func delegating(run func(context.Context, *rig, order) error) func(*rig, *spec) {
	return func(r *rig, _ *spec) {
		r.config.Tools = append(r.config.Tools, contract.MustNew(spec{
			Name: "task", Effect: sideeffect.Reversible, Recovery: "By hand.", Idempotent: true,
			Handler: func(ctx context.Context, in order) (receipt, error) { return receipt{1}, run(ctx, r, in) },
		}))
	}
}

// payAsChild pays the draft as the colleague, and is underway while that waits.
func payAsChild(ctx context.Context, r *rig, in order) error {
	call := contract.Call{Name: "pay", Key: contract.OperationFrom(ctx), Arguments: fmt.Appendf(nil, `{"draft":%q}`, in.Draft)}
	result := r.Execute(ctx, colleague(), call)
	if result.Waiting {
		return contract.ErrUnderway
	}
	return result.Err
}

func TestARewordedPaymentAsksWhileTheFirstIsInDoubt(t *testing.T) {
	r := newRig(t, sideeffect.Irreversible, unapproved, withControls, func(_ *rig, s *spec) { s.Secrets = []string{"amount"} })
	k := r.talk()
	r.will(paysUnheard)
	lost := k.send("1", "pay", `{"draft":"first wording","amount":4711}`)
	requireUnknown(t, lost)

	asked := k.send("2", "pay", `{"draft":"second wording"}`)
	told := requireFailure(t, asked, errors.KindAuthorization, errors.CodeApprovalRequired)
	require.False(t, asked.Waiting, "the model must hear of it")
	require.Contains(t, told.Message, lost.Operation)
	require.NotContains(t, told.Message, "first wording")
	request := r.request(asked)
	require.Equal(t, sideeffect.Approval, request.Consent)
	require.Equal(t, []string{lost.Operation}, request.Earlier)
	require.Contains(t, request.Causes[0], "first wording")
	require.NotContains(t, request.Causes[0], "4711}")

	require.NoError(t, errOf(r.Grant(t.Context(), chief(), asked.Approval, 5, time.Hour)))
	require.Equal(t, asked.Text(), k.send("2", "pay", `{"draft":"second wording"}`).Text(), "the turn keeps its answer")
	require.Equal(t, "approval_required", k.turn("3", "pay:third"), "no grant covers it")
	r.requireCounts(1, 1)
	requireReceipt(t, k.send("4", "pay", `{"draft":"second wording"}`), 2, false)
}

func TestAnApprovalCoversOnlyTheOperationsThatItShowed(t *testing.T) {
	r := newRig(t, sideeffect.Irreversible)
	k := r.talk()
	first, second := k.send("1", "pay", draftA), k.send("2", "pay", `{"draft":"b"}`)
	r.approve(first)
	r.approve(second)
	r.will(paysUnheard)
	lost := k.send("1", "pay", draftA)

	again := k.send("2", "pay", `{"draft":"b"}`)
	require.True(t, again.Waiting, "the tool's own rule is a cause too")
	require.Equal(t, []string{lost.Operation}, r.request(again).Earlier)
	r.approve(again)
	requireReceipt(t, k.send("2", "pay", `{"draft":"b"}`), 2, false)
}

func TestADoubtLastsUntilAReleaseOrForADayAfterItIsDone(t *testing.T) {
	for name, c := range map[string]struct {
		outcome idempotency.State
		after   time.Duration
		want    string
	}{
		"unknown for a month": {idempotency.Unknown, 30 * day, "approval_required"},
		"released":            {idempotency.Released, 0, "ok"},
		"done just now":       {idempotency.Done, day - time.Second, "approval_required"},
		"done a day ago":      {idempotency.Done, day, "ok"},
	} {
		bubble(t, name, func(t *testing.T) {
			r := newRig(t, sideeffect.Irreversible, unapproved, func(r *rig, _ *spec) { r.config.Retention = time.Minute })
			r.will(fails(errDropped()))
			id := r.talk().send("1", "pay", draftA).Operation
			if c.outcome != idempotency.Unknown {
				require.NoError(t, r.Resolve(t.Context(), chief(), id, toolcontract.Resolution{Outcome: c.outcome, Attempt: r.record(id).Attempt}))
			}
			time.Sleep(c.after)
			r.sweep()
			require.Equal(t, c.want, r.talk().turn("2", "pay:b"))
		})
	}
}

func TestWorkThatGoesOnIsInDoubtOnlyOnceItsLeaseLapsesOrItsTurnEnds(t *testing.T) {
	calls := []contract.Call{{Name: "pay", Arguments: []byte(draftA)}}
	bubble(t, "a lapsed lease", func(t *testing.T) {
		var down outage
		r := newRig(t, sideeffect.Irreversible, unapproved, down.install)
		down.begin(writesOutcome)
		r.talk().Execute(t.Context(), "1", calls)
		time.Sleep(time.Hour)
		down.end()
		require.Equal(t, "approval_required", r.talk().turn("2", "pay:b"))
	})
	for name, first := range map[string]plan{"running": after(timeout/2, pays), "underway": fails(contract.ErrUnderway)} {
		bubble(t, name, func(t *testing.T) {
			r := newRig(t, sideeffect.Irreversible, unapproved, idempotent)
			r.will(first)
			go r.talk().Execute(t.Context(), "1", calls)
			synctest.Wait()
			require.Equal(t, "ok", r.talk().turn("2", "pay:b"))
			require.True(t, r.talk().End(t.Context(), "1", calls)[0].Waiting)
			time.Sleep(timeout)
			require.Equal(t, "approval_required", r.talk().turn("3", "pay:c"))
		})
	}
}

func TestTheSameCallNeedsConfirmationForTenMinutes(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Irreversible, unapproved, delegating(payAsChild))
		k := r.talk()
		require.Equal(t, "ok ok", k.turn("1", "pay:a pay:b"))
		time.Sleep(10*time.Minute - time.Second)
		asked := k.send("2", "pay", draftA)
		require.Equal(t, sideeffect.Confirmation, r.request(asked).Consent)
		require.Equal(t, "approval_required", k.turn("3", "task:b"), "whoever calls")
		require.NoError(t, r.Approve(t.Context(), clerk(), asked.Approval))
		require.Equal(t, "ok", k.turn("4", "pay:a"))
		time.Sleep(time.Second)
		require.Equal(t, "ok", k.turn("5", "pay:b"))
		r.requireCounts(4, 4)
	})
}

func TestPossibleRepeatsAskNobodyElsewhere(t *testing.T) {
	repeatable := func(_ *rig, s *spec) { s.Repeatable = true }
	for name, r := range map[string]*rig{
		"repeatable": newRig(t, sideeffect.Irreversible, unapproved, repeatable),
		"reversible": newRig(t, sideeffect.Reversible),
	} {
		r.will(paysUnheard)
		require.Equal(t, "outcome_unknown", r.talk().turn("1", "pay:a"), name)
		require.Equal(t, "ok ok", r.talk().turn("2", "pay:b pay:b"), name)
	}

	r := newRig(t, sideeffect.Irreversible, unapproved)
	r.will(paysUnheard)
	r.talk().turn("1", "pay:a")
	require.NoError(t, r.call(clerk(), "k", `{"draft":"outside"}`).Err)
	for id, caller := range map[string]contract.Caller{"other": clerk(), "c": colleague()} {
		c, err := r.Conversation(id, caller)
		require.NoError(t, err)
		require.Equal(t, "ok", talk{c, t}.turn("1", "pay:b"))
	}
}

func TestAnApproverWhoIsAskedAnywayHearsOfTheCallersDoubts(t *testing.T) {
	r := newRig(t, sideeffect.Irreversible)
	early := r.call(clerk(), "early", `{"draft":"early"}`)
	r.approve(r.pay("k"))
	r.will(paysUnheard)
	lost := r.pay("k")

	require.Equal(t, []string{lost.Operation}, r.request(r.call(clerk(), "late", `{"draft":"late"}`)).Earlier)
	require.Empty(t, r.request(r.call(forAda(clerk()), "late", `{"draft":"hers"}`)).Earlier)
	r.approve(early)
	require.NoError(t, r.call(clerk(), "early", `{"draft":"early"}`).Err, "outside a conversation it is no cause to ask again")
}

func TestAPaymentUnderADelegationThatIsInDoubtIsInDoubtToo(t *testing.T) {
	var fails atomic.Bool
	r := newRig(t, sideeffect.Irreversible, unapproved, delegating(func(ctx context.Context, r *rig, in order) error {
		if err := payAsChild(ctx, r, in); err != nil || fails.Swap(false) {
			return cmp.Or(err, errDropped())
		}
		return r.Execute(ctx, colleague(), contract.Call{Name: "pay", Key: "second", Arguments: []byte(`{"draft":"second"}`)}).Err
	}))
	k := r.talk()
	fails.Store(true)
	require.Equal(t, "outcome_unknown", k.turn("1", "task:a"))
	require.Equal(t, "approval_required", k.turn("2", "task:reworded"))
	require.Equal(t, "approval_required", k.turn("3", "pay:reworded"))
	r.requireCounts(1, 1)
	require.Equal(t, "ok", k.turn("1", "task:a"), "the delegation's own calls have heard")
}

func TestADoubtThatArisesBeforeTheClaimStopsIt(t *testing.T) {
	var r *rig
	var once sync.Once
	r = newRig(t, sideeffect.Irreversible, unapproved, func(_ *rig, s *spec) {
		s.Check = func(_ context.Context, in order) error {
			if in.Draft == "b" {
				once.Do(func() { r.talk().turn("1", "pay:a") })
			}
			return nil
		}
	})
	r.will(paysUnheard)
	require.Equal(t, "approval_required", r.talk().turn("2", "pay:b"))
	r.requireCounts(1, 1)
}

func TestAThousandDifferentPaymentsInParallelAskNobody(t *testing.T) {
	r := newRig(t, sideeffect.Irreversible, unapproved)
	var all sync.WaitGroup
	codes := make([]string, 1000)
	for i := range codes {
		c, err := r.Conversation("batch", forAda(clerk()))
		require.NoError(t, err)
		all.Go(func() { codes[i] = talk{c, t}.turn(strconv.Itoa(i), "pay:"+strconv.Itoa(i)) })
	}
	all.Wait()
	require.Equal(t, []string{"ok"}, slices.Compact(codes))
	r.requireCounts(1000, 1000)
}

func TestPossibleRepeatsAskEvenWhereThePolicyAsksForNothing(t *testing.T) {
	r := newRig(t, sideeffect.Irreversible, func(r *rig, _ *spec) {
		policy := sideeffect.DefaultPolicy()
		policy.Irreversible.Consent = sideeffect.NoConsent
		r.config.Policy = &policy
	})
	k := r.talk()
	r.will(paysUnheard)
	require.Equal(t, "outcome_unknown", k.turn("1", "pay:a"))
	r.approve(k.send("2", "pay", `{"draft":"reworded"}`))
	r.requireCounts(1, 1)
	require.Equal(t, "ok", k.turn("3", "pay:reworded"))
}

func TestAnApprovalDoesNotCoverADoubtBeyondThoseThatItNames(t *testing.T) {
	r := newRig(t, sideeffect.Irreversible, unapproved)
	k := r.talk()
	loseOne := func(draft int) {
		call := fmt.Sprintf(`{"draft":"%d"}`, draft)
		r.will(paysUnheard)
		result := k.send(fmt.Sprint("first ", draft), "pay", call)
		if result.Approval != "" {
			r.approve(result)
			result = k.send(fmt.Sprint("second ", draft), "pay", call)
		}
		requireUnknown(t, result)
	}
	for draft := range 11 {
		loseOne(draft)
	}
	asked := k.send("1", "pay", draftA)
	require.Contains(t, r.request(asked).Causes, "It may also repeat one of 1 more operations.")
	r.approve(asked)

	loseOne(11)
	again := k.send("2", "pay", draftA)
	requireCode(t, errors.CodeApprovalRequired, again.Err)
	require.False(t, again.Waiting, "the model must hear of it")
	r.requireCounts(12, 12)
}

func TestAnAmendmentToAPaymentThatWasJustMadeShowsThatPayment(t *testing.T) {
	r := newRig(t, sideeffect.Irreversible, withControls)
	k := r.talk()
	r.approve(k.send("1", "pay", loweredA))
	made := k.send("1", "pay", loweredA)
	r.amendAndApprove(k.send("2", "pay", draftA))

	require.Equal(t, []string{made.Operation}, r.request(k.send("2", "pay", draftA)).Earlier)
	r.requireCounts(1, 1)
}

func TestARerunIsNoRepeatOfItself(t *testing.T) {
	rule := approval.Requirement{Consent: sideeffect.NoConsent}
	r := newRig(t, sideeffect.Irreversible, idempotent, requiring(&rule))
	k := r.talk()
	r.will(fails(errDropped()), fails(errDropped()))
	require.Equal(t, "outcome_unknown", k.turn("1", "pay:a"))
	require.Equal(t, "outcome_unknown", k.turn("2", "pay:a"))
	r.requireCounts(2, 0)

	rule.Consent = sideeffect.Approval
	require.Empty(t, r.request(k.send("3", "pay", draftA)).Earlier)
}
