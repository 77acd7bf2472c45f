package console

import (
	"bytes"
	"encoding/json"
	"html/template"
	"net/http"
	"path"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/internal/safetext"
)

// Anything that is shown may have been written by an attacker, through the model.
// Templates put it through brief or Value, which make hidden characters visible.

func functions() template.FuncMap {
	return template.FuncMap{
		"brief":  func(text string) string { return cut(text, 240) },
		"join":   strings.Join,
		"when":   when,
		"span":   safetext.Duration,
		"left":   timeLeft,
		"names":  names,
		"words":  words,
		"actor":  actor,
		"reason": reasonOf,
		"note":   readableNote,
		"kind":   kindName,
		"short":  func(id string) string { return id[max(len(id)-8, 0):] },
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
	if v.Section == "tools" {
		page = "/tools"
	}
	return value{cut(text, size), v.Prefix + page + v.With("whole", "1"), len(text)}
}

// when gives a time in UTC. The script puts it in the reader's zone.
func when(t time.Time) template.HTML {
	t = t.UTC()
	// Both parts are digits and punctuation from a fixed layout.
	return template.HTML(`<time datetime="` + t.Format(time.RFC3339) + `">` + t.Format("2006-01-02 15:04:05 MST") + `</time>`)
}

// timeLeft gives the time until a request expires, rounded down.
func timeLeft(r approval.Request) string {
	left := r.Since.Add(r.TTL).Sub(r.AsOf)
	switch {
	case left < time.Minute:
		return "under a minute"
	case left >= 48*time.Hour:
		return safetext.Duration(left.Truncate(time.Hour))
	}
	return safetext.Duration(left.Truncate(time.Minute))
}

// names lists people, as in "ann, bob and cy".
func names(ids []string) string {
	if len(ids) < 2 {
		return cut(strings.Join(ids, ""), 240)
	}
	last := len(ids) - 1
	return cut(strings.Join(ids[:last], ", ")+" and "+ids[last], 1000)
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
