package tool

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/json/bind"
	"github.com/toolcontract/toolcontract/internal/schema"
	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

// Narrowing is what a derived tool adds to its parent.
type Narrowing struct {
	Parent *Tool
	// Fixed are the arguments that the model neither sees nor may send.
	Fixed map[string]json.RawMessage
	// Check, if set, is given the complete arguments as a []byte of its own.
	Check Func
	// Escalation tells the model where harder cases go.
	Escalation string
}

// Root returns the tool that t was first derived from, or t. Operations,
// approvals and limits all go by the root, so that no derived tool escapes them.
func (t *Tool) Root() *Tool {
	for t.Narrowing != nil {
		t = t.Narrowing.Parent
	}
	return t
}

// StoredName returns the name that the tool's records, requests and scopes go by.
func (t *Tool) StoredName() string {
	root := t.Root()
	return cmp.Or(root.OriginalName, root.Name)
}

// Prepare turns a model's arguments into the root tool's: repaired, completed
// with defaults and fixed values, and valid for t and each of its ancestors.
func (t *Tool) Prepare(arguments []byte, mode *schema.Mode) ([]byte, []schema.Repair, *errors.Error) {
	prepared, repairs, err := t.Input.Prepare(arguments, mode)
	if err != nil || t.Narrowing == nil {
		return prepared, repairs, err
	}
	if prepared, err = t.complete(prepared); err != nil {
		return nil, nil, err
	}
	whole, more, err := t.Narrowing.Parent.Prepare(prepared, mode)
	if err == nil && !bytes.Equal(whole, prepared) {
		err = t.recheck(whole, mode)
	}
	return whole, append(repairs, more...), err
}

// recheck holds what t's ancestors filled in to t's own schema, which their
// defaults need not fit.
func (t *Tool) recheck(whole []byte, mode *schema.Mode) *errors.Error {
	visible, err := tree.Parse(whole)
	if err != nil {
		return errors.Validation(errors.CodeInvalidArguments, "The arguments do not fit the tool's schema.").Wrap(err)
	}
	refusal := t.Input.Validate(t.WithoutFixed(visible), &mode.Limits)
	if refusal != nil {
		refusal.Message = "A default does not fit this tool. Send a value of your own."
	}
	return refusal
}

// Fixes reports whether t, or a tool that it was derived from, fixes that argument.
func (t *Tool) Fixes(name string) bool {
	return t.Narrowing != nil && (t.Narrowing.Fixed[name] != nil || t.Narrowing.Parent.Fixes(name))
}

// WithoutFixed returns the root tool's arguments as a model would send them to t.
func (t *Tool) WithoutFixed(whole tree.Object) []byte {
	return slices.DeleteFunc(slices.Clone(whole), func(m tree.Member) bool { return t.Fixes(m.Name) }).JSON()
}

// complete adds the fixed arguments to a valid JSON object.
func (t *Tool) complete(object []byte) ([]byte, *errors.Error) {
	fixed := t.Narrowing.Fixed
	if len(fixed) == 0 {
		return object, nil
	}
	refusal := errors.Validation(errors.CodeInvalidArguments, "The arguments do not fit the tool's schema.")
	var members map[string]json.RawMessage
	if err := json.Unmarshal(object, &members); err != nil {
		return nil, refusal.Wrap(err)
	}
	for name := range fixed {
		for sent := range members {
			// In another case, the parent would refuse it and suggest the hidden name.
			if sent == name || strings.EqualFold(sent, name) && !t.Input.Declares(sent) {
				refusal.Violations = append(refusal.Violations, errors.Violation{
					Pointer: string(jsontext.Pointer("").AppendToken(sent)),
					Message: "this tool does not take this property; remove it",
				})
			}
		}
	}
	if len(refusal.Violations) > 0 {
		slices.SortFunc(refusal.Violations, func(a, b errors.Violation) int { return strings.Compare(a.Pointer, b.Pointer) })
		return nil, refusal
	}
	maps.Copy(members, fixed)
	completed, err := bind.Encode(members)
	if err != nil {
		return nil, refusal.Wrap(err)
	}
	return completed, nil
}
