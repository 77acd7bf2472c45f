package openapi_test

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
)

// OpenAPI leaves arrays and nesting in deepObject undefined, and kin-openapi does not decode them.
// This file reads them as Stripe documents them. kin-openapi still judges the values.

func checkNestedParameter(r *http.Request, p *openapi3.Parameter) error {
	value, isGiven := unflatten(r.URL.Query())[p.Name]
	if !isGiven {
		if p.Required {
			return fmt.Errorf("the parameter %q is missing", p.Name)
		}
		return nil
	}
	return p.Schema.Value.VisitJSON(typed(value, p.Schema.Value))
}

func checkNestedForm(r *http.Request, schema *openapi3.Schema) error {
	text, err := io.ReadAll(r.Body)
	if err != nil {
		return err
	}
	form, err := url.ParseQuery(string(text))
	if err != nil {
		return err
	}
	return schema.VisitJSON(typed(unflatten(form), schema), openapi3.SetSchemaErrorMessageCustomizer(func(e *openapi3.SchemaError) string {
		return strings.Join(e.JSONPointer(), ".") + ": " + e.Reason
	}))
}

// unflatten turns a[b][0]=c into maps of strings.
func unflatten(values url.Values) map[string]any {
	root := map[string]any{}
	for name := range values {
		keys := strings.Split(strings.ReplaceAll(name, "]", ""), "[")
		at := root
		for _, key := range keys[:len(keys)-1] {
			inner, ok := at[key].(map[string]any)
			if !ok {
				inner = map[string]any{}
				at[key] = inner
			}
			at = inner
		}
		at[keys[len(keys)-1]] = values.Get(name)
	}
	return root
}

// typed gives a form's strings and maps the types that the schema wants, where they can have them.
func typed(value any, schema *openapi3.Schema) any {
	for _, branch := range slices.Concat(schema.AnyOf, schema.OneOf) {
		if candidate := typed(value, branch.Value); branch.Value.VisitJSON(candidate, openapi3.FailFast()) == nil {
			return candidate
		}
	}
	text, isText := value.(string)
	members, _ := value.(map[string]any)
	number, err := strconv.ParseFloat(text, 64)
	switch is := schema.Type.Is; {
	case (is("integer") || is("number")) && err == nil:
		return number
	case is("boolean") && (text == "true" || text == "false"):
		return text == "true"
	case is("array") && text == "":
		items := make([]any, len(members))
		for i := range items {
			items[i] = typed(members[strconv.Itoa(i)], schema.Items.Value)
		}
		return items
	case isText || members == nil:
		return value
	}
	object := map[string]any{}
	for name, member := range members {
		object[name] = member
		if property := schema.Properties[name]; property != nil {
			object[name] = typed(member, property.Value)
		} else if others := schema.AdditionalProperties.Schema; others != nil {
			object[name] = typed(member, others.Value)
		}
	}
	return object
}
