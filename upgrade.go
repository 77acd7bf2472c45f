package toolcontract

import (
	"bytes"
	"slices"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/schema"
)

// followUnmended makes a retry find the record or the approval that was stored
// for it under the tool's unmended schema, whose arguments have another intent.
func (c *call) followUnmended() *errors.Error {
	unmended := c.Tool.Base.Unmended
	if unmended == nil || !c.Tool.IsWrite() && !c.Tool.MayNeedConsent() {
		return nil
	}
	arguments, repairs, refusal := unmended.Prepare(c.Scope.Arguments, &c.executor.readMode)
	if refusal != nil {
		return nil //nolint:nilerr // The call could not be made under that schema, so nothing was stored.
	}
	_, intent, refusal := c.digest(arguments)
	if refusal != nil || bytes.Equal(arguments, c.Scope.Arguments) {
		return refusal
	}
	if known, refusal := c.Knows(intent); !known {
		return refusal
	}
	c.Intent, c.asked = intent, arguments
	// A null that the old arguments lack was never approved or sent, and must not be now.
	if slices.ContainsFunc(repairs, func(r schema.Repair) bool { return r.Dropped }) {
		for _, r := range repairs {
			c.Result.Repairs = append(c.Result.Repairs, contract.Repair(r))
		}
		return c.Decode(arguments)
	}
	return nil
}
