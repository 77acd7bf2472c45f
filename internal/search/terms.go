package search

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/kljensen/snowball/english"
	"github.com/kljensen/snowball/russian"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// unspaced are the scripts whose words are not set apart by spaces, or carry their particles with them.
var unspaced = []*unicode.RangeTable{unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar}

func isUnspaced(r rune) bool { return r >= 0x0e00 && (unicode.In(r, unspaced...) || r == 'ー') }

// terms is what is indexed of a text.
type terms struct {
	// words are the stems in their order, without stop words.
	words []string
	// compounds are the stems of words that were split at capitals, so that "github" finds "GitHub".
	compounds []string
	particles []particle
}

// particle is a stop word that tells a tool from its opposite, as "on" does in "turn on".
type particle struct {
	word string
	// at is how many of the text's words come before it.
	at int
}

func isParticle(word string) bool {
	switch word {
	case "on", "off", "up", "down", "in", "out", "before", "after", "above", "below", "over", "under", "all":
		return true
	}
	return false
}

// phrases pairs each particle with the words that are within reach of it, on either side.
// A particle alone would match far too much.
func (t terms) phrases(reach int) (found []string) {
	for _, p := range t.particles {
		for _, word := range t.words[max(p.at-reach, 0):min(p.at+reach, len(t.words))] {
			found = append(found, word+" "+p.word)
		}
	}
	return found
}

// stemmer remembers the stem of each word as it was written.
type stemmer map[string]string

func (s stemmer) terms(text string) (found terms) {
	for _, word := range words(text) {
		if isUnspaced(word[0]) {
			found.words = append(found.words, characterPairs(word)...)
			continue
		}
		parts := splitAtCapitals(word)
		for i, part := range parts {
			switch stem := s.stem(part); {
			case stem != "":
				found.words = append(found.words, stem)
			case isParticle(strings.ToLower(part)):
				found.particles = append(found.particles, particle{strings.ToLower(part), len(found.words)})
			}
			if i > 0 {
				found.compounds = append(found.compounds, s.stem(parts[i-1]+part))
			}
		}
		if len(parts) > 2 {
			found.compounds = append(found.compounds, s.stem(string(word)))
		}
	}
	found.compounds = slices.DeleteFunc(found.compounds, func(stem string) bool { return stem == "" })
	return found
}

// stem returns "" for a stop word.
func (s stemmer) stem(word string) string {
	if stem, isKnown := s[word]; isKnown {
		return stem
	}
	folded := fold(word)
	first, _ := utf8.DecodeRuneInString(folded)
	switch {
	case folded == "" || english.IsStopWord(folded):
		s[word] = ""
	case unicode.Is(unicode.Cyrillic, first):
		s[word] = russian.Stem(folded, false)
	default:
		s[word] = english.Stem(folded, false)
	}
	return s[word]
}

// plainLetters spells the letters that have no decomposition as people do who lack them on their keyboard.
var plainLetters = strings.NewReplacer("ı", "i", "ł", "l", "đ", "d", "ø", "o", "æ", "ae", "œ", "oe")

// fold gives one form to the spellings of a word that differ in case, or in marks that writers leave out.
func fold(word string) string {
	var kept []rune
	for _, r := range norm.NFD.String(cases.Fold().String(word)) {
		// The Russian й decomposes into и and a breve, but is a letter of its own. The dots of ё are optional.
		isShortI := r == '\u0306' && len(kept) > 0 && kept[len(kept)-1] == 'и'
		if isShortI || !isOptionalMark(r) {
			kept = append(kept, r)
		}
	}
	return plainLetters.Replace(norm.NFC.String(string(kept)))
}

// isOptionalMark reports whether r is an accent, a Hebrew or Arabic vowel mark, or the Arabic stretching line.
// The marks of other scripts, such as Devanagari's vowels, are part of the spelling.
func isOptionalMark(r rune) bool {
	return 0x0300 <= r && r <= 0x036f || 0x0591 <= r && r <= 0x05c7 || 0x064b <= r && r <= 0x065f || r == 0x0640
}

// characterPairs stand in for the words of a script without spaces.
func characterPairs(run []rune) (found []string) {
	for i, r := range run {
		if unicode.Is(unicode.Han, r) || len(run) == 1 {
			found = append(found, string(r))
		}
		if i > 0 {
			found = append(found, string(run[i-1:i+1]))
		}
	}
	return found
}

// words splits at all that is no letter or digit, and where a script without spaces begins or ends.
func words(text string) (found [][]rune) {
	runes := []rune(norm.NFKC.String(text))
	start := 0
	for i, r := range runes {
		switch {
		case !unicode.In(r, unicode.L, unicode.N, unicode.M):
			found, start = append(found, runes[start:i]), i+1
		case i > start && isUnspaced(r) != isUnspaced(runes[i-1]):
			found, start = append(found, runes[start:i]), i
		}
	}
	return slices.DeleteFunc(append(found, runes[start:]), func(word []rune) bool { return len(word) == 0 })
}

// splitAtCapitals returns the parts of a word: getHTTPStatus has three.
func splitAtCapitals(word []rune) (parts []string) {
	start := 0
	for i, r := range word {
		if i > 0 && unicode.IsUpper(r) && startsPart(word, i) {
			parts, start = append(parts, string(word[start:i])), i
		}
	}
	return append(parts, string(word[start:]))
}

// startsPart reports whether the capital at i does. The last of "URLs" does not.
func startsPart(word []rune, i int) bool {
	isLower := func(i int) bool { return i < len(word) && unicode.IsLower(word[i]) }
	return !unicode.IsUpper(word[i-1]) || isLower(i+1) && (word[i+1] != 's' || isLower(i+2))
}
