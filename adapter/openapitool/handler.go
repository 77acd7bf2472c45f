package openapitool

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/toolcontract/toolcontract/adapter/httptool"
	"github.com/toolcontract/toolcontract/errors"
)

// bodyArgument is the name under which httptool is given the body. No shown name has a space.
const bodyArgument = "the body"

// binding says where one argument goes. Unlike an [argument], it holds nothing of the document.
type binding struct {
	name, in   string
	isExploded bool
	renaming   *renaming
	// fixed is the value from [Options.Fixed], or nil.
	fixed *value
	// isShown says that the model may give the argument.
	isShown bool
}

// handler sends one operation's requests.
type handler struct {
	// bindings are by shown name, and order has those names as the document lists them.
	bindings   map[string]binding
	order      []string
	namesInUse []string
	body       body
	send       func(context.Context, json.RawMessage) (string, error)
	result     resultReader
}

// endpoint returns the Endpoint that takes the parameters under their shown names, and the body under bodyArgument.
func endpoint(o *operation, r *request, options *Options) httptool.Endpoint {
	e := httptool.Endpoint{
		Method: o.method, Body: bodyArgument, Names: map[string]string{}, Styles: map[string]httptool.Style{},
		Form: essence(r.body.mediaType) == formType, FormStyles: r.body.styles,
		Client: options.Client, Classify: options.Classify, Prepare: preparer(r.body.mediaType, r.keyHeaders, options.Prepare),
	}
	places := map[string]string{}
	for _, a := range r.arguments {
		switch a.in {
		case inPath:
			places["{"+a.name+"}"] = a.prefix + "{" + a.shown + "}"
			e.Styles[a.shown] = a.style
		case inQuery:
			e.Names[a.shown], e.Styles[a.shown] = a.name, a.style
		case inHeader:
			e.Names[a.shown], e.Headers = a.name, append(e.Headers, a.shown)
		}
	}
	path, _, _ := strings.Cut(o.path, "#") // Some documents tell operations apart by a fragment, which is never sent.
	e.URL = strings.TrimRight(options.BaseURL, "/") + placeholder.ReplaceAllStringFunc(path, func(place string) string { return places[place] })
	return e
}

// preparer sets the headers that the document asks for, and then runs the host's Prepare.
func preparer(mediaType string, keyHeaders []string, prepare func(*http.Request) error) func(*http.Request) error {
	return func(req *http.Request) error {
		if req.Header.Get("Content-Type") != "" {
			req.Header.Set("Content-Type", mediaType)
		}
		key := req.Header.Get("Idempotency-Key")
		for _, name := range keyHeaders {
			if key == "" { // A read has no operation, and the service may still demand a key.
				key = uuid.NewString()
			}
			req.Header.Set(name, key)
		}
		if prepare == nil {
			return nil
		}
		return prepare(req)
	}
}

func (h *handler) handle(ctx context.Context, arguments json.RawMessage) (json.RawMessage, error) {
	given, err := parseJSON(arguments)
	if err != nil {
		return nil, refuse("", "must be JSON")
	}
	placed, err := h.place(given)
	if err != nil {
		return nil, err
	}
	body, err := h.send(ctx, placed.json())
	if err != nil {
		return nil, h.withShownPointers(err)
	}
	return h.result.read(body)
}

// place returns the arguments as the Endpoint takes them.
func (h *handler) place(given *value) (*value, error) {
	// The schema has refused these already, unless Configure replaced it.
	for _, m := range given.entries() {
		if !h.bindings[m.name].isShown {
			return nil, refuse(m.name, "is not an argument of this operation")
		}
	}
	placed, body := newObject(), newObject()
	for _, shown := range h.order {
		b := h.bindings[shown]
		v, err := h.valueOf(b, given.get(shown))
		switch {
		case err != nil:
			return nil, refuse(shown, err.Error())
		case v == nil:
		case b.in == inBody:
			body.set(b.name, v)
		case b.in == asBody:
			placed.set(bodyArgument, v)
		default:
			placed.set(shown, v)
		}
	}
	if len(body.members) > 0 || h.body.isAlwaysSent {
		placed.set(bodyArgument, body)
	}
	return placed, nil
}

// valueOf returns what is sent for an argument, or nil.
func (h *handler) valueOf(b binding, given *value) (*value, error) {
	if b.fixed != nil {
		return b.fixed, nil
	}
	v, err := b.renaming.apply(given)
	if err != nil || !b.isExploded {
		return v, err
	}
	// The members of an exploded object become parameters, and must not pass for other ones.
	for _, m := range v.entries() {
		isOther := !strings.EqualFold(m.name, b.name) && slices.Contains(h.namesInUse, strings.ToLower(m.name))
		if isOther || credentialParameter.MatchString(m.name) {
			return nil, errors.New("must not have a member that is named like another parameter")
		}
	}
	return v, nil
}

func refuse(argument, fault string) error {
	err := errors.Validation(errors.CodeInvalidArguments, "An argument cannot go in the request. Nothing was sent.")
	err.Violations = []errors.Violation{{Pointer: pointerTo(argument), Message: fault}}
	return err
}

func pointerTo(name string) string { return string(jsontext.Pointer("").AppendToken(name)) }

// withShownPointers makes an error's pointers into the body point to the arguments that the model sent.
func (h *handler) withShownPointers(err error) error {
	failure, ok := err.(*errors.Error) //nolint:errorlint // A wrapped one is the host's own, and stays as it is.
	if !ok || len(failure.Violations) == 0 {
		return err
	}
	moved := *failure
	moved.Violations = slices.Clone(failure.Violations)
	for i, v := range moved.Violations {
		if inside, ok := strings.CutPrefix(v.Pointer, pointerTo(bodyArgument)); ok {
			moved.Violations[i].Pointer = h.shownPointer(inside)
		}
	}
	return &moved
}

func (h *handler) shownPointer(inside string) string {
	for _, shown := range h.order {
		b := h.bindings[shown]
		if b.in == asBody {
			return pointerTo(shown) + inside
		}
		if own := pointerTo(b.name); b.in == inBody && jsontext.Pointer(own).Contains(jsontext.Pointer(inside)) {
			return pointerTo(shown) + inside[len(own):]
		}
	}
	return inside
}
