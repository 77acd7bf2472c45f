package check

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/toolcontract/toolcontract/internal/json/scan"
)

type compiler struct {
	nodes    map[*jsonschema.Schema]*Node
	sources  map[*Node]*jsonschema.Schema
	patterns map[string]*Pattern
	settled  map[*Node]bool // false while a node's in-place nodes are being settled
}

// Compile returns a node for each of all, which must hold every subschema that
// one of them leads to. References that can have only one target must be plain
// ones. The budget is for checking defaults.
func Compile(all []*jsonschema.Schema, patterns map[string]*Pattern, budget Budget) ([]*Node, error) {
	c := compiler{
		nodes:    make(map[*jsonschema.Schema]*Node, len(all)),
		sources:  make(map[*Node]*jsonschema.Schema, len(all)),
		settled:  make(map[*Node]bool, len(all)),
		patterns: patterns,
	}
	nodes := make([]*Node, len(all))
	for i, s := range all {
		nodes[i] = new(Node)
		c.nodes[s], c.sources[nodes[i]] = nodes[i], s
	}
	for i, s := range all {
		c.translate(nodes[i], s)
	}
	for _, n := range nodes {
		if err := c.settle(n); err != nil {
			return nil, err
		}
	}
	for _, n := range nodes {
		for i := range n.Properties {
			annotate(n, &n.Properties[i], &budget)
		}
	}
	if budget.Spent != NotSpent {
		return nil, errCostlyDefaults
	}
	return nodes, nil
}

func (c *compiler) translate(n *Node, s *jsonschema.Schema) {
	n.Kinds = kindsOf(s)
	if n.Values = valuesOf(s); n.Values != nil {
		n.Kinds &= n.Values.kinds
		n.examined = scan.Any
	}
	c.translateScalar(n, s)
	c.translateObject(n, s)
	c.translateArray(n, s)

	if s.Ref != nil {
		n.All = append(n.All, c.nodes[s.Ref])
	}
	n.All, n.AnyOf, n.OneOf = append(n.All, c.list(s.AllOf)...), c.list(s.AnyOf), c.list(s.OneOf)
	n.not, n.If, n.Then, n.Else = c.nodes[s.Not], c.nodes[s.If], c.nodes[s.Then], c.nodes[s.Else]
	n.unevaluatedMembers, n.unevaluatedItems = c.nodes[s.UnevaluatedProperties], c.nodes[s.UnevaluatedItems]
	n.Dynamic = s.DynamicRef != nil || s.RecursiveRef != nil
	own := n.examined
	if n.Dynamic || len(n.inPlace())+len(n.Dependents) > 0 || n.unevaluatedMembers != nil || n.unevaluatedItems != nil {
		n.composed, n.examined = true, scan.Any
	}
	n.planStream(own)
}

func (c *compiler) translateScalar(n *Node, s *jsonschema.Schema) {
	n.length = spanOf(s.MinLength, s.MaxLength)
	if s.Pattern != nil {
		n.pattern = c.patterns[s.Pattern.String()]
	}
	if n.format = s.Format; s.Format != nil {
		n.usual = UsualFormat(s.Format.Name)
	}
	if n.length != anySize || n.pattern != nil || n.format != nil {
		n.examined |= scan.String
	}

	n.low, n.high = math.MinInt64, math.MaxInt64
	for i, limit := range [...]*big.Rat{s.Minimum, s.Maximum, s.ExclusiveMinimum, s.ExclusiveMaximum} {
		if limit != nil {
			n.narrow(limit, i%2 == 1, i >= 2)
			n.bounds = append(n.bounds, bound{limit: scan.DecimalFromRat(limit), side: i%2*2 - 1, exclusive: i >= 2})
		}
	}
	if s.MultipleOf != nil {
		n.multipleOf = new(scan.DecimalFromRat(s.MultipleOf))
	}
	if n.bounds != nil || n.multipleOf != nil {
		n.examined |= scan.Number
	}
}

func (c *compiler) translateObject(n *Node, s *jsonschema.Schema) {
	required := slices.Compact(slices.Sorted(slices.Values(s.Required)))
	names := slices.AppendSeq(slices.Clone(required), maps.Keys(s.Properties))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		_, isRequired := slices.BinarySearch(required, name)
		n.Properties = append(n.Properties, Property{Name: name, Node: c.nodes[s.Properties[name]], Required: isRequired})
	}
	if len(n.Properties) > 12 {
		n.byName = make(map[string]*Property, len(n.Properties))
		for i, p := range n.Properties {
			n.byName[p.Name] = &n.Properties[i]
		}
	}
	for re, sub := range s.PatternProperties {
		n.patterned = append(n.patterned, patterned{c.patterns[re.String()], c.nodes[sub]})
	}
	slices.SortFunc(n.patterned, func(a, b patterned) int { return cmp.Compare(a.pattern.String(), b.pattern.String()) })
	n.required, n.members = len(required), spanOf(s.MinProperties, s.MaxProperties)
	n.Additional, n.propertyNames = c.additional(s.AdditionalProperties), c.nodes[s.PropertyNames]

	for name, dependency := range s.Dependencies {
		names, _ := dependency.([]string)
		sub, _ := dependency.(*jsonschema.Schema)
		n.Dependents = append(n.Dependents, Dependent{name, c.nodes[sub], names})
	}
	for name, names := range s.DependentRequired {
		n.Dependents = append(n.Dependents, Dependent{Name: name, required: names})
	}
	for name, sub := range s.DependentSchemas {
		n.Dependents = append(n.Dependents, Dependent{Name: name, Node: c.nodes[sub]})
	}
	slices.SortStableFunc(n.Dependents, func(a, b Dependent) int { return cmp.Compare(a.Name, b.Name) })

	if len(n.Properties)+len(n.patterned) > 0 || n.members != anySize || n.Additional != nil || n.propertyNames != nil {
		n.examined |= scan.Object
	}
}

func (c *compiler) translateArray(n *Node, s *jsonschema.Schema) {
	n.prefix, n.rest = c.list(s.PrefixItems), c.nodes[s.Items2020]
	switch items := s.Items.(type) {
	case *jsonschema.Schema:
		n.rest = c.nodes[items]
	case []*jsonschema.Schema:
		n.prefix, n.rest = c.list(items), c.additional(s.AdditionalItems)
	}
	n.items, n.unique = spanOf(s.MinItems, s.MaxItems), s.UniqueItems
	n.contains, n.matches = c.nodes[s.Contains], spanOf(cmp.Or(s.MinContains, new(1)), s.MaxContains)
	n.containsEvaluates = s.DraftVersion >= 2020
	if len(n.prefix) > 0 || n.rest != nil || n.items != anySize || n.unique || n.contains != nil {
		n.examined |= scan.Array
	}
}

func (c *compiler) list(schemas []*jsonschema.Schema) (nodes []*Node) {
	for _, s := range schemas {
		nodes = append(nodes, c.nodes[s])
	}
	return nodes
}

// additional reads a keyword that the validator keeps as nil, a bool or a schema.
func (c *compiler) additional(v any) *Node {
	switch v := v.(type) {
	case *jsonschema.Schema:
		return c.nodes[v]
	case bool:
		n := unconstrained()
		if !v {
			n.Kinds = 0
		}
		return n
	}
	return nil
}

// settle works out what n inherits from the nodes that apply in place.
func (c *compiler) settle(n *Node) error {
	if done, seen := c.settled[n]; done {
		return nil
	} else if seen {
		return fmt.Errorf("%s refers back to itself without going into a property or an item", c.sources[n].Location)
	}
	c.settled[n] = false
	for _, m := range n.inPlace() {
		if err := c.settle(m); err != nil {
			return err
		}
	}
	for _, m := range n.All {
		n.Kinds &= m.Kinds
	}
	for _, branches := range [...][]*Node{n.AnyOf, n.OneOf} {
		var kinds scan.Kind
		for _, m := range branches {
			kinds |= m.Kinds
		}
		if branches != nil {
			n.Kinds &= kinds
		}
	}
	n.Referent, n.fallback = n, c.sources[n].Default
	if len(n.All) == 1 && n.Values == nil && len(n.Properties)+len(n.AnyOf)+len(n.OneOf) == 0 {
		n.Referent = n.All[0].Referent
	}
	for _, m := range n.All {
		n.fallback = cmp.Or(n.fallback, m.fallback)
	}
	c.settled[n] = true
	return nil
}

// annotate notes whether property p of n is a tag, and its default.
func annotate(n *Node, p *Property, budget *Budget) {
	if p.Node == nil {
		return
	}
	if p.Node.Referent.Values != nil {
		n.Tags = append(n.Tags, p)
	}
	if p.Node.fallback != nil && !p.Required && budget.Spent == NotSpent {
		text := canonical(*p.Node.fallback)
		budget.Spend(len(text))
		r, _ := Start(text, scan.Widest(), *budget) // It was read once already.
		if r.Check(p.Node, 0) == Yes {
			p.Default = text
			n.defaults++
			n.defaultBits |= p.bit
		}
		*budget = *r.Budget
		r.End()
	}
}

var anySize = span{0, math.MaxInt}

func spanOf(least, most *int) span {
	return span{*cmp.Or(least, &anySize.min), *cmp.Or(most, &anySize.max)}
}

func kindsOf(s *jsonschema.Schema) (kinds scan.Kind) {
	if s.Bool != nil && !*s.Bool {
		return 0
	}
	if s.Types == nil {
		return scan.Any
	}
	for _, name := range s.Types.ToStrings() {
		kinds |= scan.KindNamed(name)
	}
	return kinds
}

func valuesOf(s *jsonschema.Schema) *Values {
	var listed []any
	switch {
	case s.Const != nil:
		only := canonical(*s.Const)
		if s.Enum == nil || slices.ContainsFunc(s.Enum.Values, func(v any) bool { return slices.Equal(canonical(v), only) }) {
			listed = []any{*s.Const}
		}
	case s.Enum != nil:
		listed = s.Enum.Values
	default:
		return nil
	}
	set := &Values{strings: map[string]struct{}{}, others: map[string]struct{}{}}
	var t scan.Tape
	for _, v := range listed {
		text := canonical(v)
		_ = t.Scan(text, scan.Widest()) // It has just been written.
		set.Listed, set.kinds = append(set.Listed, string(text)), set.kinds|t.Tokens[0].Kind
		if content, ok := v.(string); ok {
			set.strings[content] = struct{}{}
		} else {
			set.others[string(text)] = struct{}{}
		}
	}
	return set
}

// canonical writes a value that came from a tape, and so cannot fail.
func canonical(v any) []byte {
	text, _ := json.Marshal(v)
	text, _ = scan.AppendCanonical(nil, text)
	return text
}
