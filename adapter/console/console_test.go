package console_test

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/console"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

type wire struct {
	Payee  string   `json:"payee"`
	Cents  int64    `json:"cents" title:"Amount" minimum:"1"`
	PIN    string   `json:"pin,omitempty" secret:"true"`
	Speed  string   `json:"speed,omitempty" enum:"slow,fast"`
	Labels []string `json:"labels,omitempty"`
	Rate   float64  `json:"rate,omitempty"`
}

// office is a console under /c, and its Executor.
type office struct {
	*toolcontract.Executor
	t       *testing.T
	handler http.Handler
	who     contract.Caller
	// ending is what the handler returns, writes counts the store's changes, and down fails its calls.
	ending error
	writes atomic.Int32
	down   atomic.Bool
	// beforeWrite runs once, between the reads of the next change and its write.
	beforeWrite atomic.Pointer[func()]
}

func clerk() contract.Caller {
	return contract.Caller{ID: "clerk", Tenant: "acme", Subject: "=cmd|' /C calc'!A0", Scopes: []string{"pay"}}
}

// setup changes an office's configuration, and that of its one tool.
type setup func(*toolcontract.Config, *contract.Spec[wire, int])

func newOffice(t *testing.T, setups ...setup) *office {
	o := &office{t: t, who: contract.Caller{ID: "max", Tenant: "acme", Scopes: []string{"approve:pay", "resolve:pay", "audit:*"}}}
	config := toolcontract.Config{
		Logger: slog.New(slog.DiscardHandler),
		Store: store.Intercept(store.WithManualSweeps(toolcontract.NewMemoryStore()), func(ctx context.Context, method string, _ any, call func(context.Context) (any, error)) (any, error) {
			if o.down.Load() {
				return nil, errors.New("dial tcp: the password is hunter2")
			} else if method == "Apply" {
				o.writes.Add(1)
				if meanwhile := o.beforeWrite.Swap(nil); meanwhile != nil {
					(*meanwhile)()
				}
			}
			return call(ctx)
		}),
	}
	spec := contract.Spec[wire, int]{
		Name: "pay", Effect: sideeffect.Irreversible, Scopes: []string{"pay"}, Handler: func(context.Context, wire) (int, error) { return 1, o.ending },
		Amendable: []string{"payee", "cents", "pin", "speed", "labels", "rate"}, CheckAmend: func(context.Context, wire, wire) error { return nil },
	}
	for _, change := range setups {
		change(&config, &spec)
	}
	config.Tools = append(config.Tools, contract.MustNew(spec))
	var err error
	o.Executor, err = toolcontract.New(config)
	require.NoError(t, err)
	o.handler, err = console.New(o.Executor, console.Options{Prefix: "/c/", Caller: func(*http.Request) (contract.Caller, error) { return o.who, nil }})
	require.NoError(t, err)
	return o
}

func (o *office) call(in wire) contract.Result {
	arguments, _ := json.Marshal(in)
	return o.Execute(o.t.Context(), clerk(), contract.Call{Name: "pay", Arguments: arguments})
}

// send posts the form if there is one, and wants the status.
func (o *office) send(status int, path string, form url.Values, header ...string) *httptest.ResponseRecorder {
	o.t.Helper()
	r := httptest.NewRequest(http.MethodGet, "/c"+path, nil)
	if form != nil {
		r = httptest.NewRequest(http.MethodPost, "/c"+path, strings.NewReader(form.Encode()))
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	if header != nil {
		r.Header.Set(header[0], header[1])
	}
	w := httptest.NewRecorder()
	o.handler.ServeHTTP(w, r)
	require.Equal(o.t, status, w.Code, "%s\n%s", path, w.Body)
	return w
}

func (o *office) get(path string) string {
	o.t.Helper()
	return o.send(http.StatusOK, path, nil).Body.String()
}

// text returns what a person reads on a page, with single spaces.
func text(page string) string {
	return strings.Join(strings.Fields(html.UnescapeString(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(page, " "))), " ")
}

func (o *office) read(path string) string {
	o.t.Helper()
	return text(o.get(path))
}

// post wants an action to succeed, and returns the path of the page that it leads to.
func (o *office) post(path string, form url.Values) string {
	o.t.Helper()
	next, _, _ := strings.Cut(o.send(http.StatusSeeOther, path, form).Header().Get("Location"), "#")
	return strings.TrimPrefix(next, "/c")
}

func (o *office) refused(status int, path string, form url.Values) string {
	o.t.Helper()
	return text(o.send(status, path, form).Body.String())
}

// form returns that of a pending request, with more names and values.
func form(pairs ...string) url.Values {
	values := pending()
	for pair := range slices.Chunk(pairs, 2) {
		values.Set(pair[0], pair[1])
	}
	return values
}

func staff(id string) contract.Caller {
	return contract.Caller{ID: id, Tenant: "acme", Scopes: []string{"approve:*", "resolve:*", "undo:*", "audit:*", "pause:*"}}
}

func pending() url.Values { return url.Values{"seen": {"pending"}} }

// unknown returns an operation whose answer was lost.
func (o *office) unknown(in wire) string {
	o.ending = io.EOF
	require.NoError(o.t, o.Approve(o.t.Context(), o.who, o.call(in).Approval))
	return o.call(in).Operation
}

func TestWhatAnAttackerWroteStaysText(t *testing.T) {
	o := newOffice(t)
	hostile := wire{Payee: "<script>alert(1)</script>\u202eevil", Cents: 9007199254740993, PIN: "hunter2"}
	operation := o.unknown(hostile)
	hostile.Speed = "slow"
	request := o.call(hostile).Approval
	before := o.writes.Load()
	for _, path := range []string{"", "/requests/" + request, "/unknown", "/unknown/" + operation, "/history", "/history/operation/" + operation, "/history/request/" + request} {
		page := o.get(path)
		require.Contains(t, page, `\u202eevil`, path)
		require.Contains(t, page, "9007199254740993", path)
		require.NotRegexp(t, "<script>alert|\u202e|hunter2", page, path)
	}
	require.Equal(t, before, o.writes.Load(), "no GET changes anything")

	rows, err := csv.NewReader(strings.NewReader(o.get("/history.csv"))).ReadAll()
	require.NoError(t, err)
	require.Len(t, rows, 6)
	require.Equal(t, "'"+clerk().Subject, rows[1][5])
	require.NotRegexp(t, "\u202e|hunter2", fmt.Sprint(rows))
}

func TestAHugeValueIsCutAndCanBeSeenWhole(t *testing.T) {
	o := newOffice(t)
	id := o.call(wire{Payee: strings.Repeat("a", 100_000) + "the end", Cents: 1}).Approval
	require.Less(t, len(o.get("/")), 5000)
	require.Contains(t, o.get("/requests/"+id), `href="/c/requests/`+id+`?whole=1"`)
	require.Regexp(t, `class="value">a+the end`, o.get("/requests/"+id+"?whole=1"))
}

func TestOnlyEditedFieldsAreAmendedAndExactly(t *testing.T) {
	o := newOffice(t)
	id := o.call(wire{Payee: "two\nlines\u200b", Cents: 5, PIN: "hunter2", Labels: []string{"a"}}).Approval
	form := pending()
	for _, control := range regexp.MustCompile(`(?s)<textarea name="([^"]+)"[^>]*>(.*?)</textarea>`).FindAllStringSubmatch(o.get("/requests/"+id), -1) {
		form.Set(control[1], strings.ReplaceAll(html.UnescapeString(control[2]), "\n", "\r\n")) // As a browser sends it.
	}
	require.Len(t, form, 3)
	form.Set("new.pin", "")
	form.Set("new.speed", `"fast"`)
	form.Set("new.cents", "12,5")
	require.Contains(t, o.send(http.StatusUnprocessableEntity, "/requests/"+id+"/amend", form).Body.String(), `value="12,5"`)
	form.Set("new.cents", "9007199254740993")
	next := o.send(http.StatusSeeOther, "/requests/"+id+"/amend", form).Header().Get("Location")
	form.Set("new.cents", "6")
	o.send(http.StatusConflict, "/requests/"+id+"/amend", form)

	requests, err := o.Pending(t.Context(), o.who)
	require.NoError(t, err)
	require.Contains(t, next, "/c/requests/"+requests[0].ID)
	var got wire
	require.NoError(t, json.Unmarshal(requests[0].Arguments, &got))
	require.Equal(t, wire{Payee: "two\nlines\u200b", Cents: 9007199254740993, PIN: "hunter2", Speed: "fast", Labels: []string{"a"}}, got)
}

func TestAnActionOnWhatHasChangedDoesNothing(t *testing.T) {
	o := newOffice(t)
	id := o.call(wire{Cents: 1}).Approval
	o.send(http.StatusSeeOther, "/requests/"+id+"/approve", pending())
	before := o.writes.Load()
	o.send(http.StatusSeeOther, "/requests/"+id+"/approve", pending())
	o.send(http.StatusConflict, "/requests/"+id+"/deny", url.Values{"seen": {"pending"}, "reason": {"No."}})
	require.Equal(t, before, o.writes.Load())

	operation := o.unknown(wire{Cents: 2})
	records, err := o.Unsettled(t.Context(), o.who)
	require.NoError(t, err)
	release := url.Values{"attempt": {"an earlier one"}, "released_note": {"Looked."}, "sure": {"on"}}
	o.send(http.StatusConflict, "/unknown/"+operation+"/released", release)
	release.Set("attempt", records[0].Attempt)
	release.Del("sure")
	o.send(http.StatusUnprocessableEntity, "/unknown/"+operation+"/released", release)
	release.Set("sure", "on")
	o.send(http.StatusSeeOther, "/unknown/"+operation+"/released", release)
	release.Set("released_note", "Looked again.")
	require.Contains(t, o.send(http.StatusConflict, "/unknown/"+operation+"/released", release).Body.String(), "already released")
}

func TestAPersonSeesOnlyWhatTheirTenantAndScopesAllow(t *testing.T) {
	o := newOffice(t)
	operation, id := o.unknown(wire{Payee: "Initech", Cents: 2}), o.call(wire{Payee: "Initech", Cents: 1}).Approval
	o.who.Tenant = "other"
	for _, path := range []string{"/", "/unknown", "/history", "/history.csv"} {
		require.NotContains(t, o.get(path), "Initech")
	}
	o.send(http.StatusNotFound, "/requests/"+id, nil)
	o.send(http.StatusNotFound, "/history/operation/"+operation, nil)

	o.who = contract.Caller{ID: "guest", Tenant: "acme"}
	require.Contains(t, o.get("/"), "You hold no <code>approve:</code> scope")
	require.NotContains(t, o.get("/tools"), "pay")
	o.send(http.StatusForbidden, "/requests/"+id+"/approve", pending())
	o.send(http.StatusForbidden, "/history.csv", nil)
	o.send(http.StatusNotFound, "/unknown/"+operation, nil)
	o.who = clerk()
	require.NotContains(t, o.get("/requests/"+id), "<button")
	o.who = contract.Caller{}
	o.send(http.StatusUnauthorized, "/", nil)
}

func TestOtherSitesCanNeitherPostNorFrame(t *testing.T) {
	o := newOffice(t)
	path := "/requests/" + o.call(wire{Cents: 1}).Approval + "/approve"
	before := o.writes.Load()
	o.send(http.StatusForbidden, path, pending(), "Sec-Fetch-Site", "same-site")
	o.send(http.StatusForbidden, path, pending(), "Origin", "https://elsewhere.invalid")
	o.send(http.StatusNotFound, path+"?seen=pending", nil)
	require.Equal(t, before, o.writes.Load())
	require.Regexp(t, "^default-src 'none';.*frame-ancestors 'none'", o.send(http.StatusOK, "/", nil).Header().Get("Content-Security-Policy"))
	o.send(http.StatusNotFound, "/assets/../pages/inbox.html", nil)
}

func TestAStoreThatIsDownGivesAClearPage(t *testing.T) {
	o := newOffice(t)
	id := o.call(wire{Cents: 1}).Approval
	o.down.Store(true)
	for _, path := range []string{"/", "/requests/" + id, "/unknown", "/history", "/history.csv", "/limits"} {
		page := o.send(http.StatusServiceUnavailable, path, nil).Body.String()
		require.Contains(t, page, "The store does not answer")
		require.NotContains(t, page, "hunter2")
	}
}

func TestListsArePaged(t *testing.T) {
	o := newOffice(t)
	for i := range 60 {
		o.call(wire{Cents: int64(i + 1)})
	}
	for path, row := range map[string]string{"/": `<article`, "/history": `class="time"`} {
		first := o.get(path)
		require.Equal(t, 50, strings.Count(first, row))
		require.Equal(t, 10, strings.Count(o.get(path+regexp.MustCompile(`\?(after|before)=[^"]+`).FindString(first)), row))
	}
}

func TestNewNeedsACallerAndAPlainPrefix(t *testing.T) {
	exec := newOffice(t).Executor
	_, err := console.New(exec, console.Options{})
	require.ErrorContains(t, err, "Options.Caller")
	_, err = console.New(exec, console.Options{Prefix: "//elsewhere.invalid", Caller: func(*http.Request) (contract.Caller, error) { return clerk(), nil }})
	require.ErrorContains(t, err, "plain path")
}
