package conform

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/toolcontract/toolcontract/contracttest/internal/generate"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/schema"
	"github.com/toolcontract/toolcontract/internal/testkit/compiled"
)

// Status is what became of a rule.
type Status string

// The statuses.
const (
	Passed Status = "passed"
	Failed Status = "failed"
	// Untested says that no case put the rule to the test, though it applies.
	Untested Status = "untested"
	// Unneeded says that the tool's calls work, and never do what the rule is about.
	Unneeded Status = "unneeded"
)

// Outcome is a rule's status, with a report for the user.
type Outcome struct {
	Status Status
	Report string
}

// finding is what one case showed of one rule.
type finding struct {
	input
	arguments []byte
	fault     string
	// obstacle is empty if the case put the rule to the test.
	obstacle string
	suspect  bool
}

const maxShrinks = 400

// Check puts a rule to the test.
func (s *Suite) Check(r Rule) Outcome {
	if r.inspect != nil {
		return Outcome{Failed, fmt.Sprintf("%s breaks the rule %s.\n%s\n%s", s.engine.Name, r.Name, strings.Join(r.inspect(s.engine), "\n"), r.why)}
	}
	if r.stateful && s.State == nil {
		return s.untested(r, "effects cannot be seen without WithState.", needsState)
	}
	if err := s.Barren(); err != nil {
		return s.untested(r, err.Error()+".", needsExamples)
	}
	findings := s.findings(r)
	if i := slices.IndexFunc(findings, finding.failed); i >= 0 {
		return s.failure(r, findings[i])
	}
	if s.broken != nil {
		return s.misuse()
	}

	obstacles, tested := map[string]int{}, 0
	for _, f := range findings {
		if f.obstacle == "" {
			tested++
		} else {
			obstacles[f.obstacle]++
		}
	}
	outcome := Outcome{Passed, fmt.Sprintf("Held in %d cases (seed %d).", tested, s.Seed)}
	if tested == 0 {
		outcome = s.notPutToTest(r, len(findings), obstacles)
	}
	if r.judge != nil && r.calls == nil && s.cutShort != "" {
		outcome.Report += "\nNote: " + s.cutShort + "."
	}
	if left := s.untried[r.Name]; left > 0 {
		outcome.Report += fmt.Sprintf("\nNote: the tool is slow, so %d cases were left out: raise WithPatience.", left)
	}
	return outcome
}

func (s *Suite) misuse() Outcome { return Outcome{Failed, "contracttest: " + s.broken.Error()} }

// findings runs a rule's cases, up to the first fault.
func (s *Suite) findings(r Rule) (findings []finding) {
	if r.judge != nil {
		calls := (*Suite).survey
		if r.calls != nil {
			calls = r.calls
		}
		for _, o := range calls(s) {
			f := s.confirmed(r, judged(r, o))
			if findings = append(findings, f); f.fault != "" {
				break
			}
		}
		return findings
	}
	return s.experiment(r)
}

// confirmed tries a case again if what it saw of the state may have been the
// late effect of another. It stands unless it now holds and nowhere fails.
func (s *Suite) confirmed(r Rule, f finding) finding {
	if f.fault == "" || !f.suspect || !r.stateful {
		return f
	}
	result := f
	for _, in := range []input{f.input, s.variant(f.input)} {
		time.Sleep(s.Patience / 10) // For what is on its way to land.
		if again := s.probe(r, in); again.fault != "" {
			return again
		} else if again.obstacle == "" {
			result = again
		}
	}
	return result
}

func judged(r Rule, o *observation) finding {
	f := finding{input: o.input}
	if o.trial != nil {
		f.arguments, f.suspect = o.trial.arguments, o.trial.suspect
	}
	var tested bool
	if f.fault, tested = r.judge(o); !tested {
		f.obstacle = o.obstacle()
	}
	return f
}

// probe runs one case for one rule.
func (s *Suite) probe(r Rule, in input) finding {
	if r.judge != nil {
		return judged(r, s.observe(in))
	}
	stray := finding{obstacle: "could not be judged, because a function had not returned"}
	if !s.quiet() {
		return stray
	}
	t, err := s.begin(in)
	if err != nil {
		return finding{obstacle: (&observation{unmade: err}).obstacle()}
	}
	f := finding{input: in, arguments: t.arguments, suspect: t.suspect}
	if f.fault, f.obstacle = r.experiment(t); !s.quiet() && !t.reconcileHangs {
		return stray
	}
	return f
}

// shrink looks for simpler arguments that break the same rule.
func (s *Suite) shrink(r Rule, f finding) finding {
	tries, began := 0, time.Now()
	for shrunk := !r.verbatim; shrunk; {
		shrunk = false
		for value := range generate.Smaller(f.Value) {
			in := f.input
			if in.Value = value; (s.schema.Validate(value) != nil) != in.invalid {
				continue
			}
			if tries++; tries > maxShrinks || time.Since(began) > s.budget() {
				return f
			}
			if smaller := s.probe(r, in); smaller.fault != "" {
				f, shrunk = smaller, true
				break
			}
		}
	}
	return f
}

func (s *Suite) failure(r Rule, f finding) Outcome {
	if r.stateful {
		if s.checkSteady(); s.broken != nil {
			return s.misuse()
		}
	}
	f = s.shrink(r, f)
	var report strings.Builder
	line := func(label, text string) {
		fmt.Fprintf(&report, "\n%-10s %s", label+":", strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n           "))
	}
	fmt.Fprintf(&report, "%s breaks the rule %s.", s.engine.Name, r.Name)
	line("why", r.why)
	line("arguments", safetext.Cut(string(f.arguments), 2000))
	if len(s.Callers) > 1 {
		line("caller", f.caller.ID)
	}
	if f.cancel > 0 {
		line("context", "cancelled early")
	}
	line("seed", fmt.Sprint(s.Seed))
	line("found", safetext.Cut(f.fault, 4000))
	return Outcome{Failed, report.String()}
}

// Try holds one call to the rules that need no more than that, and returns the
// reports of those that it breaks.
func (s *Suite) Try(arguments []byte) (reports []string) {
	prepared, _, refusal := s.engine.Input.Prepare(arguments, &schema.Mode{Limits: schema.DefaultLimits()})
	if refusal != nil {
		return nil
	}
	value, err := compiled.Decode(prepared)
	if err != nil {
		return nil
	}
	for _, in := range s.inputs([]generate.Sample{{Value: value}}, false) {
		o := s.observe(in)
		if s.broken != nil {
			return []string{s.misuse().Report}
		}
		for _, r := range s.Rules() {
			if r.judge == nil || r.calls != nil {
				continue
			}
			r.verbatim = true // The fuzzer does the shrinking.
			if f := judged(r, o); f.fault != "" {
				reports = append(reports, s.failure(r, f).Report)
			}
		}
	}
	return reports
}
