package console

import (
	"encoding/csv"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/internal/safetext"
)

// query reads the filters. Times arrive in UTC: the script converts those that were typed in the reader's zone.
func (v *visit) query() (q history.Query, err error) {
	q = history.Query{Subject: v.filter("subject"), Tool: v.toolFilter(), CallerID: v.filter("caller"), Before: v.Form("before")}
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
			e.Operation, e.Approval, e.Grant, actor(e), e.Description, e.Reason, string(e.Arguments), e.ID,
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
