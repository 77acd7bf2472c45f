package schema

import (
	"slices"

	"github.com/toolcontract/toolcontract/internal/json/scan"
	"github.com/toolcontract/toolcontract/internal/schema/check"
)

// Defaults fills the defaults of absent properties into r's document. If careful
// is set the document must be valid, and those that would spoil it are left out.
// That reads each container again for each of its defaults.
func Defaults(r *check.Run, root *check.Node, rules scan.Rules, size int, careful bool) Outcome {
	return rewrite(r, root, &rewriter{rules: rules, size: size, defaults: true, careful: careful})
}

// fill writes the defaults that object i, which has one reading, lacks.
func (w *rewriter) fill(r *check.Run, i int, whole, object []reading, first, depth int) {
	present := map[string]bool{}
	for _, at := range r.Children(i) {
		present[string(r.String(at-1))] = true
	}
	for _, n := range object[0] {
		for j := range n.Properties {
			// A default is not filled into itself, which would never end.
			p := &n.Properties[j]
			if len(w.Text) > w.size || !r.Spend(1) {
				return
			}
			if p.Default != nil && !present[p.Name] && !slices.Contains(w.filling, p) && object[0].optional([]byte(p.Name)) {
				end := len(w.Text)
				if present[p.Name] = w.fillOne(r, p, object, first, depth); present[p.Name] && w.spoilt(r, i, whole, first) {
					w.Text = w.Text[:end]
				}
			}
		}
	}
}

func (w *rewriter) fillOne(r *check.Run, p *check.Property, object []reading, first, depth int) bool {
	nodes, lists := len(w.nodes), len(w.readings)
	inner, _ := r.Inner(p.Default, scan.Widest()) // It was read when the schema was compiled.
	readings := w.memberReadings(r, object, []byte(p.Name))
	fits := !readings[0].refuses(inner, 0)
	if fits {
		w.changed, w.filled, w.filling = true, w.filled+1, append(w.filling, p)
		w.separate(first)
		w.Text = append(scan.AppendCanonicalString(w.Text, []byte(p.Name)), ':')
		w.value(inner, 0, readings, depth)
		w.filling = w.filling[:len(w.filling)-1]
	}
	inner.End()
	w.nodes, w.readings = w.nodes[:nodes], w.readings[:lists]
	return fits
}

// spoilt reports, in a careful rewrite, whether every reading refuses container i
// as it has been written so far.
func (w *rewriter) spoilt(r *check.Run, i int, whole []reading, first int) bool {
	if !w.careful {
		return false
	}
	original := r.Text(i)
	written, fault := r.Inner(append(slices.Clip(w.Text[first-1:]), original[len(original)-1]), scan.Widest())
	defer written.End()
	return fault == nil && !slices.ContainsFunc(whole, func(nodes reading) bool { return !nodes.refuses(written, 0) })
}
