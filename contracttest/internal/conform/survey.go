package conform

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/contracttest/internal/generate"
	"github.com/toolcontract/toolcontract/internal/safetext"
)

// observation is all that one plain call showed. Several rules judge it.
type observation struct {
	input
	// trial is nil if the call could not be made, and then unmade says why.
	trial  *trial
	unmade error

	result   contract.Result
	approved bool
	// change describes what the call did to the state, and early what happened
	// to it before the handler. They count only if seen is set.
	change, early string
	seen          bool
}

func (s *Suite) observe(in input) *observation {
	o := s.observeOnce(in)
	if name := o.hung(); name != "" {
		// Only what hangs twice is blamed: once may be the machine.
		if again := s.observeOnce(in); again.hung() == "" && len(again.ran(name)) > 0 {
			return again
		}
	}
	return o
}

func (s *Suite) observeOnce(in input) *observation {
	o := &observation{input: in}
	if o.trial, o.unmade = s.begin(in); o.unmade != nil {
		o.trial = nil
		return o
	}
	var before StateCopy
	if o.seen = s.State != nil && !in.invalid && s.quiet(); o.seen {
		before = s.snapshot()
	}
	if o.seen && hasHooks(s.engine) && s.engine.IsWrite() {
		o.trial.intercept = func(run func() (any, error)) (any, error) {
			o.early = Change(before, s.snapshot())
			return run()
		}
	}
	o.result, o.approved = o.trial.call()
	o.trial.intercept = nil // It holds a copy of the state.
	if o.seen = o.seen && s.quiet(); o.seen {
		o.change = Change(before, s.snapshot())
	}
	if o.seen = o.seen && s.quiet(); !o.seen {
		o.change, o.early = "", ""
		return o
	}
	if !o.reached() {
		o.early = o.change
	}
	s.sawSuccess, s.sawChange = s.sawSuccess || o.succeeded(), s.sawChange || o.change != ""
	return o
}

// blind reports whether writes have succeeded without the state ever showing it.
// That it then shows no effect elsewhere proves nothing.
func (s *Suite) blind() bool { return s.engine.IsWrite() && s.sawSuccess && !s.sawChange }

func (o *observation) ran(name string) []handlerRun {
	if o.trial == nil {
		return nil
	}
	return o.trial.ran(name)
}

func (o *observation) reached() bool { return len(o.ran(handlerName)) > 0 }

func (o *observation) succeeded() bool { return o.trial != nil && o.result.Err == nil }

// hung names a function that did not return, if there is one.
func (o *observation) hung() string {
	for _, r := range o.ran("") {
		if r.hung {
			return r.name
		}
	}
	return ""
}

func (o *observation) took() (total time.Duration) {
	for _, r := range o.ran("") {
		total += r.took
	}
	return total
}

// obstacle says what kept the call from success.
func (o *observation) obstacle() string {
	if o.unmade != nil {
		return "was not made, because " + o.unmade.Error()
	}
	if o.succeeded() && o.trial.blind() {
		return unseen
	}
	return ending(o.result)
}

func ending(result contract.Result) string {
	if result.Err == nil {
		return "succeeded"
	}
	return "ended with " + safetext.Cut(result.Err.Error(), 300)
}

// budget is how long a slow tool's own code may take for one rule's cases.
func (s *Suite) budget() time.Duration { return 5 * s.Patience }

// interruptions is how many calls are made again with each kind of cancellation.
const interruptions = 3

// survey makes each valid call once, and then interrupts a few.
func (s *Suite) survey() []*observation {
	if s.surveyed != nil {
		return s.surveyed
	}
	var spent time.Duration
	add := func(in input) bool {
		o := s.observe(in)
		s.surveyed, spent = append(s.surveyed, o), spent+o.took()
		stopped := o.hung() != "" || s.stuck
		if stopped {
			s.cutShort = "the cases stopped early, because a function did not return"
		}
		return !stopped && s.broken == nil
	}
	if s.dropped > 0 {
		s.cutShort = fmt.Sprintf("%d more cases were left out: raise WithCases", s.dropped)
	}
	inputs := slices.Concat(s.examples, s.valid)
	for i, in := range inputs {
		if !add(in) {
			return s.surveyed
		}
		if left := len(inputs) - i - 1; spent > s.budget() && left > 0 {
			s.cutShort = fmt.Sprintf("the tool is slow, so %d cases were left out: raise WithPatience", left+s.dropped)
			break
		}
	}

	reached := slices.DeleteFunc(slices.Clone(s.surveyed), func(o *observation) bool { return !o.reached() })
	promising := s.promising()
	for _, in := range promising[:min(len(promising), interruptions)] {
		if in.cancel = atOnce; !add(in) {
			return s.surveyed
		}
	}
	slices.SortStableFunc(reached, func(a, b *observation) int { return cmp.Compare(b.took(), a.took()) })
	for _, o := range reached[:min(len(reached), interruptions)] {
		in := o.input
		if in.cancel = midway; o.took() > midway && !add(in) {
			break
		}
	}
	return s.surveyed
}

// promising returns inputs that are likely to have an effect: those that had
// one, spread over the survey, each followed by a variant in case its effect
// can be had only once. If none had, it returns those that reached the handler.
func (s *Suite) promising() (inputs []input) {
	const most = 20
	var picked []*observation
	for _, good := range []func(*observation) bool{
		func(o *observation) bool { return o.succeeded() && o.change != "" },
		(*observation).succeeded,
		(*observation).reached,
		func(*observation) bool { return true },
	} {
		picked = slices.DeleteFunc(slices.Clone(s.surveyed), func(o *observation) bool { return o.cancel > 0 || !good(o) })
		if len(picked) > 0 {
			break
		}
	}
	for i := range min(len(picked), most) {
		in := picked[i*len(picked)/min(len(picked), most)].input
		inputs = append(inputs, in, s.variant(in))
	}
	return inputs
}

// variant returns an input with every text changed that can be.
func (s *Suite) variant(in input) input {
	s.nudges++
	in.Value = generate.Renamed(in.Value, s.nudges, func(v any) bool { return s.schema.Validate(v) == nil })
	return in
}
