package stores

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/console"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/sideeffect"
)

type consoleRefund struct {
	Order int `json:"order"`
	Euros int `json:"euros"`
}

// consoleNode is an Executor with its console, and a connection of its own.
type consoleNode struct {
	*toolcontract.Executor
	pages http.Handler
	stop  func()
}

func supervisorNamed(id string) contract.Caller {
	return contract.Caller{ID: id, Tenant: "acme", Scopes: []string{"approve:*", "audit:*"}}
}

func startConsole(t *testing.T, s source) consoleNode {
	db := s.db(t)
	opened, err := s.open(t.Context(), db)
	require.NoError(t, err)
	exec, err := toolcontract.New(toolcontract.Config{
		Store: opened, Logger: slog.New(slog.DiscardHandler),
		Tools: []*contract.Tool{contract.MustNew(contract.Spec[consoleRefund, int]{
			Name: "refund", Effect: sideeffect.Irreversible, Scopes: []string{"refund"},
			Amendable: []string{"euros"}, GrantIgnores: []string{"order"},
			CheckAmend: func(context.Context, consoleRefund, consoleRefund) error { return nil },
			Handler:    func(_ context.Context, in consoleRefund) (int, error) { return in.Euros, nil },
		})},
	})
	require.NoError(t, err)
	pages, err := console.New(exec, console.Options{Caller: func(r *http.Request) (contract.Caller, error) {
		return supervisorNamed(r.Header.Get("Person")), nil
	}})
	require.NoError(t, err)
	stop := sync.OnceFunc(func() {
		require.NoError(t, exec.Shutdown(context.Background()))
		require.NoError(t, db.Close())
	})
	t.Cleanup(stop)
	return consoleNode{exec, pages, stop}
}

func (n consoleNode) refund(t *testing.T, order int) contract.Result {
	bot := contract.Caller{ID: "bot", Tenant: "acme", Subject: "ada", Scopes: []string{"refund"}}
	return n.Execute(t.Context(), bot, contract.Call{Name: "refund", Arguments: json.RawMessage(fmt.Sprintf(`{"order":%d,"euros":80}`, order))})
}

func (n consoleNode) send(person, method, path string, form url.Values) *httptest.ResponseRecorder {
	r := httptest.NewRequest(method, path, strings.NewReader(form.Encode()))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	r.Header.Set("Person", person)
	w := httptest.NewRecorder()
	n.pages.ServeHTTP(w, r)
	return w
}

// decide posts the form of a page that showed the request as pending.
func (n consoleNode) decide(person, id, action string) *httptest.ResponseRecorder {
	form := url.Values{"seen": {"pending"}, "votes": {"0"}, "reason": {"No."}, "uses": {"3"}, "hours": {"24"}, "new.euros": {"80"}}
	if action == "amend" {
		form.Set("new.euros", "40")
	}
	return n.send(person, http.MethodPost, console.RequestPath(id)+"/"+action, form)
}

// actorsOf returns who decided a request, once for each decision.
func (n consoleNode) actorsOf(t *testing.T, id string) (actors []string) {
	for e, err := range n.History(t.Context(), supervisorNamed("eve"), history.Query{Approval: id}) {
		require.NoError(t, err)
		if e.Actor != "" && e.Kind != history.Granted { // A grant comes with an approval.
			actors = append(actors, e.Actor)
		}
	}
	return actors
}

func consoleActions() []string { return []string{"approve", "deny", "amend", "grant"} }

func TestDecisionsThatRaceOnTwoConsoles(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		s := empty(t)
		a, b := startConsole(t, s), startConsole(t, s)
		order := 0
		race := func(actionA, personB, actionB string) (id string, onA, onB *httptest.ResponseRecorder) {
			order++
			id = a.refund(t, order).Approval
			var both sync.WaitGroup
			both.Go(func() { onA = a.decide("sue", id, actionA) })
			both.Go(func() { onB = b.decide(personB, id, actionB) })
			both.Wait()
			return id, onA, onB
		}
		for range 3 {
			for _, action := range consoleActions() {
				for _, rival := range consoleActions() {
					id, bySue, byMax := race(action, "max", rival)
					require.ElementsMatch(t, []int{http.StatusSeeOther, http.StatusConflict}, []int{bySue.Code, byMax.Code}, "%s and %s", action, rival)
					winner := map[int]string{bySue.Code: "sue", byMax.Code: "max"}[http.StatusSeeOther]
					require.Equal(t, []string{winner}, a.actorsOf(t, id))
				}
				id, first, second := race(action, "sue", action)
				require.Equal(t, []int{http.StatusSeeOther, http.StatusSeeOther}, []int{first.Code, second.Code}, "%s twice", action)
				require.Equal(t, first.Header().Get("Location"), second.Header().Get("Location"))
				require.Equal(t, []string{"sue"}, a.actorsOf(t, id))
			}
		}
	})
}

func TestAPageIsActedOnAfterARestart(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, empty func(testing.TB) source) {
		s := empty(t)
		node := startConsole(t, s)
		restart := func() {
			node.stop()
			node = startConsole(t, s)
		}
		ids, next := map[string]string{}, map[string]string{}
		for order, action := range consoleActions() {
			ids[action] = node.refund(t, order).Approval
			require.Contains(t, node.send("sue", http.MethodGet, console.RequestPath(ids[action]), nil).Body.String(), `name="seen" value="pending"`)
		}

		restart()
		for action, id := range ids {
			answer := node.decide("sue", id, action)
			require.Equal(t, http.StatusSeeOther, answer.Code, action)
			next[action] = answer.Header().Get("Location")
		}

		restart()
		for action, id := range ids {
			require.Equal(t, next[action], node.decide("sue", id, action).Header().Get("Location"), "a second click on %s", action)
			require.Equal(t, http.StatusConflict, node.decide("max", id, action).Code, "a page from before %s", action)
			require.Equal(t, []string{"sue"}, node.actorsOf(t, id))
		}
		require.Equal(t, http.StatusSeeOther, node.send("max", http.MethodPost, next["amend"]+"/approve", url.Values{"seen": {"pending"}}).Code)
		require.JSONEq(t, "40", string(node.refund(t, 2).Output))
	})
}
