package openapitool

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/schema"
	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

var webPage = regexp.MustCompile(`(?i)^\s*<(!doctype html|html)`)

// anything is the schema that any JSON within the Executor's limits fits.
var anything = sync.OnceValue(func() *schema.Schema {
	s, _ := schema.Compile([]byte("{}"), schema.Limits{}) // It is a schema.
	return s
})

// resultReader turns the body of a success into a tool's output.
type resultReader struct {
	only      selection
	mayBeHTML bool
	isWrite   bool
	// fields are the top-level fields that the document declares.
	fields []string
}

func (r resultReader) read(body string) (json.RawMessage, error) {
	body = strings.TrimPrefix(body, "\uFEFF")
	if strings.TrimSpace(body) == "" {
		return json.RawMessage("{}"), nil
	}
	v, _ := parseJSON([]byte(body)) // It is nil if the body is not JSON.
	switch {
	case v == nil && webPage.MatchString(body) && !r.mayBeHTML:
		return nil, notASuccess("a web page, as from a proxy or a login form", body)
	case v == nil:
		return r.asText(body), nil
	case r.reportsFailure(v):
		return nil, notASuccess("a body that reports a failure", body)
	}
	output := r.only.keep(v).json()
	fits := anything().Validate(output, schema.DefaultLimits().ForOutput()) == nil
	if !fits {
		return tree.Quote(string(output)), nil // It nests too deep, say. As text it is not lost.
	}
	return output, nil
}

// asText is for a body that is not JSON. No field can be chosen from it, so with Output none of it is shown.
func (r resultReader) asText(body string) json.RawMessage {
	if r.only != nil {
		return tree.Quote("The request succeeded. Its answer was not JSON, and is not shown.")
	}
	return tree.Quote(body)
}

// reportsFailure knows the ways in which services report one under status 200.
func (r resultReader) reportsFailure(v *value) bool {
	if r.isWrite && (v.get("ok").is('f') || v.get("success").is('f')) {
		return true
	}
	hasError := slices.ContainsFunc([]*value{v.get("error"), v.get("errors")}, func(e *value) bool {
		return e.is('"') && e.text() != "" || len(e.list()) > 0 || len(e.entries()) > 0
	})
	// Beside a field of the result, an error is a part of that result.
	hasResult := slices.ContainsFunc(v.entries(), func(m member) bool {
		return m.name != "error" && m.name != "errors" && (r.fields == nil || slices.Contains(r.fields, m.name))
	})
	return hasError && !hasResult
}

func notASuccess(what, body string) error {
	return errors.Unknown("invalid_response", "The service answered with the status of a success, but with "+what+".").
		Wrap(errors.New(safetext.Cut(body, maxDescription)))
}
