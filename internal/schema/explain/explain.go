package explain

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/json/scan"
	"github.com/toolcontract/toolcontract/internal/schema/check"
)

// finding is a violation that is not yet put into words. Few of them ever are.
type finding struct {
	// at is the value, or a member's name. If named is set it is an object, and
	// the finding is about its member name, which may be absent.
	at    int
	named bool
	name  string

	node *check.Node
	kind jsonschema.ErrorKind
	// listed holds the values that would do, and tied the branches of a union
	// that come equally close.
	listed []string
	tied   []*fault
	// besides holds the kinds that would do as well as the listed values.
	besides scan.Kind
}

type explainer struct {
	*check.Run
	seen      map[visit]bool
	declared  map[*check.Node]map[string]bool
	lists     map[*check.Node][]string
	findings  []finding
	uncounted int
	// brief is set while explaining one branch inside the message of its union.
	brief bool

	room       int
	pointer    []byte
	violations []errors.Violation
	worded     int // findings that violations stand for
}

// explain returns the first count violations in the order of their pointers,
// with items by position, and the number of the rest.
func explain(r *check.Run, f *fault, count int) ([]errors.Violation, int) {
	e := explainer{Run: r, declared: map[*check.Node]map[string]bool{}, lists: map[*check.Node][]string{}, room: count}
	return e.explain(f)
}

func (e *explainer) explain(f *fault) ([]errors.Violation, int) {
	e.seen = map[visit]bool{}
	e.collect(f)
	slices.SortFunc(e.findings, func(a, b finding) int { return a.at - b.at })
	e.list(f.at, e.findings)
	return e.violations, len(e.findings) - e.worded + e.uncounted
}

func (e *explainer) collect(f *fault) {
	if e.seen[visit{f.gate, f.at}] {
		return
	}
	e.seen[visit{f.gate, f.at}] = true
	node := f.gate.node
	if node.Kinds != 0 && node.Kinds&e.Tokens[f.at].Kind == 0 {
		e.findings = append(e.findings, finding{at: f.at, node: node, kind: new(kind.Type), listed: e.listed(node)})
		return
	}
	for _, p := range f.problems {
		e.collectProblem(f, p)
	}
	// The validator takes all that a failed subschema names as unevaluated.
	failedInPlace := len(f.problems) > 0 || slices.ContainsFunc(f.parts, func(part *fault) bool { return part.at == f.at })
	for _, part := range f.parts {
		if !part.gate.leftover || part.at == f.at {
			e.collect(part)
			continue
		}
		switch name := string(e.String(part.at - 1)); {
		case failedInPlace && e.declares(node)[name]:
		case part.gate.node.Kinds == 0:
			e.findings = append(e.findings, finding{at: f.at, named: true, name: name, node: node, kind: new(kind.AdditionalProperties)})
		default:
			e.collect(part)
		}
	}
	e.uncounted += f.uncounted
}

func (e *explainer) collectProblem(f *fault, p problem) {
	found := finding{at: f.at, node: f.gate.node, kind: p.kind}
	if members := names(p.kind); members != nil {
		e.findings, found.named = slices.Grow(e.findings, len(members)), true
		for _, found.name = range members {
			e.findings = append(e.findings, found)
		}
		return
	}
	switch p.kind.(type) {
	case *kind.Enum, *kind.Const:
		found.listed = found.node.Values.Listed
	}
	if p.branches != nil {
		e.collectUnion(found, p.branches)
		return
	}
	e.findings = append(e.findings, found)
}

// collectUnion explains a union by the branch that the value was meant for.
func (e *explainer) collectUnion(union finding, branches []*fault) {
	var nodes []*check.Node
	var besides scan.Kind
	for _, b := range branches {
		if n := b.gate.node; e.listed(n) != nil {
			nodes = append(nodes, n)
		} else {
			besides |= n.Kinds
		}
	}
	if besides&e.Tokens[union.at].Kind == 0 {
		if union.listed = e.listedByAll(nodes); union.listed != nil {
			union.besides = besides
			e.findings = append(e.findings, union)
			return
		}
	}
	if alike := keep(branches, func(b *fault) bool { return b.gate.node.Kinds&e.Tokens[b.at].Kind != 0 }); alike != nil {
		branches = alike
	}
	tagged := keep(branches, func(b *fault) bool {
		tag, _ := e.WrongTag(b.gate.node, b.at)
		return tag == nil
	})
	if len(branches) > 1 && (len(tagged) != 1 && e.collectTag(union, branches) || e.collectMisspeltTag(union, branches, tagged)) {
		return
	}
	if tagged != nil {
		branches = tagged
	}
	least := slices.MinFunc(branches, lighter).weight
	if union.tied = keep(branches, func(b *fault) bool { return b.weight == least }); len(union.tied) == 1 {
		e.collect(union.tied[0])
		return
	}
	e.findings = append(e.findings, union)
}

// collectTag reports a tag that all branches have, if it is required and absent
// or its value is one that none lists.
func (e *explainer) collectTag(union finding, branches []*fault) bool {
	if e.Tokens[union.at].Kind != scan.Object {
		return false
	}
	for _, tag := range branches[0].gate.node.Referent.Tags {
		at := e.Member(union.at, tag.Name)
		var nodes []*check.Node
		for _, b := range branches {
			p := b.gate.node.Referent.Property([]byte(tag.Name))
			if p != nil && p.Node != nil && (at == 0 && p.Required || at != 0 && e.Check(p.Node, at) == check.No) {
				nodes = append(nodes, p.Node)
			}
		}
		if union.listed = e.listedByAll(nodes); len(nodes) < len(branches) || union.listed == nil {
			continue
		}
		if at == 0 {
			union.named, union.name, union.kind = true, tag.Name, new(kind.Required)
		} else {
			union.at = at
		}
		e.findings = append(e.findings, union)
		return true
	}
	return false
}

// collectMisspeltTag reports a tag that only some branches have, if its value is
// close to one of theirs. The rest, which it does not rule out, were not meant.
func (e *explainer) collectMisspeltTag(union finding, branches, rest []*fault) bool {
	var nodes []*check.Node
	var name string
	for _, b := range branches {
		if tag, at := e.WrongTag(b.gate.node, b.at); tag != nil && (nodes == nil || at == union.at) {
			nodes, name, union.at = append(nodes, tag.Node), tag.Name, at
		}
	}
	if nodes == nil || slices.ContainsFunc(rest, func(b *fault) bool { return e.declares(b.gate.node)[name] }) {
		return false
	}
	union.listed = e.listedByAll(nodes)
	if _, near := e.nearestListed(union); !near {
		return false
	}
	e.findings = append(e.findings, union)
	return true
}

func keep(faults []*fault, wanted func(*fault) bool) (kept []*fault) {
	for _, f := range faults {
		if wanted(f) {
			kept = append(kept, f)
		}
	}
	return kept
}

// declares returns the properties of n and of all that can apply in its place.
func (e *explainer) declares(n *check.Node) map[string]bool {
	if e.declared[n] == nil {
		e.declared[n] = map[string]bool{}
		for m := range n.Family() {
			for _, p := range m.Properties {
				if p.Node != nil && p.Node.Kinds != 0 {
					e.declared[n][p.Name] = true
				}
			}
		}
	}
	return e.declared[n]
}

// group is the findings in one child of a container.
type group struct {
	step string
	// at is the child, or 0 if the findings name it themselves.
	at       int
	findings []finding
}

// list words the findings in value i, which are sorted by index, while there is room.
func (e *explainer) list(i int, findings []finding) {
	var own []finding
	var groups []group
	for ; len(findings) > 0 && findings[0].at <= i; findings = findings[1:] {
		if findings[0].named {
			groups = append(groups, group{step: findings[0].name, findings: findings[:1]})
		} else {
			own = append(own, findings[0])
		}
	}
	e.word(i, own)

	object := e.Tokens[i].Kind == scan.Object
	for position, at := range e.Children(i) {
		if len(findings) == 0 {
			break
		}
		n, _ := slices.BinarySearchFunc(findings, e.Next(at), func(f finding, end int) int { return f.at - end })
		if n > 0 {
			step := strconv.Itoa(position)
			if object {
				step = string(e.String(at - 1))
			}
			groups, findings = append(groups, group{step, at, findings[:n]}), findings[n:]
		}
	}
	if object {
		slices.SortFunc(groups, func(a, b group) int { return cmp.Or(cmp.Compare(a.step, b.step), a.at-b.at) })
	}

	for parent := len(e.pointer); len(groups) > 0 && len(e.violations) < e.room; e.pointer = e.pointer[:parent] {
		g := groups[0]
		e.pointer, groups = scan.AppendPointer(e.pointer, []byte(g.step)), groups[1:]
		if g.at != 0 {
			e.list(g.at, g.findings)
			continue
		}
		same := slices.Clone(g.findings)
		for ; len(groups) > 0 && groups[0].at == 0 && groups[0].step == g.step; groups = groups[1:] {
			same = append(same, groups[0].findings...)
		}
		e.word(i, same)
	}
}

// word puts the findings at the present pointer, in value i, into words.
func (e *explainer) word(i int, findings []finding) {
	var messages []string
	for _, f := range findings {
		message := e.message(f)
		if f.at < i {
			message = "has a name that " + message
		}
		messages = append(messages, message)
	}
	slices.Sort(messages)
	messages = slices.Compact(messages)
	e.worded += len(findings)
	for _, message := range messages {
		if len(e.violations) < e.room {
			e.violations = append(e.violations, errors.Violation{Pointer: string(e.pointer), Message: message})
		} else {
			e.uncounted++
		}
	}
}
