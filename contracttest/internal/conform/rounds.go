package conform

import (
	"slices"
	"time"

	"github.com/toolcontract/toolcontract/errors"
)

// firstRoundCases is how many tested cases end a rule's first round.
const firstRoundCases = 8

// experiment runs the cases of a rule that has one, up to the first fault.
//
// Every such rule has its few first cases before any has the rest, which may
// use up a balance or a stock.
func (s *Suite) experiment(r Rule) []finding {
	if s.firstRounds == nil {
		s.survey()
		s.firstRounds = map[string][]finding{}
		for _, each := range s.Rules() {
			if each.experiment != nil {
				s.firstRounds[each.Name] = s.firstRound(each)
			}
		}
	}
	findings := slices.Clone(s.firstRounds[r.Name])
	if r.thorough == nil || !r.thorough(s.engine) || slices.ContainsFunc(findings, finding.failed) {
		return findings
	}
	return append(findings, s.secondRound(r)...)
}

func (f finding) failed() bool { return f.fault != "" }

func (s *Suite) firstRound(r Rule) (findings []finding) {
	tested, began := 0, time.Now()
	for _, in := range s.promising() {
		f := s.confirmed(r, s.probe(r, in))
		if findings = append(findings, f); f.obstacle == "" {
			tested++
		}
		if f.failed() || tested == firstRoundCases || time.Since(began) > s.budget() {
			break
		}
	}
	return findings
}

// secondRound tries each case that had an effect, since a fault may lie on the
// path of one value alone. It lasts until the tool's own code has had its Patience.
func (s *Suite) secondRound(r Rule) (findings []finding) {
	cases := slices.DeleteFunc(slices.Clone(s.surveyed), func(o *observation) bool {
		return o.cancel > 0 || o.change == "" || !o.succeeded() && errors.KindOf(o.result.Err) != errors.KindUnknown
	})
	began, busy := time.Now(), s.busy.Load()
	for i, o := range cases {
		if !s.quiet() {
			break
		}
		if time.Duration(s.busy.Load()-busy) > s.Patience || time.Since(began) > s.budget() {
			s.untried[r.Name] = len(cases) - i
			break
		}
		f := s.confirmed(r, s.probe(r, o.input))
		if !f.failed() && f.obstacle != "" { // Its effect may be one that can be had only once.
			f = s.confirmed(r, s.probe(r, s.variant(o.input)))
		}
		if findings = append(findings, f); f.failed() {
			break
		}
	}
	return findings
}
