package toolset

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/json/bind"
	"github.com/toolcontract/toolcontract/internal/tool"
)

// Narrowing says how a derived tool differs from its parent. In is the type in
// which Check reads the arguments: usually the parent's input type. Each
// field of another type must be a property of the parent's schema.
type Narrowing[In any] struct {
	// Name and Description are required, and Name must be new.
	Name, Title, Description string
	// Fixed gives values to top-level arguments. The model does not see them,
	// and is refused if it sends them.
	Fixed map[string]any
	// Tighten is laid over the parent's input schema, as in
	// {"properties":{"amount":{"maximum":100}}}. Objects merge, "required"
	// lists join, and any other value replaces the parent's. The parent's
	// schema is enforced as well, so this cannot loosen it. An argument whose
	// default no longer fits becomes required.
	Tighten json.RawMessage
	// Check runs before the parent's, on the complete arguments.
	Check func(context.Context, In) error
	// Escalation tells the model where harder cases go. It is added to the
	// description, and to refusals of the arguments or by Check.
	Escalation string
	// Examples replace the parent's, which may not fit any more.
	Examples []json.RawMessage
}

// Narrow derives a tool that does less than parent, and reports every fault at once.
//
// The new tool keeps the parent's class, scopes, hooks and limits. Its
// operations and approvals are those of the first tool in the line, under that
// tool's name: a payment made through either is not made again through the
// other, and its approvers and operators need the scopes of that name.
func Narrow[In any](parent *contract.Tool, n Narrowing[In]) (*contract.Tool, error) {
	from := open(parent)
	if from == nil {
		return nil, fmt.Errorf("toolset: tool %q: its parent was not made by contract.New", n.Name)
	}
	t := *from
	t.Name, t.Title, t.Description = n.Name, n.Title, strings.TrimSpace(n.Description+" "+n.Escalation)
	t.OriginalName = ""
	t.Examples = tool.CloneAll(n.Examples)
	t.Narrowing = &tool.Narrowing{Parent: from, Escalation: n.Escalation, Fixed: map[string]json.RawMessage{}}
	if n.Check != nil {
		t.Narrowing.Check = func(ctx context.Context, arguments any) (any, error) {
			if from.Unwrap != nil && from.In == reflect.TypeFor[In]() {
				decoded, err := from.Root().Decode(arguments.([]byte))
				if err != nil {
					return nil, err
				}
				return nil, n.Check(ctx, from.Unwrap(decoded).(In))
			}
			var in In
			if err := bind.Decode(arguments.([]byte), &in); err != nil {
				return nil, err
			}
			return nil, n.Check(ctx, in)
		}
	}

	faults := []error{tool.CheckName(n.Name)}
	if n.Name == from.Name || n.Name == from.Root().Name {
		faults = append(faults, errors.New("it needs a Name of its own"))
	}
	if n.Description == "" {
		faults = append(faults, errors.New("it needs a Description of its own"))
	}
	for _, name := range slices.Sorted(maps.Keys(n.Fixed)) {
		encoded, err := bind.Encode(n.Fixed[name])
		if err != nil {
			faults = append(faults, fmt.Errorf("its Fixed[%q]: %w", name, err))
			continue
		}
		t.Narrowing.Fixed[name] = encoded
	}
	faults = append(faults, fixedFaults(from, t.Narrowing.Fixed)...)
	if in := reflect.TypeFor[In](); n.Check != nil && bind.Pointee(in) != bind.Pointee(from.In) {
		faults = append(faults, unfilledFaults(in, from.Root().Input.JSON())...)
	}

	text, err := narrowSchema(from.Input.JSON(), t.Narrowing.Fixed, n.Tighten)
	if err == nil {
		t.Input, err = compileNarrowed(text, from)
	}
	if err != nil {
		faults = append(faults, err)
	} else {
		faults = append(faults, t.CheckExamples()...)
	}
	if err := errors.Join(faults...); err != nil {
		return nil, fmt.Errorf("toolset: tool %q: %w", n.Name, err)
	}
	return (*contract.Tool)(tool.Seal(&t)), nil
}

// MustNarrow is like [Narrow], and panics on a fault.
func MustNarrow[In any](parent *contract.Tool, n Narrowing[In]) *contract.Tool {
	t, err := Narrow(parent, n)
	if err != nil {
		panic(err)
	}
	return t
}
