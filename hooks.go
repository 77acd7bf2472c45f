package toolcontract

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/json/scan"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/run"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// These answer a hook's unclassified error. Only copies of them leave the package.
var (
	forbidden   = errors.Authorization(errors.CodeForbidden, "The caller may not do this.")
	checkFailed = errors.Business(errors.CodeCheckFailed, "A precondition of this call could not be confirmed. Nothing ran.")
)

func (c *call) authorize() *errors.Error {
	if c.Tool.Authorize == nil {
		return nil
	}
	return c.Veto(c.Tool.Authorize, forbidden)
}

// Check runs the checks that narrowing added, the narrowest first, and then the tool's own.
func (c *call) Check() *errors.Error {
	if c.changes != nil {
		if err := c.checkAmendment(); err != nil {
			return err
		}
	}
	for n := c.Tool.Narrowing; n != nil; n = n.Parent.Narrowing {
		if n.Check == nil {
			continue
		}
		if _, err := c.Hook(n.Check, slices.Clone(c.Scope.Arguments), checkFailed); err != nil {
			return c.escalated(err)
		}
	}
	if c.Tool.Check == nil {
		return nil
	}
	return c.Veto(c.Tool.Check, checkFailed)
}

// escalated adds a narrowed tool's word on where harder cases go.
func (c *call) escalated(err *errors.Error) *errors.Error {
	n := c.Tool.Narrowing
	if n == nil || n.Escalation == "" || err.Kind == errors.KindDependency {
		return err
	}
	e := *err
	e.Message += " " + n.Escalation
	return &e
}

// identify works out a write's intent and key. A read that may need consent has both too.
func (c *call) identify() *errors.Error {
	caller, t := c.Scope.Caller, c.Tool
	if !t.IsWrite() && !t.MayNeedConsent() {
		return nil
	}
	if err := c.checkStore(); err != nil {
		return err
	}
	canonical, intent, err := c.digest(c.Scope.Arguments)
	if c.Intent = intent; err != nil {
		return err
	}
	if c.request.Key != "" {
		c.CallKey = operation.CallKey(caller, t.Base.Name, c.request.Key)
	}
	if !t.IsWrite() {
		return nil
	}
	if anonymous := caller; caller.Subject != "" {
		anonymous.Subject = ""
		c.WithoutSubject = &operation.Lookup{Intent: operation.Intent(anonymous, t.Base.Name, canonical)}
		if t.Identity == nil && c.request.Key != "" {
			c.WithoutSubject.Key = operation.CallKey(anonymous, t.Base.Name, c.request.Key)
		}
	}
	if t.Identity != nil {
		c.Identity, err = c.identity()
	}
	c.Key = cmp.Or(c.Identity, c.CallKey)
	return err
}

// identity returns the digest of the call's Identity.
func (c *call) identity() (string, *errors.Error) {
	unnamed := errors.Validation(errors.CodeInvalidArguments, "The arguments do not say which thing to act on.")
	identity, err := c.Hook(c.Tool.Identity, c.Input(), unnamed)
	if err != nil || identity == "" {
		return "", cmp.Or(err, unnamed)
	}
	return operation.IdentityKey(c.Scope.Caller.Tenant, c.Tool.Base.Name, identity.(string)), nil
}

// checkStore says why a call that needs the store cannot use it.
func (c *call) checkStore() *errors.Error {
	if run.InsideAtomic(c.Ctx) {
		return operation.InsideAtomic()
	}
	return nil
}

// digest returns arguments in canonical form, and the intent of a call with them.
func (c *call) digest(arguments []byte) (canonical []byte, intent string, _ *errors.Error) {
	canonical, err := scan.AppendCanonical(make([]byte, 0, len(arguments)), arguments)
	if err != nil {
		return nil, "", errors.Validation(errors.CodeInvalidArguments, "The arguments are not plain JSON.").Wrap(err)
	}
	return canonical, operation.Intent(c.Scope.Caller, c.Tool.Base.Name, canonical), nil
}

func consentFailed() *errors.Error {
	return errors.Authorization(errors.CodeConsentFailed, "It could not be established what consent this call needs. Nothing ran.")
}

// Rule returns the consent that the tool's rule and the call's targets ask for.
func (c *call) Rule() (operation.Need, *errors.Error) {
	t, need := c.Tool, operation.Need{Consent: sideeffect.NoConsent}
	if !t.MayNeedConsent() {
		return need, nil
	}
	rule := approval.Requirement{Consent: t.Controls.Consent}
	if t.Consent != nil {
		level, err := c.Hook(t.Consent, c.Input(), consentFailed())
		if err != nil {
			return need, err
		}
		rule.Consent = level.(sideeffect.Consent)
	} else if t.Require != nil {
		required, err := c.Hook(t.Require, c.Input(), consentFailed())
		if err != nil {
			return need, err
		}
		rule = required.(approval.Requirement)
	}
	if !rule.Consent.Valid() {
		return need, consentFailed().Wrap(errors.New("the tool's Consent or Require returned no level of consent: to ask nobody, return sideeffect.NoConsent"))
	}
	if rule.Approvers < 0 || rule.Approvers > 1 && rule.Consent == sideeffect.NoConsent {
		return need, consentFailed().Wrap(fmt.Errorf("the tool's Consent or Require returned %s, of %d approvers", rule.Consent, rule.Approvers))
	}
	if rule.Consent != sideeffect.NoConsent {
		need = need.And(operation.Need{Consent: rule.Consent, Approvers: rule.Approvers, Causes: []operation.Cause{operation.RuleCause(rule.Reason)}})
	}
	return need.And(c.targetNeed()), nil
}

// Describe returns the call as a request, without its level.
func (c *call) Describe() (want store.Request, _ *errors.Error) {
	t, caller := c.Tool, c.Scope.Caller
	if caller.ID == "" { // Without one, "someone else" has no meaning.
		return want, missingID()
	}
	if err := c.checkStore(); err != nil {
		return want, err
	}
	arguments, in := c.Scope.Arguments, c.Input()
	canonical, intent, err := c.digest(arguments)
	if c.Intent = intent; err != nil {
		return want, err
	}
	want.Intent, want.Tool, want.Tenant, want.CallerID = c.Intent, t.Base.Name, caller.Tenant, caller.ID
	want.Arguments = bytes.Clone(arguments)
	if t.Describe == nil {
		want.Description = t.Base.Name + " " + string(safetext.MaskJSON(canonical, t.Secrets))
		return want, nil
	}
	text, err := c.Hook(t.Describe, in, consentFailed())
	if err != nil {
		return want, err
	}
	if want.Description = text.(string); want.Description == "" {
		return want, consentFailed().Wrap(errors.New("the tool's Describe returned no text"))
	}
	return want, nil
}
