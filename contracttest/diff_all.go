package contracttest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// DiffAll lists the changes from one set of tools to the next, sorted by tool. Within a set,
// no two tools may have the same name.
//
// Each tool is given to [Diff] with its predecessor: the tool of the same name, or else the one
// that its OriginalName leads to. A removed tool is breaking. If a write is removed and another is
// added, that may be a rename which lacks its OriginalName, so the removal has MayRepeat set.
func DiffAll(before, after []contract.Definition) []Change {
	pairs, removed, added := pairTools(before, after)

	var changes []Change
	for _, p := range pairs {
		for _, c := range Diff(p.before, p.after) {
			c.Tool = p.after.Name
			changes = append(changes, c)
		}
	}

	var newWrites []string
	for _, d := range added {
		changes = append(changes, Change{Tool: d.Name, Message: "the tool was added"})
		if d.Effect != sideeffect.ReadOnly {
			newWrites = append(newWrites, d.Name)
		}
	}
	slices.Sort(newWrites)

	storedNames := map[string]bool{}
	for _, d := range after {
		storedNames[storedName(d)] = true
	}
	for _, d := range removed {
		c := Change{Tool: d.Name, Message: "the tool was removed", Breaking: true}
		if !storedNames[storedName(d)] {
			c = c.withRepeatRisk(riskOfRemoval(d, newWrites))
		}
		changes = append(changes, c)
	}

	slices.SortStableFunc(changes, func(a, b Change) int { return strings.Compare(a.Tool, b.Tool) })
	return changes
}

// versions are a tool and its predecessor.
type versions struct{ before, after contract.Definition }

func pairTools(before, after []contract.Definition) (pairs []versions, removed, added []contract.Definition) {
	removed, added = before, after
	for _, key := range []func(contract.Definition) string{
		func(d contract.Definition) string { return d.Name },
		firstName,
	} {
		var found []versions
		found, removed, added = pairBy(key, removed, added)
		pairs = append(pairs, found...)
	}
	return pairs, removed, added
}

// firstName returns the name that a tool had before any rename.
func firstName(d contract.Definition) string {
	if d.OriginalName != "" {
		return d.OriginalName
	}
	return d.Name
}

// pairBy pairs the tools whose keys are equal, and returns the rest of each list.
func pairBy(key func(contract.Definition) string, before, after []contract.Definition) (pairs []versions, restBefore, restAfter []contract.Definition) {
	unpaired := map[string]int{}
	for i, d := range before {
		unpaired[key(d)] = i
	}
	paired := make([]bool, len(before))
	for _, d := range after {
		i, ok := unpaired[key(d)]
		if !ok {
			restAfter = append(restAfter, d)
			continue
		}
		delete(unpaired, key(d))
		paired[i] = true
		pairs = append(pairs, versions{before[i], d})
	}
	for i, d := range before {
		if !paired[i] {
			restBefore = append(restBefore, d)
		}
	}
	return pairs, restBefore, restAfter
}

// riskOfRemoval judges the removal of the last tool that used a stored name. Any new write may be
// its successor, since a rename can change the description and the properties too.
func riskOfRemoval(removed contract.Definition, newWrites []string) string {
	const mostNames = 3
	if !actsOnce(removed) || len(newWrites) == 0 {
		return ""
	}
	names := strings.Join(newWrites[:min(len(newWrites), mostNames)], ", ")
	if more := len(newWrites) - mostNames; more > 0 {
		names += fmt.Sprintf(" and %d more", more)
	}
	return fmt.Sprintf("If a new write (%s) takes over its work, that one does not know what was already done. "+
		"Set OriginalName to %q on it, or on the tool that it is narrowed from.", names, storedName(removed))
}
