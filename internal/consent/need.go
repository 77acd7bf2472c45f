package consent

import (
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/internal/digest"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// Need is the consent that a call needs, and why. The zero Need asks nobody.
type Need struct {
	Consent   sideeffect.Consent
	Approvers int
	Causes    []Cause
	// Warning is what the model is told of them: sentences that each start with a space.
	Warning string
}

// Cause is one reason to ask. An approval covers the keys that it was shown with, whatever their texts say later.
type Cause struct{ Key, Text string }

// The beginnings of the causes' keys, which are stored. A rule that gives no reason has the empty key.
const (
	ruleCause    = "rule "
	budgetCause  = "budget "
	targetCause  = "target "
	deniedCause  = "denied"
	amendedCause = "amended" // the digest of who made which changes follows, except in format 2
	// moreRepeatsCause stands for the operations past those that store.RepeatCause names.
	moreRepeatsCause = "more repeats "
)

// PlainRule is the text of the cause for a tool's rule that gives no reason.
const PlainRule = "The tool's rule asks for it."

// RuleNeed is what a tool's own rule asks for.
func RuleNeed(rule approval.Requirement) Need {
	cause := Cause{Text: PlainRule}
	if rule.Reason != "" {
		cause = Cause{Key: ruleCause + digest.Of(rule.Reason), Text: rule.Reason}
	}
	return Need{}.And(Need{Consent: rule.Consent, Approvers: rule.Approvers, Causes: []Cause{cause}})
}

// TargetNeed is the need of a marked call, for the sorted values that nobody vouched for.
func TargetNeed(values []string, text string) Need {
	return Need{Consent: sideeffect.Approval, Causes: []Cause{{Key: targetCause + digest.Of(values...), Text: text}}}
}

// BudgetNeed is the need of a call that would pass a budget.
func BudgetNeed(name string, level sideeffect.Consent, text string) Need {
	return Need{Consent: level, Causes: []Cause{{Key: budgetCause + name, Text: text}}}
}

// ShowedBudget reports whether the request told its approvers that the call would pass that budget.
func ShowedBudget(r *store.Request, name string) bool {
	return r != nil && slices.Contains(r.CauseKeys, budgetCause+name)
}

// IsNone reports whether nobody has to be asked.
func (n Need) IsNone() bool { return n.Consent <= sideeffect.NoConsent }

// And returns the stronger of two needs, with the causes of both.
func (n Need) And(m Need) Need {
	if m.IsNone() {
		return n
	}
	n.Consent = max(n.Consent, m.Consent)
	n.Approvers = max(n.Approvers, m.Approvers, 1)
	n.Warning += m.Warning
	for _, cause := range m.Causes {
		if !slices.ContainsFunc(n.Causes, func(c Cause) bool { return c.Key == cause.Key }) {
			n.Causes = append(slices.Clip(n.Causes), cause)
		}
	}
	return n
}

// isRuleAlone reports whether the tool's own rule is the only cause.
func (n Need) isRuleAlone() bool {
	for _, cause := range n.Causes {
		if cause.Key != "" && !strings.HasPrefix(cause.Key, ruleCause) {
			return false
		}
	}
	return true
}

// needOf returns what a request asks for.
func needOf(r store.Request) Need {
	n := Need{Consent: r.Consent, Approvers: r.Needed}
	for i, key := range r.CauseKeys[:min(len(r.CauseKeys), len(r.Causes))] {
		n.Causes = append(n.Causes, Cause{Key: key, Text: r.Causes[i]})
	}
	return n
}

// covers reports whether a request asks for at least n, and shows each of its causes.
func covers(r store.Request, n Need) bool {
	for _, cause := range n.Causes {
		if cause.Key != "" && !slices.Contains(r.CauseKeys, cause.Key) {
			return false
		}
	}
	return r.Consent >= n.Consent && max(r.Needed, 1) >= n.Approvers
}

// Draft returns the pending request that would cover a call. described holds what is known of the call.
func (r Rules) Draft(described store.Request, need Need) store.Request {
	draft := described
	draft.State, draft.TTL = approval.Pending, r.ApprovalTTL
	draft.Consent, draft.Needed = need.Consent, max(need.Approvers, 1)
	for _, cause := range need.Causes {
		draft.Causes = append(draft.Causes, cause.Text)
		draft.CauseKeys = append(draft.CauseKeys, cause.Key)
	}
	return draft
}
