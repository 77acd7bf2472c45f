package pipeline

import (
	"context"
	"slices"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/internal/guard"
	"github.com/toolcontract/toolcontract/internal/safetext"
)

// startObserving tells Config.Observe of the call, and returns the function that is to get the result, or nil.
func (c *call) startObserving() (finish func(contract.Result)) {
	if c.Observe == nil {
		return nil
	}
	caller, request := c.caller, c.request
	caller.Scopes = slices.Clone(caller.Scopes)
	var ctx context.Context
	c.observer(func() {
		request.Arguments = c.maskedArguments()
		ctx, finish = c.Observe(c.ctx, caller, request)
	})
	if ctx != nil {
		c.ctx = ctx
	}
	return finish
}

// maskedArguments returns a copy of what the model sent, without its secrets.
func (c *call) maskedArguments() []byte {
	t := c.catalog.Known(c.request.Name)
	switch {
	case t == nil && c.catalog.Secrets != nil:
		// The name may be a slip for that of a tool with secrets.
		return safetext.MaskJSON(nil, c.catalog.Secrets)
	case t != nil && len(t.Secrets) > 0:
		// Only repair brings out a secret inside a quoted object. Arguments that are refused are masked whole.
		prepared, _, _ := t.Prepare(c.request.Arguments, &c.ReadMode)
		return safetext.MaskJSON(prepared, t.Secrets)
	}
	return slices.Clone(c.request.Arguments)
}

func (c *call) finishObserving(finish func(contract.Result), a *Answer) {
	if finish == nil {
		return
	}
	result := a.Result
	secrets := c.secrets(a.secrets)
	switch {
	case a.failure != nil && len(c.masks(a)) > 0:
		result.Err = c.masked(a)
	case a.failure == nil && len(secrets) > 0:
		result.Output = safetext.MaskJSON(result.Output, secrets)
	}
	c.observer(func() { finish(result) })
}

// observer runs f. An observer decides nothing, so its panic is logged and the call goes on.
func (c *call) observer(f func()) {
	err := guard.Do(func() error {
		f()
		return nil
	})
	if err != nil {
		c.Log.ErrorContext(c.ctx, "observer failed", "error", err)
	}
}
