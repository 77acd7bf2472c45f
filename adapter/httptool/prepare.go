package httptool

import (
	"net/http"
	"net/url"

	"github.com/toolcontract/toolcontract/errors"
)

// prepare runs Prepare. It refuses a request in which Prepare has added to a parameter or
// a header that an argument gave, since the server might believe the argument and not the credential.
func (e *Endpoint) prepare(req *http.Request) error {
	if e.Prepare == nil {
		return nil
	}
	query, header := req.URL.Query(), req.Header.Clone()
	if err := e.Prepare(req); err != nil {
		if kind := errors.KindOf(err); kind != errors.KindUnknown && kind != errors.KindDependency {
			return err
		}
		return notSent(err)
	}
	for _, argument := range e.Headers {
		name := e.nameOf(argument)
		if len(header.Values(name)) > 0 && len(req.Header.Values(name)) > 1 {
			return badArgument(pointerTo(argument), errTaken.Error())
		}
	}
	given, prepared := countByStem(query), countByStem(req.URL.Query())
	for name, count := range given {
		if prepared[name] > count && !e.fixesInURL(name) {
			return badArgument(pointerTo(name), errTaken.Error())
		}
	}
	return nil
}

func countByStem(query url.Values) map[string]int {
	counts := map[string]int{}
	for name, values := range query {
		counts[stem(name)] += len(values)
	}
	return counts
}

// fixesInURL reports whether the parameter comes from the Endpoint's own URL.
func (e *Endpoint) fixesInURL(name string) bool {
	fixed, _ := url.ParseQuery(urlParts.FindStringSubmatch(e.URL)[3]) // New has checked it.
	return countByStem(fixed)[name] > 0
}
