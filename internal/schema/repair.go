package schema

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"

	"github.com/toolcontract/toolcontract/internal/json/scan"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/schema/check"
)

// This file rewrites arguments by their schema: it mends the slips that
// lose nothing, and fills in defaults. It decides nothing. What it returns is
// validated like any other document.

// Repair is one slip that was mended.
type Repair struct {
	Pointer, Message string
	// Dropped is set for a null that was taken as absent.
	Dropped bool
}

const (
	// maxListed is the most repairs that are listed, and again the most dropped
	// nulls. One more entry counts the rest of each.
	maxListed       = 100
	maxPointerBytes = 512
)

// Outcome is the result of a rewrite. It is void if the run's budget is spent.
type Outcome struct {
	// Text is nil if nothing changed. It is cut short, somewhere past the size
	// that was allowed, if it would be larger.
	Text    []byte
	Repairs []Repair
	// Fault is in JSON that stood inside a string, at the pointer Within.
	Fault  *scan.Fault
	Within string
}

// Slips mends the slips in r's document, which must be an object.
func Slips(r *check.Run, root *check.Node, rules scan.Rules, size int) Outcome {
	return rewrite(r, root, &rewriter{rules: rules, size: size})
}

func rewrite(r *check.Run, root *check.Node, w *rewriter) Outcome {
	w.Text = make([]byte, 0, len(r.Text(0))+64)
	w.value(r, 0, []reading{{root, {Kinds: scan.Object}}}, 0)
	if !w.changed {
		w.Text = nil
	}
	if w.mended > maxListed {
		w.Repairs = append(w.Repairs, Repair{Message: fmt.Sprintf("%d more slips were mended", w.mended-maxListed)})
	}
	if w.dropped > maxListed {
		w.Repairs = append(w.Repairs, Repair{Message: fmt.Sprintf("%d more nulls were taken as absent", w.dropped-maxListed), Dropped: true})
	}
	return w.Outcome
}

type rewriter struct {
	Outcome
	rules scan.Rules
	size  int
	// defaults selects the filling of defaults in place of the mending of slips.
	defaults bool
	// careful makes it leave out each default that spoils the container it goes into.
	careful bool

	changed                 bool
	mended, dropped, filled int
	pointer                 []byte
	filling                 []*check.Property // the defaults that are being written, outermost first
	// Stacks that hold the readings of the values being written.
	nodes    []*check.Node
	readings []reading
}

func (w *rewriter) note(message string, dropped bool) {
	count := &w.mended
	if dropped {
		count = &w.dropped
	}
	w.changed = true
	if *count++; *count <= maxListed {
		pointer := safetext.Cut(string(w.pointer[:min(len(w.pointer), maxPointerBytes+1)]), maxPointerBytes)
		w.Repairs = append(w.Repairs, Repair{pointer, message, dropped})
	}
}

func (w *rewriter) value(r *check.Run, i int, readings []reading, depth int) {
	if w.Fault != nil || len(w.Text) > w.size || !r.Spend(2+len(readings)) {
		return
	}
	switch token := r.Tokens[i]; {
	case token.Kind&scan.Container != 0 && (readings != nil || r.Loose):
		w.container(r, i, readings, depth+1)
	case w.defaults:
		w.Text = append(w.Text, r.Text(i)...)
	case token.Kind == scan.String:
		if !w.unquote(r, i, readings, depth) {
			w.string(r, i)
		}
	case token.Kind == scan.Integer && token.Odd && allowed(readings)&scan.Number == scan.Integer:
		w.integer(r, i)
	default:
		w.Text = append(w.Text, r.Text(i)...)
	}
}

func (w *rewriter) string(r *check.Run, i int) {
	if r.Tokens[i].Loose {
		w.note("a raw line break or tab in a string was escaped", false)
		w.Text = scan.AppendCanonicalString(w.Text, r.String(i))
		return
	}
	w.Text = append(w.Text, r.Text(i)...)
}

func (w *rewriter) integer(r *check.Run, i int) {
	n := r.Number(i)
	if plain := n.AppendPlain(w.Text); len(plain)-len(w.Text) <= w.rules.NumberLength {
		w.note("a whole number was rewritten as an integer", false)
		w.Text = plain
		return
	}
	w.Text = append(w.Text, r.Text(i)...)
}

// unquote writes the JSON that string i holds, if the schema wants that and no string.
func (w *rewriter) unquote(r *check.Run, i int, readings []reading, depth int) bool {
	wanted := allowed(readings)
	if wanted&scan.String != 0 || wanted == 0 || depth > w.rules.Depth {
		return false
	}
	content := r.String(i)
	kind := apparentKind(content)
	if kind&wanted == 0 {
		return false
	}
	inner, fault := r.Inner(content, w.rules)
	defer inner.End()
	if fault != nil && fault.Cause == scan.Syntax {
		return false
	}
	if fault != nil {
		w.Fault, w.Within = fault, string(w.pointer)
		return true
	}
	w.note("a string was read as the JSON that it holds: "+kind.String(), false)
	w.value(inner, 0, readings, depth)
	return true
}

// apparentKind returns what text is if it is JSON at all. Only an object or an
// array may have space around it.
func apparentKind(text []byte) scan.Kind {
	switch trimmed := bytes.Trim(text, " \t\r\n"); {
	case len(trimmed) == 0:
	case trimmed[0] == '{':
		return scan.Object
	case trimmed[0] == '[':
		return scan.Array
	case string(text) == "true" || string(text) == "false":
		return scan.Boolean
	case len(trimmed) == len(text) && (text[0] == '-' || text[0]-'0' <= 9):
		return scan.Number
	}
	return 0
}

func (w *rewriter) container(r *check.Run, i int, whole []reading, depth int) {
	text, readings, filled := r.Text(i), unfold(r, i, whole), w.filled
	w.Text = append(w.Text, text[0])
	first, object := len(w.Text), r.Tokens[i].Kind == scan.Object
	nodes, lists, pointer := len(w.nodes), len(w.readings), len(w.pointer)
	for position, at := range r.Children(i) {
		if object {
			w.member(r, at, readings, first, depth)
		} else {
			w.pointer = strconv.AppendInt(append(w.pointer, '/'), int64(position), 10)
			w.separate(first)
			w.value(r, at, w.itemReadings(r, readings, position), depth)
		}
		w.nodes, w.readings, w.pointer = w.nodes[:nodes], w.readings[:lists], w.pointer[:pointer]
	}
	if w.filled > filled && w.spoilt(r, i, whole, first) {
		w.Text = append(w.Text[:first], text[1:len(text)-1]...)
	}
	if w.defaults && object && len(readings) == 1 && slices.ContainsFunc(readings[0], (*check.Node).HasDefaults) {
		w.fill(r, i, whole, readings, first, depth)
	}
	w.Text = append(w.Text, text[len(text)-1])
}

// separate writes a comma, unless the container's content starts here.
func (w *rewriter) separate(first int) {
	if len(w.Text) > first {
		w.Text = append(w.Text, ',')
	}
}

func (w *rewriter) member(r *check.Run, at int, object []reading, first, depth int) {
	name := r.String(at - 1)
	w.pointer = scan.AppendPointer(w.pointer, name)
	readings := w.memberReadings(r, object, name)
	if !w.defaults && r.Tokens[at].Kind == scan.Null &&
		slices.ContainsFunc(object, func(nodes reading) bool { return nodes.omissible(name) }) &&
		!slices.ContainsFunc(readings, func(nodes reading) bool { return !nodes.refuses(r, at) }) {
		w.note("null was taken as absent, since this optional property cannot be null", true)
		return
	}
	w.separate(first)
	w.string(r, at-1)
	w.Text = append(w.Text, ':')
	w.value(r, at, readings, depth)
}

func (w *rewriter) memberReadings(r *check.Run, object []reading, name []byte) []reading {
	return w.childReadings(r, object, func(n *check.Node) {
		w.nodes = r.AppendMemberNodes(w.nodes, n, name)
		if rest := r.UnevaluatedMember(n, name); rest != nil {
			w.nodes = append(w.nodes, rest)
		}
	})
}

func (w *rewriter) itemReadings(r *check.Run, array []reading, position int) []reading {
	return w.childReadings(r, array, func(n *check.Node) {
		if item := n.Item(position); item != nil {
			w.nodes = append(w.nodes, item)
		} else if rest := r.UnevaluatedItem(n, position); rest != nil {
			w.nodes = append(w.nodes, rest)
		}
	})
}

// childReadings pushes a reading for each of the parent's, made of what push
// adds to w.nodes for each of its nodes.
func (w *rewriter) childReadings(r *check.Run, parent []reading, push func(*check.Node)) []reading {
	if parent == nil {
		return nil
	}
	first := len(w.readings)
	for _, nodes := range parent {
		start := len(w.nodes)
		if r.Spend(len(nodes)) {
			for _, n := range nodes {
				push(n)
			}
		}
		w.readings = append(w.readings, w.nodes[start:])
	}
	return w.readings[first:]
}
