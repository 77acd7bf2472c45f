package schema

import (
	"bytes"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/json/scan"
	"github.com/toolcontract/toolcontract/internal/schema/check"
)

// Mode says how arguments are prepared.
type Mode struct {
	// Strict turns repairs off. Defaults are filled all the same.
	Strict bool
	// Write is set for a tool with effects, whose lost arguments must not pass as none.
	Write bool
	// Limits must be resolved.
	Limits Limits
}

// repairPasses is more than one because a repair can change which conditions of
// the schema hold, and so bring other slips to light.
const repairPasses = 3

// Prepare parses a call's arguments, repairs them, fills in defaults and
// validates the result, which is an object. Where nothing changes it returns
// args itself, and on the usual path allocates nothing.
func (s *Schema) Prepare(args []byte, m *Mode) (value []byte, repairs []Repair, err *errors.Error) {
	refuse := refuser{limits: &m.Limits, arguments: true}
	if len(args) > m.Limits.DocumentBytes {
		return nil, nil, refuse.size()
	}
	if !s.isClosed && scan.Peek(args, scan.SkipSpace(args, 0)) == '{' && check.Accepts(s.full.Root, args, m.Limits.rules(), true) {
		return args, nil, nil
	}
	if text := bytes.Trim(args, " \t\r\n"); len(text) == 0 || string(text) == "null" {
		if m.Strict || m.Write && s.parameters {
			return nil, nil, refuse.refusal(codeInvalid, "missing.", []errors.Violation{{Message: "must be an object; send {} if no argument is meant"}}, 0)
		}
		args, repairs = []byte("{}"), []Repair{{Message: "empty arguments were read as {}"}}
	}

	rules := m.Limits.rules()
	rules.Loose = !m.Strict
	r, fault := check.Start(args, rules, m.Limits.budget(len(args)))
	defer r.End()
	if fault != nil {
		return nil, nil, refuse.text(fault, "")
	}
	d := draft{args, r, r.Check(s.full.Root, 0)}

	for pass := 0; pass < repairPasses && !m.Strict && !d.sound(); pass++ {
		mended := Slips(d.run, s.full.Root, rules, m.Limits.DocumentBytes)
		if mended.Text == nil && mended.Fault == nil {
			break
		}
		if d, err = s.redraft(d.run, mended, refuse); err != nil {
			return nil, nil, err
		}
		defer d.run.End()
		repairs = append(repairs, mended.Repairs...)
	}
	if value, err = s.complete(d, refuse); err == nil {
		err = s.checkCase(d, refuse)
	}
	if err == nil && s.isClosed {
		err = s.checkClosed(d.run, refuse)
	}
	if err != nil {
		return nil, nil, err
	}
	return value, repairs, nil
}

// checkCase refuses "Amount" for "amount" also where the object is open. Its value
// was not checked, and a decoder that ignores case would take it for the real one.
func (s *Schema) checkCase(d draft, refuse refuser) *errors.Error {
	if d.verdict == check.Yes && !d.run.Undeclared {
		return nil
	}
	if violations := Miscased(d.run, s.full.Root); violations != nil {
		return refuse.misfit(violations, 0)
	}
	return refuse.cost(d.run.Spent)
}

// draft is one state of the arguments, with the checker's verdict on it.
type draft struct {
	text    []byte
	run     *check.Run
	verdict check.Verdict
}

// sound reports whether d is known to have no slip.
func (d draft) sound() bool {
	return d.verdict == check.Yes && !d.run.OddInteger && !d.run.Loose && d.run.Tokens[0].Kind == scan.Object
}

// complete validates d with its defaults. Should some be what spoils it, as
// under maxProperties or oneOf, it does without those.
func (s *Schema) complete(d draft, refuse refuser) ([]byte, *errors.Error) {
	if !s.defaults || d.verdict == check.Yes && !d.run.AbsentDefault {
		return d.text, s.decide(d.run, d.verdict, refuse)
	}
	if text, err := s.withDefaults(d, refuse, false); text != nil || err != nil {
		return text, err
	}
	if err := s.decide(d.run, d.verdict, refuse); err != nil {
		return nil, err
	}
	if text, err := s.withDefaults(d, refuse, true); text != nil || err != nil {
		return text, err
	}
	return d.text, refuse.cost(d.run.Spent)
}

// withDefaults returns d with defaults, or nil if it lacks none or is then invalid.
func (s *Schema) withDefaults(d draft, refuse refuser, careful bool) ([]byte, *errors.Error) {
	outcome := Defaults(d.run, s.full.Root, refuse.limits.rules(), refuse.limits.DocumentBytes, careful)
	if outcome.Text == nil {
		return nil, nil
	}
	filled, err := s.redraft(d.run, outcome, refuse)
	if err != nil {
		return nil, err
	}
	defer filled.run.End()
	if filled.verdict == check.No || s.decide(filled.run, filled.verdict, refuse) != nil {
		return nil, nil
	}
	return filled.text, nil
}

// redraft reads what a rewrite of r's document gave.
func (s *Schema) redraft(r *check.Run, o Outcome, refuse refuser) (draft, *errors.Error) {
	switch {
	case o.Fault != nil:
		return draft{}, refuse.text(o.Fault, o.Within)
	case r.Spent != check.NotSpent:
		return draft{}, refuse.cost(r.Spent)
	case len(o.Text) > refuse.limits.DocumentBytes:
		return draft{}, refuse.size()
	}
	next, fault := r.Inner(o.Text, refuse.limits.rules())
	if fault != nil {
		next.End()
		return draft{}, refuse.text(fault, "")
	}
	return draft{o.Text, next, next.Check(s.full.Root, 0)}, nil
}
