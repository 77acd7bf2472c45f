package console

import (
	"context"
	"embed"
	"fmt"
	"html/template"
	"net/http"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/oversight"
)

// Options configure [New].
type Options struct {
	// Caller says who is signed in. It is required. An error, or a caller without an ID, gives status 401.
	Caller func(*http.Request) (contract.Caller, error)
	// Prefix is the path at which the console is mounted, such as "/console".
	Prefix string
	// Home, if it is set, is the address of a link back to your own pages.
	Home string
}

var (
	//go:embed pages assets
	files       embed.FS
	validPrefix = regexp.MustCompile(`^(/[\w~-][\w.~-]*)*$`)
)

type console struct {
	Options
	exec  *toolcontract.Executor
	desk  *oversight.Desk
	pages *template.Template
}

// New returns the console for an Executor.
func New(exec *toolcontract.Executor, o Options) (http.Handler, error) {
	o.Prefix = strings.TrimSuffix(o.Prefix, "/")
	switch {
	case exec == nil || o.Caller == nil:
		return nil, errors.New("console: it needs an Executor, and Options.Caller to say who is signed in")
	case !validPrefix.MatchString(o.Prefix):
		return nil, fmt.Errorf("console: the Prefix %q must be a plain path, such as /console", o.Prefix)
	}
	pages := template.Must(template.New("").Funcs(functions()).ParseFS(files, "pages/*.html"))
	c := &console{Options: o, exec: exec, desk: oversight.DeskOf(exec), pages: pages}

	mux := http.NewServeMux()
	mux.Handle("GET /assets/{file}", http.FileServerFS(files))
	for pattern, handle := range map[string]func(*visit){
		"GET /{$}":                      (*visit).inbox,
		"GET /requests/{id}":            (*visit).showRequest,
		"POST /requests/{id}/{action}":  (*visit).decide,
		"GET /unknown":                  (*visit).unknowns,
		"GET /unknown/{id}":             (*visit).showUnknown,
		"POST /unknown/{id}/{action}":   (*visit).settle,
		"GET /history":                  (*visit).history,
		"GET /history.csv":              (*visit).historyCSV,
		"GET /history/{kind}/{id}":      (*visit).timeline,
		"POST /history/operation/{id}":  (*visit).undo,
		"GET /limits":                   (*visit).limits,
		"POST /limits/grants/{id}/stop": (*visit).revoke,
		"GET /tools":                    (*visit).tools,
		"POST /tools/{id}/{action}":     (*visit).switchTool,
		"GET /":                         func(v *visit) { v.problem(http.StatusNotFound, "There is no such page.") },
	} {
		mux.Handle(pattern, c.visiting(handle))
	}
	return http.NewCrossOriginProtection().Handler(c.mounted(mux)), nil
}

const (
	policy = "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
	// maxForm is room for an amendment as large as arguments may be, once it is percent-encoded.
	maxForm = 4 << 20
)

// mounted sets the headers of every answer, and takes the prefix off the path.
func (c *console) mounted(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy": policy, "X-Frame-Options": "DENY", "X-Content-Type-Options": "nosniff",
			"Referrer-Policy": "same-origin", "Cache-Control": "no-store",
		} {
			w.Header().Set(name, value)
		}
		r = r.Clone(r.Context())
		r.Body = http.MaxBytesReader(w, r.Body, maxForm)
		r.URL.Path, r.URL.RawPath = path.Join("/", strings.TrimPrefix(r.URL.Path+"/", c.Prefix+"/")), ""
		next.ServeHTTP(w, r)
	})
}

// visiting signs the visitor in, and reads the form.
func (c *console) visiting(handle func(*visit)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		v := &visit{console: c, w: w, r: r, ctx: r.Context(), status: http.StatusOK}
		who, err := c.Caller(r)
		if err != nil || who.ID == "" {
			v.problem(http.StatusUnauthorized, "You are not signed in.")
			return
		}
		v.Who = who
		if r.ParseForm() != nil {
			v.problem(http.StatusBadRequest, "The form is too large, or cannot be read. Nothing was changed.")
			return
		}
		if r.Method == http.MethodPost {
			// A second click makes the browser drop the first request. That must not cut an undo short.
			v.ctx = context.WithoutCancel(v.ctx)
		}
		if r.URL.Path != "/history.csv" {
			var cancel context.CancelFunc
			v.ctx, cancel = context.WithTimeout(v.ctx, 2*time.Minute)
			defer cancel()
		}
		handle(v)
	}
}
