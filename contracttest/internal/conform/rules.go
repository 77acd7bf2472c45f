package conform

import (
	"fmt"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/internal/tool"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// Rule is one promise of a contract.
type Rule struct {
	Name string
	// why says what goes wrong if the rule is broken, and needs what a case must do to test it.
	why, needs string
	applies    func(*tool.Tool) bool
	// stateful rules need Options.State.
	stateful bool
	// needsMisses rules do not apply to a schema that no generated arguments break.
	needsMisses bool
	// unneeded is for a rule about something that a sound tool may never do. It says why the
	// rule does not apply to a tool whose calls work, and yet never put the rule to the test.
	unneeded string

	// A rule either judges single calls, or runs an experiment.
	judge      func(*observation) (fault string, tested bool)
	experiment func(*trial) (fault, obstacle string)
	// thorough says whether the experiment is worth making with every case.
	thorough func(*tool.Tool) bool
	// calls are those that judge reads: the survey when nil.
	calls func(*Suite) []*observation
	// inspect is for a rule that needs no call, and applies only to a tool that breaks it. It returns the faults.
	inspect func(*tool.Tool) []string
	// verbatim rules report the arguments as they were, unshrunk.
	verbatim bool
}

// Rules returns those that apply to the tool.
func (s *Suite) Rules() []Rule {
	return slices.DeleteFunc(rules(), func(r Rule) bool {
		return r.applies != nil && !r.applies(s.engine) || r.needsMisses && len(s.misses) == 0
	})
}

// checkRuleNames refuses a name that is no rule's.
func checkRuleNames(names []string) error {
	var known []string
	for _, r := range rules() {
		known = append(known, r.Name)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return fmt.Errorf("WithUntested names %q, which is no rule. The rules are %s", name, strings.Join(known, ", "))
		}
	}
	return nil
}

const (
	reachHandler = "reached the handler"
	haveEffect   = "had an effect"
)

func rules() []Rule {
	write := (*tool.Tool).IsWrite
	reconciles := func(t *tool.Tool) bool { return t.Reconcile != nil && !t.Atomic }
	return []Rule{{
		Name:  "no_panic",
		why:   "A model can send anything that the schema allows. After a panic no one knows what was done.",
		needs: reachHandler, judge: judgePanic,
	}, {
		Name:  "errors_classified",
		why:   "The model is shown nothing of an error with no kind, and a write that ends in one has an unknown outcome. Return errors.Business or its like, or set Classify.",
		needs: reachHandler, judge: judgeClassified,
	}, {
		Name:  "output_fits_schema",
		why:   "Output that breaks its schema is withheld, so the caller gets no result for work that was done.",
		needs: "succeeded", judge: judgeOutput,
	}, {
		Name:  "invalid_arguments_refused",
		why:   "Handlers and hooks count on the schema having been enforced.",
		needs: "broke the schema", judge: judgeInvalid, calls: (*Suite).nearMisses, needsMisses: true,
	}, {
		Name:    "examples_work",
		why:     "Models copy examples.",
		applies: func(t *tool.Tool) bool { return len(t.Examples) > 0 },
		needs:   "succeeded", judge: judgeExample, calls: (*Suite).exampleCalls, verbatim: true,
	}, {
		Name:  "ends_with_context",
		why:   "The caller is answered at the deadline. Code that runs on holds its resources, and can take effect after all have given up. Pass ctx to whatever blocks.",
		needs: reachHandler, judge: judgeContext, verbatim: true,
	}, {
		Name: "approval_holds",
		why:  "An approval is bound to the text that was approved. If that changes by itself, the call can never run.",
		applies: func(t *tool.Tool) bool {
			return t.Describe != nil && t.Effect == sideeffect.Irreversible || t.Consent != nil || t.Require != nil
		},
		needs: "needed consent", judge: judgeApproval,
		unneeded: "the tool asked for consent in no case",
	}, {
		Name:    "charges_valid",
		why:     "A charge that is negative, or names no budget, refuses its call. An amount that overflows in a conversion can turn negative.",
		applies: func(t *tool.Tool) bool { return t.Charges != nil },
		needs:   "was charged", judge: judgeCharges,
	}, {
		Name:    "read_only_changes_nothing",
		why:     "A read-only tool is retried, run in parallel and never recorded. Give it the class of what it does.",
		applies: func(t *tool.Tool) bool { return !t.IsWrite() }, stateful: true,
		needs: "succeeded", judge: judgeReadOnly,
	}, {
		Name:    "hooks_change_nothing",
		why:     "Hooks run before consent, outside the operation's record, and several times for one call.",
		applies: func(t *tool.Tool) bool { return t.IsWrite() && hasHooks(t) }, stateful: true,
		needs: reachHandler, judge: judgeHooks,
	}, {
		Name:    "failure_has_no_effect",
		why:     "Every kind but unknown promises that nothing changed, and permits a retry that would repeat the effect. Refuse before writing, or roll back.",
		applies: write, stateful: true,
		needs: "was refused by the tool", judge: judgeFailure,
		unneeded: "the tool refused no case",
	}, {
		Name:    "repeated_key_has_one_effect",
		why:     "Calls are resent. Identity must give one answer for equal arguments, and Authorize must change nothing.",
		applies: write, stateful: true,
		needs: haveEffect, experiment: repeatKey, thorough: func(t *tool.Tool) bool { return t.Identity != nil },
	}, {
		Name:    "concurrent_key_has_one_effect",
		why:     "A resend can overtake the first call. Identity must give one answer for equal arguments.",
		applies: write, stateful: true,
		needs: haveEffect, experiment: raceKey,
	}, {
		Name:    "idempotent_reruns_harmless",
		why:     "After an unknown outcome an Idempotent handler is run again, even while the first run is under way. It must act once for each contract.OperationFrom.",
		applies: func(t *tool.Tool) bool { return t.IsWrite() && t.Idempotent && !t.Atomic }, stateful: true,
		needs: haveEffect, experiment: rerun, thorough: write,
	}, {
		Name:    "reconcile_finds_effect",
		why:     "Reconcile's answer becomes the result. If it misses an effect, the operation is released and a retry repeats it.",
		applies: reconciles, stateful: true,
		needs: "had an effect that Reconcile could speak to", experiment: loseAnswer, thorough: write,
	}, {
		Name:    "reconcile_invents_nothing",
		why:     "Reconcile's success is recorded for good, so the work is never done. It must look for this very operation, and only look.",
		applies: reconciles, stateful: true,
		needs: "left work to do and got an answer from Reconcile", experiment: loseRequest, thorough: write,
	}, {
		Name:    "undo_restores_state",
		why:     "An operator who undoes an operation is told that it is taken back. Undo must reverse all that the handler did.",
		applies: func(t *tool.Tool) bool { return t.Undo != nil }, stateful: true,
		needs: "had an effect that Undo would take back", experiment: undoEffect, thorough: write,
	}, {
		Name:    "atomic_rolls_back",
		why:     "After any failure of an Atomic tool the caller is told that nothing changed, and a retry runs. Send every effect through sqlstore.Tx.",
		applies: func(t *tool.Tool) bool { return t.Atomic }, stateful: true,
		needs: haveEffect, experiment: rollBack, thorough: write,
	}}
}

func hasHooks(t *tool.Tool) bool {
	return t.Authorize != nil || t.Check != nil || t.Describe != nil || t.Consent != nil || t.Identity != nil || t.Narrowing != nil ||
		t.Require != nil || t.Charges != nil
}

func (s *Suite) nearMisses() (calls []*observation) {
	for _, in := range s.misses {
		calls = append(calls, s.observe(in))
	}
	return calls
}

func (s *Suite) exampleCalls() []*observation {
	calls := s.survey()
	return calls[:min(len(calls), len(s.examples))]
}
