package vouch

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Only the marks that are listed here can stand around a value. Any other, such
// as the "../" of a path or the "+" of a phone number, is a part of its word.
const (
	// dividers end a word wherever they stand, since no address or URL holds them.
	dividers = "\"`<>“”„«»‹›—…¿¡、。，；：！？（）「」『』【】《》〈〉،؛؟।"
	// listMarks end a word too, unless it is a URL or a path.
	listMarks = ",;()[]{}|"
	// openers may come before a word, and closers after it.
	openers = "'‘’‚*"
	closers = "'‘’*.:!?" + listMarks
)

// piece is a word, or one character of punctuation or of white space. A single space before a piece is no piece of its own.
type piece struct {
	text         string
	isAfterSpace bool
}

func (p piece) hasLetterOrDigit() bool { return strings.ContainsFunc(p.text, isLetterOrDigit) }

// pieces splits a text, and loses nothing of it.
func pieces(text string) iter.Seq[piece] {
	return func(yield func(piece) bool) {
		for rest := text; rest != ""; {
			isAfterSpace := len(rest) > 1 && rest[0] == ' '
			if isAfterSpace {
				rest = rest[1:]
			}
			end := wordEnd(rest)
			for part := range partsOf(rest[:end]) {
				if !yield(piece{part, isAfterSpace}) {
					return
				}
				isAfterSpace = false
			}
			rest = rest[end:]
		}
	}
}

// wordEnd returns the length of the word that the text begins with, or else of its first character.
func wordEnd(text string) int {
	var previous rune
	isPath := false
	for i, r := range text {
		isPath = isPath || r == '/' || r == '\\'
		after := text[i+1:]
		isDivider := unicode.IsSpace(r) || strings.ContainsRune(dividers, r)
		switch {
		case r == ']' && strings.HasPrefix(after, "("): // The middle of a Markdown link.
			isDivider = true
		case r == ',' && isDigit(previous) && after != "" && isDigit(rune(after[0])): // A number, such as 1,000.
		case !isPath && strings.ContainsRune(listMarks, r):
			isDivider = true
		}
		if isDivider && i == 0 {
			return utf8.RuneLen(r)
		}
		if isDivider || !isPath && changesScript(previous, r) {
			return i
		}
		previous = r
	}
	return len(text)
}

// partsOf yields each mark before a word, then the word, and then each mark after it.
func partsOf(word string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start, end := withoutMarks(word)
		for _, mark := range word[:start] {
			if !yield(string(mark)) {
				return
			}
		}
		if start < end && !yield(word[start:end]) {
			return
		}
		for _, mark := range word[end:] {
			if !yield(string(mark)) {
				return
			}
		}
	}
}

// withoutMarks returns the bounds of a word without the punctuation around it.
func withoutMarks(word string) (start, end int) {
	end = len(strings.TrimRight(word, closers))
	start = end - len(strings.TrimLeft(word[:end], openers))
	if start > 0 && word[start-1] == '*' && strings.IndexAny(word[start:end], ".@") == 0 {
		start-- // The star of *.example.com is a wildcard, and not emphasis.
	}
	for end-start > 2 && word[start] == '_' && word[end-1] == '_' { // Markdown's emphasis.
		start++
		end--
	}
	if isTag(word[start:end]) {
		start++
	}
	return start, end
}

// isTag reports whether the word is a plain name after # or @, as that of a channel or a user is.
func isTag(word string) bool {
	if len(word) < 2 || word[0] != '#' && word[0] != '@' {
		return false
	}
	return !strings.ContainsFunc(word[1:], func(r rune) bool { return !isLetterOrDigit(r) && r != '-' && r != '_' })
}

// changesScript reports whether an ASCII letter or digit meets a script that puts no space beside a foreign word.
func changesScript(a, b rune) bool {
	ascii, other := min(a, b), max(a, b)
	if ascii >= utf8.RuneSelf || other < utf8.RuneSelf || !isLetterOrDigit(ascii) {
		return false
	}
	return unicode.In(other, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai)
}

func isLetterOrDigit(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func isDigit(r rune) bool { return '0' <= r && r <= '9' }
