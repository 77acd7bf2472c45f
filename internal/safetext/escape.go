package safetext

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Escape returns text for a person to read, with each character that is invisible
// or reorders text written as a Go escape. Newlines and tabs stay, and so do
// joiners and selectors where a script or an emoji needs them.
func Escape(text string) string {
	var b strings.Builder
	before := ' '
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		if r == utf8.RuneError && size == 1 || isInvisible(r) && !isNeededAfter(before, r) {
			quoted := strconv.QuoteToASCII(text[i : i+size])
			b.WriteString(quoted[1 : len(quoted)-1])
			r = ' '
		} else {
			b.WriteRune(r)
		}
		before, i = r, i+size
	}
	return b.String()
}

func isInvisible(r rune) bool {
	if r < utf8.RuneSelf {
		return unicode.IsControl(r) && r != '\n' && r != '\t'
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) &&
		!unicode.Is(unicode.Prepended_Concatenation_Mark, r)
}

// isNeededAfter reports whether ordinary text has the invisible r after that character.
func isNeededAfter(before, r rune) bool {
	const zeroWidthSpace, nonJoiner, joiner, emojiStyle = 0x200b, 0x200c, 0x200d, 0xfe0f
	isEmoji := before >= utf8.RuneSelf && unicode.IsSymbol(before)
	switch {
	case r == zeroWidthSpace: // It parts the words of scripts without spaces.
		return unicode.In(before, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
	case r == nonJoiner, r == joiner: // From Arabic to Mongolian, which takes in the scripts of India.
		return 0x600 <= before && before <= 0x18af && unicode.In(before, unicode.L, unicode.M) || r == joiner && (isEmoji || before == emojiStyle)
	case unicode.Is(unicode.Variation_Selector, r):
		return !isInvisible(before) && (isEmoji || unicode.In(before, unicode.Han, unicode.Mongolian))
	}
	return false
}

// EscapeJSON is Escape for indented JSON, whose value stays the same.
func EscapeJSON(text string) string {
	var b strings.Builder
	for _, r := range text {
		if !isInvisible(r) {
			b.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&b, `\u%04x`, unit)
		}
	}
	return b.String()
}
