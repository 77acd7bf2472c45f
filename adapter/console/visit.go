package console

import (
	"bytes"
	"context"
	"iter"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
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

// notices are what a page says after an action. Only their names travel in a URL.
func notices() map[string]string {
	return map[string]string{
		"approved": "Your approval is recorded.", "denied": "The request is denied.", "granted": "The request is approved, and the grant is in force.",
		"amended": "The change is saved, and nothing is approved yet. Check it, and then approve.", "revoked": "The grant is revoked.",
		"done": "The operation is settled: it took effect.", "released": "The operation is settled: it had no effect, and may run again.", "undone": "The operation is undone.",
	}
}

func (v *visit) Notice() string { return notices()[v.r.URL.Query().Get("did")] }

// Form returns what was typed or asked for.
func (v *visit) Form(name string) string { return v.r.Form.Get(name) }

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
	query.Del("did")
	if query.Set(name, value); value == "" {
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

func (v *visit) holds(scope string) bool { return slices.Contains(v.Who.Scopes, scope) }

// Audits reports whether the visitor may read a tool's history.
func (v *visit) Audits(tool string) bool { return v.holds("audit:*") || v.holds("audit:"+tool) }

// IsStaff reports whether the visitor approves, operates or audits anything.
func (v *visit) IsStaff() bool { return v.Has("approve:", "resolve:", "undo:", "audit:") }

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
		v.problem(http.StatusForbidden, "You may not see this. "+e.Message)
	case e.Code == errors.CodeUnknownApproval:
		v.problem(http.StatusNotFound, e.Message)
	default:
		v.problem(http.StatusBadRequest, e.Message)
	}
	return true
}

// finish ends an action: it goes on to the next page, or shows the same one again with the reason.
func (v *visit) finish(err error, next, notice string, again func(*visit)) {
	switch e := errors.EnvelopeOf(err); {
	case err == nil:
		http.Redirect(v.w, v.r, next+"?did="+notice, http.StatusSeeOther)
	case e.Code == errors.CodeStoreUnavailable:
		v.fail(err)
	default:
		v.status, v.Alert = http.StatusUnprocessableEntity, e.Message
		if status := map[errors.Kind]int{errors.KindConflict: http.StatusConflict, errors.KindAuthorization: http.StatusForbidden}[e.Kind]; status != 0 {
			v.status = status
		}
		for _, violation := range e.Violations {
			v.Alert += " " + strings.TrimPrefix(violation.Pointer+": "+violation.Message+".", "/")
		}
		again(v)
	}
}

func changedMeanwhile(what string) error {
	return errors.Conflict("changed", what+" has changed since you opened it, so nothing was done. This is how it stands now.")
}

func mistake(text string) error { return errors.Validation("form", text) }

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
