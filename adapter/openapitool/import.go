package openapitool

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/toolcontract/toolcontract/adapter/httptool"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/schema"
	"github.com/toolcontract/toolcontract/internal/tool"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// Import returns a tool for each of o.Operations, in the order of their keys, or every fault that it finds.
// The document is OpenAPI 3.0 or 3.1, in JSON or YAML, of at most [MaxDocumentBytes]. Import does no I/O.
//
// A tool's arguments are one object: the operation's parameters, and the properties of its body.
// A body that is no plain object, such as an array or a union, is the one argument "body".
func Import(document []byte, o Options) ([]*contract.Tool, error) {
	d, err := readDocument(document)
	if err := errors.Join(err, o.check()); err != nil {
		return nil, fmt.Errorf("openapitool: %w", err)
	}
	im := importer{document: d, options: &o, argumentNames: map[string]bool{}}
	operations := newFinder(d)

	var tools []*contract.Tool
	var faults []error
	keysByName := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(o.Operations)) {
		var made *contract.Tool
		found, err := operations.find(key)
		if err == nil {
			made, err = im.tool(key, found, o.Operations[key])
		}
		if err != nil {
			faults = append(faults, fmt.Errorf("operation %q: %w", key, err))
			continue
		}
		name := (*tool.Handle)(made).Open().Name
		if other, isTaken := keysByName[name]; isTaken {
			faults = append(faults, fmt.Errorf("operations %q and %q would both be named %q: give one another Name", other, key, name))
		}
		tools, keysByName[name] = append(tools, made), key
	}
	if faults == nil {
		faults = im.unusedFixed()
	}
	if err := errors.Join(faults...); err != nil {
		return nil, fmt.Errorf("openapitool: %w", err)
	}
	return tools, nil
}

// importer makes the tools of one document.
type importer struct {
	*document
	options *Options
	// argumentNames collects the names that Fixed could have used, unless it is nil.
	argumentNames map[string]bool
}

func (im *importer) tool(key string, o *operation, choice Operation) (*contract.Tool, error) {
	if choice.Pin != "" && choice.Pin != im.pin(o) {
		return nil, fmt.Errorf("it has changed since it was pinned: review it, and then set Pin to %q", im.pin(o))
	}
	spec, err := im.spec(o, choice)
	if err != nil {
		return nil, err
	}
	if im.options.Configure != nil {
		im.options.Configure(key, &spec)
	}
	made, err := contract.New(spec)
	if err != nil {
		return nil, err
	}
	// Not every object can be closed by a keyword, such as one whose branches declare its properties.
	t := (*tool.Handle)(made).Open()
	t.Input = t.Input.Closed()
	return made, nil
}

func (im *importer) spec(o *operation, choice Operation) (spec contract.Spec[json.RawMessage, json.RawMessage], _ error) {
	spec.Name, spec.Effect = im.options.Prefix+choice.Name, choice.Effect
	if choice.Name == "" {
		spec.Name = o.toolName(im.options.Prefix)
	}
	if spec.Effect == 0 {
		spec.Effect = sideeffect.Irreversible
		if o.isRead() {
			spec.Effect = sideeffect.ReadOnly
		}
	}
	isWrite := spec.Effect != sideeffect.ReadOnly
	if isWrite {
		spec.Scopes = []string{"call:" + spec.Name}
	}
	spec.Description, spec.Untrusted = o.description(), true

	req, err := im.request(o)
	if err != nil {
		return spec, err
	}
	resp, err := im.response(o)
	if err != nil {
		return spec, err
	}
	h := &handler{bindings: map[string]binding{}, namesInUse: req.namesInUse, body: req.body}
	h.result = resultReader{only: slices.Clone(choice.Output), mayBeHTML: resp.mayBeHTML, isWrite: isWrite}
	outputs := fieldsOf("writeOnly", resp.schemas...)
	for _, p := range outputs {
		h.result.fields = append(h.result.fields, p.name)
	}

	shown, faults := im.bind(h, req.arguments, choice.Input)
	if outputs != nil { // Where the document declares none, any may be asked for.
		faults = append(faults, h.result.only.faults("Output", outputs, "writeOnly")...)
	}
	if err := errors.Join(faults...); err != nil {
		return spec, err
	}
	if spec.InputSchema, spec.Secrets, err = inputSchema(shown); err != nil {
		return spec, err
	}
	spec.OutputSchema = outputSchema(resp, choice.Output)

	e := endpoint(o, req, im.options)
	e.AllowSlash, e.AcceptedIsDone = choice.AllowSlash, choice.AcceptedIsDone
	h.send, err = httptool.New[json.RawMessage, string](e)
	spec.Handler = h.handle
	return spec, err
}

// bind tells the handler of each argument, and returns those that the model is shown.
func (im *importer) bind(h *handler, arguments []argument, input selection) (shown []argument, faults []error) {
	var selectable []property
	for _, a := range arguments {
		fixed, err := im.fixed(a)
		if err != nil {
			faults = append(faults, err)
			continue
		}
		b := binding{name: a.name, in: a.in, fixed: fixed, isExploded: a.style == httptool.Exploded}
		if fixed == nil {
			selectable = append(selectable, a.property)
			a.only, b.isShown = input.under(a.shown, a.name)
		}
		if b.isShown {
			if b.renaming, err = newRenaming(a.schema, a.only); err != nil {
				faults = append(faults, fmt.Errorf("the argument %q: %w", a.shown, err))
			}
			shown = append(shown, a)
		} else if a.isRequired && fixed == nil {
			faults = append(faults, fmt.Errorf("the field %q is required, so Input or Fixed must have it", a.shown))
		}
		h.bindings[a.shown], h.order = b, append(h.order, a.shown)
	}
	return shown, append(faults, input.faults("Input", selectable, "readOnly")...)
}

// fixed returns the argument's value in Fixed, or nil if it has none.
func (im *importer) fixed(a argument) (*value, error) {
	if im.argumentNames != nil {
		im.argumentNames[a.name], im.argumentNames[a.shown] = true, true
	}
	given, ok := im.options.Fixed[a.shown]
	if !ok {
		given, ok = im.options.Fixed[a.name]
	}
	if !ok {
		return nil, nil
	}
	text, err := json.Marshal(map[string]any{a.shown: given})
	if err == nil {
		err = checkFixed(a, text)
	}
	if err != nil {
		return nil, fmt.Errorf("the Fixed value of %q: %w", a.shown, err)
	}
	object, err := parseJSON(text)
	if err != nil {
		return nil, err
	}
	names, err := newRenaming(a.schema, nil)
	if err != nil {
		return nil, fmt.Errorf("the argument %q: %w", a.shown, err)
	}
	return names.apply(object.get(a.shown))
}

// checkFixed holds an object with one argument against that argument's schema.
func checkFixed(a argument, object []byte) error {
	text, _, err := inputSchema([]argument{a})
	if err != nil {
		return err
	}
	s, err := schema.Compile(text, schema.Limits{})
	if err != nil {
		return err
	}
	misfit := s.Validate(object, new(schema.DefaultLimits()))
	switch {
	case misfit == nil:
		return nil
	case len(misfit.Violations) > 0:
		return errors.New(misfit.Violations[0].Pointer + " " + misfit.Violations[0].Message)
	}
	return misfit
}

// unusedFixed catches misspelt names, which would leave the real argument to the model.
func (im *importer) unusedFixed() (faults []error) {
	for _, name := range slices.Sorted(maps.Keys(im.options.Fixed)) {
		if !im.argumentNames[name] {
			faults = append(faults, fmt.Errorf("no operation has the argument %q of Fixed (credentials go in Prepare)%s",
				name, nearest(name, slices.Collect(maps.Keys(im.argumentNames)))))
		}
	}
	return faults
}
