package catalog

import (
	"slices"
	"time"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/tool"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// Tool is a tool's contract, together with what one Executor adds to it.
type Tool struct {
	invoke.Runnable
	// Base is the tool that this one was first narrowed from, or else itself.
	Base     *Tool
	Controls sideeffect.Controls
	// budgetsAsk says that one of the Executor's budgets has Over.
	budgetsAsk bool
}

// HasChecks reports whether the tool or a narrowing of it may refuse a call in Check.
func (t *Tool) HasChecks() bool { return t.Check != nil || t.Narrowing != nil }

// MayNeedConsent reports whether any call of the tool can need a person's consent.
func (t *Tool) MayNeedConsent() bool {
	hasRule := t.Consent != nil || t.Require != nil || t.Controls.Consent != sideeffect.NoConsent
	return hasRule || len(t.Targets) > 0 || t.Charges != nil && t.budgetsAsk
}

// WatchesRepeats reports whether a call of the tool is compared with the earlier operations of its conversation.
func (t *Tool) WatchesRepeats() bool { return t.Effect == sideeffect.Irreversible && !t.Repeatable }

// IsPlainRead reports whether nothing at all happens between the tool's checks and its handler.
func (t *Tool) IsPlainRead() bool {
	return !t.IsWrite() && !t.MayNeedConsent() && t.Charges == nil && t.Gate == nil && t.Narrowing == nil && !t.Controls.LogBefore
}

// Definition returns the tool as plain data.
func (t *Tool) Definition() contract.Definition {
	if t.Input == nil { // A placeholder has no schemas.
		return contract.Definition{Name: t.Name, Effect: t.Effect, Scopes: slices.Clone(t.Scopes)}
	}
	return (*contract.Tool)(tool.Seal(t.Tool)).Definition()
}

// Placeholder stands for a write that this Executor has never had, so that its
// operations can be waited for and replayed. It has no hooks, and cannot be run.
func Placeholder(name string, scopes []string) *Tool {
	t := &Tool{Controls: sideeffect.Controls{Consent: sideeffect.NoConsent}}
	t.Tool = &tool.Tool{
		Name: name, Effect: sideeffect.Irreversible, Scopes: scopes, Timeout: time.Minute,
		Decode: func([]byte) (any, *errors.Error) { return nil, nil },
	}
	t.Base = t
	return t
}
