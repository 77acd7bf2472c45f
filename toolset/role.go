// Package toolset gives each agent role its own few tools.
//
// A model chooses well among four or five tools and badly among twenty, and a
// tool that a role does not hold cannot be misused by it. A [Role] names what
// one kind of agent may call, and [Narrow] derives a tool that does less from
// one that does more. An Executor enforces both.
package toolset

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/internal/tool"
)

const defaultMaxTools = 5

// Role is what one kind of agent may call. A caller has it by naming it in
// contract.Caller.Role.
type Role struct {
	Name string
	// Purpose says what the role is for. Nothing enforces it: it is for people,
	// and for the host to put in a prompt.
	Purpose string
	Tools   []*contract.Tool
	// First names tools that must succeed, in this order, before any other of
	// the role's tools runs. Only a Conversation remembers that they did.
	First []string
	// MaxTools is 5 when zero. A larger role is refused until its author raises this.
	MaxTools int
	// Choice holds in a Conversation once First is done. It is auto when zero.
	Choice choice.Choice
	// Shared names the tools that other roles hold too. Each role that holds
	// such a tool must list it, so that no overlap is an accident.
	Shared []string
	// Coordinator marks a role that delegates. It is refused every tool that a
	// working role holds, even as shared, and every tool narrowed from one.
	Coordinator bool
}

// Validate reports every fault of the roles, each alone and all together.
// Building an Executor does this too.
func Validate(roles ...Role) error {
	var faults []error
	for i, role := range roles {
		for _, fault := range append(role.faults(), role.overlaps(slices.Concat(roles[:i], roles[i+1:]))...) {
			faults = append(faults, fmt.Errorf("role %q: %w", role.Name, fault))
		}
		if slices.ContainsFunc(roles[:i], func(earlier Role) bool { return earlier.Name == role.Name }) {
			faults = append(faults, fmt.Errorf("two roles are named %q", role.Name))
		}
	}
	return errors.Join(faults...)
}

func (r Role) faults() (faults []error) {
	if r.Name == "" {
		faults = append(faults, errors.New("it needs a Name"))
	}
	if most := cmp.Or(r.MaxTools, defaultMaxTools); len(r.Tools) > most {
		faults = append(faults, fmt.Errorf("it has %d tools and MaxTools is %d: split the role, or raise MaxTools", len(r.Tools), most))
	}
	var names []string
	for i, tool := range r.Tools {
		switch t := open(tool); {
		case t == nil:
			faults = append(faults, fmt.Errorf("its Tools[%d] was not made by contract.New", i))
		case slices.Contains(names, t.Name):
			faults = append(faults, fmt.Errorf("it has two tools named %q", t.Name))
		default:
			names = append(names, t.Name)
		}
	}
	for _, list := range []struct {
		field string
		names []string
	}{{"First", r.First}, {"Shared", r.Shared}} {
		for i, name := range list.names {
			if !slices.Contains(names, name) {
				faults = append(faults, fmt.Errorf("%s names %q, which is not among its tools %q", list.field, name, names))
			} else if slices.Contains(list.names[:i], name) {
				faults = append(faults, fmt.Errorf("%s names %q twice", list.field, name))
			}
		}
	}
	if err := r.Choice.Validate(names); err != nil {
		faults = append(faults, err)
	}
	return faults
}

func (r Role) overlaps(others []Role) (faults []error) {
	for _, tool := range r.Tools {
		t := open(tool)
		if t == nil {
			continue
		}
		for _, other := range others {
			switch {
			case r.Coordinator && !other.Coordinator && other.holdsAncestorOf(t):
				faults = append(faults, fmt.Errorf("a coordinator may not hold %q, which is the work of role %q: delegate to that role", t.Name, other.Name))
			case r.Coordinator == other.Coordinator && other.holds(t) && !slices.Contains(r.Shared, t.Name):
				faults = append(faults, fmt.Errorf("role %q also holds %q: list it in Shared, or narrow it for each role", other.Name, t.Name))
			}
		}
	}
	return faults
}

func (r Role) holds(t *tool.Tool) bool {
	return slices.ContainsFunc(r.Tools, func(held *contract.Tool) bool { return open(held) == t })
}

// holdsAncestorOf reports whether r holds t or a tool that t was narrowed from.
func (r Role) holdsAncestorOf(t *tool.Tool) bool {
	return r.holds(t) || t.Narrowing != nil && r.holdsAncestorOf(t.Narrowing.Parent)
}

func open(t *contract.Tool) *tool.Tool { return (*tool.Handle)(t).Open() }
