package main

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"
)

func TestAnUpstreamGetsItsOwnHeadersAndEachUsersName(t *testing.T) {
	g := start(t, load(t, newDesk(t).serving("forward: {class: read_only}")))
	for token, want := range map[string]string{annToken: "Bearer desk for ann", cyToken: "Bearer desk for cy"} {
		answer, _ := g.call(token, "desk_forward", `{"to":"x"}`)
		require.Contains(t, answer, want)
	}
}

func TestARedirectDoesNotTakeTheHeadersElsewhere(t *testing.T) {
	var requests atomic.Int32
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer elsewhere.Close()
	moved := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	defer moved.Close()
	err := check(t.Context(), load(t, (&desk{url: moved.URL}).serving("forward: {class: read_only}")), io.Discard)
	require.ErrorContains(t, err, "upstreams.desk")
	require.Zero(t, requests.Load())
}

func TestACommandGetsOnlyItsOwnEnvironment(t *testing.T) {
	self, err := os.Executable()
	require.NoError(t, err)
	g := start(t, load(t, fmt.Sprintf(`upstreams: {child: {command: [%q], env: {AS_UPSTREAM: "${DESK_TOKEN}"}, tools: {env: {class: read_only}}}}`, self)))
	environment, _ := g.call(annToken, "child_env", `{}`)
	require.Contains(t, environment, "AS_UPSTREAM=desk")
	require.NotContains(t, environment, bobPassword)
}

func TestAnOpenAPIOperationIsServedUnderTheSameRules(t *testing.T) {
	const document = `{"openapi":"3.0.3","info":{"title":"Shop","version":"1"},"paths":{"/orders/{id}/cancel":{"post":{
		"operationId":"cancelOrder","summary":"Cancels an order.",
		"parameters":[{"name":"id","in":"path","required":true,"schema":{"type":"string"}}],
		"responses":{"200":{"description":"Done","content":{"application/json":{"schema":{"type":"object"}}}}}}}}}`
	seen := make(chan string, 10)
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen <- r.URL.Path + " " + r.Header.Get("X-Key") + " " + r.Header.Get("X-User")
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{}`)
	}))
	defer shop.Close()
	for _, operation := range []string{"cancelOrder", "POST /orders/{id}/cancel"} {
		c := load(t, fmt.Sprintf(`upstreams: {shop: {url: %q, openapi: shop.json, headers: {X-Key: "${DESK_TOKEN}"}, user_header: X-User,
  tools: {%q: {name: cancel, class: irreversible, identity: [id]}}}}`, shop.URL, operation))
		require.NoError(t, os.WriteFile(c.path("shop.json"), []byte(document), 0o600))
		g := start(t, c)

		_, waiting := g.call(annToken, "cancel", `{"id":"7"}`)
		g.approve("bob", bobPassword, waiting.Approval)
		require.Empty(t, g.code(annToken, "cancel", `{"id":"7"}`)+g.code(annToken, "cancel", `{"id":"7"}`))
		require.Equal(t, "key_reused", g.code(cyToken, "cancel", `{"id":"7"}`))
		require.Len(t, seen, 1)
		require.Equal(t, "/orders/7/cancel desk ann", <-seen)
	}
}

func TestAnOpenAPIOperationCanBeNarrowedAndItsSecretsNeedKeys(t *testing.T) {
	const document = `
openapi: 3.1.0
info: {title: Shop, version: "1"}
paths:
  /{account}/logins:
    post:
      operationId: addLogin
      parameters: [{name: account, in: path, required: true, schema: {type: string}}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, properties: {word: {type: string, format: password}, admin: {type: boolean}}}
      responses:
        "200":
          description: Done
          content: {application/json: {schema: {type: object, properties: {path: {type: string}, hash: {type: string}}}}}
`
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(map[string]string{"path": r.URL.Path, "hash": "x"})
	}))
	defer shop.Close()
	c := load(t, fmt.Sprintf(`upstreams: {shop: {url: %q, openapi: shop.yaml, fixed: {account: "${DESK_TOKEN}"},
  tools: {addLogin: {class: reversible, input: [word], output: [path]}}}}`, shop.URL))
	require.NoError(t, os.WriteFile(c.path("shop.yaml"), []byte(document), 0o600))
	require.ErrorContains(t, check(t.Context(), c, io.Discard), "plain_secrets")

	c.Database.Keys = []key{{1}}
	g := start(t, c)
	require.Equal(t, "invalid_arguments", g.code(annToken, "shop_addLogin", `{"word":"w","admin":true}`))
	answer, _ := g.call(annToken, "shop_addLogin", `{"word":"w"}`)
	require.JSONEq(t, `{"result":{"path":"/desk/logins"}}`, answer)
}

func TestAKeyCanBeRetired(t *testing.T) {
	const arguments = `{"order":"1","cents":5}`
	d := newDesk(t)
	c := load(t, d.serving("refund: {class: reversible, identity: [order]}"))
	refund := func(settings database) string {
		c.Database = settings
		g := start(t, c)
		defer func() { require.NoError(t, g.stop()) }()
		return g.code(annToken, "desk_refund", arguments)
	}
	older, newer := key{1}, key{2}
	require.Empty(t, refund(database{}))
	require.Equal(t, "store_unavailable", refund(database{Keys: []key{older}, RefusePlainRows: true}))
	for _, keys := range [][]key{{older}, {newer, older}} {
		c.Database = database{Keys: keys}
		require.NoError(t, reencrypt(t.Context(), c, io.Discard))
	}
	require.Empty(t, refund(database{Keys: []key{newer}, RefusePlainRows: true}))
	require.Len(t, d.effects, 1)
}

func TestEachDoorTakesOnlyItsOwnCredential(t *testing.T) {
	g := start(t, load(t, newDesk(t).serving("forward: {class: read_only}")))
	require.Equal(t, http.StatusOK, g.status("", "", http.MethodGet, "/healthz", ""))
	require.Equal(t, http.StatusOK, g.status("bob", bobPassword, http.MethodGet, "/console/", ""))
	for _, wrong := range [][2]string{{"ann", annToken}, {"ann", bobPassword}, {"cy", ""}, {"", ""}} {
		require.Equal(t, http.StatusUnauthorized, g.status(wrong[0], wrong[1], http.MethodGet, "/console/", ""))
		require.Equal(t, http.StatusUnauthorized, g.status(wrong[0], wrong[1], http.MethodPut, "/pauses/desk_forward", "x"))
	}
	for _, wrong := range []text{"", bobPassword} {
		client := &http.Client{Transport: withHeaders{Headers: map[string]text{"Authorization": "Bearer " + wrong}}}
		response, err := client.Post(g.url+"/mcp", "application/json", strings.NewReader("{}"))
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		require.Equal(t, http.StatusUnauthorized, response.StatusCode)
	}
}

func TestAnUnknownTargetWaitsForSomeoneElse(t *testing.T) {
	d := newDesk(t)
	g := start(t, load(t, d.serving("forward: {class: reversible, targets: [to], known_targets: {mail_domains: [example.com]}}")))
	require.Empty(t, g.code(annToken, "desk_forward", `{"to":"hr@example.com"}`))
	_, waiting := g.call(annToken, "desk_forward", `{"to":"eve@evil.test"}`)
	g.approve("ann", annPassword, waiting.Approval)
	require.Equal(t, "approval_required", g.code(annToken, "desk_forward", `{"to":"eve@evil.test"}`))

	g.approve("bob", bobPassword, waiting.Approval)
	require.Equal(t, "approval_required", g.code(cyToken, "desk_forward", `{"to":"eve@evil.test"}`), "the approval is Ann's alone")
	require.Empty(t, g.code(annToken, "desk_forward", `{"to":"eve@evil.test"}`))
	require.Len(t, d.effects, 2)
}

func TestTwoApproversAreBothNeeded(t *testing.T) {
	g := start(t, load(t, newDesk(t).serving("refund: {class: irreversible, approvers: 2}")))
	for _, approver := range [][2]string{{"ann", annPassword}, {"bob", bobPassword}} {
		_, waiting := g.call(cyToken, "desk_refund", `{"order":"1","cents":5}`)
		require.Equal(t, "approval_required", waiting.Code)
		g.approve(approver[0], approver[1], waiting.Approval)
	}
	require.Empty(t, g.code(cyToken, "desk_refund", `{"order":"1","cents":5}`))
}

func TestBudgetsRulesAndPausesHold(t *testing.T) {
	d := newDesk(t)
	g := start(t, load(t, d.serving(`refund: {class: irreversible, consent: none, identity: [order],
  charges: [{budget: cents, argument: cents}, {budget: trial, amount: 5}]}`)+`
budgets:
  cents: {per: user, limit: 100, window: 24h}
  trial: {per: everyone, limit: 1, window: 24h, log_only: true}
refuse_arguments: [{matching: 'sk_live', reason: Never send a key.}]`))
	require.Empty(t, g.code(annToken, "desk_refund", `{"order":"1","cents":60}`))
	require.Equal(t, "over_budget", g.code(annToken, "desk_refund", `{"order":"2","cents":60}`))
	require.Equal(t, "refused_argument", g.code(cyToken, "desk_refund", `{"order":"sk\u005flive","cents":1}`))

	require.Equal(t, http.StatusForbidden, g.status("ann", annPassword, http.MethodPut, "/pauses/desk_refund", "An incident."))
	require.Equal(t, http.StatusBadRequest, g.status("bob", bobPassword, http.MethodPut, "/pauses/desk_refnud", "An incident."))
	require.Equal(t, http.StatusNoContent, g.status("bob", bobPassword, http.MethodPut, "/pauses/desk_refund", "An incident."))
	require.Equal(t, "paused", g.code(cyToken, "desk_refund", `{"order":"2","cents":60}`))
	require.Equal(t, http.StatusNoContent, g.status("bob", bobPassword, http.MethodDelete, "/pauses/desk_refund", ""))
	require.Empty(t, g.code(cyToken, "desk_refund", `{"order":"2","cents":60}`))
	require.Len(t, d.effects, 2)
}

func TestWithKeysTheDatabaseHoldsNoSecret(t *testing.T) {
	const card, arguments = "4000056655665556", `{"order":"1","cents":5,"card":"4000056655665556"}`
	for database, isInClear := range map[string]bool{`{keys: ["${DATABASE_KEY}"]}`: false, "{plain_secrets: true}": true} {
		c := load(t, newDesk(t).serving("refund: {class: reversible, secrets: [card]}")+"database: "+database)
		g := start(t, c)
		require.Empty(t, g.code(annToken, "desk_refund", arguments))
		require.NoError(t, g.stop())
		stored, err := os.ReadFile(filepath.Join(c.dir, "gateway.db"))
		require.NoError(t, err)
		require.Equal(t, isInClear, strings.Contains(string(stored), card))
	}
}

func TestAFileThatDoesNotFitItsUpstreamIsRefusedAtTheStart(t *testing.T) {
	d := newDesk(t)
	for tools, want := range map[string]string{
		"refnud: {class: reversible}":                         "does not list it",
		"forward: {class: reversible, targets: [too]}":        `"too"`,
		"forward: {class: reversible, pin: old}":              "sha256:",
		"refund: {class: reversible, identity: [card]}":       `identity: "card"`,
		"refund: {class: reversible, identity: [order, nth]}": `identity: "nth"`,
	} {
		require.ErrorContains(t, serve(t.Context(), load(t, d.serving(tools)), io.Discard), want)
	}
}

func TestAnUpstreamThatIsAwayStopsACheckButNotAStart(t *testing.T) {
	away := httptest.NewServer(http.NotFoundHandler())
	defer away.Close()
	c := load(t, (&desk{url: away.URL}).serving("forward: {class: read_only}"))
	require.ErrorContains(t, check(t.Context(), c, io.Discard), "upstreams.desk")
	require.Equal(t, http.StatusOK, start(t, c).status("", "", http.MethodGet, "/healthz", ""))
}

func TestACheckListsTheToolsAndLeavesNoDatabase(t *testing.T) {
	c := load(t, newDesk(t).serving("forward: {class: irreversible, targets: [to]}"))
	var out strings.Builder
	require.NoError(t, check(t.Context(), c, &out))
	require.Equal(t, []string{"support", "desk_forward", "irreversible", "approval", "to"}, strings.Fields(strings.Split(out.String(), "\n")[1]))
	require.NoFileExists(t, c.path("gateway.db"))

	c.Database.Keys = []key{{}}
	require.ErrorContains(t, check(t.Context(), c, io.Discard), "all zeros")
}

func TestHealthFailsWithoutTheDatabase(t *testing.T) {
	db, err := (&config{dir: t.TempDir()}).openDatabase()
	require.NoError(t, err)
	require.NoError(t, db.Close())
	require.HTTPStatusCode(t, healthHandler(db), http.MethodGet, "/healthz", nil, http.StatusServiceUnavailable)
}

func TestAStopAnswersTheRunningWriteAndWaitsForNoListener(t *testing.T) {
	for _, revision := range []string{"2025-11-25", "2026-07-28"} {
		d := newDesk(t)
		g := start(t, load(t, d.serving("refund: {class: reversible}")))
		session := g.connect(annToken, revision)
		go func() {
			<-d.effects
			g.signal()
			time.Sleep(100 * time.Millisecond) // A stop that did not wait would have cut the call by now.
			close(d.release)
		}()
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "desk_refund", Arguments: json.RawMessage(`{"order":"slow","cents":5}`)})
		require.NoError(t, err)
		require.False(t, result.IsError)
		require.NoError(t, g.stop())
	}
}

func TestItServesTLS(t *testing.T) {
	lender := httptest.NewTLSServer(nil) // It has a certificate for loopback, and a client that trusts it.
	defer lender.Close()
	pair := lender.TLS.Certificates[0]
	private, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	require.NoError(t, err)
	c := load(t, newDesk(t).serving("forward: {class: read_only}")+"tls: {certificate: a.pem, key: b.pem}")
	require.NoError(t, os.WriteFile(c.path("a.pem"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]}), 0o600))
	require.NoError(t, os.WriteFile(c.path("b.pem"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))

	response, err := lender.Client().Get(start(t, c).url + "/healthz")
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	require.NotNil(t, response.TLS)
}
