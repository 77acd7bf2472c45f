// Package storelog puts store calls into words, for the logs of tests that inject faults.
package storelog

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
)

// The kinds of Apply that [Kind] tells apart.
const (
	// Claim stores a record as running.
	Claim = "Apply(claim)"
	// Record stores a record in any other state.
	Record = "Apply(record)"
	// Request changes a request, and no record.
	Request = "Apply(request)"
)

// Kind returns the kind of a store call. That is its method, except for an Apply of records or requests.
func Kind(method string, argument any) string {
	change, _ := argument.(store.Change)
	isRunning := func(r store.Record) bool { return r.State == idempotency.Running }
	switch {
	case slices.ContainsFunc(change.Records, isRunning):
		return Claim
	case len(change.Records) > 0:
		return Record
	case len(change.Requests) > 0:
		return Request
	}
	return method
}

// Line says what a store call wrote, tried to write or found.
func Line(method string, argument, answer any, err error) string {
	rows := rowsOf(answer)
	if change, isWrite := argument.(store.Change); isWrite {
		rows = rowsOf(change)
	}
	line := fmt.Sprintf("%s [%s]", method, strings.Join(rows, "; "))
	if err != nil {
		line += " REFUSED: " + err.Error()
	}
	return line
}

func rowsOf(value any) (rows []string) {
	switch v := value.(type) {
	case store.Snapshot:
		return slices.Concat(rowsOf(v.Records), rowsOf(v.Requests), rowsOf(v.Entries))
	case store.Change:
		return slices.Concat(rowsOf(v.Records), rowsOf(v.Requests), rowsOf(v.Entries), rowsOf(v.Charges), rowsOf(v.Events))
	case []store.Record:
		for _, r := range v {
			rows = append(rows, fmt.Sprintf("record %s v%d %s, attempt %s, open %t, %d keys", r.ID, r.Version, r.State, r.Attempt, r.Open, len(r.Keys)))
		}
	case []store.Request:
		for _, r := range v {
			rows = append(rows, requestRow(r))
		}
	case []store.RequestChange:
		for _, c := range v {
			rows = append(rows, deletion(c.Delete)+requestRow(c.Request))
		}
	case []store.Entry:
		for _, e := range v {
			rows = append(rows, fmt.Sprintf("%sentry %q v%d %.300q", deletion(e.Delete), e.Key, e.Version, e.Facts))
		}
	case []store.Charge:
		for _, c := range v {
			rows = append(rows, fmt.Sprintf("%scharge of %d", deletion(c.Return), c.Value))
		}
	case []store.Event:
		for _, e := range v {
			rows = append(rows, "event "+string(e.Kind))
		}
	}
	return rows
}

func requestRow(r store.Request) string {
	return strings.TrimSpace(fmt.Sprintf("request %s v%d %s %s", r.ID, r.Version, r.State, r.Operation))
}

func deletion(isDeleted bool) string {
	if isDeleted {
		return "delete "
	}
	return ""
}

var names = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{32,}`)

// NumberIDs replaces the ids and digests in a log by numbers, in the order in which they appear.
func NumberIDs(log string) string {
	numbers := map[string]int{}
	return names.ReplaceAllStringFunc(log, func(id string) string {
		if numbers[id] == 0 {
			numbers[id] = len(numbers) + 1
		}
		return fmt.Sprint("#", numbers[id])
	})
}
