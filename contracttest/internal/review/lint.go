package review

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/internal/testkit/compiled"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// This file finds what makes a tool hard for a model to use well, or easy to
// misuse. Its rules read names and English words, so they are heuristics.

// Rule is one kind of finding.
type Rule struct {
	ID string
	// Serious marks a fault, as against a likely one.
	Serious bool
	Fix     string
}

// Finding is one place where a rule is broken.
type Finding struct {
	Rule
	Tool, Pointer, Message string
}

var (
	nameNotPortable = Rule{"name-not-portable", true, "Start with a letter, and use at most 64 letters, digits and underscores."}
	nameNotVerb     = Rule{"name-not-verb", false, "Name the action and its object, as in create_invoice."}
	noDescription   = Rule{"description-missing", true, "Say what the tool does, what it returns, and when not to use it."}
	vague           = Rule{"description-vague", false, "Say in a sentence or two what exactly the tool does and returns."}
	noLimits        = Rule{"description-no-limits", false, `Add a sentence such as "Do not use it to ...; use ... instead."`}
	badSchema       = Rule{"schema-invalid", true, "Correct the schema."}
	undescribed     = Rule{"property-undescribed", false, "Give it a description: its meaning, its unit, and where its value comes from."}
	openObject      = Rule{"object-open", false, `Set "additionalProperties": false, or give the undeclared values a schema.`}
	claim           = Rule{"argument-claims-authority", true, "Remove it. Read the caller with contract.CallerFrom, and ask for consent through the Executor."}
	maybeClaim      = Rule{"argument-names-caller", false, "If it means the caller, use contract.CallerFrom instead. If it is the target, check it in Authorize."}
	freeURL         = Rule{"free-url", false, "Take an id, or limit it with an enum or a pattern that fixes the host."}
	freeCommand     = Rule{"free-command", true, "Offer the operations themselves, as tools or as an enum."}
	noTarget        = Rule{"write-no-target", false, "Require the id or name of what is changed, so that no write goes to an implied target."}
	noIdentifier    = Rule{"result-no-identifier", false, "Return the id of what was made or changed, so that it can be checked or undone."}
	unsettleable    = Rule{"write-unsettleable", false, "Add Reconcile, or pass contract.OperationFrom downstream and set Idempotent."}
	freeTarget      = Rule{"untrusted-free-target", true, "Name the property in Targets, or limit it with an enum or a pattern."}
	idleTargets     = Rule{"targets-never-checked", false, "Set Untrusted on each tool that returns outsiders' text. " +
		"If the conversation is marked in another way, such as by Conversation.Distrust, silence this rule."}
	grantedAmount = Rule{"grant-ignores-amount", true, "Take it out of GrantIgnores."}
	tooMany       = Rule{"too-many-tools", false, "Split them into roles, and lint each role's tools on their own."}
	overlapping   = Rule{"tools-overlap", false, "Merge them, or make their names and descriptions say when to use which."}
)

// maxTools is the size of a role unless its author raises it.
const maxTools = 5

// Lint checks tools that one model is offered together.
func Lint(tools []contract.Definition) (findings []Finding) {
	var earlier []*tool
	untrusted := ""
	if i := slices.IndexFunc(tools, func(d contract.Definition) bool { return d.Untrusted }); i >= 0 {
		untrusted = tools[i].Name
	}
	for _, d := range tools {
		t := &tool{Definition: d, untrusted: untrusted, nameStems: stems(d.Name), descriptionStems: stems(d.Description)}
		t.name()
		t.description()
		t.schemas()
		if d.Effect != sideeffect.ReadOnly && !d.HasReconcile && !d.Idempotent && !d.Atomic {
			t.report(unsettleable, "", "after a lost answer this write can be neither reconciled nor repeated, so it waits for an operator")
		}
		if len(d.Targets) > 0 && untrusted == "" {
			t.report(idleTargets, "/targets", "Targets are checked only in a marked conversation, and no tool of this set is Untrusted")
		}
		for _, other := range earlier {
			t.overlap(other)
		}
		earlier, findings = append(earlier, t), append(findings, t.findings...)
	}
	if shown := len(slices.DeleteFunc(slices.Clone(tools), func(d contract.Definition) bool { return d.Searchable })); shown > maxTools {
		findings = append(findings, Finding{Rule: tooMany,
			Message: fmt.Sprintf("there are %d tools, and a role holds %d unless its limit is raised", shown, maxTools)})
	}
	return findings
}

type tool struct {
	contract.Definition
	// untrusted names a tool of the same set that reads outsiders' text.
	untrusted                   string
	nameStems, descriptionStems []string
	findings                    []Finding
}

func (t *tool) report(rule Rule, pointer, format string, args ...any) {
	if f := (Finding{rule, t.Name, pointer, fmt.Sprintf(format, args...)}); !slices.Contains(t.findings, f) {
		t.findings = append(t.findings, f)
	}
}

var portable = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9_]{0,63}$`)

func (t *tool) name() {
	if !portable.MatchString(t.Name) {
		t.report(nameNotPortable, "/name", "some providers or models refuse this name")
	}
	name := words(t.Name[strings.LastIndexByte(t.Name, '.')+1:])
	if len(name) > 2 && !isVerb(name[0]) { // A prefix, as in github_create_issue.
		name = name[1:]
	}
	switch {
	case len(name) == 0 || !isVerb(name[0]) && !isVerb(name[len(name)-1]): // Or it comes last, as in browser_click.
		t.report(nameNotVerb, "/name", "the name neither starts nor ends with a verb")
	case !slices.ContainsFunc(words(t.Name), isSpecific):
		t.report(nameNotVerb, "/name", "the name does not say what is done to what")
	}
}

var (
	limits = regexp.MustCompile(`(?i)\b(do not|don['’]t|never|not (for|to|when|if|be used)|only|instead|unless|avoid|rather than|cannot|can['’]t|does not|doesn['’]t)\b`)
	hedges = regexp.MustCompile(`(?i)\b(stuff|various (things|tasks|operations|actions)|general[- ]purpose|all kinds of|and so on|and more|todo|tbd)[.,:]?( |$)`)
)

func (t *tool) description() {
	if strings.TrimSpace(t.Description) == "" {
		t.report(noDescription, "/description", "the tool has no description")
		return
	}
	news := len(t.descriptionStems) - common(t.descriptionStems, t.nameStems)
	// The rules are for English. Where words are not spaced, length must do.
	if hedge := hedges.FindStringSubmatch(t.Description); hedge != nil && !slices.Contains(t.nameStems, strings.ToLower(hedge[1])) {
		t.report(vague, "/description", "the description says %q where it should be exact", hedge[1])
	} else if news < 3 && len(t.Description) < 80 {
		t.report(vague, "/description", "the description says little more than the name")
	}
	if !limits.MatchString(t.Description) {
		t.report(noLimits, "/description", "the description has no word on when not to use the tool")
	}
}

func (t *tool) overlap(other *tool) {
	if slices.Equal(t.nameStems, other.nameStems) && len(t.nameStems) > 0 || t.Name == other.Name {
		t.report(overlapping, "/name", "the name means the same as %q", other.Name)
		return
	}
	shared := common(t.descriptionStems, other.descriptionStems)
	if all := len(t.descriptionStems) + len(other.descriptionStems) - shared; shared > 0 && shared*5 >= all*4 && !t.standsApart(other) && !other.standsApart(t) {
		t.report(overlapping, "/description", "the description is nearly that of %q", other.Name)
	}
}

// standsApart reports whether t's name and description both have a word that the other's lack.
func (t *tool) standsApart(other *tool) bool {
	return slices.ContainsFunc(t.nameStems, func(w string) bool {
		return slices.Contains(t.descriptionStems, w) && !slices.Contains(other.descriptionStems, w) && !slices.Contains(other.nameStems, w)
	})
}

func (t *tool) parse(pointer string, text []byte) *compiled.Schema {
	s, err := compiled.Parse(text)
	if err != nil {
		t.report(badSchema, pointer, "the schema does not compile: %v", err)
	}
	return s
}
