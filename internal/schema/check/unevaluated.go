package check

// familyCost is the steps that it takes to visit one node of a family.
const familyCost = 4

// UnevaluatedMember returns n's unevaluatedProperties if it applies to a member
// of that name whichever branches the object takes, and else nil.
func (r *Run) UnevaluatedMember(n *Node, name []byte) *Node {
	return r.surelyLeft(n, n.unevaluatedMembers, func(m *Node) bool {
		var room [4]*Node
		return len(r.AppendMemberNodes(room[:0], m, name)) > 0 || m != n && m.unevaluatedMembers != nil
	})
}

// UnevaluatedItem is the same for unevaluatedItems and the item at that position.
func (r *Run) UnevaluatedItem(n *Node, position int) *Node {
	return r.surelyLeft(n, n.unevaluatedItems, func(m *Node) bool {
		return m.Item(position) != nil || m.contains != nil || m != n && m.unevaluatedItems != nil
	})
}

// surelyLeft returns rest if a value can fit it, and no node of n's family may evaluate the child.
func (r *Run) surelyLeft(n, rest *Node, evaluates func(*Node) bool) *Node {
	if !admitsAny(rest) {
		return nil
	}
	for m := range n.Family() {
		if m.Dynamic || !r.Spend(familyCost) || evaluates(m) {
			return nil
		}
	}
	return rest
}

func admitsAny(n *Node) bool { return n != nil && n.Kinds != 0 }
