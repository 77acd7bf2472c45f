package schema

import (
	"fmt"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/json/scan"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/schema/check"
)

const (
	codeInvalid  = "invalid_arguments"
	codeTooLarge = "too_large"
)

// refuser words the refusals of a document.
type refuser struct {
	limits    *Limits
	arguments bool
}

// refusal completes a sentence that starts with "The document is".
func (f refuser) refusal(code, predicate string, violations []errors.Violation, omitted int) *errors.Error {
	subject := "The document is "
	if f.arguments {
		subject = "The arguments are "
	}
	e := errors.Validation(code, subject+predicate)
	e.Violations, e.Omitted = violations, omitted
	return safetext.CutError(e, f.limits.Violations, f.limits.ErrorBytes)
}

func (f refuser) misfit(violations []errors.Violation, omitted int) *errors.Error {
	return f.refusal(codeInvalid, "not what the schema asks for.", violations, omitted)
}

func (f refuser) size() *errors.Error {
	return f.refusal(codeTooLarge, fmt.Sprintf("larger than the limit of %d bytes.", f.limits.DocumentBytes), nil, 0)
}

// text refuses a fault in the JSON at the pointer within.
func (f refuser) text(fault *scan.Fault, within string) *errors.Error {
	violations := []errors.Violation{{Pointer: within + fault.Pointer(), Message: fault.Message}}
	if fault.Cause == scan.Limit {
		return f.refusal(codeTooLarge, "past a limit.", violations, 0)
	}
	return f.refusal(codeInvalid, "not valid JSON.", violations, 0)
}

// cost returns nil if nothing ran out.
func (f refuser) cost(spent check.Spent) *errors.Error {
	switch spent {
	case check.SpentWork:
		return f.refusal(codeTooLarge, "too much work to check against this schema. Send less, or nest it less deeply.", nil, 0)
	case check.SpentTime:
		return f.refusal(codeTooLarge, fmt.Sprintf("too slow to match against the schema's patterns: the limit is %v. Send shorter strings that fit them.", f.limits.PatternTime), nil, 0)
	}
	return nil
}
