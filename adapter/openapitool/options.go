package openapitool

import (
	"encoding/json"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// Options say which operations become tools, and where their requests go.
type Options struct {
	// BaseURL is required, and comes before each path. The document's servers are not used,
	// so include any path that they have, such as "/api/v3".
	BaseURL string
	// Prefix comes before each tool's name.
	Prefix string
	// Prepare sees each request last, to add credentials. If it fails, nothing is sent.
	Prepare func(*http.Request) error
	// Fixed gives values to arguments that the model neither sees nor sends, such as an account's id.
	// Each goes to every parameter and top-level property of the body that has its name.
	Fixed map[string]any
	// Operations is required. Its keys are operationIds, or have the form "POST /path".
	Operations map[string]Operation
	// Configure may change each tool's Spec, which it gets with the operation's key in Operations.
	Configure func(operation string, s *contract.Spec[json.RawMessage, json.RawMessage])

	// Client and Classify are as in httptool.Endpoint.
	Client   *http.Client
	Classify func(status int, header http.Header, body []byte) error
}

// Operation says how one operation becomes a tool. Its zero value is the safe choice.
type Operation struct {
	// Name is the tool's, after the Prefix. It comes from the operationId when empty.
	Name string
	// Effect, when zero, is ReadOnly for GET and HEAD, and otherwise Irreversible.
	// A write needs the scope "call:<tool name>".
	Effect sideeffect.Class
	// Input and Output are the fields that the model sends and reads, as dotted paths
	// that look through arrays, such as "data.id". nil is all of them.
	Input, Output []string
	// Pin, from [List], makes Import refuse the operation if the document has changed it.
	Pin string

	// AllowSlash and AcceptedIsDone are as in httptool.Endpoint.
	AllowSlash, AcceptedIsDone bool
}

var namePart = regexp.MustCompile(`^[a-zA-Z0-9_.-]*$`)

func (o *Options) check() error {
	var faults []error
	base, err := url.Parse(o.BaseURL)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" || strings.ContainsAny(o.BaseURL, "?#{}") {
		faults = append(faults, errors.New("BaseURL must be an http or https URL with no query, since the document's servers are not used"))
	}
	if !namePart.MatchString(o.Prefix) {
		faults = append(faults, errors.New("the Prefix may have only ASCII letters, digits, '_', '-' and '.'"))
	}
	if len(o.Operations) == 0 {
		faults = append(faults, errors.New("nothing is imported unless Operations names it: List shows what the document has"))
	}
	return errors.Join(faults...)
}
