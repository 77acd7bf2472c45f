package openapitool

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/adapter/httptool"
	"github.com/toolcontract/toolcontract/errors"
)

const (
	jsonType = "application/json"
	formType = "application/x-www-form-urlencoded"
)

// body is how an operation's body is sent. It is zero if there is none.
type body struct {
	mediaType string
	// styles are those of a form's fields.
	styles map[string]httptool.Style
	// isAlwaysSent says that an empty object is sent when no argument gives a property.
	isAlwaysSent bool
}

// essence returns a media type without its parameters.
func essence(mediaType string) string {
	name, _, _ := strings.Cut(mediaType, ";")
	return strings.ToLower(strings.TrimSpace(name))
}

func isJSON(mediaType string) bool {
	name := essence(mediaType)
	return name == jsonType || name == "text/json" || strings.HasSuffix(name, "+json")
}

// chooseMedia returns the first entry of a content map that the earliest test accepts.
func chooseMedia(content *value, tests ...func(mediaType string) bool) (member, bool) {
	for _, accepts := range tests {
		for _, m := range content.entries() {
			if accepts(m.name) {
				return m, true
			}
		}
	}
	return member{}, false
}

func exactly(name string) func(string) bool {
	return func(mediaType string) bool { return essence(mediaType) == name }
}

func (r *request) addBody(d *document, o *operation) error {
	source, err := d.follow(o.source.get("requestBody"))
	content := source.get("content")
	if err != nil || len(content.entries()) == 0 {
		return err
	}
	media, ok := chooseMedia(content, exactly(jsonType), isJSON, exactly(formType), exactly("*/*"))
	if !ok {
		return fmt.Errorf("its body is %q, as for a file upload, and only JSON and URL-encoded forms can be sent", content.members[0].name)
	}
	n := d.schema(media.value.get("schema"))
	if n.fault != nil {
		return n.fault
	}
	isForm, isRequired := essence(media.name) == formType, source.get("required").isTrue()
	r.body.mediaType = media.name
	if strings.Contains(media.name, "*") {
		r.body.mediaType = jsonType
	}
	if n.isFile() {
		return errors.New("its body is a file upload, and only JSON and URL-encoded forms can be sent")
	}
	if isForm {
		if r.body.styles, err = formStyles(n, media.value.get("encoding")); err != nil {
			return err
		}
	}

	if !n.isRecord() {
		r.arguments = append(r.arguments, argument{
			property: property{name: "body", schema: n, isRequired: isRequired},
			in:       asBody, isJSON: !isForm, description: strings.TrimSpace(source.get("description").text()),
		})
		return nil
	}
	r.body.isAlwaysSent = isRequired || !isForm && !o.isRead() && o.method != http.MethodDelete
	for _, p := range n.properties() {
		if isForm {
			r.namesInUse = append(r.namesInUse, strings.ToLower(p.name))
		}
		switch {
		case isForm && p.schema.isFile() && p.isRequired:
			return fmt.Errorf("its field %q is a file upload, which cannot be sent", p.name)
		case isForm && p.schema.isFile(), p.schema.first("readOnly").isTrue():
		default:
			p.shown = "" // It is named together with the parameters.
			r.arguments = append(r.arguments, argument{property: p, in: inBody, isJSON: !isForm, style: r.body.styles[p.name]})
		}
	}
	return nil
}

func (n *schemaNode) isFile() bool { return n.first("format").text() == "binary" || n.hasType("file") }

// isRecord reports whether the node is an object that its list of properties describes in
// full. Only then can those stand beside the parameters.
func (n *schemaNode) isRecord() bool {
	others := n.sub("additionalProperties")
	isClosed := others != nil && others.isFalse()
	if len(n.properties()) == 0 && !isClosed || n.hasType("array") || len(n.branches()) > 0 {
		return false
	}
	declared := map[string]bool{}
	for _, p := range n.properties() {
		declared[p.name] = true
	}
	return !slices.ContainsFunc(n.required(), func(name string) bool { return !declared[name] })
}

func formStyles(n *schemaNode, encodings *value) (map[string]httptool.Style, error) {
	styles := map[string]httptool.Style{}
	for _, p := range fieldsOf("readOnly", n) {
		encoding := encodings.get(p.name)
		// Without a style, the specification has an array repeat its name, and an object go as JSON.
		styles[p.name] = httptool.Repeated
		if encoding.get("style") != nil || encoding.get("explode") != nil {
			style, err := styleOf(encoding)
			if err != nil {
				return nil, fmt.Errorf("the field %q %w", p.name, err)
			}
			styles[p.name] = style
		} else if isJSON(encoding.get("contentType").text()) && !p.schema.hasType("string") {
			styles[p.name] = httptool.JSON
		}
	}
	return styles, nil
}
