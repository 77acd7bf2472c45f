package run

import (
	"github.com/toolcontract/toolcontract/internal/schema"
	"github.com/toolcontract/toolcontract/internal/tool"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// Tool is a tool's contract, together with what one Executor adds to it.
type Tool struct {
	*tool.Tool
	// Base is the tool that this one was first narrowed from, or else itself.
	Base     *Tool
	Controls sideeffect.Controls
	// Gate is shared with Base.
	Gate *Gate
	// DefaultClassify is asked about errors that the tool's own Classify passed.
	DefaultClassify Classifier
	OutputLimits    *schema.Limits
	// BudgetsAsk says that one of the Executor's budgets has Over.
	BudgetsAsk bool
}

// HasChecks reports whether the tool or a narrowing of it may refuse a call in Check.
func (t *Tool) HasChecks() bool { return t.Check != nil || t.Narrowing != nil }

// MayNeedConsent reports whether any call of the tool can need a person's consent.
func (t *Tool) MayNeedConsent() bool {
	return t.Consent != nil || t.Controls.Consent != sideeffect.NoConsent || t.Require != nil || len(t.Targets) > 0 || t.Charges != nil && t.BudgetsAsk
}

// isPlainRead reports whether nothing at all happens between the tool's checks and its handler.
func (t *Tool) isPlainRead() bool {
	return !t.IsWrite() && !t.MayNeedConsent() && t.Charges == nil && t.Gate == nil && t.Narrowing == nil && !t.Controls.LogBefore
}
