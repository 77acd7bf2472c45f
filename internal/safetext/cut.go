// Package safetext makes text safe to show or log: it cuts it to size, and masks secrets.
package safetext

import (
	"encoding/json"
	"unicode/utf8"

	"github.com/toolcontract/toolcontract/errors"
)

const ellipsis = "…"

// Cut returns s, or as much of its start as fits in n bytes with an ellipsis.
// It never splits a character.
func Cut(s string, n int) string {
	if len(s) <= n {
		return s
	}
	n = max(n-len(ellipsis), 0)
	for n > 0 && !utf8.RuneStart(s[n]) {
		n--
	}
	return s[:n] + ellipsis
}

const (
	// frame is room for all of an envelope that is not the error's own text:
	// the names, the kind, the advice, the numbers and two ids.
	frame = 320
	// violationFrame is the same for one violation.
	violationFrame = len(`{"pointer":,"message":},`)
	maxCode        = 128
)

// CutError returns a copy of e with at most count violations, whose envelope takes
// at most size bytes. Violations that do not fit are counted in Omitted.
func CutError(e *errors.Error, count, size int) *errors.Error {
	c := *e
	room := size - frame
	c.Code = fit(c.Code, maxCode, &room)
	if len(e.Violations) == 0 {
		c.Message = fit(c.Message, room, &room)
		return &c
	}
	c.Message = fit(c.Message, room/2, &room)
	c.Violations = make([]errors.Violation, 0, min(count, len(e.Violations)))
	share := room / 3 // No one violation crowds out the rest.
	for _, v := range e.Violations[:cap(c.Violations)] {
		room -= violationFrame
		v = errors.Violation{Pointer: fit(v.Pointer, share, &room), Message: fit(v.Message, share, &room)}
		if room < 0 {
			break
		}
		c.Violations = append(c.Violations, v)
	}
	c.Omitted += len(e.Violations) - len(c.Violations)
	return &c
}

// fit cuts s until it takes at most n bytes as a JSON string, and takes those from room.
func fit(s string, n int, room *int) string {
	for keep := n; ; {
		cut := Cut(s, keep)
		quoted, _ := json.Marshal(cut) // A string always marshals.
		if len(quoted) <= n || keep <= 0 {
			*room -= len(quoted)
			return cut
		}
		keep = min(keep-1, len(cut)*n/len(quoted))
	}
}

// Name cuts a name or an id that came from outside to a length that a message may quote.
func Name(name string) string { return Cut(name, 128) }
