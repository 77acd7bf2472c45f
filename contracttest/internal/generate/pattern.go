package generate

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

var (
	lookaround    = regexp.MustCompile(`^\(\?<?[=!]`)
	unicodeEscape = regexp.MustCompile(`\\u\{?([0-9a-fA-F]{4,6})\}|\\u([0-9a-fA-F]{4})`)
)

// matches proposes texts for a pattern, of least to most characters if it can.
// It ignores lookarounds, and so makes more texts when there are some.
func (g *generator) matches(pattern string, least, most int) (texts []string) {
	plain := withoutLookarounds(pattern)
	re, err := syntax.Parse(unicodeEscape.ReplaceAllString(plain, `\x{$1$2}`), syntax.Perl)
	if err != nil {
		return nil
	}
	draw := func(style style, repeats int) string {
		w := writer{generator: g, style: style, repeats: repeats}
		w.write(re)
		return w.String()
	}
	styles := []style{ordinary, ordinary, ordinary, printable, printable, anything}
	if plain != pattern {
		styles = slices.Repeat(styles, 6)
	}
	for _, style := range styles {
		text := draw(style, 4)
		// Each further draw repeats more if the last was short, and less if it was long.
		for try, repeats := 0, 4; try < 40; try++ {
			n := utf8.RuneCountInString(text)
			if n >= least && (most < 0 || n <= most) {
				break
			}
			if n < least {
				repeats += 1 + (least-n)/(2+try)
			} else {
				repeats = max(repeats-1, 0)
			}
			text = draw(style, repeats)
		}
		if short := least - utf8.RuneCountInString(text); short > 0 { // This fits a pattern with an open end.
			text += strings.Repeat("a", short)
		}
		texts = append(texts, text)
	}
	return append(texts, draw(ordinary, 0), draw(ordinary, 1), draw(ordinary, 64), draw(lowest, 1), draw(highest, 4), texts[0]+"!", " "+texts[0])
}

func withoutLookarounds(pattern string) string {
	var kept strings.Builder
	depth, inClass := 0, false // depth counts open groups inside a lookaround.
	for i := 0; i < len(pattern); i++ {
		from, skipping := i, depth > 0
		switch c := pattern[i]; {
		case c == '\\' && i+1 < len(pattern):
			i++
		case inClass || c == '[':
			inClass = c != ']'
		case c == '(' && (skipping || lookaround.MatchString(pattern[i:])):
			depth++
		case c == ')' && skipping:
			depth--
		}
		if !skipping && depth == 0 {
			kept.WriteString(pattern[from : i+1])
		}
	}
	return kept.String()
}

// style says which characters of a class are preferred.
type style int

const (
	ordinary  style = iota // lower-case letters and digits
	printable              // any visible ASCII
	anything
	lowest  // the first visible ASCII, as in "0000"
	highest // and the last, as in "9999"
)

type writer struct {
	strings.Builder
	*generator
	style style
	// repeats is how often an open repetition is taken, within its limits.
	repeats int
}

func (w *writer) write(re *syntax.Regexp) {
	least, most := 0, -1
	switch re.Op {
	case syntax.OpLiteral:
		w.WriteString(string(re.Rune))
		return
	case syntax.OpCharClass:
		w.character(re.Rune)
		return
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		w.character([]rune{' ', '~', 'À', 'ÿ'})
		return
	case syntax.OpAlternate:
		w.write(re.Sub[w.random.IntN(len(re.Sub))])
		return
	case syntax.OpStar:
	case syntax.OpPlus:
		least = 1
	case syntax.OpQuest:
		most = w.random.IntN(2)
	case syntax.OpRepeat:
		least, most = re.Min, re.Max
	default: // A sequence, a group, or an anchor with nothing in it.
		least, most = 1, 1
	}
	times := w.repeats
	if most >= 0 {
		times = min(times, most)
	}
	for range max(times, least) {
		for _, sub := range re.Sub {
			if w.Len() <= maxText {
				w.write(sub)
			}
		}
	}
}

// character writes one of a class, which is given as pairs of first and last.
func (w *writer) character(class []rune) {
	var preferred []rune
	for _, span := range [...][]string{ordinary: {"az09", "AZ", "!~"}, printable: {"!~"}, anything: {"¡ɏ"}, lowest: {"!~"}, highest: {"!~"}}[w.style] {
		for pair := range slices.Chunk([]rune(span), 2) {
			for own := range slices.Chunk(class, 2) {
				for r := max(pair[0], own[0]); r <= min(pair[1], own[1]); r++ {
					preferred = append(preferred, r)
				}
			}
		}
		switch {
		case len(preferred) == 0:
			continue
		case w.style == lowest:
			w.WriteRune(preferred[0])
		case w.style == highest:
			w.WriteRune(preferred[len(preferred)-1])
		default:
			w.WriteRune(preferred[w.random.IntN(len(preferred))])
		}
		return
	}
	if len(class) > 0 {
		i := 2 * w.random.IntN(len(class)/2)
		w.WriteRune(class[i] + w.random.Int32N(min(class[i+1]-class[i]+1, 64)))
	}
}
