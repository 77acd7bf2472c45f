package pipeline

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/catalog"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/json/scan"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/schema/tree"
	"github.com/toolcontract/toolcontract/internal/store"
)

// arguments are valid arguments of the call's root tool. Once they are made, nobody edits them.
type arguments struct {
	json []byte
	// input gives each hook and run a Go value of its own.
	input   invoke.Input
	repairs []contract.Repair
	// secrets are the properties that were secret when the arguments were stored, if they come from a record.
	secrets []string

	// original holds what the model sent, and changes how these differ from that. Both are nil unless an approver changed the arguments.
	original []byte
	changes  tree.Object
}

// prepareArguments parses, repairs, completes, validates and decodes what the model sent.
func (c *call) prepareArguments() (arguments, *errors.Error) {
	if c.request.Incomplete {
		return arguments{}, errors.Validation(errors.CodeIncompleteCall,
			"The turn was cut off before this call was complete, so it did not run. Send it again, shorter if you can.")
	}
	if c.request.Duplicate {
		refusal := errors.Conflict(errors.CodeDuplicateCall, "This call was sent twice in one turn. Only the first counts.")
		return arguments{}, invoke.WithNext(refusal, errors.NextDoNotRetry)
	}
	mode := &c.ReadMode
	if c.tool.IsWrite() {
		mode = &c.WriteMode
	}
	prepared, repairs, refusal := c.tool.Prepare(c.request.Arguments, mode)
	if refusal != nil {
		return arguments{}, c.escalated(refusal)
	}
	args, refusal := decode(c.tool, prepared)
	for _, r := range repairs {
		args.repairs = append(args.repairs, contract.Repair(r))
	}
	return args, refusal
}

func decode(t *catalog.Tool, valid []byte) (arguments, *errors.Error) {
	input, refusal := t.Decode(valid)
	return arguments{json: valid, input: input}, refusal
}

// argumentsOf returns the arguments of an operation. If they no longer fit the tool's type, the refusal has the kind unknown.
func argumentsOf(t *catalog.Tool, r store.Record) (arguments, *errors.Error) {
	args, refusal := decode(t, r.Arguments)
	args.secrets = r.Secrets
	if refusal != nil {
		return args, invoke.OutcomeUnknown(fmt.Errorf("the stored arguments no longer fit the tool's input type: %s", refusal.Error()))
	}
	return args, nil
}

// amendedTo returns the arguments that an approver has put in the place of these.
func (args *arguments) amendedTo(t *catalog.Tool, amended []byte) (arguments, *errors.Error) {
	next, refusal := decode(t, amended)
	next.repairs, next.original, next.changes = args.repairs, args.json, differences(args.json, amended)
	return next, refusal
}

// noted returns a with what the result and the log say of the arguments.
func (args *arguments) noted(a Answer) Answer {
	if a.Arguments == nil {
		a.Arguments, a.secrets = args.json, args.secrets
	}
	if a.Result.Repairs == nil {
		a.Result.Repairs = args.repairs
	}
	return a
}

// amendment returns what the model is told of an approver's changes, or nil.
func (args *arguments) amendment(t *catalog.Tool) []byte {
	if args.changes == nil {
		return nil
	}
	return safetext.MaskJSON(args.changes.JSON(), t.Secrets)
}

// normal returns the arguments in the form that is digested.
func (args *arguments) normal(t *catalog.Tool) ([]byte, *errors.Error) {
	normalize := t.Root().Normalize
	if normalize == nil {
		return args.canonical()
	}
	respelt := arguments{json: normalize(args.json)}
	return respelt.canonical()
}

// canonical returns the arguments as canonical JSON.
func (args *arguments) canonical() ([]byte, *errors.Error) {
	canonical, err := scan.AppendCanonical(make([]byte, 0, len(args.json)), args.json)
	if err != nil {
		return nil, errors.Validation(errors.CodeInvalidArguments, "The arguments are not plain JSON.").Wrap(err)
	}
	return canonical, nil
}

// differences returns the members of after that differ from those of before, with null for those that are gone.
func differences(before, after []byte) (changed tree.Object) {
	canonical := func(arguments []byte) tree.Object {
		text, _ := scan.AppendCanonical(nil, arguments) // They are valid arguments.
		object, _ := tree.Parse(text)
		return object
	}
	old := map[string][]byte{}
	for _, m := range canonical(before) {
		old[m.Name] = m.Value
	}
	written, _ := tree.Parse(after)
	for _, m := range canonical(after) {
		if !bytes.Equal(old[m.Name], m.Value) {
			changed = append(changed, tree.Member{Name: m.Name, Value: written.Get(m.Name)})
		}
		delete(old, m.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(old)) {
		changed = append(changed, tree.Member{Name: name, Value: []byte("null")})
	}
	return changed
}
