package console

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/access"
)

// pageSize is the most rows on a page.
const pageSize = 50

// visit is one request of a signed-in person. Templates see its exported fields and methods.
type visit struct {
	*console
	w      http.ResponseWriter
	r      *http.Request
	ctx    context.Context
	status int

	Who contract.Caller
	// Section and Title name the page, and Page is what it shows.
	Section, Title string
	Page           any
	// Alert says why an action was not taken.
	Alert string
}

// Form returns what was typed or asked for.
func (v *visit) Form(name string) string { return v.r.Form.Get(name) }

// filter returns a name that was typed to look something up, without the space around it.
func (v *visit) filter(name string) string { return strings.TrimSpace(v.Form(name)) }

// toolFilter returns the tool that was typed, by the name that its rows go by.
func (v *visit) toolFilter() string {
	d, _ := v.exec.Definition(v.filter("tool"))
	return cmp.Or(storedName(d), v.filter("tool"))
}

// URL returns the address of one of the console's pages.
func (v *visit) URL(parts ...string) string {
	address := v.Prefix
	for _, part := range parts {
		address += "/" + url.PathEscape(part)
	}
	return address
}

// With returns this page's query with one value changed.
func (v *visit) With(name, value string) string {
	query := v.r.URL.Query()
	query.Del("at")
	query.Del("since")
	query.Set(name, value)
	if value == "" {
		query.Del(name)
	}
	return "?" + query.Encode()
}

// Has reports whether the visitor holds a scope that starts with one of the prefixes.
func (v *visit) Has(prefixes ...string) bool {
	return slices.ContainsFunc(v.Who.Scopes, func(scope string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(scope, prefix) })
	})
}

// Audits reports whether the visitor may read a tool's history.
func (v *visit) Audits(tool string) bool { return access.Holds(v.Who, access.Audit, tool) }

// Resolves reports whether the visitor may settle a tool's unknown outcomes.
func (v *visit) Resolves(tool string) bool { return access.Holds(v.Who, access.Resolve, tool) }

// IsStaff reports whether the visitor approves, operates or audits anything.
func (v *visit) IsStaff() bool { return v.Has("approve:", "resolve:", "undo:", "audit:", "pause:") }

func (v *visit) render(name, section, title string, page any) {
	v.Section, v.Title, v.Page = section, title, page
	var body bytes.Buffer
	if err := v.pages.ExecuteTemplate(&body, name+".html", v); err != nil {
		slog.ErrorContext(v.ctx, "console: a page cannot be shown", "page", name, "error", err)
		http.Error(v.w, "This page cannot be shown.", http.StatusInternalServerError)
		return
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(v.status)
	_, _ = body.WriteTo(v.w) // The visitor may have left.
}

func (v *visit) problem(status int, text string) {
	v.status, v.Alert = status, ""
	v.render("problem", "", http.StatusText(status), text)
}

// fail shows why a page cannot be read. It reports whether there was an error.
func (v *visit) fail(err error) bool {
	switch e := errors.EnvelopeOf(err); {
	case err == nil:
		return false
	case e.Kind == errors.KindDependency || e.Kind == errors.KindUnknown:
		text := "The store does not answer, so nothing can be shown just now. Try again in a moment."
		if v.r.Method == http.MethodPost {
			text = "The store does not answer, so your action may or may not have been saved. Look again in a moment, before you repeat it."
		}
		v.problem(http.StatusServiceUnavailable, text)
	case e.Kind == errors.KindAuthorization:
		v.problem(http.StatusForbidden, "You may not see this. "+forPeople(e))
	case e.Code == errors.CodeUnknownApproval || e.Code == errors.CodeUnknownOperation:
		v.problem(http.StatusNotFound, forPeople(e))
	default:
		v.problem(http.StatusBadRequest, forPeople(e))
	}
	return true
}

// finish ends an action: it goes on to the next page, or shows the same one again with the reason.
// No word of success travels with it. The next page says what it finds in the store.
func (v *visit) finish(err error, next string, again func(*visit)) {
	e := errors.EnvelopeOf(err)
	switch {
	case err == nil:
		http.Redirect(v.w, v.r, next, http.StatusSeeOther)
		return
	case e.Code == errors.CodeStoreUnavailable:
		v.fail(err)
		return
	case e.Kind == errors.KindConflict:
		v.status = http.StatusConflict
	case e.Kind == errors.KindAuthorization:
		v.status = http.StatusForbidden
	default:
		v.status = http.StatusUnprocessableEntity
	}
	v.Alert = forPeople(e)
	again(v)
}

// isDown reports whether err is the store's. A page goes without a part that is missing or forbidden, and fails on this.
func isDown(err error) bool { return errors.CodeOf(err) == errors.CodeStoreUnavailable }

// listing is one page of rows. Next is the cursor of the page after it, if there is one.
type listing[T any] struct {
	Rows []T
	Next string
}

func firstPage[T any](rows iter.Seq2[T, error], id func(T) string) (page listing[T], _ error) {
	for row, err := range rows {
		if err != nil {
			return page, err
		}
		if len(page.Rows) == pageSize {
			page.Next = id(page.Rows[pageSize-1])
			break
		}
		page.Rows = append(page.Rows, row)
	}
	return page, nil
}
