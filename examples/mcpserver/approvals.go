package main

import (
	"html/template"
	"log"
	"net/http"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
)

var pendingPage = template.Must(template.New("").Parse(`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>Payments to approve</title>
<h1>Payments to approve</h1>
{{range .}}
<form method="post" action="/approve/{{.ID}}">
  <p><strong>{{.Description}}</strong>, asked for by {{.CallerID}}</p>
  <button>Approve</button> <button formaction="/deny/{{.ID}}">Deny</button>
</form>
{{else}}
<p>None are waiting. <a href="/">Look again</a></p>
{{end}}
`))

// approvalsPage is the second person's way in. It is no tool, and has a
// credential of its own, so that nothing the MCP client sends can approve.
func approvalsPage(exec *toolcontract.Executor, password string) http.Handler {
	approver := contract.Caller{ID: "approver", Scopes: []string{"approve:submit_payment"}}
	decided := func(w http.ResponseWriter, r *http.Request, err error) {
		if err != nil {
			http.Error(w, errors.EnvelopeOf(err).Message, http.StatusConflict)
			return
		}
		http.Redirect(w, r, "/", http.StatusSeeOther)
	}

	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		pending, err := exec.Pending(r.Context(), approver)
		if err != nil {
			http.Error(w, errors.EnvelopeOf(err).Message, http.StatusServiceUnavailable)
		} else if err := pendingPage.Execute(w, pending); err != nil {
			log.Print(err)
		}
	})
	mux.HandleFunc("POST /approve/{id}", func(w http.ResponseWriter, r *http.Request) {
		decided(w, r, exec.Approve(r.Context(), approver, r.PathValue("id")))
	})
	mux.HandleFunc("POST /deny/{id}", func(w http.ResponseWriter, r *http.Request) {
		decided(w, r, exec.Deny(r.Context(), approver, r.PathValue("id"), ""))
	})

	// A browser resends the password unasked, so other sites may neither post here nor frame the page.
	return http.NewCrossOriginProtection().Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
		if user, given, _ := r.BasicAuth(); user != approver.ID || !equal(given, password) {
			w.Header().Set("WWW-Authenticate", `Basic realm="approvals"`)
			http.Error(w, `Sign in as "approver".`, http.StatusUnauthorized)
			return
		}
		mux.ServeHTTP(w, r)
	}))
}
