package console_test

import (
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/contract"
)

// ask opens that many requests for a subject, and returns their IDs.
func (o *office) ask(subject string, count int) (ids []string) {
	caller := clerk()
	caller.Subject = subject
	for i := range count {
		arguments := json.RawMessage(fmt.Sprintf(`{"payee":"","cents":%d}`, i+100))
		ids = append(ids, o.Execute(o.t.Context(), caller, contract.Call{Name: "pay", Arguments: arguments}).Approval)
	}
	return ids
}

func rowsOf(page string) (ids []string) {
	for _, row := range regexp.MustCompile(`id="request-([^"]+)"`).FindAllStringSubmatch(page, -1) {
		ids = append(ids, row[1])
	}
	return ids
}

func link(page, label string) string {
	return strings.TrimPrefix(html.UnescapeString(regexp.MustCompile(`href="([^"#]+)[^"]*">` + label).FindStringSubmatch(page)[1]), "/c")
}

func TestTheInboxCountsAndFilters(t *testing.T) {
	o := newOffice(t)
	ada, bob := o.ask("ada", 133), o.ask("bob", 2)
	o.ask("max", 1) // It is not his to decide.
	require.Contains(t, o.read("/"), "135 waiting")
	require.Contains(t, o.read("/?after="+ada[99]), "135 waiting")
	require.Equal(t, bob, rowsOf(o.get("/?subject=bob+&tool=pay")))
	require.Contains(t, o.read("/?subject=bob"), "2 waiting")
	require.Contains(t, o.read("/?tool=other"), "0 waiting")

	o.ask("cleo", 400)
	require.Contains(t, o.read("/"), "500 or more waiting")
}

func TestANewRequestIsAnnouncedOnAFullPage(t *testing.T) {
	o := newOffice(t)
	ada := o.ask("ada", 60)
	refresh := "/?since=" + regexp.MustCompile(`data-since="([^"]+)"`).FindStringSubmatch(o.get("/"))[1]
	o.post("/requests/"+ada[0]+"/amend", form("new.cents", "1"))
	require.NotContains(t, o.read(refresh), "new request")
	bob := o.ask("bob", 2)
	require.Equal(t, bob, rowsOf(o.get(link(o.get(refresh), "2 new requests"))))
}

func TestAnAmendedRequestKeepsItsPlace(t *testing.T) {
	o := newOffice(t)
	ids := o.ask("ada", 3)
	ids[1] = strings.TrimPrefix(o.post("/requests/"+ids[1]+"/amend", form("new.cents", "1")), "/requests/")
	require.Equal(t, ids, rowsOf(o.get("/")))
}

func TestADecisionKeepsYourPlace(t *testing.T) {
	o := newOffice(t)
	ids := o.ask("ada", 4)
	o.ask("bob", 1)
	place := "?subject=ada&after=" + ids[0]
	page := o.get(o.post("/requests/"+ids[2]+"/deny"+place, form("reason", "No.", "from", "inbox")))
	require.Equal(t, ids[1:], rowsOf(page))
	require.Contains(t, text(page), "The request is denied, by max: No.")

	page = o.get(o.post("/requests/"+ids[1]+"/approve"+place, form()))
	require.Equal(t, []string{ids[1], ids[3]}, rowsOf(o.get(link(page, "Back to the inbox"))))

	late := o.refused(http.StatusConflict, "/requests/"+ids[2]+"/deny", form("reason", "A long thought.", "from", "inbox"))
	require.Contains(t, late, "A long thought.")
}
