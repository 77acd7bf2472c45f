package schema

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/json/scan"
	"github.com/toolcontract/toolcontract/internal/schema/check"
)

// Miscased lists the members of r's document whose name the schema declares
// only in another case or spelling. That is the one slip that an open object lets through,
// and it cannot be mended. The list is void if the run's budget is spent.
func Miscased(r *check.Run, root *check.Node) []errors.Violation {
	var f caseFinder
	f.search(r, 0, []reading{{root}})
	slices.SortStableFunc(f.found, func(a, b errors.Violation) int { return strings.Compare(a.Pointer, b.Pointer) })
	return f.found
}

type caseFinder struct {
	rewriter // for its stacks
	found    []errors.Violation
}

func (f *caseFinder) search(r *check.Run, i int, readings []reading) {
	if r.Tokens[i].Kind&scan.Container == 0 || len(f.found) >= maxListed || !r.Spend(2+len(readings)) {
		return
	}
	readings = slices.DeleteFunc(unfold(r, i, readings), func(nodes reading) bool { return len(nodes) == 0 })
	if len(readings) == 0 {
		return
	}
	nodes, lists, pointer := len(f.nodes), len(f.readings), len(f.pointer)
	for position, at := range r.Children(i) {
		if r.Tokens[i].Kind == scan.Array {
			f.pointer = strconv.AppendInt(append(f.pointer, '/'), int64(position), 10)
			f.search(r, at, f.itemReadings(r, readings, position))
		} else {
			name := r.String(at - 1)
			f.pointer = scan.AppendPointer(f.pointer, name)
			if p := meant(r, i, readings, name); p != nil && len(f.found) < maxListed {
				message := fmt.Sprintf("is not a known property; did you mean %q?", p.Name)
				f.found = append(f.found, errors.Violation{Pointer: string(f.pointer), Message: message})
			}
			f.search(r, at, f.memberReadings(r, readings, name))
		}
		f.nodes, f.readings, f.pointer = f.nodes[:nodes], f.readings[:lists], f.pointer[:pointer]
	}
}

// meant returns the property that an undeclared name spells in another case, or
// else an absent property that it spells another way, or nil.
func meant(r *check.Run, object int, readings []reading, name []byte) (other *check.Property) {
	for _, nodes := range readings {
		for _, n := range nodes {
			if n.Property(name) != nil || !r.Spend(1+len(n.Properties)) {
				return nil
			}
			if other == nil {
				other = n.OtherCase(name)
			}
			if p := n.OtherSpelling(name); other == nil && p != nil && r.Spend(r.Len(object)) && r.Member(object, p.Name) == 0 {
				other = p
			}
		}
	}
	return other
}
