package scan

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// SameWord reports whether two names differ only in case, '_', '-' and spaces,
// as dryRun and dry_run do.
func SameWord(a, b string) bool {
	const separators = "_- "
	for letters := 0; ; letters++ {
		if a, b = strings.TrimLeft(a, separators), strings.TrimLeft(b, separators); a == "" || b == "" {
			return a == b && letters > 0
		}
		x, xSize := utf8.DecodeRuneInString(a)
		y, ySize := utf8.DecodeRuneInString(b)
		if unicode.ToLower(x) != unicode.ToLower(y) {
			return false
		}
		a, b = a[xSize:], b[ySize:]
	}
}
