package toolcontract

import (
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/json/scan"
	"github.com/toolcontract/toolcontract/internal/operation"
)

func (c *call) prepareArguments() *errors.Error {
	if c.request.Incomplete {
		return errors.Validation("incomplete_call", "The turn was cut off before this call was complete, so it did not run. Send it again, shorter if you can.")
	}
	mode := &c.readMode
	if c.tool.IsWrite() {
		mode = &c.writeMode
	}
	arguments, repairs, err := c.tool.Prepare(c.request.Arguments, mode)
	if err != nil {
		return c.escalated(err)
	}
	for _, r := range repairs {
		c.result.Repairs = append(c.result.Repairs, contract.Repair(r))
	}
	return c.decode(arguments)
}

func (c *call) decode(arguments []byte) (err *errors.Error) {
	c.scope.Arguments = arguments
	c.decoded, err = c.tool.Decode(arguments)
	return err
}

// input returns the arguments for one hook or run of the handler. Each gets its
// own value, unless the type leaves no way to change a shared one.
func (c *call) input() any {
	in := c.decoded
	if in == nil {
		var err *errors.Error
		if in, err = c.tool.Decode(c.scope.Arguments); err != nil {
			panic(err) // The input type's own decoder changed its mind.
		}
	}
	if !c.tool.Flat {
		c.decoded = nil
	}
	return in
}

// digestIntent sets c.intent, and returns the arguments in canonical form.
func (c *call) digestIntent() ([]byte, *errors.Error) {
	canonical, err := scan.AppendCanonical(make([]byte, 0, len(c.scope.Arguments)), c.scope.Arguments)
	if err != nil {
		return nil, errors.Validation("invalid_arguments", "The arguments are not plain JSON.").Wrap(err)
	}
	c.intent = operation.Intent(c.scope.Caller.Tenant, c.scope.Caller.ID, c.tool.root.Name, canonical)
	return canonical, nil
}
