package invoke

import (
	"encoding/json"
	"fmt"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/guard"
	"github.com/toolcontract/toolcontract/internal/json/bind"
)

// Outcome is what became of a run of the handler, or what Reconcile found.
type Outcome struct {
	// State is Done also when the output was invalid.
	State   idempotency.State
	Output  json.RawMessage
	Content []contract.Content
	Err     *errors.Error
	// Abandoned says that the handler is still running.
	Abandoned bool
	// IsFinal says that the handler must not be run again under this attempt.
	IsFinal bool
	// Underway says that State is Unknown because the work goes on.
	Underway bool
	// SpentKey says that the handler called [SpendKey].
	SpentKey bool
	Report
}

// After returns o given whether an earlier run is in doubt. A later failure
// says nothing about that earlier run, so the outcome stays unknown.
func (o Outcome) After(doubt bool) Outcome {
	if doubt && o.State == idempotency.Released {
		o.State = idempotency.Unknown
	}
	return o
}

// Outcome reads what the tool's handler or Reconcile returned.
func (t *Runnable) Outcome(ret Return) Outcome {
	out := t.ownOutcome(ret)
	out.Report, out.SpentKey = ret.Family.Report(), ret.SpentKey
	out.Marked = out.Marked || t.Untrusted
	return out.After(out.HadEffects && t.IsWrite())
}

func (t *Runnable) ownOutcome(ret Return) Outcome {
	if ret.Err != nil && ReadFinding(ret.Err) == IsUnderway {
		return t.underway(ret.Err)
	}
	if ret.Err != nil {
		v := ReadError(ret.Err, t.Classify, t.DefaultClassify)
		if v.NoEffect {
			return Outcome{State: idempotency.Released, Err: v.Err}
		}
		if v.Err == nil {
			v.Err = errors.Unknown(errors.CodeInternalError, "The tool failed unexpectedly.").Wrap(unclassified{ret.Err})
		}
		return Outcome{State: idempotency.Unknown, Err: v.Err}
	}
	output, err := t.encodeOutput(ret)
	if err != nil {
		return Outcome{State: idempotency.Done, Err: t.InvalidOutput().Wrap(err)}
	}
	return Outcome{State: idempotency.Done, Output: output, Content: ret.Content}
}

func (t *Runnable) underway(cause error) Outcome {
	if !t.CanBeUnderway() {
		return Outcome{State: idempotency.Unknown, Err: errors.Unknown(errors.CodeInternalError, "The tool failed unexpectedly.").
			Wrap(fmt.Errorf("ErrUnderway needs a write that has Reconcile or is Idempotent, and is not Atomic: %w", cause))}
	}
	out := Outcome{State: idempotency.Unknown, Underway: true, Err: Underway()}
	if told, ok := errors.AsType[*errors.Error](cause); ok && told != nil {
		out.Err.RetryAfter = max(told.RetryAfter, 0)
	}
	return out
}

// Underway reports a write that has begun and will finish later.
func Underway() *errors.Error {
	return WithNext(errors.Unknown(errors.CodeUnderway,
		"The work has begun and is not finished. Do not start it another way. Send the same call again later for its result."), errors.NextWait)
}

// unclassified tells the reader of the log how to give an error a kind.
type unclassified struct{ error }

func (u unclassified) Error() string {
	if _, panicked := u.error.(*guard.Panic); panicked { //nolint:errorlint // Call does not wrap it.
		return u.error.Error()
	}
	return fmt.Sprintf("%v (this error has no kind: see Spec.Classify)", u.error)
}

func (u unclassified) Unwrap() error { return u.error }

func (t *Runnable) encodeOutput(ret Return) (output []byte, err error) {
	defer func() {
		if v := recover(); v != nil { // The output type's own marshaler.
			err = guard.Recovered(v)
		}
	}()
	if ret.ContentFault != nil {
		return nil, ret.ContentFault
	}
	if output, err = bind.Encode(ret.Value); err != nil {
		return nil, err
	}
	refusal := t.Output.Validate(output, t.OutputLimits)
	if refusal == nil {
		return output, nil
	}
	// As text, so that errors.Is and errors.As find no validation error in the result.
	return nil, fmt.Errorf("the output breaks its schema: %s", refusal.Error())
}

// Failure returns what the caller is told of an outcome, or nil for a success.
func (t *Runnable) Failure(out Outcome) *errors.Error {
	switch {
	case out.Err == nil:
		return nil
	case !t.IsWrite() && out.Err.Kind == errors.KindUnknown && out.Err.Next == "":
		return WithNext(out.Err, errors.NextRetryLater)
	case !t.IsWrite() || out.State != idempotency.Unknown || out.Underway:
		return out.Err
	case out.Err.Kind == errors.KindUnknown && out.Err.Code != errors.CodeInternalError:
		return WithNext(out.Err, errors.NextDoNotRetry)
	default:
		return OutcomeUnknown(out.Err)
	}
}

// WithNext returns a copy of err with another next step.
func WithNext(err *errors.Error, next errors.Next) *errors.Error {
	c := *err
	c.Next = next
	return &c
}

// Crashed reports a panic from before any effect.
func Crashed(cause error) *errors.Error {
	// The same call would meet the same bug.
	return WithNext(errors.Dependency(errors.CodeInternalError, "The call failed unexpectedly. Nothing changed.").Wrap(cause), errors.NextDoNotRetry)
}

// OutcomeUnknown reports a write that may have had its effect. The cause may be nil.
func OutcomeUnknown(cause error) *errors.Error {
	err := errors.Unknown(errors.CodeOutcomeUnknown,
		"The operation may or may not have taken effect. Do not attempt it another way or with other arguments. Tell the user that it is being checked.")
	if cause == nil {
		return err
	}
	return err.Wrap(doubtful{cause})
}

// doubtful is the cause of an unknown outcome. It matches what its error
// matches, except a kind or ErrNotApplied, which would promise that nothing changed.
type doubtful struct{ err error }

func (d doubtful) Error() string { return ErrorText(d.err) }

func (d doubtful) Is(target error) bool {
	_, classified := errors.AsType[*errors.Error](target)
	return !classified && !errors.Is(target, contract.ErrNotApplied) && errors.Is(d.err, target)
}

func (d doubtful) As(target any) bool {
	_, classified := target.(**errors.Error)
	return !classified && errors.As(d.err, target)
}

// InvalidOutput reports an output that cannot be given to the caller.
func (t *Runnable) InvalidOutput() *errors.Error {
	if t.IsWrite() {
		return errors.Unknown(errors.CodeInvalidOutput, "The effect happened, but there is no valid result to show for it. Do not repeat the call.")
	}
	err := errors.Unknown(errors.CodeInvalidOutput, "The tool gave a result that does not fit its schema. Nothing changed.")
	if t.Root().Imported { // A server that disagrees with its own schema will do so again.
		err.Next = errors.NextDoNotRetry
	}
	return err
}
