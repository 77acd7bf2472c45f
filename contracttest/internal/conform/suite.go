// Package conform drives generated calls through a real Executor, and holds a
// tool to the rules of its contract. Package contracttest makes tests of it.
package conform

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/contracttest/internal/generate"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/json/bind"
	"github.com/toolcontract/toolcontract/internal/testkit/compiled"
	"github.com/toolcontract/toolcontract/internal/tool"
)

// Options are those of contracttest, which documents them.
type Options struct {
	Callers  []contract.Caller
	Fixtures func() map[string]any
	Fresh    func() *contract.Tool
	State    func() any
	Classify func(error) *errors.Error
	Store    toolcontract.Store
	Seed     uint64
	Cases    int
	Patience time.Duration
	// Untested names the rules that may go untested.
	Untested []string
}

// Suite checks one tool. It is not safe for concurrent use.
type Suite struct {
	Options
	tool   *contract.Tool
	engine *tool.Tool
	schema *compiled.Schema

	examples, valid, misses []input
	// dropped counts the valid inputs beyond Cases.
	dropped int
	// surveyed is nil until a rule needs it.
	surveyed []*observation
	// cutShort says why the survey did not reach the end.
	cutShort string
	// firstRounds is nil until a rule with an experiment needs it, and untried
	// counts the cases that a second round had no time for. Both go by rule.
	firstRounds map[string][]finding
	untried     map[string]int
	// busy is the time, in nanoseconds, that was spent waiting for the tool.
	busy atomic.Int64

	// spent holds the identities under which the tool may have had its effect.
	// An Executor would never run them again, so neither does the suite.
	spent map[string]bool
	// nudges counts the values that were made different from all before.
	nudges int
	// strays counts functions that were given up on and are still running.
	strays atomic.Int32
	// shaken says that a function has panicked or hung, and stuck that one of
	// the options' functions then did not return.
	shaken atomic.Bool
	stuck  bool
	// doubts counts the runs of a write whose effect may yet land, in a later case.
	doubts atomic.Int32
	// sawSuccess and sawChange say what the calls whose state was seen have done.
	sawSuccess, sawChange bool
	fixturesChecked       bool
	// idle are the fixtures that match no property.
	idle []string
	// broken is a fault of the options, which ends all checking.
	broken error
}

// input is the makings of one call.
type input struct {
	generate.Sample
	caller contract.Caller
	// invalid says that the arguments are meant to break the schema.
	invalid bool
	// cancel, if positive, is how soon the handler's context ends.
	cancel time.Duration
}

// New makes the inputs for a tool, and runs nothing.
func New(tool *contract.Tool, o Options) (*Suite, error) {
	e := Open(tool)
	if e == nil {
		return nil, errors.New("the tool was not made by contract.New")
	}
	if o.Cases < 0 || o.Patience < 0 {
		return nil, errors.New("the number of cases and the patience must not be negative")
	}
	if err := checkRuleNames(o.Untested); err != nil {
		return nil, err
	}
	if e.Atomic && o.Store == nil {
		return nil, errors.New("the tool is Atomic, so it needs WithStore, with the *sqlstore.Store of its database")
	}
	o.Cases, o.Patience = cmp.Or(o.Cases, 500), cmp.Or(o.Patience, time.Second)
	if len(o.Callers) == 0 {
		o.Callers = []contract.Caller{{}}
	}
	s := &Suite{Options: o, tool: tool, engine: e, schema: e.Input.Compiled(), spent: map[string]bool{}, untried: map[string]int{}}

	var examples []generate.Sample
	for _, text := range e.Examples {
		value, err := compiled.Decode(text)
		if err != nil {
			return nil, err
		}
		examples = append(examples, generate.Sample{Value: value})
	}
	set := generate.Arguments(s.schema, o.Seed)
	s.examples = s.inputs(examples, false)
	s.valid = s.inputs(s.startingFrom(examples, set.Valid), false)
	s.misses = s.inputs(set.Invalid, true)
	s.dropped = max(len(s.valid)-o.Cases, 0)
	s.valid, s.misses = s.valid[:len(s.valid)-s.dropped], s.misses[:min(len(s.misses), o.Cases)]
	return s, nil
}

// startingFrom puts the first example's values into the samples, wherever they
// are not the point, since those are the likeliest to succeed.
func (s *Suite) startingFrom(examples, samples []generate.Sample) []generate.Sample {
	if len(examples) == 0 {
		return samples
	}
	known := map[string]any{}
	object, _ := examples[0].Value.(map[string]any)
	for name, value := range object {
		known[compiled.Join("", name)] = value
	}
	var all []generate.Sample
	seen := map[string]bool{}
	for _, sample := range samples {
		value := generate.Overlay(sample, known, nil)
		// A mixture that the example would flatten stays as it is.
		if text := string(compiled.Encode(value)); !seen[text] && s.schema.Validate(value) == nil {
			sample.Value, seen[text] = value, true
		}
		all = append(all, sample)
	}
	return all
}

func (s *Suite) inputs(samples []generate.Sample, invalid bool) (inputs []input) {
	for _, sample := range samples {
		for _, caller := range s.Callers {
			caller.ID = cmp.Or(caller.ID, "contracttest")
			caller.Scopes = slices.Concat(caller.Scopes, s.engine.Scopes)
			inputs = append(inputs, input{Sample: sample, caller: caller, invalid: invalid})
		}
	}
	return inputs
}

// Seeds returns every input's arguments, without fixtures.
func (s *Suite) Seeds() (seeds [][]byte) {
	seen := map[string]bool{}
	for _, in := range slices.Concat(s.examples, s.valid, s.misses) {
		if text := compiled.Encode(in.Value); !seen[string(text)] {
			seen[string(text)], seeds = true, append(seeds, text)
		}
	}
	return seeds
}

// Barren says so if no valid arguments are known.
func (s *Suite) Barren() error {
	if len(s.examples)+len(s.valid) == 0 {
		return errors.New("no valid arguments could be made from the input schema: give the tool Examples")
	}
	return nil
}

// fixtures returns the user's values as JSON has them.
func (s *Suite) fixtures(given map[string]any) (map[string]any, error) {
	fixtures := map[string]any{}
	for key, value := range given {
		text, err := bind.Encode(value)
		if err == nil {
			fixtures[key], err = compiled.Decode(text)
		}
		if err != nil {
			return nil, fmt.Errorf("the fixture %q: %w", key, err)
		}
	}
	if s.fixturesChecked {
		return fixtures, nil
	}
	s.fixturesChecked = true
	return fixtures, s.checkFixtures(fixtures)
}

// checkFixtures refuses fixtures that no case could use, and notes those that are for other tools.
func (s *Suite) checkFixtures(fixtures map[string]any) error {
	met, fitting := map[string]bool{}, map[string]bool{}
	var refusal error
	for _, in := range slices.Concat(s.examples, s.valid) {
		used := map[string]bool{}
		err := s.schema.Validate(generate.Overlay(in.Sample, fixtures, used))
		if maps.Copy(met, used); err == nil {
			maps.Copy(fitting, used)
		} else if refusal == nil {
			refusal = err
		}
	}
	for _, key := range compiled.Names(fixtures) {
		if !met[key] {
			s.idle = append(s.idle, key)
		}
	}
	if len(fitting) < len(met) {
		_, reasons, _ := strings.Cut(refusal.Error(), "\n")
		return fmt.Errorf("the fixtures break the input schema:\n%s", reasons)
	}
	return nil
}
