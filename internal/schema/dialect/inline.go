package dialect

import "slices"

// maxInlined bounds the bytes that all copies of one definition take together.
// Without it, definitions that each use the next twice would grow exponentially.
const maxInlined = 32 << 10

// inliner replaces references by their targets, unless those are recursive or large.
type inliner struct {
	uses  map[*node]int
	sizes map[*node]int
	// open are the nodes being visited, and recursive those reached again meanwhile.
	open, recursive map[*node]bool
}

func inline(root *node) {
	in := inliner{map[*node]int{}, map[*node]int{}, map[*node]bool{}, map[*node]bool{}}
	walk(root, map[*node]bool{}, func(n *node) {
		if k := n.get("$ref"); k != nil {
			in.uses[k.target]++
		}
	})
	in.visit(root)
}

// walk visits, once each, n and the schemas that it holds or refers to.
func walk(n *node, seen map[*node]bool, visit func(*node)) {
	if n == nil || seen[n] {
		return
	}
	seen[n] = true
	visit(n)
	for _, k := range n.keywords {
		walk(k.target, seen, visit)
		for _, sub := range k.subs {
			walk(sub, seen, visit)
		}
	}
}

// visit inlines below n, and returns about how many bytes n then takes.
func (in *inliner) visit(n *node) int {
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
	for _, k := range n.keywords {
		size += len(k.name) + len(k.raw) + 4
		for i, sub := range k.subs {
			if k.names != nil {
				size += len(k.names[i]) + 4
			}
			size = min(size+in.visit(sub), tooLarge)
		}
	}
	if k := n.get("$ref"); k != nil && k.target != nil {
		target := k.target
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
func replaceReference(n, target *node) {
	n.remove("$ref")
	if slices.ContainsFunc(n.keywords, func(k keyword) bool { return !isAnnotation(k.name) }) {
		n.set(keyword{name: "allOf", subs: append([]*node{target}, n.branches("allOf")...)})
		return
	}
	annotations := n.keywords
	n.keywords = slices.Clone(target.keywords)
	for _, k := range annotations {
		absorbAnnotation(n, k)
	}
}
