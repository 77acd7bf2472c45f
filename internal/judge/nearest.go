package judge

import (
	"strings"
	"unicode"
)

// longestName is the most bytes of a text that is taken for a misspelling.
const longestName = 128

// nearest returns the first of the candidates that got is the likeliest
// misspelling of, if it is close to any.
func nearest(got string, candidates []string) (best string, found bool) {
	if len(got) > longestName {
		return "", false
	}
	a := fold(got)
	least := min((len(a)+1)/3, 3) + 1
	for _, candidate := range candidates {
		if len(candidate) > longestName {
			continue
		}
		if b := fold(candidate); max(len(a)-len(b), len(b)-len(a)) < least {
			if d := distance(a, b); d < least {
				best, found, least = candidate, true, d
			}
		}
	}
	return best, found
}

// fold drops what tells draftId, draft_id and DRAFT-ID apart.
func fold(s string) (letters []rune) {
	for _, r := range s {
		if !strings.ContainsRune("_- ", r) {
			letters = append(letters, unicode.ToLower(r))
		}
	}
	return letters
}

// distance counts the insertions, deletions, replacements and swaps of
// neighbours that turn a into b.
func distance(a, b []rune) int {
	before, last, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range last {
		last[j] = j
	}
	for i := range a {
		row[0] = i + 1
		for j := range b {
			row[j+1] = min(last[j], last[j+1], row[j]) + 1
			if a[i] == b[j] {
				row[j+1] = last[j]
			} else if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], before[j-1]+1)
			}
		}
		before, last, row = last, row, before
	}
	return last[len(b)]
}
