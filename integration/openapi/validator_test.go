package openapi_test

import (
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/stretchr/testify/require"
)

// validator is a transport that sends nothing, and has kin-openapi judge each request.
type validator struct {
	document *openapi3.T
	route    *routers.Route
	path     *regexp.Regexp
	names    []string
	verdict  error
}

func newValidator(t *testing.T, document []byte) *validator {
	loaded, err := openapi3.NewLoader().LoadFromData(document)
	require.NoError(t, err)
	return &validator{document: loaded}
}

var placeholder = regexp.MustCompile(`\\\{([^{}]+)\\\}`)

// expect says which operation the next requests are for.
func (v *validator) expect(method, path string) {
	item := v.document.Paths.Value(path)
	v.route = &routers.Route{Spec: v.document, Path: path, PathItem: item, Method: method, Operation: item.GetOperation(method)}
	v.names = nil
	for _, match := range placeholder.FindAllStringSubmatch(regexp.QuoteMeta(path), -1) {
		v.names = append(v.names, match[1])
	}
	v.path = regexp.MustCompile("^" + placeholder.ReplaceAllString(regexp.QuoteMeta(path), "([^/]+)") + "$")
}

func (v *validator) RoundTrip(r *http.Request) (*http.Response, error) {
	v.verdict = v.judge(r)
	return &http.Response{StatusCode: http.StatusNoContent, Body: http.NoBody}, nil
}

func (v *validator) judge(r *http.Request) error {
	match := v.path.FindStringSubmatch(r.URL.EscapedPath())
	if match == nil || !strings.EqualFold(r.Method, v.route.Method) {
		return routers.ErrPathNotFound
	}
	inPath := map[string]string{}
	for i, name := range v.names {
		inPath[name], _ = url.PathUnescape(match[i+1])
	}
	input := &openapi3filter.RequestValidationInput{
		Request: r, Route: v.route, PathParams: inPath, Options: &openapi3filter.Options{SkipSettingDefaults: true},
	}
	var faults []error
	for _, parameter := range slices.Concat(v.route.PathItem.Parameters, v.route.Operation.Parameters) {
		if p := parameter.Value; p.Style == openapi3.SerializationDeepObject {
			faults = append(faults, checkNestedParameter(r, p))
		} else {
			faults = append(faults, openapi3filter.ValidateParameter(r.Context(), input, p))
		}
	}
	body := v.route.Operation.RequestBody
	if body == nil {
		return errors.Join(faults...)
	}
	if form := body.Value.Content["application/x-www-form-urlencoded"]; form != nil && len(form.Encoding) > 0 && r.Body != nil {
		return errors.Join(append(faults, checkNestedForm(r, form.Schema.Value))...)
	}
	return errors.Join(append(faults, openapi3filter.ValidateRequestBody(r.Context(), input, body.Value))...)
}
