package toolcontract_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func TestHowAHandlerEndsDecidesKindAndRecord(t *testing.T) {
	const (
		released, unknown, done = idempotency.Released, idempotency.Unknown, idempotency.Done
		lost                    = errors.KindUnknown
	)
	wrapping := func(errs ...error) error { return errors.Dependency("c", "m").Wrap(errors.Join(errs...)) }
	heeds := func(ctx context.Context, _ *rig) (receipt, error) { <-ctx.Done(); return receipt{}, ctx.Err() }
	for name, c := range map[string]struct {
		plan        plan
		read, write errors.Kind
		state       idempotency.State
	}{
		"validation":             {fails(errors.Validation("c", "m")), errors.KindValidation, errors.KindValidation, released},
		"authorization":          {fails(errors.Authorization("c", "m")), errors.KindAuthorization, errors.KindAuthorization, released},
		"business, wrapped":      {fails(fmt.Errorf("hunter2: %w", errRefused())), errors.KindBusiness, errors.KindBusiness, released},
		"conflict":               {fails(errors.Conflict("c", "m")), errors.KindConflict, errors.KindConflict, released},
		"not applied":            {fails(errNotSent()), errors.KindDependency, errors.KindDependency, released},
		"bare not applied":       {fails(contract.ErrNotApplied), errors.KindDependency, errors.KindDependency, released},
		"dependency":             {fails(errDropped()), errors.KindDependency, lost, unknown},
		"timeout, heeded":        {heeds, errors.KindDependency, lost, unknown},
		"timeout, ignored":       {after(time.Hour, pays), errors.KindDependency, lost, unknown},
		"cancellation":           {fails(context.Canceled), errors.KindDependency, lost, unknown},
		"refusal and timeout":    {fails(errors.Join(errRefused(), context.DeadlineExceeded)), errors.KindDependency, lost, unknown},
		"not sent and dropped":   {fails(errors.Join(errNotSent(), errDropped())), errors.KindDependency, lost, unknown},
		"not sent, for a cause":  {fails(wrapping(errors.New("refused"), contract.ErrNotApplied)), errors.KindDependency, errors.KindDependency, released},
		"timeout, then not sent": {fails(wrapping(context.DeadlineExceeded, contract.ErrNotApplied)), errors.KindDependency, lost, unknown},
		"dropped, then not sent": {fails(wrapping(errDropped(), errNotSent())), errors.KindDependency, lost, unknown},
		"socket timeout":         {fails(os.ErrDeadlineExceeded), errors.KindDependency, lost, unknown},
		"foreign typed nil":      {fails((*os.PathError)(nil)), lost, lost, unknown},
		"refusal and unclear":    {fails(errors.Join(errRefused(), errors.New("hunter2"))), lost, lost, unknown},
		"unknown":                {fails(errors.Unknown("c", "m").Wrap(errors.New("hunter2"))), lost, lost, unknown},
		"unknown, not applied":   {fails(errors.Unknown("c", "m").Wrap(contract.ErrNotApplied)), lost, lost, unknown},
		"unclassified":           {fails(errors.New("hunter2")), lost, lost, unknown},
		"invented kind":          {fails(&errors.Error{Kind: "odd", Message: "hunter2"}), lost, lost, unknown},
		"typed nil":              {fails((*errors.Error)(nil)), lost, lost, unknown},
		"panic":                  {func(context.Context, *rig) (receipt, error) { panic("hunter2") }, lost, lost, unknown},
		"panic with a refusal":   {func(context.Context, *rig) (receipt, error) { panic(errRefused()) }, lost, lost, unknown},
		"goexit":                 {func(context.Context, *rig) (r receipt, _ error) { runtime.Goexit(); return }, lost, lost, unknown},
		"invalid output":         {fails(nil), lost, lost, done},
	} {
		bubble(t, name, func(t *testing.T) {
			run := func(effect sideeffect.Class, want errors.Kind) (*rig, contract.Result, errors.Next) {
				r, began := newRig(t, effect), time.Now()
				r.will(c.plan)
				result := r.pay("k")
				require.LessOrEqual(t, time.Since(began), timeout)
				require.Error(t, result.Err)
				require.NotContains(t, result.Text()+result.Err.Error(), "hunter2")
				return r, result, requireFailure(t, result, want, errors.CodeOf(result.Err)).Next
			}
			_, result, next := run(sideeffect.ReadOnly, c.read)
			require.Empty(t, result.Operation)
			if c.read == lost {
				require.Equal(t, errors.NextRetryLater, next, "a read is safe to call again")
			}

			r, result, next := run(sideeffect.Reversible, c.write)
			r.requireState(result.Operation, c.state)
			if c.write == lost {
				require.Equal(t, errors.NextDoNotRetry, next)
				require.Equal(t, lost, errors.KindOf(r.pay("k").Err))
				require.Equal(t, lost, errors.KindOf(r.pay("new").Err))
				r.requireCounts(1, 0)
			}
		})
	}
}

func TestInvalidOutputOfAWriteSaysThatTheEffectHappened(t *testing.T) {
	r := newRig(t, sideeffect.Reversible)
	r.will(fails(nil))
	require.Contains(t, requireFailure(t, r.pay("k"), errors.KindUnknown, "invalid_output").Message, "effect happened")
	require.Contains(t, r.log.String(), "/number")
}

func TestAnUnknownOutcomeMatchesItsCauseAndNoPromise(t *testing.T) {
	r := newRig(t, sideeffect.Reversible, idempotent)
	cause := &os.PathError{Op: "write", Err: os.ErrClosed}
	r.will(fails(errors.Dependency("c", "m").Wrap(cause)), fails(errNotSent()))
	first, rerun := r.pay("k"), r.pay("k")
	require.ErrorIs(t, first.Err, os.ErrClosed)
	require.ErrorAs(t, first.Err, &cause)
	requireUnknown(t, rerun)
	require.NotErrorIs(t, rerun.Err, contract.ErrNotApplied)
	require.NotErrorIs(t, rerun.Err, &errors.Error{Kind: errors.KindDependency})
}

func TestUnclassifiedTextAndPanicsGoToTheLog(t *testing.T) {
	for _, effect := range []sideeffect.Class{sideeffect.ReadOnly, sideeffect.Reversible} {
		r := newRig(t, effect)
		r.will(fails(errors.New("disk on fire")), func(context.Context, *rig) (receipt, error) { panic("boom") })
		r.call(clerk(), "", `{"draft":"a"}`)
		r.call(clerk(), "", `{"draft":"b"}`)
		for _, text := range []string{"disk on fire (this error has no kind: see Spec.Classify)", "boom", "outcomes_test.go"} {
			require.Contains(t, r.log.String(), text)
		}
	}
}

func TestClassifiersGiveForeignErrorsAKind(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Reversible, func(r *rig, s *spec) {
			s.Classify = func(err error) *errors.Error {
				if errors.Is(err, sql.ErrNoRows) {
					return errors.Business("no_draft", "There is no such draft.")
				}
				return nil
			}
			r.config.Classify = func(error) *errors.Error { return errors.Conflict("anything_else", "m") }
		})
		r.will(fails(fmt.Errorf("query: %w", sql.ErrNoRows)), fails(sql.ErrTxDone), fails(errRefused()), fails(context.DeadlineExceeded))
		result := r.pay("")
		requireFailure(t, result, errors.KindBusiness, "no_draft")
		require.ErrorIs(t, result.Err, sql.ErrNoRows)
		requireFailure(t, r.pay(""), errors.KindConflict, "anything_else")
		requireFailure(t, r.pay(""), errors.KindBusiness, "insufficient_funds")
		requireUnknown(t, r.pay(""))
	})
}

func TestACancelledCallerLeavesAtOnceAndTheOutcomeIsRecorded(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		r := newRig(t, sideeffect.Reversible)
		r.will(after(5*time.Second, pays))
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		call, began := contract.Call{Name: "pay", Arguments: []byte(draftA), Key: "k"}, time.Now()
		requireUnknown(t, r.Execute(ctx, clerk(), call))
		require.Equal(t, time.Second, time.Since(began))
		time.Sleep(timeout)
		requireReceipt(t, r.pay("k"), 1, true)

		call.Arguments, call.Key = []byte(`{"draft":"b"}`), "other"
		requireFailure(t, r.Execute(ctx, clerk(), call), errors.KindDependency, "cancelled")
		r.requireCounts(1, 1)
	})
}

func TestHandlersContextCarriesTheCallAndEndsWithIt(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		type hostKey struct{}
		var kept context.Context
		var reports []contract.Progress
		r := newRig(t, sideeffect.Reversible, func(_ *rig, s *spec) { s.Timeout = 0 })
		r.will(func(ctx context.Context, r *rig) (receipt, error) {
			kept = ctx
			contract.ReportProgress(ctx, contract.Progress{Done: 1, Total: 2})
			return pays(ctx, r)
		})
		ctx := contract.WithProgress(context.WithValue(t.Context(), hostKey{}, "host"), func(p contract.Progress) { reports = append(reports, p) })
		result := r.Execute(ctx, clerk(), contract.Call{Name: "pay", Arguments: []byte(draftA)})

		deadline, _ := kept.Deadline()
		require.Equal(t, time.Minute, time.Until(deadline))
		require.Equal(t, clerk(), contract.CallerFrom(kept))
		require.Equal(t, result.Operation, contract.OperationFrom(kept))
		require.Equal(t, "host", kept.Value(hostKey{}))
		require.ErrorIs(t, kept.Err(), context.Canceled)
		contract.ReportProgress(kept, contract.Progress{Done: 2})
		require.Equal(t, []contract.Progress{{Done: 1, Total: 2}}, reports)
	})
}

func TestContentIsReplayedAndDroppedOnFailure(t *testing.T) {
	content := []contract.Content{contract.Text("Paid."), contract.Image("image/png", []byte{0, 255}), contract.Link("bank://1", "receipt")}
	attaches := func(p plan, content ...contract.Content) plan {
		return func(ctx context.Context, r *rig) (receipt, error) { contract.Attach(ctx, content...); return p(ctx, r) }
	}
	r := newRig(t, sideeffect.Reversible)
	r.will(attaches(fails(errRefused()), content...), attaches(pays, content...), attaches(pays, contract.Audio("", nil)))
	require.Empty(t, r.pay("k").Content)
	require.Equal(t, content, r.pay("k").Content)
	replay := r.pay("k")
	require.Equal(t, content, replay.Content)
	require.Equal(t, "{\"number\":1}\n\nPaid.\n\nLink: receipt <bank://1>\n\nNote: this is the replayed result of an earlier call. Nothing ran again.", replay.Text())
	requireFailure(t, r.pay("new"), errors.KindUnknown, "invalid_output")
}

func TestLongTextIsCutAndStaysASuccess(t *testing.T) {
	r := newRig(t, sideeffect.ReadOnly, func(r *rig, _ *spec) {
		r.config.Tools = append(r.config.Tools, contract.MustNew(contract.Spec[struct{}, string]{
			Name: "long", Effect: sideeffect.ReadOnly,
			Handler: func(context.Context, struct{}) (string, error) { return strings.Repeat("é", 3<<20), nil },
		}))
	})
	result := r.Execute(t.Context(), clerk(), contract.Call{Name: "long"})
	require.NoError(t, result.Err)
	require.Len(t, result.Output, 6<<20+2)
	require.InDelta(t, 100<<10-5, len(result.Text()), 5)
	require.True(t, json.Valid([]byte(result.Text())))
	require.Regexp(t, `^{"_cut":"the call succeeded.*é…"}$`, result.Text())

	r.will(fails(errors.Business("wordy", strings.Repeat("<\n", 1<<20))))
	require.LessOrEqual(t, len(r.pay("").Text()), 4<<10)
}
