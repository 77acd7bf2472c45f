package pipeline

import (
	"fmt"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/consent"
	"github.com/toolcontract/toolcontract/internal/digest"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/vouch"
)

// targetNeed asks for approval if the call has a target that nobody vouched for, and that the tool does not know.
func (c *call) targetNeed(hooks invoke.Invocation, args *arguments) (consent.Need, *errors.Error) {
	const mostShown = 10
	t := c.tool
	if len(t.Targets) == 0 {
		return consent.Need{}, nil
	}
	vouched := make(map[string]bool, len(c.inherited.Vouched))
	for _, v := range c.inherited.Vouched {
		vouched[v] = true
	}
	// A value may be a secret, or be inside one.
	masks := c.masks(&Answer{Arguments: args.json, secrets: args.secrets})
	var values, shown []string
	for name, value := range t.TargetValues(args.json) {
		if vouched[digest.Vouched(value)] || c.isInUserText(value) {
			continue
		}
		isKnown, refusal := c.isKnownTarget(hooks, value)
		if refusal != nil {
			return consent.Need{}, refusal
		}
		if isKnown {
			continue
		}
		values = append(values, value)
		if len(shown) < mostShown {
			shown = append(shown, fmt.Sprintf("%s %q", name, safetext.Cut(maskedBy(masks, value), 200)))
		}
	}
	if values == nil {
		return consent.Need{}, nil
	}
	text := "The conversation holds text from outsiders"
	if c.inherited.Root.Conversation == "" {
		text = "Outside a conversation, nothing says what the caller has read. Its tools can return text from outsiders"
	}
	text += ", which may have chosen where this goes. Nobody vouched for: " + strings.Join(shown, ", ")
	if more := len(values) - len(shown); more > 0 {
		text += fmt.Sprintf(", and %d more", more)
	}
	slices.Sort(values)
	return consent.TargetNeed(values, text+"."), nil
}

func (c *call) isInUserText(value string) bool {
	return slices.ContainsFunc(c.inherited.UserTexts, func(text vouch.Text) bool { return text.Holds(value) })
}

func (c *call) isKnownTarget(hooks invoke.Invocation, value string) (bool, *errors.Error) {
	if c.tool.KnownTarget == nil {
		return false, nil
	}
	answer, refusal := hooks.Hook(c.tool.KnownTarget, value, consentFailed)
	isKnown, _ := answer.(bool)
	return isKnown, refusal
}
