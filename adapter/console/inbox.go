package console

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/oversight"
	"github.com/toolcontract/toolcontract/internal/store"
)

// mostCounted bounds a count, so that it takes one read of the store however many requests wait.
const mostCounted = store.PageSize

type inboxPage struct {
	listing[inboxRow]
	// Waiting counts all that match the filters, and New those of them that came after Since.
	Waiting, New count
	// Since sorts after the ID of every request that there was when the visitor opened the page.
	Since  string
	Pauses []pauseRow
}

type inboxRow struct {
	approval.Request
	// Decided is set for the request that the visitor has come back from, if it waits no longer.
	Decided *oversight.RequestReview
}

// count is a number of requests, up to mostCounted.
type count int

func (c count) String() string {
	if c == mostCounted {
		return strconv.Itoa(mostCounted) + " or more"
	}
	return strconv.Itoa(int(c))
}

func (v *visit) inbox() {
	if p, err := v.readInbox(); !v.fail(err) {
		v.render("inbox", "inbox", "Inbox", p)
	}
}

func (v *visit) readInbox() (p inboxPage, err error) {
	p.Since = operation.NewID()
	p.listing, p.Waiting, err = v.waiting("", mostCounted)
	if err != nil {
		return p, err
	}
	if after := v.Form("after"); after != "" {
		if p.listing, _, err = v.waiting(after, pageSize+1); err != nil {
			return p, err
		}
	}
	if since := v.Form("since"); since != "" {
		p.Since = since
		if _, p.New, err = v.waiting(since, mostCounted); err != nil {
			return p, err
		}
	}
	if p.Rows, err = v.withDecided(p.Rows); err != nil {
		return p, err
	}
	p.Pauses, err = v.pauses()
	return p, err
}

// waiting counts up to most of the requests that follow after, and returns the first page of them.
func (v *visit) waiting(after string, most count) (page listing[inboxRow], counted count, _ error) {
	filter := oversight.Filter{Subject: v.filter("subject"), Tool: v.toolFilter()}
	for r, err := range v.desk.PendingOf(v.ctx, v.Who, filter, after) {
		if err != nil {
			return page, 0, err
		}
		if counted < pageSize {
			page.Rows = append(page.Rows, inboxRow{Request: r})
		} else {
			page.Next = page.Rows[pageSize-1].ID
		}
		counted++
		if counted == most {
			break
		}
	}
	return page, counted, nil
}

// withDecided puts the request that the visitor has come back from in its old place, to say what became of it.
func (v *visit) withDecided(rows []inboxRow) ([]inboxRow, error) {
	id := v.Form("at")
	place, isListed := slices.BinarySearchFunc(rows, id, func(row inboxRow, id string) int { return strings.Compare(row.ID, id) })
	if id == "" || isListed {
		return rows, nil
	}
	review, err := v.desk.ReviewRequest(v.ctx, v.Who, id)
	if isDown(err) {
		return nil, err
	}
	if err == nil && review.State != approval.Pending {
		rows = slices.Insert(rows, place, inboxRow{Request: review.Request, Decided: &review})
	}
	return rows, nil
}

// place returns the inbox's filters and page, which travel with the visitor to a request and back.
func (v *visit) place() url.Values {
	place := url.Values{}
	for _, name := range []string{"subject", "tool", "after"} {
		if value := v.Form(name); value != "" {
			place.Set(name, value)
		}
	}
	return place
}

// RequestURL returns the address of a request's page, or of an action on it, with the visitor's place.
func (v *visit) RequestURL(id string, action ...string) string {
	address := v.URL(append([]string{"requests", id}, action...)...)
	if place := v.place(); len(place) > 0 {
		address += "?" + place.Encode()
	}
	return address
}

// InboxURL returns the address of the visitor's place in the inbox, at that request.
func (v *visit) InboxURL(id string) string {
	place := v.place()
	place.Set("at", id)
	return v.URL("") + "?" + place.Encode() + "#request-" + url.PathEscape(id)
}

// HasVoted reports whether the visitor has approved a request.
func (v *visit) HasVoted(r approval.Request) bool { return slices.Contains(r.Votes, v.Who.ID) }

// BriefCauses returns a request's causes, with one line for all the operations that it may repeat.
func (v *visit) BriefCauses(r approval.Request) []string {
	causes := causesBesides(r, r.Earlier)
	if r.Earlier != nil {
		causes = append(causes, "It may repeat an earlier call. Open it to compare them.")
	}
	return causes
}

// causesBesides returns a request's causes without those that name one of the operations.
func causesBesides(r approval.Request, operations []string) []string {
	return slices.DeleteFunc(slices.Clone(r.Causes), func(cause string) bool {
		return slices.ContainsFunc(operations, func(id string) bool { return strings.HasPrefix(cause, "This may repeat operation "+id) })
	})
}

// NewURL returns the address of the page that starts with the requests which came after since.
func (v *visit) NewURL(since string) string {
	place := v.place()
	place.Set("after", since)
	return v.URL("") + "?" + place.Encode()
}
