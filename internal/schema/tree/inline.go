package tree

import "slices"

// maxInlined bounds the bytes that all copies of one definition take together.
// Without it, definitions that each use the next twice would grow exponentially.
const maxInlined = 32 << 10

// inliner replaces references by their targets, unless those are recursive or large.
type inliner struct {
	uses  map[*Node]int
	sizes map[*Node]int
	// open are the nodes being visited, and recursive those reached again meanwhile.
	open, recursive map[*Node]bool
}

func inline(root *Node) {
	in := inliner{map[*Node]int{}, map[*Node]int{}, map[*Node]bool{}, map[*Node]bool{}}
	Walk(root, map[*Node]bool{}, func(n *Node) {
		if k := n.Get("$ref"); k != nil {
			in.uses[k.Target]++
		}
	})
	in.visit(root)
}

// Walk visits, once each, n and the schemas that it holds or refers to.
func Walk(n *Node, seen map[*Node]bool, visit func(*Node)) {
	if n == nil || seen[n] {
		return
	}
	seen[n] = true
	visit(n)
	for _, k := range n.Keywords {
		Walk(k.Target, seen, visit)
		for _, sub := range k.Subs {
			Walk(sub, seen, visit)
		}
	}
}

// visit inlines below n, and returns about how many bytes n then takes.
func (in *inliner) visit(n *Node) int {
	const tooLarge = maxInlined + 1
	if in.open[n] {
		in.recursive[n] = true
		return tooLarge
	}
	if size, done := in.sizes[n]; done {
		return size
	}
	in.open[n] = true
	size := 2
	for _, k := range n.Keywords {
		size += len(k.Name) + len(k.Raw) + 4
		for i, sub := range k.Subs {
			if k.Names != nil {
				size += len(k.Names[i]) + 4
			}
			size = min(size+in.visit(sub), tooLarge)
		}
	}
	if k := n.Get("$ref"); k != nil && k.Target != nil {
		target := k.Target
		if more := in.visit(target); !in.recursive[target] && more <= maxInlined/in.uses[target] {
			size += more
			replaceReference(n, target)
		}
	}
	delete(in.open, n)
	in.sizes[n] = min(size, tooLarge)
	return in.sizes[n]
}

// replaceReference keeps the meaning of n exactly.
func replaceReference(n, target *Node) {
	n.Remove("$ref")
	if slices.ContainsFunc(n.Keywords, func(k Keyword) bool { return !IsAnnotation(k.Name) }) {
		n.Set(Keyword{Name: "allOf", Subs: append([]*Node{target}, n.Branches("allOf")...)})
		return
	}
	annotations := n.Keywords
	n.Keywords = slices.Clone(target.Keywords)
	for _, k := range annotations {
		AbsorbAnnotation(n, k)
	}
}

// AbsorbAnnotation sets an annotation, and keeps both of two descriptions.
func AbsorbAnnotation(n *Node, k Keyword) {
	if old := n.Text("description"); k.Name == "description" && old != "" && k.Raw[0] == '"' && old != Unquote(k.Raw) {
		k.Raw = Quote(Paragraphs(old, Unquote(k.Raw)))
	}
	n.Set(k)
}

// Paragraphs joins two descriptions.
func Paragraphs(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + "\n\n" + b
}
