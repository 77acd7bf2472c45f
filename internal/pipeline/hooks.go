package pipeline

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/budget"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/access"
	"github.com/toolcontract/toolcontract/internal/consent"
	"github.com/toolcontract/toolcontract/internal/digest"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/spend"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/internal/tool"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// These answer a hook's unclassified error. Only copies of them leave the package.
var (
	forbidden   = errors.Authorization(errors.CodeForbidden, "The caller may not do this.")
	checkFailed = errors.Business(errors.CodeCheckFailed, "A precondition of this call could not be confirmed. Nothing ran.")
	// againstRule does not say that nothing ran, because it may refuse a replay.
	againstRule   = errors.Business(errors.CodeCheckFailed, "A rule of this service does not allow this call.")
	consentFailed = errors.Authorization(errors.CodeConsentFailed, "It could not be established what consent this call needs. Nothing ran.")
	unnamed       = errors.Validation(errors.CodeInvalidArguments, "The arguments do not say which thing to act on.")
	unpriced      = spend.InvalidCharge("It could not be established what this call costs.")
)

// invocation runs the tool's functions with those arguments, until the deadline.
func (c *call) invocation(args *arguments, deadline time.Time) invoke.Invocation {
	return invoke.Invocation{Ctx: c.ctx, Tool: &c.tool.Runnable, Scope: invoke.Scope{Caller: c.caller, Arguments: args.json, Deadline: deadline}}
}

// authorize runs the tool's Authorize, and then Config.Check.
func (c *call) authorize(args *arguments) *errors.Error {
	return c.authorizeBy(c.deadline(), args)
}

func (c *call) authorizeBy(deadline time.Time, args *arguments) *errors.Error {
	hooks := c.invocation(args, deadline)
	if c.tool.Authorize != nil {
		if _, refusal := hooks.Hook(c.tool.Authorize, args.input.Value(), forbidden); refusal != nil {
			return refusal
		}
	}
	if c.CheckAll == nil {
		return nil
	}
	_, refusal := hooks.Hook(c.checkAllHook(args), nil, againstRule)
	return refusal
}

// checkAllHook returns Config.Check as a hook of the call's tool. It gets copies, so it cannot change what runs.
func (c *call) checkAllHook(args *arguments) tool.Func {
	check, t, prepared := c.CheckAll, c.tool, args.json
	return func(ctx context.Context, _ any) (any, error) {
		return nil, check(ctx, contract.CallerFrom(ctx), t.Definition(), bytes.Clone(prepared))
	}
}

// identity returns the digest of the call's Identity, or "" if the tool has none.
func (c *call) identity(hooks invoke.Invocation, args *arguments) (string, *errors.Error) {
	if c.tool.Identity == nil {
		return "", nil
	}
	identity, refusal := hooks.Hook(c.tool.Identity, args.input.Value(), unnamed)
	if refusal != nil {
		return "", refusal
	}
	if identity == "" {
		return "", unnamed.Wrap(nil)
	}
	return digest.IdentityKey(c.caller.Tenant, c.tool.StoredName(), identity.(string)), nil
}

// check runs the checks that narrowing added, the narrowest first, and then the tool's own.
func (c *call) check(hooks invoke.Invocation, args *arguments) *errors.Error {
	for n := c.tool.Narrowing; n != nil; n = n.Parent.Narrowing {
		if n.Check == nil {
			continue
		}
		if _, refusal := hooks.Hook(n.Check, slices.Clone(args.json), checkFailed); refusal != nil {
			return c.escalated(refusal)
		}
	}
	if c.tool.Check == nil {
		return nil
	}
	_, refusal := hooks.Hook(c.tool.Check, args.input.Value(), checkFailed)
	return refusal
}

// escalated adds a narrowed tool's word on where harder cases go.
func (c *call) escalated(refusal *errors.Error) *errors.Error {
	n := c.tool.Narrowing
	if n == nil || n.Escalation == "" || refusal.Kind == errors.KindDependency {
		return refusal
	}
	longer := *refusal
	longer.Message += " " + n.Escalation
	return &longer
}

// ruleNeed returns the consent that the tool's own rule asks for.
func (c *call) ruleNeed(hooks invoke.Invocation, args *arguments) (consent.Need, *errors.Error) {
	rule, refusal := c.requirement(hooks, args)
	switch {
	case refusal != nil:
		return consent.Need{}, refusal
	case !rule.Consent.Valid():
		return consent.Need{}, consentFailed.Wrap(errors.New("the tool's Consent or Require returned no level of consent: to ask nobody, return sideeffect.NoConsent"))
	case rule.Approvers < 0, rule.Approvers > 1 && rule.Consent == sideeffect.NoConsent:
		return consent.Need{}, consentFailed.Wrap(fmt.Errorf("the tool's Consent or Require returned %s, of %d approvers", rule.Consent, rule.Approvers))
	}
	return consent.RuleNeed(rule), nil
}

// requirement asks Consent or Require, and goes by the policy if the tool has neither.
func (c *call) requirement(hooks invoke.Invocation, args *arguments) (rule approval.Requirement, _ *errors.Error) {
	switch t := c.tool; {
	case t.Consent != nil:
		level, refusal := hooks.Hook(t.Consent, args.input.Value(), consentFailed)
		rule.Consent, _ = level.(sideeffect.Consent)
		return rule, refusal
	case t.Require != nil:
		required, refusal := hooks.Hook(t.Require, args.input.Value(), consentFailed)
		rule, _ = required.(approval.Requirement)
		return rule, refusal
	default:
		return approval.Requirement{Consent: t.Controls.Consent}, nil
	}
}

// reserve returns what the call takes from each budget.
func (c *call) reserve(hooks invoke.Invocation, args *arguments, payer spend.Payer) ([]spend.Reservation, *errors.Error) {
	if c.tool.Charges == nil {
		return nil, nil
	}
	charges, refusal := hooks.Hook(c.tool.Charges, args.input.Value(), unpriced)
	if refusal != nil {
		return nil, refusal
	}
	return c.Budgets.Reserve(charges.([]budget.Charge), payer)
}

// describe returns the call as a request, without what it needs. intent is that of the arguments.
func (c *call) describe(hooks invoke.Invocation, args *arguments, intent, identity string) (store.Request, *errors.Error) {
	if c.caller.ID == "" {
		return store.Request{}, access.MissingID() // Without one, "someone else" has no meaning.
	}
	text, refusal := c.description(hooks, args)
	if refusal != nil {
		return store.Request{}, refusal
	}
	return store.Request{
		Intent: intent, Tool: c.tool.StoredName(), Arguments: bytes.Clone(args.json), Description: text,
		Tenant: c.caller.Tenant, CallerID: c.caller.ID, Role: c.caller.Role, Subject: c.caller.Subject, Conversation: c.inherited.Root.Conversation,
		RequestCall: store.RequestCall{
			Called: c.tool.Name, Scopes: slices.Clone(c.caller.Scopes), Identity: identity,
			ConversationKey: c.conversationKey(), Secrets: c.secrets(args.secrets),
		},
	}, nil
}

// description returns the text that an approver is shown.
func (c *call) description(hooks invoke.Invocation, args *arguments) (string, *errors.Error) {
	t := c.tool
	if t.Describe == nil {
		canonical, refusal := args.canonical()
		return t.StoredName() + " " + string(safetext.MaskJSON(canonical, c.secrets(args.secrets))), refusal
	}
	text, refusal := hooks.Hook(t.Describe, args.input.Value(), consentFailed)
	if refusal != nil {
		return "", refusal
	}
	if text == "" {
		return "", consentFailed.Wrap(errors.New("the tool's Describe returned no text"))
	}
	return text.(string), nil
}
