package main

import (
	"net/http"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/console"
	"github.com/toolcontract/toolcontract/contract"
)

// approverConsole is the second person's way in. It is no tool, and has a
// credential of its own, so that nothing the MCP client sends can approve.
func approverConsole(exec *toolcontract.Executor, password string) (http.Handler, error) {
	approver := contract.Caller{ID: "approver", Scopes: []string{"approve:submit_payment", "resolve:submit_payment", "audit:*"}}
	pages, err := console.New(exec, console.Options{Caller: func(*http.Request) (contract.Caller, error) { return approver, nil }})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, given, _ := r.BasicAuth(); user != approver.ID || !equal(given, password) {
			w.Header().Set("WWW-Authenticate", `Basic realm="approvals"`)
			http.Error(w, `Sign in as "approver".`, http.StatusUnauthorized)
			return
		}
		pages.ServeHTTP(w, r)
	}), err
}
