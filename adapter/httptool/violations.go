package httptool

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolcontract/toolcontract/errors"
)

// fieldError is one entry in the errors of RFC 9457 or JSON:API, or in FastAPI's detail.
type fieldError struct {
	Detail, Msg, Message, Title string

	Pointer *string
	Loc     []json.RawMessage
	Field   string
	Source  struct {
		Pointer   *string
		Parameter string
	}
}

// violations returns the field errors in a response's body, with pointers into the call's arguments.
func (e *Endpoint) violations(body []byte) (found []errors.Violation) {
	var lists struct{ Errors, Detail []fieldError }
	var byName struct{ Errors map[string][]string } // As ASP.NET Core and Laravel write it.
	// A member of another type is passed over, and the rest is still read.
	_, _ = json.Unmarshal(body, &lists), json.Unmarshal(body, &byName)
	all := append(lists.Errors, lists.Detail...) //nolint:gocritic // The lists are not used again.
	for _, name := range slices.Sorted(maps.Keys(byName.Errors)) {
		all = append(all, fieldError{Field: name, Detail: strings.Join(byName.Errors[name], " ")})
	}
	for _, f := range all {

		if message := cmp.Or(f.Detail, f.Msg, f.Message, f.Title); message != "" {
			found = append(found, errors.Violation{Pointer: e.locate(f), Message: message})
		}
	}
	return found
}

// locate returns "" for an error that names no field.
func (e *Endpoint) locate(f fieldError) string {
	var root, body jsontext.Pointer
	if e.Body != "" {
		body = root.AppendToken(e.Body)
	}
	switch pointer := cmp.Or(f.Pointer, f.Source.Pointer); {
	case pointer != nil:
		p := *pointer
		if fragment, err := url.Parse(p); err == nil && strings.HasPrefix(p, "#") {
			p = fragment.Fragment
		}
		if jsontext.Pointer(p).IsValid() {
			return string(body) + p
		}
	case len(f.Loc) > 0: // The first is the part of the request.
		if plain(jsontext.Value(f.Loc[0])) == "body" {
			root = body
		}
		for _, token := range f.Loc[1:] {
			root = root.AppendToken(plain(jsontext.Value(token)))
		}
	case f.Field != "":
		root = body.AppendToken(f.Field)
	case f.Source.Parameter != "":
		root = root.AppendToken(f.Source.Parameter)
	}
	return string(root)
}
