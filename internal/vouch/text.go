// Package vouch remembers a user's own words as digests, and says whether a value stands whole in them.
//
// A text is split into pieces: words, and the punctuation around them. A value is split in the same
// way, and stands whole if its pieces are in one message, side by side. So a match is always an
// exact part of the message, which neither begins nor ends inside a word.
package vouch

import (
	"bytes"
	"crypto/sha256"
	"slices"
	"strings"
)

const (
	// MaxPieces is how many of the latest words and punctuation marks are kept.
	MaxPieces = 4096
	// digestSize is the bytes that a piece takes. One bit is afterSpace, and the other
	// 79 are too many for an outsider to find another value with the same digest.
	digestSize = 10
	// afterSpace is set in a digest's first byte if a space comes before the piece.
	afterSpace = 1
)

// Messages hold the digests of each message's pieces, with the latest message last. They are never changed in place.
type Messages [][]byte

// IsValid reports whether stored messages have the form that [Text.With] gives them.
func (m Messages) IsValid() bool {
	total := 0
	for _, message := range m {
		if len(message) == 0 || len(message)%digestSize != 0 {
			return false
		}
		total += len(message)
	}
	return total <= MaxPieces*digestSize
}

// with makes the message the latest one, and drops the oldest pieces that no longer fit.
func (m Messages) with(message []byte) Messages {
	if len(message) == 0 {
		return m
	}
	kept := Messages{message}
	room := MaxPieces*digestSize - len(message)
	for _, older := range slices.Backward(m) {
		if room == 0 {
			break
		}
		if bytes.Equal(older, message) {
			continue
		}
		older = older[max(len(older)-room, 0):]
		kept = append(kept, older)
		room -= len(older)
	}
	slices.Reverse(kept)
	return kept
}

// Text is what the user of one conversation has said.
type Text struct {
	// Salt makes the digests of one word differ between conversations.
	Salt     [sha256.Size]byte
	Messages Messages
}

// With returns the messages with one more. Of a message that is too long by itself, the beginning and the end are kept.
func (t Text) With(message string) Messages {
	const half = MaxPieces / 2
	var first, last []piece
	count := 0
	for p := range pieces(message) {
		count++
		if count <= half {
			first = append(first, p)
			continue
		}
		if len(last) == 2*half {
			last = slices.Delete(last, 0, half)
		}
		last = append(last, p)
	}
	if count <= MaxPieces {
		return t.Messages.with(t.digests(append(first, last...)))
	}
	return t.Messages.with(t.digests(first)).with(t.digests(last[len(last)-half:]))
}

// Holds reports whether the value stands whole in one of the messages.
func (t Text) Holds(value string) bool {
	if len(t.Messages) == 0 || strings.TrimSpace(value) != value {
		return false
	}
	var parts []piece
	for p := range pieces(value) {
		if len(parts) == MaxPieces {
			return false
		}
		parts = append(parts, p)
	}
	if !slices.ContainsFunc(parts, piece.hasLetterOrDigit) {
		return false
	}
	wanted := t.digests(parts)
	for _, message := range t.Messages {
		for rest := message; len(rest) >= len(wanted); rest = rest[digestSize:] {
			// It does not matter whether a space comes before the value.
			if rest[0]&^afterSpace == wanted[0] && bytes.HasPrefix(rest[1:], wanted[1:]) {
				return true
			}
		}
	}
	return false
}

func (t Text) digests(parts []piece) []byte {
	digests := make([]byte, 0, len(parts)*digestSize)
	salted := slices.Clone(t.Salt[:])
	for _, p := range parts {
		salted = append(salted[:len(t.Salt)], p.text...)
		sum := sha256.Sum256(salted)
		sum[0] &^= afterSpace
		if p.isAfterSpace {
			sum[0] |= afterSpace
		}
		digests = append(digests, sum[:digestSize]...)
	}
	return digests
}
