package operation

import (
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// Need is the consent that a call needs, and why.
type Need struct {
	Consent   sideeffect.Consent
	Approvers int
	Causes    []Cause
}

// Cause is one reason to ask. An approval covers the keys that it was shown with, whatever their texts say later.
type Cause struct{ Key, Text string }

// The beginnings of the causes' keys. A rule that gives no reason has the empty key.
const (
	ruleCause   = "rule "
	budgetCause = "budget "
	targetCause = "target "
	deniedCause = "denied"
)

// RuleCause is the cause for a tool's own rule.
func RuleCause(reason string) Cause {
	if reason == "" {
		return Cause{Text: "The tool's rule asks for it."}
	}
	return Cause{ruleCause + digest(reason), reason}
}

// TargetCause is the cause for values that nobody vouched for.
func TargetCause(values []string, text string) Cause {
	return Cause{targetCause + digest(values...), text}
}

// And returns the stronger of two needs, with the causes of both.
func (n Need) And(m Need) Need {
	if m.Consent <= sideeffect.NoConsent {
		return n
	}
	n.Consent, n.Approvers = max(n.Consent, m.Consent), max(n.Approvers, m.Approvers, 1)
	for _, cause := range m.Causes {
		if !slices.ContainsFunc(n.Causes, func(c Cause) bool { return c.Key == cause.Key }) {
			n.Causes = append(slices.Clip(n.Causes), cause)
		}
	}
	return n
}

func (n Need) isRuleAlone() bool {
	return !slices.ContainsFunc(n.Causes, func(c Cause) bool { return c.Key != "" && !strings.HasPrefix(c.Key, ruleCause) })
}

// needOf returns what a request asks for, with those of its causes whose keys have the prefix.
func needOf(r store.Request, prefix string) Need {
	n := Need{Consent: r.Consent, Approvers: r.Needed}
	for i, key := range r.CauseKeys[:min(len(r.CauseKeys), len(r.Causes))] {
		if strings.HasPrefix(key, prefix) {
			n.Causes = append(n.Causes, Cause{key, r.Causes[i]})
		}
	}
	return n
}

// covers reports whether a request asks for at least n, and shows each of its causes.
func covers(r store.Request, n Need) bool {
	return r.Consent >= n.Consent && max(r.Needed, 1) >= n.Approvers &&
		!slices.ContainsFunc(n.Causes, func(c Cause) bool { return c.Key != "" && !slices.Contains(r.CauseKeys, c.Key) })
}

// need returns the strongest of what the rule, the targets, a standing denial and the budgets ask.
// A call that runs an unknown operation again has been charged already.
func (c *Call) need(isCharged bool) (Need, *errors.Error) {
	need, refusal := c.Stages.Rule()
	if refusal != nil {
		return need, refusal
	}
	if c.sight != nil {
		if id := c.sight.identity; id.AsOf.Before(id.facts.DeniedUntil) {
			need = need.And(Need{id.facts.Denied, id.facts.DeniedApprovers, []Cause{{deniedCause, "An earlier call for the same thing was denied."}}})
		}
	}
	if c.reservations = nil; isCharged || c.Tool.Charges == nil {
		return need, nil
	}
	over, refusal := c.checkBudgets()
	return need.And(over), refusal
}

// describe returns the request that would cover the call.
func (c *Call) describe(need Need) (store.Request, *errors.Error) {
	want, refusal := c.Stages.Describe()
	want.Consent, want.State, want.TTL = need.Consent, approval.Pending, c.Ledger.ApprovalTTL
	if refusal != nil {
		return want, refusal
	}
	caller := c.Scope.Caller
	want.Role, want.Subject, want.Conversation, want.Needed = caller.Role, caller.Subject, c.Root.Conversation, max(need.Approvers, 1)
	want.RequestCall = store.RequestCall{Called: c.Tool.Name, Scopes: slices.Clone(caller.Scopes), Identity: c.Identity, ConversationKey: c.ConversationKey}
	for _, cause := range need.Causes {
		want.Causes, want.CauseKeys = append(want.Causes, cause.Text), append(want.CauseKeys, cause.Key)
	}
	return want, nil
}
