package explain

import (
	"reflect"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/json/scan"
	"github.com/toolcontract/toolcontract/internal/schema/check"
)

const (
	// What the validator takes over a subschema, and over each member or item
	// that it passes on, in the checker's steps.
	schemaCost, childCost = 64, 8
	// examinedWeight is how many violations the validator is asked to find in one
	// array. The array is refused by then, and further wrong items are only counted.
	examinedWeight = 1000
)

// Decide returns the validator's verdict on r's document: nothing if it fits,
// or else the first count violations and the number of the rest. It is also
// nothing if r's budget runs out, so look at that before accepting.
func (s *Schema) Decide(r *check.Run, count int) (violations []errors.Violation, omitted int) {
	j := s.borrow()
	j.run, j.memo = r, map[visit]*fault{}
	r.Remember()
	_ = j.root.Validate(0) // The root's gate reports to j.top.
	found := j.top.parts
	j.run, j.memo, j.top = nil, nil, fault{}
	if !s.spare.CompareAndSwap(nil, j) {
		s.others.Put(j)
	}
	if found == nil || r.Spent != check.NotSpent {
		return nil, 0
	}
	return explain(r, found[0], count)
}

func (s *Schema) borrow() *sitting {
	j := s.spare.Swap(nil)
	if j == nil {
		j, _ = s.others.Get().(*sitting)
	}
	if j == nil {
		j = s.recompile()
	}
	if j.current == nil {
		j.install(s.Nodes)
	}
	return j
}

// sitting is one copy of the compiled schema, and the state of the call that has it.
type sitting struct {
	root *jsonschema.Schema
	all  []*jsonschema.Schema // in the order of Schema.Nodes
	// dynamic is set if a verdict can depend on the way that led to a subschema.
	dynamic     bool
	patternTime time.Duration // for a plain copy, which has no run

	run  *check.Run
	memo map[visit]*fault
	// current gathers what is wrong with the value that the validator is at.
	current *fault
	top     fault
	// tracking is set while an unevaluated keyword waits to hear which of that
	// value's children are evaluated.
	tracking bool
}

type visit struct {
	gate  *gate
	value int
}

// matcher is a pattern as the validator takes it.
type matcher struct {
	*check.Pattern
	sitting *sitting
}

func (m *matcher) MatchString(s string) bool {
	if r := m.sitting.run; r != nil {
		return r.Match(m.Pattern, []byte(s)) == check.Yes
	}
	left := m.sitting.patternTime
	matched, _ := m.Match([]byte(s), &left)
	return matched
}

// gate stands in for one subschema, as its only keyword, so that the validator
// comes back here at every step. The gate charges the budget, passes over what
// the checker accepts, remembers costly verdicts, and has the validator do the rest.
//
// The validator is given one level of the document at a time. In place of each
// member or item it finds an int, its index on the tape, and hands that to the
// next gate.
type gate struct {
	sitting *sitting
	node    *check.Node
	body    *jsonschema.Schema

	// Keywords that are taken out of body, and applied apart.
	listed   *jsonschema.Schema // enum and const, which need the whole value
	listCost int
	unique   bool               // likewise
	format   *jsonschema.Format // whose failure would hide its siblings
	names    *jsonschema.Schema // for a name's index on the tape
	items    *jsonschema.Schema // so that items that fit cost the validator nothing

	// contained marks the subschema of "contains", which an item may fail.
	contained bool
	// leftover marks that of "unevaluatedProperties".
	leftover bool
}

// install puts a gate in the place of each subschema. It changes them in place,
// because the validator reaches some through fields that are not exported.
func (j *sitting) install(nodes []*check.Node) {
	gates := make(map[*jsonschema.Schema]*gate, len(j.all))
	for i, s := range j.all {
		body := *s
		g := &gate{sitting: j, node: nodes[i], body: &body, unique: s.UniqueItems, format: s.Format, names: s.PropertyNames}
		if g.node.Values != nil {
			g.listed = &jsonschema.Schema{Const: s.Const, Enum: s.Enum}
			for _, text := range g.node.Values.Listed {
				if g.listCost++; text[0] != '"' {
					g.listCost += 32 + 16*len(text)
				}
			}
		}
		if items, ok := s.Items.(*jsonschema.Schema); ok {
			g.items, body.Items = items, nil
		} else {
			g.items, body.Items2020 = s.Items2020, nil
		}
		body.Const, body.Enum, body.UniqueItems, body.Format, body.PropertyNames = nil, nil, false, nil, nil

		for _, field := range reflect.ValueOf(s).Elem().Fields() {
			if field.CanSet() {
				field.SetZero()
			}
		}
		s.DraftVersion, s.Location, s.DynamicAnchor, s.RecursiveAnchor = body.DraftVersion, body.Location, body.DynamicAnchor, body.RecursiveAnchor
		s.Extensions, gates[s] = []jsonschema.SchemaExt{g}, g
	}
	for _, g := range gates {
		if sub := gates[g.body.Contains]; sub != nil {
			sub.contained = true
		}
		if sub := gates[g.body.UnevaluatedProperties]; sub != nil {
			sub.leftover = true
		}
	}
	j.current = &j.top
}

// Validate implements [jsonschema.SchemaExt].
func (g *gate) Validate(ctx *jsonschema.ValidatorContext, v any) {
	j, outer := g.sitting, g.sitting.current
	at, child := v.(int)
	if !child {
		at = outer.at
	}
	tracked := !child && j.tracking
	if !tracked && j.run.Check(g.node, at) == check.Yes {
		return
	}
	switch f := g.recall(ctx, at, v, tracked); {
	case f == nil:
	case child && !g.contained:
		// This fails the parent whatever the validator says. Told of it, the
		// validator might stop early, at a place that depends on map order.
		outer.parts = append(outer.parts, f)
	default:
		ctx.AddErr(&jsonschema.ValidationError{ErrorKind: f})
	}
}

// recall returns the fault of a value, or nil.
func (g *gate) recall(ctx *jsonschema.ValidatorContext, at int, v any, tracked bool) *fault {
	j, r := g.sitting, g.sitting.run
	if tracked || j.dynamic {
		return g.examine(ctx, at, v)
	}
	f, known := j.memo[visit{g, at}]
	if !known {
		before := r.Work
		if f = g.examine(nil, at, v); before-r.Work > 4*schemaCost {
			j.memo[visit{g, at}] = f
		}
	}
	return f
}

// examine asks the validator. Without ctx it starts afresh, and so explains its
// verdict even under "not", which makes that verdict good anywhere.
func (g *gate) examine(ctx *jsonschema.ValidatorContext, at int, v any) *fault {
	j, r := g.sitting, g.sitting.run
	container := r.Tokens[at].Kind&scan.Container != 0
	cost := schemaCost + len(g.body.Required) + len(g.node.Dependents) + len(g.node.AnyOf) + len(g.node.OneOf)
	if container {
		cost += childCost * r.Len(at)
	} else {
		cost += len(r.Text(at)) / 4
	}
	if !r.Spend(cost) {
		return nil
	}

	f := &fault{gate: g, at: at}
	outer, tracking := j.current, j.tracking
	_, child := v.(int)
	j.current = f
	j.tracking = container && (tracking && !child || g.body.UnevaluatedProperties != nil || g.body.UnevaluatedItems != nil)
	r.Nesting--

	var path []string
	if child {
		v, path = j.shallow(at), []string{""}
	}
	if ctx != nil {
		f.gather(ctx.Validate(g.body, v, path))
	} else {
		f.gather(g.body.Validate(v))
	}
	g.examineRest(f, v)
	if g.items != nil && r.Tokens[at].Kind == scan.Array {
		g.examineItems(ctx, f)
	}

	r.Nesting++
	j.current, j.tracking = outer, tracking
	return f.settled()
}

func (g *gate) examineRest(f *fault, v any) {
	r := g.sitting.run
	if g.listed != nil && r.Spend(g.listCost+childCost*(r.Next(f.at)-f.at)) {
		f.gather(g.listed.Validate(r.Value(f.at)))
	}
	switch v := v.(type) {
	case string:
		if g.format != nil && r.Spend(check.FormatCost(g.format.Name, v)) && g.format.Validate(v) != nil {
			f.problems = append(f.problems, problem{kind: &kind.Format{Want: g.format.Name}})
		}
	case []any:
		// The validator's own search hashes 1 and -1 alike, and so can be made quadratic.
		if g.unique {
			if earlier, later, found := r.Duplicates(f.at); found {
				f.problems = append(f.problems, problem{kind: &kind.UniqueItems{Duplicates: [2]int{earlier, later}}})
			}
		}
	case map[string]any:
		if g.names != nil {
			for _, at := range r.Children(f.at) {
				_ = g.names.Validate(at - 1) // Its gate reports to f.
			}
		}
	}
}

func (g *gate) examineItems(ctx *jsonschema.ValidatorContext, f *fault) {
	r, weight := g.sitting.run, 0
	for position, at := range r.Children(f.at) {
		if position < len(g.body.PrefixItems) {
			continue
		}
		known := len(f.parts) // The item's gate reports to f.
		switch verdict := r.Check(g.node.Item(position), at); {
		case verdict == check.Yes:
		case verdict == check.No && weight >= examinedWeight:
			f.uncounted++
		case !r.Spend(childCost):
			return
		case ctx != nil:
			_ = ctx.Validate(g.items, at, []string{""})
		default:
			_ = g.items.Validate(at)
		}
		for _, part := range f.parts[known:] {
			weight += part.weight
		}
	}
}

// shallow returns a value with indexes in place of its children.
func (j *sitting) shallow(i int) any {
	switch r := j.run; r.Tokens[i].Kind {
	case scan.Object:
		members := make(map[string]any, r.Len(i))
		for _, at := range r.Children(i) {
			members[string(r.String(at-1))] = at
			r.Work -= int64(len(r.Text(at-1)) / 16)
		}
		return members
	case scan.Array:
		items := make([]any, r.Len(i))
		for position, at := range r.Children(i) {
			items[position] = at
		}
		return items
	default:
		return r.Value(i)
	}
}
