package console

import (
	"encoding/csv"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/internal/safetext"
)

// query reads the filters. Times are in UTC, as the form says.
func (v *visit) query() (q history.Query, err error) {
	q = history.Query{Subject: v.Form("subject"), Tool: v.Form("tool"), CallerID: v.Form("caller"), Before: v.Form("before")}
	for name, t := range map[string]*time.Time{"from": &q.From, "to": &q.To} {
		if text := v.Form(name); text != "" {
			if *t, err = time.Parse("2006-01-02T15:04", text); err != nil {
				return q, mistake("Write a time as 2026-03-31T14:30.")
			}
		}
	}
	return q, nil
}

func (v *visit) history() {
	var page listing[history.Event]
	q, err := v.query()
	if err == nil {
		page, err = firstPage(v.exec.History(v.ctx, v.Who, q), func(e history.Event) string { return e.ID })
	}
	if !v.fail(err) {
		v.render("history", "history", "History", page)
	}
}

// historyCSV streams every event that matches.
func (v *visit) historyCSV() {
	q, err := v.query()
	if v.fail(err) {
		return
	}
	file := csv.NewWriter(v.w)
	isStarted := false
	start := sync.OnceFunc(func() {
		isStarted = true
		v.w.Header().Set("Content-Type", "text/csv; charset=utf-8")
		v.w.Header().Set("Content-Disposition", `attachment; filename="history.csv"`)
		_, _ = io.WriteString(v.w, "\uFEFF") // Without it, Excel does not read UTF-8.
		_ = file.Write(strings.Fields("time kind tool caller role subject conversation operation approval grant actor description reason arguments id"))
	})
	for e, err := range v.exec.History(v.ctx, v.Who, q) {
		if err != nil && isStarted {
			panic(http.ErrAbortHandler) // The download must fail, and not look complete.
		} else if v.fail(err) {
			return
		}
		start()
		row := []string{
			e.Time.UTC().Format(time.RFC3339Nano), string(e.Kind), e.Tool, e.CallerID, e.Role, e.Subject, e.Conversation,
			e.Operation, e.Approval, e.Grant, e.Actor, e.Description, e.Reason, string(e.Arguments), e.ID,
		}
		for i, text := range row {
			row[i] = cell(text)
		}
		if file.Write(row) != nil {
			return
		}
	}
	start()
	file.Flush()
}

// A spreadsheet takes a cell for a formula by its first character, also the full-width forms. Where
// it splits at semicolons or tabs, it starts a cell after those too. It rounds a long number.
var (
	formula    = regexp.MustCompile(`(^|[;\t\n])([\s"]*[=+\-@＝＋－＠])`)
	longNumber = regexp.MustCompile(`^(\d{16,}|\d+[eE]\d+)$`)
)

func cell(text string) string {
	return longNumber.ReplaceAllString(formula.ReplaceAllString(safetext.Escape(text), "$1'$2"), "'$1")
}

type timelinePage struct {
	// Latest is the newest event that has the call's own facts.
	Latest  history.Event
	Events  []history.Event
	IsCut   bool
	MayUndo bool
}

// maxTimeline bounds the events of one operation or request, which polling can make many.
const maxTimeline = 500

func (v *visit) timeline() {
	var p timelinePage
	id, q := v.r.PathValue("id"), history.Query{Operation: v.r.PathValue("id")}
	if v.r.PathValue("kind") == "request" {
		q = history.Query{Approval: id}
	}
	if v.fail(v.gather(&p, q, map[string]bool{})) {
		return
	}
	if p.Events == nil {
		v.problem(http.StatusNotFound, "The history has nothing about this that you may see.")
		return
	}
	slices.SortFunc(p.Events, func(a, b history.Event) int { return strings.Compare(a.ID, b.ID) })
	var last history.Kind
	for _, e := range p.Events {
		if e.Kind != history.Ready {
			if p.Latest = e; e.Operation == id {
				last = e.Kind
			}
		}
	}
	d, _ := v.exec.Definition(p.Latest.Tool)
	p.MayUndo = last == history.Done && d.HasUndo && v.holds("undo:"+p.Latest.Tool) && p.Latest.Arguments != nil && !strings.HasPrefix(p.Latest.Description, "Undo operation")
	v.render("timeline", "history", "Timeline", p)
}

// gather adds the events that match, and those of the requests that led to them.
func (v *visit) gather(p *timelinePage, q history.Query, seen map[string]bool) error {
	var earlier []string
	for e, err := range v.exec.History(v.ctx, v.Who, q) {
		// Other operations may have run under the same grant.
		isOthers := len(p.Events) > 0 && q.Approval != "" && e.Operation != "" && v.r.PathValue("kind") != "request"
		if p.IsCut = len(p.Events) == maxTimeline; err != nil || p.IsCut {
			return err
		} else if seen[e.ID] || isOthers {
			continue
		}
		seen[e.ID], p.Events, earlier = true, append(p.Events, e), append(earlier, e.Approval)
		if e.Kind == history.Requested {
			earlier = append(earlier, v.amendedInto(e))
		}
	}
	for _, id := range earlier {
		if id != "" && !seen[id] {
			seen[id] = true
			if err := v.gather(p, history.Query{Approval: id}, seen); err != nil {
				return err
			}
		}
	}
	return nil
}

// amendedInto returns the request that was amended into this one, if any. Its event comes just before.
func (v *visit) amendedInto(requested history.Event) string {
	q := history.Query{Tool: requested.Tool, Subject: requested.Subject, Before: requested.ID, From: requested.Time.Add(-5 * time.Second)}
	for e, err := range v.exec.History(v.ctx, v.Who, q) {
		if err == nil && e.Kind == history.Amended && strings.Contains(e.Reason, requested.Approval) {
			return e.Approval
		}
	}
	return ""
}

func (v *visit) undo() {
	id, err := v.r.PathValue("id"), mistake("Confirm that the operation is to be undone.")
	if v.Form("sure") != "" {
		err = v.exec.Undo(v.ctx, v.Who, id).Err
	}
	if errors.KindOf(err) == errors.KindUnknown {
		err = errors.Conflict("unknown", "It is not known whether the undo took effect. It is listed under Unknown outcomes.")
	}
	v.finish(err, v.URL("history", "operation", id), "undone", (*visit).timeline)
}
