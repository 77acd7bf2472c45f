package conform

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/guard"
	"github.com/toolcontract/toolcontract/internal/invoke"
)

// The judges in this file each read one call. They return a fault, if there is
// one, and whether the call put their rule to the test.

func judgePanic(o *observation) (fault string, tested bool) {
	for _, r := range o.ran("") {
		if panicked(r) {
			return fmt.Sprintf("%s ended in a %v", r.name, r.err), true
		}
	}
	return "", o.reached()
}

func panicked(r handlerRun) bool {
	_, is := r.err.(*guard.Panic) //nolint:errorlint // One that is wrapped was recovered by the tool.
	return is
}

func judgeClassified(o *observation) (fault string, tested bool) {
	for _, r := range o.ran("") {
		// Any error of Authorize means no, and no one waits for a cancelled call's.
		if r.err == nil || r.cancelled || panicked(r) || r.name == authorizeName || o.trial.verdict(r).Err != nil {
			continue
		}
		if errors.Is(r.err, contract.ErrUnderway) && o.trial.original.CanBeUnderway() {
			continue
		}
		if e, ok := r.err.(*errors.Error); ok && e == nil { //nolint:errorlint // The value itself is the fault.
			return r.name + " returned a nil *errors.Error, which is not a nil error", true
		}
		return fmt.Sprintf("%s returned an error of no kind: %s", r.name, invoke.ErrorText(r.err)), true
	}
	return "", o.reached()
}

func judgeOutput(o *observation) (fault string, tested bool) {
	if !slices.ContainsFunc(o.ran(handlerName), func(r handlerRun) bool { return r.err == nil }) {
		return "", false
	}
	if errors.CodeOf(o.result.Err) == "invalid_output" {
		return invoke.ErrorText(errors.Unwrap(o.result.Err)), true
	}
	return "", true
}

func judgeInvalid(o *observation) (fault string, tested bool) {
	if runs := o.ran(""); len(runs) > 0 {
		return runs[len(runs)-1].name + " was given arguments that break the schema", true
	}
	return "", o.trial != nil
}

// judgeExample does not blame a refusal that another state or caller would not get.
func judgeExample(o *observation) (fault string, tested bool) {
	if errors.Is(o.unmade, errMisfit) || slices.ContainsFunc(o.ran(""), func(r handlerRun) bool { return r.cancelled }) {
		return "", false
	}
	if kind := errors.KindOf(o.result.Err); kind == errors.KindValidation || kind == errors.KindUnknown && !o.result.Waiting {
		return "the example ended with " + invoke.ErrorText(o.result.Err), true
	}
	return "", o.succeeded()
}

func judgeContext(o *observation) (fault string, tested bool) {
	if name := o.hung(); name != "" {
		return fmt.Sprintf("%s was still running %s after its context ended", name, o.trial.grace()), true
	}
	return "", o.reached()
}

func judgeApproval(o *observation) (fault string, tested bool) {
	if o.approved && o.result.Approval != "" {
		return "the approved call was sent again and needed a new approval, so Describe, Consent or Require gave another answer", true
	}
	return "", o.approved
}

func judgeCharges(o *observation) (fault string, tested bool) {
	if errors.CodeOf(o.result.Err) == errors.CodeInvalidCharge {
		return o.result.Err.Error(), true
	}
	return "", len(o.ran(chargesName)) > 0
}

func judgeReadOnly(o *observation) (fault string, tested bool) {
	return o.change, o.seen && o.succeeded()
}

func judgeHooks(o *observation) (fault string, tested bool) {
	if o.early != "" {
		return "before any handler ran, " + o.early, true
	}
	return "", o.seen && o.reached() && !o.trial.blind()
}

func judgeFailure(o *observation) (fault string, tested bool) {
	refused := slices.ContainsFunc(o.ran(""), func(r handlerRun) bool { return r.err != nil })
	if kind := cmp.Or(errors.KindOf(o.result.Err), errors.KindUnknown); !o.seen || !refused || kind == errors.KindUnknown {
		return "", false
	}
	if o.change != "" {
		return fmt.Sprintf("the call %s, but %s", ending(o.result), o.change), true
	}
	return "", !o.trial.blind()
}
