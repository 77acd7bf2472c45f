package search

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/kljensen/snowball/english"
	"github.com/kljensen/snowball/russian"
	"golang.org/x/text/unicode/norm"
)

// unspaced are the scripts whose words are not set apart by spaces, or carry their particles with them.
var unspaced = []*unicode.RangeTable{unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar}

func isUnspaced(r rune) bool { return r >= 0x0e00 && (unicode.In(r, unspaced...) || r == 'ー') }

// terms returns what is indexed of a text. stems remembers each word's stem.
func terms(text string, stems map[string]string) (found []string) {
	for _, word := range words([]rune(norm.NFKC.String(text))) {
		if isUnspaced(word[0]) { // Pairs of characters stand in for its words.
			for i, r := range word {
				if unicode.Is(unicode.Han, r) || len(word) == 1 {
					found = append(found, string(r))
				}
				if i > 0 {
					found = append(found, string(word[i-1:i+1]))
				}
			}
			continue
		}
		lower := strings.ToLower(string(word))
		term, known := stems[lower]
		if !known {
			term = stem(lower)
			stems[lower] = term
		}
		if term != "" {
			found = append(found, term)
		}
	}
	return found
}

// stem returns "" for a stop word.
func stem(word string) string {
	if first, _ := utf8.DecodeRuneInString(word); unicode.Is(unicode.Cyrillic, first) {
		return russian.Stem(word, false)
	}
	const firstAccent, lastAccent = 0x300, 0x36f
	word = strings.Map(func(r rune) rune {
		if firstAccent <= r && r <= lastAccent {
			return -1
		}
		return r
	}, norm.NFD.String(word))
	if english.IsStopWord(word) {
		return ""
	}
	return english.Stem(word, false)
}

// words splits at all that is no letter or digit, and where case or script changes: getHTTPStatus has three.
func words(text []rune) (found [][]rune) {
	start := 0
	for i, r := range text {
		switch {
		case !unicode.In(r, unicode.L, unicode.N, unicode.M):
			found, start = append(found, text[start:i]), i+1
		case i > start && (isUnspaced(r) != isUnspaced(text[i-1]) || unicode.IsUpper(r) && startsWord(text, i)):
			found, start = append(found, text[start:i]), i
		}
	}
	return slices.DeleteFunc(append(found, text[start:]), func(word []rune) bool { return len(word) == 0 })
}

// startsWord reports whether the capital at i does. The last of "URLs" does not.
func startsWord(text []rune, i int) bool {
	isLower := func(i int) bool { return i < len(text) && unicode.IsLower(text[i]) }
	return !unicode.IsUpper(text[i-1]) || isLower(i+1) && (text[i+1] != 's' || isLower(i+2))
}
