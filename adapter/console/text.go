package console

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html/template"
	"net/http"
	"path"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/internal/safetext"
)

// Anything that is shown may have been written by an attacker, through the model.
// Templates put it through brief or Value, which make hidden characters visible.

func functions() template.FuncMap {
	return template.FuncMap{
		"brief": func(text string) string { return cut(text, 240) },
		"join":  strings.Join,
		"when":  func(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 MST") },
		"span":  span,
		"left":  func(r approval.Request) string { return span(r.Since.Add(r.TTL).Sub(r.AsOf)) },
		"words": words,
		"actor": actor,
		"short": func(id string) string { return id[max(len(id)-8, 0):] },
	}
}

func cut(text string, size int) string { return safetext.Escape(safetext.Cut(text, size)) }

// value is text that is cut unless the visitor has asked for all of it.
type value struct {
	Text string
	// Whole is the address that shows all of it, if it was cut, and Size its length in bytes.
	Whole string
	Size  int
}

func (v *visit) Value(text string) value {
	const size = 1500
	if len(text) <= size || v.Form("whole") != "" {
		return value{Text: safetext.Escape(text)}
	}
	// After a refused action, the page's own address is that of the action.
	page := v.r.URL.Path
	if v.r.Method == http.MethodPost && v.r.PathValue("action") != "" {
		page = path.Dir(page)
	}
	return value{cut(text, size), v.Prefix + page + v.With("whole", "1"), len(text)}
}

// actor says who acted in an event. An operation's events also name whoever approved it, who did not act then.
func actor(e history.Event) string {
	switch {
	case e.Operation == "" || e.Approval == "" || e.Actor == "" || strings.HasPrefix(e.Reason, "resolved by "):
		return cut(e.Actor, 80)
	case e.Kind == history.Started:
		return "approved by " + cut(e.Actor, 80)
	}
	return ""
}

// span gives a duration in its two largest units.
func span(d time.Duration) string {
	minutes := int64(d / time.Minute)
	switch days, hours := minutes/(24*60), minutes/60; {
	case days >= 2:
		return fmt.Sprintf("%d days", days)
	case hours > 0 && minutes%60 == 0:
		return fmt.Sprintf("%d h", hours)
	case hours > 0:
		return fmt.Sprintf("%d h %d min", hours, minutes%60)
	case minutes > 0:
		return fmt.Sprintf("%d min", minutes)
	}
	return "under a minute"
}

// words turns a name such as order_id into "Order id".
func words(name string) string {
	first, size := utf8.DecodeRuneInString(name)
	if size == 0 {
		return `""`
	}
	return strings.ToUpper(string(first)) + strings.ReplaceAll(name[size:], "_", " ")
}

func indented(document []byte) string {
	var text bytes.Buffer
	if json.Indent(&text, document, "", "  ") != nil {
		return string(document)
	}
	return text.String()
}
