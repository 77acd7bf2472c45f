package conform

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/internal/testkit/compiled"
)

// This file explains a rule that no case put to the test, and says what the test must supply.

const (
	needsState = "Return what the tool may change, such as a fake's rows:\n" +
		"  contracttest.WithState(func() any { return fake.Rows() })"
	needsExamples = "Put valid arguments in Spec.Examples."
	needsCaller   = "Authorize refused the calls. Name a caller whom it allows:\n" +
		`  contracttest.WithCallers(contract.Caller{ID: "...", Tenant: "..."})`
	needsBetterState = "Calls succeeded, and the state stayed the same. Have the function of WithState return what this tool changes."
	needsFreshStart  = "Some calls succeeded, but none did what this rule needs. If a call uses something up, make a new one\n" +
		"in the function of WithFixtures, or reset the state in that of WithFreshTool."
	needsRepair = "A function of the tool panicked or did not return. Mend that first: see no_panic and ends_with_context."
)

func (s *Suite) untested(r Rule, reason, remedy string) Outcome {
	report := fmt.Sprintf("%s was not tested against the rule %s: %s\n%s", s.engine.Name, r.Name, reason, remedy)
	return Outcome{Untested, report}
}

// notPutToTest returns the outcome of a rule whose cases all met an obstacle.
func (s *Suite) notPutToTest(r Rule, cases int, obstacles map[string]int) Outcome {
	if r.unneeded != "" && s.worked(r) {
		return Outcome{Unneeded, "Does not apply: " + r.unneeded + "."}
	}

	reason := fmt.Sprintf("of %d cases, none %s.", cases, r.needs)
	commonest := compiled.Names(obstacles)
	slices.SortStableFunc(commonest, func(a, b string) int { return cmp.Compare(obstacles[b], obstacles[a]) })
	for _, obstacle := range commonest[:min(len(commonest), 3)] {
		reason += fmt.Sprintf("\n  %d %s", obstacles[obstacle], obstacle)
	}
	if len(s.idle) > 0 {
		reason += fmt.Sprintf("\nNote: the fixtures %q match no property.", s.idle)
	}
	return s.untested(r, reason, s.remedy(r))
}

// worked reports whether some call succeeded, and whether the state showed it if the rule needs that.
func (s *Suite) worked(r Rule) bool {
	succeeded := slices.ContainsFunc(s.survey(), (*observation).succeeded)
	return succeeded && s.quiet() && (!r.stateful || s.sawChange)
}

// remedy says which option would take the calls further.
func (s *Suite) remedy(r Rule) string {
	calls := s.survey()
	if r.calls != nil {
		calls = r.calls(s)
	}
	succeeded := slices.ContainsFunc(calls, (*observation).succeeded)
	switch {
	case !s.quiet() || !succeeded && s.shaken.Load():
		return needsRepair
	case succeeded && s.blind():
		return needsBetterState
	case succeeded:
		return needsFreshStart
	case slices.ContainsFunc(calls, (*observation).unauthorized) && !slices.ContainsFunc(calls, (*observation).reached):
		return needsCaller + "\n" + s.needsFixtures()
	}
	return s.needsFixtures()
}

func (o *observation) unauthorized() bool {
	return slices.ContainsFunc(o.ran(authorizeName), func(r handlerRun) bool { return r.err != nil })
}

// needsFixtures names the properties that are likeliest to need a value that exists.
func (s *Suite) needsFixtures() string {
	var all, required, ids []string
	for _, schema := range compiled.InPlace(s.schema) {
		all = append(all, compiled.Names(schema.Properties)...)
		required = append(required, schema.Required...)
	}
	for _, name := range all {
		if identifier.MatchString(name) {
			ids = append(ids, name)
		}
	}
	for _, names := range [][]string{ids, required, all} {
		var entries []string
		for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
			entries = append(entries, fmt.Sprintf("%q: ...", name))
		}
		if len(entries) > 0 {
			return "Made-up values are not enough. Supply ones that the tool accepts, such as ids that exist:\n" +
				"  contracttest.WithFixtures(func() map[string]any { return map[string]any{" + strings.Join(entries, ", ") + "} })"
		}
	}
	return "Set up a state in which a call can succeed, in the function of WithFreshTool."
}
