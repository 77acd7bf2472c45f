package explain

import "unicode"

// longestName is the most bytes of a text that is taken for a misspelling.
const longestName = 128

// nearest returns the first of the candidates that got is the likeliest
// misspelling of, if it is close to any.
func nearest(got string, candidates []string) (best string, found bool) {
	if len(got) > longestName {
		return "", false
	}
	a, b := fold(nil, got), make([]rune, 0, longestName)
	least := min((len(a)+1)/3, 3) + 1
	for _, candidate := range candidates {
		if len(candidate) > longestName {
			continue
		}
		if d := distance(a, fold(b, candidate), least); d < least {
			best, found, least = candidate, true, d
		}
	}
	return best, found
}

// fold appends s without what tells draftId, draft_id and DRAFT-ID apart.
func fold(letters []rune, s string) []rune {
	for _, r := range s {
		if r != '_' && r != '-' && r != ' ' {
			letters = append(letters, unicode.ToLower(r))
		}
	}
	return letters
}

// distance counts the insertions, deletions, replacements and swaps of
// neighbours that turn a into b, up to a small limit.
func distance(a, b []rune, limit int) int {
	if max(len(a)-len(b), len(b)-len(a)) >= limit {
		return limit
	}
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if len(a) == 0 || len(b) == 0 {
		return len(a) + len(b)
	}
	rest := distance(a[1:], b[1:], limit-1)
	rest = distance(a[1:], b, rest)
	rest = distance(a, b[1:], rest)
	if len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0] {
		rest = distance(a[2:], b[2:], rest)
	}
	return 1 + rest
}
