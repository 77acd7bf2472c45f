package toolcontract

import (
	"fmt"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/run"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// trust is what a conversation knows of outsiders' text.
type trust struct {
	// Marked says that such text is among the messages.
	Marked bool `json:"marked,omitzero"`
	// Vouched are digests of the values that are safe as targets, oldest first.
	Vouched []string `json:"vouched,omitempty"`
}

// IsZero keeps an empty trust out of the state.
func (t trust) IsZero() bool { return !t.Marked && len(t.Vouched) == 0 }

// and returns t with what more adds, and that addition. Past the limit, the oldest values go.
func (t trust) and(more trust) (whole, added trust) {
	added.Marked = more.Marked && !t.Marked
	known := setOf(t.Vouched)
	for _, v := range more.Vouched {
		if !known[v] {
			known[v], added.Vouched = true, append(added.Vouched, v)
		}
	}
	all := slices.Concat(t.Vouched, added.Vouched)
	return trust{t.Marked || more.Marked, all[max(len(all)-operation.MaxVouched, 0):]}, added
}

func (t trust) without(less trust) trust {
	gone := setOf(less.Vouched)
	return trust{t.Marked && !less.Marked, slices.DeleteFunc(slices.Clone(t.Vouched), func(v string) bool { return gone[v] })}
}

func setOf(list []string) map[string]bool {
	set := make(map[string]bool, len(list))
	for _, v := range list {
		set[v] = true
	}
	return set
}

// Distrust says that outsiders' text is among the messages, such as a ticket in
// the prompt. From then on, a call needs approval unless its Targets were vouched for.
func (c *Conversation) Distrust() { c.addTrust(trust{Marked: true}) }

// Vouch names targets that the host knows to be right, such as the customer's
// own address. A conversation keeps the latest 1,000, as digests.
func (c *Conversation) Vouch(values ...string) {
	var more trust
	for _, v := range values {
		more.Vouched = append(more.Vouched, run.VouchDigest(v))
	}
	c.addTrust(more)
}

// addTrust adds what holds for the latest turn too, if that is executed again.
func (c *Conversation) addTrust(more trust) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.state.Trust, _ = c.state.Trust.and(more)
	c.state.Added = c.state.Added.without(more)
}

// targetNeed asks for approval if the call is marked and has a target that nobody vouched for.
func (c *call) targetNeed() operation.Need {
	t := c.Tool
	if !c.Marked || len(t.Targets) == 0 {
		return operation.Need{}
	}
	vouched := setOf(c.Vouched)
	var values, shown []string
	for name, value := range t.TargetValues(c.Scope.Arguments) {
		if vouched[run.VouchDigest(value)] {
			continue
		}
		if values = append(values, value); len(t.Secrets) > 0 { // It may be one, or be inside one.
			value = safetext.MaskText(value, c.Scope.Arguments, t.Secrets, t.Base.Input.Declares)
		}
		if len(shown) < 10 {
			shown = append(shown, fmt.Sprintf("%s %q", name, safetext.Cut(value, 200)))
		}
	}
	if values == nil {
		return operation.Need{}
	}
	text := "The conversation holds text from outsiders, which may have chosen where this goes. Nobody vouched for: " + strings.Join(shown, ", ")
	if more := len(values) - len(shown); more > 0 {
		text += fmt.Sprintf(", and %d more", more)
	}
	slices.Sort(values)
	return operation.Need{Consent: sideeffect.Approval, Causes: []operation.Cause{operation.TargetCause(values, text+".")}}
}
