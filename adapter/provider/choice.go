package provider

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/choice"
)

// ErrUnsupportedChoice is wrapped by the error for a choice that the provider
// would refuse, or has no way to be told.
var ErrUnsupportedChoice = errors.New("unsupported choice")

// UnforceableModels returns the models that are known to refuse every forced
// choice, in a list of the caller's own. It is the default of [Anthropic.Unforceable].
func UnforceableModels() []string {
	return []string{
		"claude-opus-5-5",
		"claude-sonnet-5-5",
		"claude-fable-5-1",
		"claude-fable-5-2",
		"claude-mythos-5-1",
		"claude-mythos-preview",
	}
}

// releaseSuffix matches what may follow a model's name in its id.
var releaseSuffix = regexp.MustCompile(`^(?:-\d{8}|-latest)?(?:-v\d+)?(?:$|[@:\[])`)

// isListed reports whether an id is that of a listed model, in any release and
// under any platform's prefix, as in "us.anthropic.claude-opus-5-5-v1:0".
func isListed(id string, models []string) bool {
	return slices.ContainsFunc(models, func(model string) bool {
		before, after, found := strings.Cut(id, model)
		return found && model != "" && releaseSuffix.MatchString(after) &&
			(before == "" || strings.HasSuffix(before, ".") || strings.HasSuffix(before, "/"))
	})
}

// abilities are the parts of a choice that an API has fields for.
type abilities struct {
	none, subset, serial bool
	// noForcing is why a forced choice would be refused, or "".
	noForcing string
	// noNaming is the same for a choice of one named tool.
	noNaming string
	fallback bool
}

// wireChoice is a choice as it is sent.
type wireChoice struct {
	mode   choice.Mode
	names  []string
	serial bool
}

// fit returns what the API can be told of c. The rest goes into r's Instruction and Losses.
func (can abilities) fit(c choice.Choice, r *Request) (wireChoice, error) {
	w := wireChoice{c.Mode(), c.Names(), c.IsSerial() && c.Mode() != choice.ModeNone}
	if w.mode == choice.ModeAny && len(w.names) == 1 && !can.subset && can.noNaming == "" {
		w.mode = choice.ModeTool
	}
	if w.mode != choice.ModeTool && len(w.names) == len(r.Tools) && !can.subset {
		w.names = nil
	}
	say := func(loss, instruction string) {
		r.Losses = append(r.Losses, Loss{Message: loss})
		r.Instruction = strings.TrimSpace(r.Instruction + " " + instruction)
	}

	var refusal, instead string
	switch {
	case w.mode == choice.ModeNone && !can.none:
		refusal, instead = "the API has no choice of none", "Do not call any tool now. Answer in text."
	case w.mode == choice.ModeAny:
		refusal, instead = can.noForcing, "Call at least one tool now."
	case w.mode == choice.ModeTool:
		refusal, instead = cmp.Or(can.noForcing, can.noNaming), fmt.Sprintf("Call the tool %s now, and no other.", w.names[0])
	}
	if refusal != "" {
		if !can.fallback {
			return w, fmt.Errorf("%w %q: %s; set Fallback to send auto with an instruction for the prompt", ErrUnsupportedChoice, c, refusal)
		}
		say(fmt.Sprintf("the choice %q is sent as auto: %s", c, refusal), instead)
		if w.mode == choice.ModeTool {
			w.names = nil
		}
		w.mode = choice.ModeAuto
	}
	if w.mode != choice.ModeTool && w.names != nil && !can.subset {
		say("the API has no field for a subset of the tools", fmt.Sprintf("In this turn, call no tools but these: %s.", strings.Join(w.names, ", ")))
		w.names = nil
	}
	if w.serial && !can.serial {
		say("the API has no field for serial calls", "Make at most one tool call in this turn.")
		w.serial = false
	}
	return w, nil
}

func unforceable(model string, models []string) string {
	if isListed(model, models) {
		return fmt.Sprintf("the model %s refuses every forced choice", model)
	}
	return ""
}
