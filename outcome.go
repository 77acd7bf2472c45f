package toolcontract

import (
	"encoding/json"
	"fmt"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/json/bind"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/run"
)

// outcome is what a run of the handler came to.
type outcome struct {
	// state is Done also when the output was invalid.
	state   idempotency.State
	output  json.RawMessage
	content []contract.Content
	err     *errors.Error
	// abandoned says that the handler is still running.
	abandoned bool
}

// after returns o given whether an earlier run is in doubt, which a later
// failure does nothing to settle.
func (o outcome) after(doubt bool) outcome {
	if doubt && o.state == idempotency.Released {
		o.state = idempotency.Unknown
	}
	return o
}

// stored returns what a record keeps of an outcome. Of an error that is the
// kind and code alone, because its text may hold secrets.
func (o outcome) stored() operation.Outcome {
	stored := operation.Outcome{State: o.state, Output: o.output}
	if len(o.content) > 0 {
		stored.Content, _ = json.Marshal(o.content) // Strings and bytes always marshal.
	}
	if o.err != nil {
		stored.Note = string(o.err.Kind) + ": " + o.err.Code
	}
	return stored
}

// judge reads what the handler or Reconcile returned.
func (e *Executor) judge(t *entry, ret run.Return) outcome {
	if ret.Err != nil {
		v := run.ReadError(ret.Err, t.Classify, e.classify)
		if v.NoEffect {
			return outcome{state: idempotency.Released, err: v.Err}
		}
		if v.Err == nil {
			v.Err = errors.Unknown("internal_error", "The tool failed unexpectedly.").Wrap(unclassified{ret.Err})
		}
		return outcome{state: idempotency.Unknown, err: v.Err}
	}
	output, err := e.encodeOutput(t, ret)
	if err != nil {
		return outcome{state: idempotency.Done, err: invalidOutput(t).Wrap(err)}
	}
	return outcome{state: idempotency.Done, output: output, content: ret.Content}
}

// unclassified tells the reader of the log how to give an error a kind.
type unclassified struct{ error }

func (u unclassified) Error() string {
	if _, panicked := u.error.(*run.Panic); panicked { //nolint:errorlint // Run does not wrap it.
		return u.error.Error()
	}
	return fmt.Sprintf("%v (this error has no kind: see Spec.Classify)", u.error)
}

func (u unclassified) Unwrap() error { return u.error }

func (e *Executor) encodeOutput(t *entry, ret run.Return) (output []byte, err error) {
	defer func() {
		if v := recover(); v != nil { // The output type's own marshaler.
			err = run.Recovered(v)
		}
	}()
	if ret.ContentFault != nil {
		return nil, ret.ContentFault
	}
	if output, err = bind.Encode(ret.Value); err != nil {
		return nil, err
	}
	refusal := t.Output.Validate(output, &e.outputLimits)
	if refusal == nil {
		return output, nil
	}
	// As text, so that errors.Is and errors.As find no validation error in the result.
	return nil, fmt.Errorf("the output breaks its schema: %s", refusal.Error())
}

// take makes the handler's outcome the call's answer.
func (c *call) take(out outcome) *errors.Error {
	switch {
	case out.err == nil:
		c.result.Output, c.result.Content = out.output, out.content
		return nil
	case !c.tool.IsWrite() && out.err.Kind == errors.KindUnknown && out.err.Next == "":
		return withNext(out.err, errors.NextRetryLater)
	case !c.tool.IsWrite() || out.state != idempotency.Unknown:
		return out.err
	case out.err.Kind == errors.KindUnknown && out.err.Code != "internal_error":
		return withNext(out.err, errors.NextDoNotRetry)
	default:
		return outcomeUnknown(out.err)
	}
}

func outcomeUnknown(cause error) *errors.Error {
	err := errors.Unknown("outcome_unknown",
		"The operation may or may not have taken effect. Do not attempt it another way or with other arguments. Tell the user that it is being checked.")
	if cause == nil {
		return err
	}
	return err.Wrap(doubtful{cause})
}

// doubtful is the cause of an unknown outcome. It matches what its error
// matches, except a kind or ErrNotApplied, which would promise that nothing changed.
type doubtful struct{ err error }

func (d doubtful) Error() string { return run.ErrorText(d.err) }

func (d doubtful) Is(target error) bool {
	_, classified := errors.AsType[*errors.Error](target)
	return !classified && !errors.Is(target, contract.ErrNotApplied) && errors.Is(d.err, target)
}

func (d doubtful) As(target any) bool {
	_, classified := target.(**errors.Error)
	return !classified && errors.As(d.err, target)
}

func invalidOutput(t *entry) *errors.Error {
	if t.IsWrite() {
		return errors.Unknown("invalid_output", "The effect happened, but there is no valid result to show for it. Do not repeat the call.")
	}
	return errors.Unknown("invalid_output", "The tool gave a result that does not fit its schema. Nothing changed.")
}
