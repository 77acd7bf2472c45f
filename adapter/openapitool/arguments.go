package openapitool

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/adapter/httptool"
	"github.com/toolcontract/toolcontract/errors"
)

// The places of an argument in a request.
const (
	inPath   = "path"
	inQuery  = "query"
	inHeader = "header"
	inCookie = "cookie"
	inBody   = "body"
	// asBody is for an argument that is the whole body.
	asBody = "request"
)

var (
	placeholder = regexp.MustCompile(`\{[^{}/]+\}`)
	keyHeader   = regexp.MustCompile(`(?i)^(x-)?idempotency[-_]?key$`)
	// credentialParameter matches what carries credentials in a query, even where no security scheme says so.
	credentialParameter = regexp.MustCompile(`(?i)^(api[-_]?key|(access|auth|oauth)[-_]?token)$`)
)

// location identifies a parameter.
type location struct{ in, name string }

// argument is a parameter, a property of the body, or the whole body.
type argument struct {
	property
	in string
	// description is the parameter's own, which counts before its schema's.
	description string
	style       httptool.Style
	// prefix comes before the value in the path, in the styles label and matrix.
	prefix string
	isJSON bool
	// only is what Input selects of the argument.
	only selection
}

// request is what an operation takes.
type request struct {
	arguments []argument
	body      body
	// keyHeaders are the headers that the operation declares for an idempotency key.
	keyHeaders []string
	// namesInUse are those of the query and of a form that are declared or carry credentials, in lower case.
	namesInUse []string
}

func (d *document) request(o *operation) (*request, error) {
	if !strings.HasPrefix(o.path, "/") || slices.Contains(strings.Split(o.path, "/"), "..") {
		return nil, errors.New(`its path must begin with "/", and have no ".."`)
	}
	parameters, err := d.parameters(o)
	if err != nil {
		return nil, err
	}
	r := &request{}
	for at := range d.credentials {
		if at.in == inQuery {
			r.namesInUse = append(r.namesInUse, at.name)
		}
	}
	for _, parameter := range parameters {
		if err := r.addParameter(d, parameter); err != nil {
			return nil, fmt.Errorf("the parameter %q in %q %w", parameter.get("name").text(), parameter.get("in").text(), err)
		}
	}
	if err := r.addBody(d, o); err != nil {
		return nil, err
	}
	r.nameArguments()
	return r, nil
}

// parameters returns the operation's own parameters and those of its path that it does not override.
// Those in the path come first, and are exactly the ones that the path has places for.
func (d *document) parameters(o *operation) ([]*value, error) {
	var order []location
	found := map[location]*value{}
	for _, place := range placeholder.FindAllString(o.path, -1) {
		at := location{inPath, strings.Trim(place, "{}")}
		if found[at] == nil {
			order, found[at] = append(order, at), undeclaredInPath(at.name)
		}
	}
	for _, source := range slices.Concat(o.item.get("parameters").list(), o.source.get("parameters").list()) {
		parameter, err := d.follow(source)
		if err != nil {
			return nil, err
		}
		at := location{parameter.get("in").text(), parameter.get("name").text()}
		if at.in == inHeader {
			at.name = strings.ToLower(at.name)
		}
		if found[at] == nil && at.in != inPath {
			order = append(order, at)
		}
		found[at] = parameter
	}
	parameters := make([]*value, len(order))
	for i, at := range order {
		parameters[i] = found[at]
	}
	return parameters, nil
}

// undeclaredInPath stands in for a Parameter Object that the document lacks.
func undeclaredInPath(name string) *value {
	parameter, schema := newObject(), newObject()
	schema.set("type", newString("string"))
	parameter.set("name", newString(name))
	parameter.set("in", newString(inPath))
	parameter.set("schema", schema)
	return parameter
}

func (r *request) addParameter(d *document, parameter *value) error {
	name, in := parameter.get("name").text(), parameter.get("in").text()
	isRequired := in == inPath || parameter.get("required").text() == "true"
	if in == inQuery {
		r.namesInUse = append(r.namesInUse, strings.ToLower(name))
	}
	switch {
	case name == "" || !slices.Contains([]string{inPath, inQuery, inHeader, inCookie}, in):
		return errors.New("needs a name, and a place in the path, the query, a header or a cookie")
	case in == inHeader && keyHeader.MatchString(name):
		r.keyHeaders = append(r.keyHeaders, name)
		return nil
	case d.credentials[location{in, strings.ToLower(name)}],
		in == inHeader && (httptool.IsReservedHeader(name) || strings.EqualFold(name, "Accept")),
		in == inQuery && credentialParameter.MatchString(name):
		return nil // It is for Prepare to set.
	case in == inCookie && isRequired:
		return errors.New("is required, and a model cannot set a cookie")
	case in == inCookie:
		return nil
	}

	a := argument{in: in, description: strings.TrimSpace(parameter.get("description").text())}
	a.property = property{name: name, schema: d.schema(parameter.get("schema")), isRequired: isRequired}
	if content := parameter.get("content").entries(); len(content) > 0 {
		a.schema = d.schema(content[0].value.get("schema"))
		a.isJSON = isJSON(content[0].name)
	}
	if err := a.setStyle(parameter); err != nil {
		return err
	}
	r.arguments = append(r.arguments, a)
	return nil
}

func (a *argument) setStyle(parameter *value) (err error) {
	style := parameter.get("style").text()
	isObject := a.schema.hasType("object")
	switch {
	case a.isJSON && a.in == inQuery:
		a.style = httptool.JSON
	case a.isJSON:
		return errors.New("is JSON, which can be sent only in the query")
	case a.in == inQuery:
		a.style, err = styleOf(parameter)
	case isObject && parameter.get("explode").isTrue():
		return errors.New("is an exploded object, which can be sent only in the query")
	case a.in == inHeader || style != "label" && style != "matrix":
		a.style = httptool.Commas
	case isObject || a.schema.hasType("array"):
		return fmt.Errorf("has the style %s, in which only a string, a number or a boolean can be sent", style)
	case style == "label":
		a.prefix = "."
	default:
		a.prefix = ";" + a.name + "="
	}
	return err
}

// styleOf reads the style of a parameter in the query, or of an Encoding Object.
func styleOf(v *value) (httptool.Style, error) {
	style := cmp.Or(v.get("style").text(), "form")
	isExploded := v.get("explode").isTrue() || v.get("explode") == nil && style == "form"
	switch style {
	case "deepObject":
		return httptool.DeepObject, nil
	case "form", "simple", "spaceDelimited", "pipeDelimited":
		if isExploded {
			return httptool.Exploded, nil
		}
	default:
		return 0, fmt.Errorf("has the style %q, which is none for a query or a form", style)
	}
	switch style {
	case "spaceDelimited":
		return httptool.Spaces, nil
	case "pipeDelimited":
		return httptool.Pipes, nil
	}
	return httptool.Commas, nil
}

// nameArguments gives each argument the name that the model knows it by. The first to
// have a usable name keeps it. Any other gets a safe one, if need be with its place in front.
func (r *request) nameArguments() {
	taken := namer{}
	for i, a := range r.arguments {
		if propertyName.MatchString(a.name) && !taken[a.name] {
			r.arguments[i].shown = taken.take(a.name)
		}
	}
	for i, a := range r.arguments {
		if a.shown == "" {
			r.arguments[i].shown = taken.take(a.name, a.in+"_"+safeName(a.name))
		}
	}
}
