package httptool

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/json/bind"
	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

var (
	placeholder = regexp.MustCompile(`\{[^{}/]+\}`)
	methodName  = regexp.MustCompile(`^[A-Z]+$`)
	// urlParts splits off the origin and the query.
	urlParts = regexp.MustCompile(`^([a-zA-Z]+://[^/?#]*)?([^?#]*)(?:\?([^#]*))?$`)
)

// route puts arguments in their places in a request.
type route struct {
	*Endpoint
	origin, path string
	fixed        url.Values
	inPath       []string
}

func newRoute(e *Endpoint, in reflect.Type) (*route, error) {
	parts := urlParts.FindStringSubmatch(e.URL)
	if parts == nil {
		return nil, errors.New("URL must not have a fragment")
	}
	r := &route{Endpoint: e, origin: parts[1], path: parts[2]}
	if r.origin == "" && e.Handler != nil && strings.HasPrefix(r.path, "/") {
		r.origin = "http://localhost"
	}
	for _, p := range placeholder.FindAllString(r.path, -1) {
		r.inPath = append(r.inPath, p[1:len(p)-1])
	}

	var faults []error
	if !methodName.MatchString(e.Method) {
		faults = append(faults, fmt.Errorf("the Method is %q: give one in upper case, such as GET", e.Method))
	}
	bare := r.origin + placeholder.ReplaceAllString(r.path, "x")
	if strings.ContainsAny(bare+parts[3], "{}") {
		faults = append(faults, errors.New("URL may have a {name} only in its path: list the query's arguments in Query"))
	} else if u, err := url.Parse(bare); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		faults = append(faults, errors.New("URL must be a valid http or https URL, or with a Handler a path that starts with /"))
	}
	var err error
	if r.fixed, err = url.ParseQuery(parts[3]); err != nil {
		faults = append(faults, fmt.Errorf("URL's query: %w", err))
	}
	faults = append(faults, e.headerFaults()...)
	faults = append(faults, e.styleFaults()...)
	named := slices.Concat(r.inPath, e.Query, e.Headers, slices.Sorted(maps.Keys(e.Names)), slices.Sorted(maps.Keys(e.Styles)))
	if e.Body != "" {
		named = append(named, e.Body)
	}
	return r, errors.Join(append(faults, undeclared(in, named)...)...)
}

// undeclared catches misspelt names, where In says which there are.
func undeclared(in reflect.Type, names []string) (faults []error) {
	if in = bind.Pointee(in); in.Kind() != reflect.Struct || bind.Written(in) != bind.ByKind {
		return nil
	}
	fields := bind.Fields(in)
	for _, name := range names {
		if !slices.ContainsFunc(fields, func(f bind.Field) bool { return f.Property == name }) {
			faults = append(faults, fmt.Errorf("%s has no argument named %q", in, name))
		}
	}
	return faults
}

func (r *route) request(ctx context.Context, arguments []byte) (*http.Request, error) {
	members, err := tree.Parse(arguments)
	if err != nil {
		return nil, notSent(fmt.Errorf("the arguments are not an object: %w", err))
	}
	path, err := r.fill(members)
	if err != nil {
		return nil, err
	}
	hasBody := r.Body == "" && !slices.Contains([]string{http.MethodGet, http.MethodHead, http.MethodDelete}, r.Method)
	query, header, rest := newPairs(r.fixed), http.Header{}, tree.Object{}
	inBody := map[string]bool{}
	for _, m := range members {
		name := r.nameOf(m.Name)
		switch {
		case slices.Contains(r.inPath, m.Name), r.Body != "" && m.Name == r.Body:
		case slices.Contains(r.Headers, m.Name):
			err = setHeader(header, name, m.Value)
		case !hasBody || slices.Contains(r.Query, m.Name):
			err = query.add(name, m.Value, r.Styles[m.Name])
		case inBody[name]:
			err = errTaken
		default:
			inBody[name] = true
			rest = append(rest, tree.Member{Name: name, Value: m.Value})
		}
		if err != nil {
			return nil, badArgument(pointerTo(m.Name), err.Error())
		}
	}
	if encoded := query.encode(); encoded != "" {
		path += "?" + encoded
	}

	var content []byte
	if hasBody {
		content = rest.JSON()
	} else if r.Body != "" {
		content = members.Get(r.Body)
	}
	var body io.Reader
	if content != nil {
		contentType := "application/json"
		if r.Form {
			contentType = "application/x-www-form-urlencoded"
			if content, err = r.form(content); err != nil {
				return nil, err
			}
		}
		header.Set("Content-Type", contentType)
		body = bytes.NewReader(content)
	}
	req, err := http.NewRequestWithContext(ctx, r.Method, r.origin+path, body)
	if err != nil {
		return nil, notSent(withoutURL(err))
	}
	req.Header.Set("Accept", "application/json, */*;q=0.5")
	maps.Copy(req.Header, header)
	return req, nil
}

// nameOf returns the name that an argument has in the request.
func (e *Endpoint) nameOf(argument string) string { return cmp.Or(e.Names[argument], argument) }

// form returns the members of a JSON object as a form.
func (r *route) form(object []byte) ([]byte, error) {
	var within jsontext.Pointer
	if r.Body != "" {
		within = pointerTo(r.Body)
	}
	members, err := tree.Parse(object)
	if err != nil {
		return nil, badArgument(within, "must be an object")
	}
	fields := newPairs(nil)
	fields.isForm = true
	for _, m := range members {
		style, ok := r.FormStyles[m.Name]
		if !ok {
			style = DeepObject
		}
		if err := fields.add(m.Name, m.Value, style); err != nil {
			return nil, badArgument(within.AppendToken(m.Name), err.Error())
		}
	}
	return []byte(fields.encode()), nil
}

// fill returns the escaped path.
func (r *route) fill(members tree.Object) (string, error) {
	var path strings.Builder
	for i, literal := range placeholder.Split(r.path, -1) {
		// One unescaped byte would make net/url drop this spelling of the path
		// for its own, in which an argument's %2F is a slash.
		for j, segment := range strings.Split(literal, "/") {
			if j > 0 {
				path.WriteByte('/')
			}
			if u, err := url.Parse("/" + segment); err == nil {
				segment = u.EscapedPath()[1:]
			}
			path.WriteString(segment)
		}
		if i == len(r.inPath) {
			break
		}
		name := r.inPath[i]
		texts, err := pathTexts(members.Get(name), r.Styles[name])
		if err != nil {
			return "", badArgument(pointerTo(name), err.Error())
		}
		for j, text := range texts {
			if fault := r.segmentFault(text); fault != "" {
				return "", badArgument(pointerTo(name), fault)
			}
			if j > 0 {
				path.WriteByte(',')
			}
			// PathEscape would leave ':' and '=', which some routers read as syntax.
			path.WriteString(strings.ReplaceAll(url.QueryEscape(text), "+", "%20"))
		}
	}
	return path.String(), nil
}

// segmentFault refuses what no escaping keeps inside one segment.
func (r *route) segmentFault(text string) string {
	segments := strings.Split(strings.ReplaceAll(text, `\`, "/"), "/")
	switch {
	case len(segments) > 1 && !r.AllowSlash:
		return "must not hold a slash or a backslash"
	case slices.ContainsFunc(segments, func(s string) bool { return s == "" || s == "." || s == ".." }):
		return `must not be empty, "." or "..", nor have such a part`
	case strings.ContainsFunc(text, unicode.IsControl):
		return "must not hold control characters"
	}
	return ""
}

// pathTexts returns the text of an argument in the path, or those of its items.
func pathTexts(value jsontext.Value, style Style) ([]string, error) {
	if isScalar(value) {
		return []string{plain(value)}, nil
	}
	if style != Commas {
		return nil, errors.New("must be a string, a number or a boolean")
	}
	texts, err := listed(value, ",")
	if err == nil && len(texts) == 0 {
		return nil, errors.New("must not be empty")
	}
	return texts, err
}

// plain returns a string's text, and any other value as it is spelt.
func plain(value jsontext.Value) string {
	if text, err := jsontext.AppendUnquote(nil, value); err == nil {
		return string(text)
	}
	return string(value)
}

func pointerTo(name string) jsontext.Pointer { return jsontext.Pointer("").AppendToken(name) }

func badArgument(at jsontext.Pointer, fault string) error {
	err := errors.Validation(errors.CodeInvalidArguments, "An argument cannot go in the request. Nothing was sent.")
	err.Violations = []errors.Violation{{Pointer: string(at), Message: fault}}
	return err
}
