package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/contracttest"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// ruleGroup is the findings of one rule.
type ruleGroup struct {
	Rule     string                `json:"rule"`
	Severity contracttest.Severity `json:"severity"`
	Fix      string                `json:"fix"`
	Places   []place               `json:"places"`
}

type place struct {
	Tool    string `json:"tool,omitempty"`
	Pointer string `json:"pointer,omitempty"`
	Message string `json:"message"`
}

// weighty are the warnings that are about safety, and so come before those about style.
var weighty = []string{"free-url", "argument-names-caller", "write-no-target", "targets-never-checked"}

func (g ruleGroup) rank() int {
	if g.Severity == contracttest.SeverityError {
		return 0
	} else if slices.Contains(weighty, g.Rule) {
		return 1
	}
	return 2
}

// appliesToServers leaves out the findings that a server's author could not act on, or need not.
func appliesToServers(rule string, d contract.Definition) bool {
	switch rule {
	case "write-unsettleable", "too-many-tools": // MCP has no word for Reconcile, or for roles.
		return false
	case "result-no-identifier": // Without an output schema, nothing is known of the result.
		return len(d.OutputSchema) > 0
	case "description-no-limits", "object-open": // A needless or misspelt read does no harm.
		return d.Effect != sideeffect.ReadOnly
	}
	return true
}

func (v *invocation) lint(lists []toolList) (bool, error) {
	tools := lists[0].Tools
	named := byName(tools)
	groups := []ruleGroup{}
	for _, f := range contracttest.Silence(contracttest.Lint(tools...), v.silence...) {
		if !appliesToServers(f.Rule, named[f.Tool]) {
			continue
		}
		i := slices.IndexFunc(groups, func(g ruleGroup) bool { return g.Rule == f.Rule })
		if i < 0 {
			i, groups = len(groups), append(groups, ruleGroup{Rule: f.Rule, Severity: f.Severity, Fix: f.Fix})
		}
		groups[i].Places = append(groups[i].Places, place{f.Tool, f.Pointer, f.Message})
	}
	// A rule that nearly every tool breaks says least about any of them.
	slices.SortStableFunc(groups, func(a, b ruleGroup) int { return cmp.Or(a.rank()-b.rank(), len(a.Places)-len(b.Places)) })
	if v.json {
		return len(groups) > 0, v.printJSON(groups)
	}
	for _, g := range groups {
		v.line("%s: %s (%s)", g.Severity, g.Rule, count(len(g.Places), "place"))
		shown := g.Places
		if !v.all && g.rank() == 2 {
			shown = shown[:min(len(shown), 3)]
		}
		for _, p := range shown {
			v.line("    %s: %s", strings.TrimSpace(p.Tool+" "+p.Pointer), p.Message)
		}
		if more := len(g.Places) - len(shown); more > 0 {
			v.line("    and %d more: see --all", more)
		}
		v.line("    Fix: %s", g.Fix)
		v.line("")
	}
	v.line("%s checked, %s broken", count(len(tools), "tool"), count(len(groups), "rule"))
	return len(groups) > 0, nil
}
