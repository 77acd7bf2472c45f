package repository_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// read returns the repository's files with that extension, by name.
func read(t *testing.T, extension string) map[string]string {
	tree, files := os.DirFS(root), map[string]string{}
	require.NoError(t, fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && slices.Contains([]string{".git", "testdata", "node_modules"}, entry.Name()) {
			return fs.SkipDir
		}
		if err != nil || path.Ext(name) != extension {
			return err
		}
		text, err := fs.ReadFile(tree, name)
		files[name] = strings.ReplaceAll(string(text), "\r\n", "\n")
		return err
	}))
	return files
}

// squeezed leaves out the spacing and blank lines of code.
func squeezed(code string) string {
	lines := []string{""}
	for line := range strings.Lines(code) {
		if words := strings.Fields(line); len(words) > 0 {
			lines = append(lines, strings.Join(words, " "))
		}
	}
	return strings.Join(lines, "\n") + "\n"
}

// quotes reports whether block is an excerpt of source, in which a line "// ..." skips ahead.
func quotes(block, source string) bool {
	for part := range strings.SplitSeq(block, "\n// ...") {
		var found bool
		if _, source, found = strings.Cut(source, strings.TrimSuffix(part, "\n")+"\n"); !found {
			return false
		}
		source = "\n" + source
	}
	return true
}

func TestCodeInTheManualIsAnExcerptOfCodeThatCompiles(t *testing.T) {
	require.True(t, quotes(squeezed("a\n// ...\nc"), squeezed("a\nb\n\tc")))
	require.False(t, quotes(squeezed("a\nc"), squeezed("a\nb\nc")))

	var sources []string
	for _, source := range read(t, ".go") {
		sources = append(sources, squeezed(source))
	}
	blocks, fence := 0, regexp.MustCompile("(?s)```go\n(.*?)```")
	for page, text := range read(t, ".md") {
		for _, match := range fence.FindAllStringSubmatch(text, -1) {
			blocks++
			block := squeezed(match[1])
			if !slices.ContainsFunc(sources, func(source string) bool { return quotes(block, source) }) {
				t.Errorf("%s has code that no Go file holds:\n%s", page, match[1])
			}
		}
	}
	require.Positive(t, blocks)
}

func TestLinksLeadSomewhereAndTheREADMEListsEveryPage(t *testing.T) {
	pages, code := read(t, ".md"), regexp.MustCompile("(?s)```.*?```")
	link, punctuation := regexp.MustCompile(`\]\(([\w./-]*)(#[\w-]+)?\)`), regexp.MustCompile(`[^\w #\n-]`)
	for page, text := range pages {
		for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(text, ""), -1) {
			target := page
			if match[1] != "" {
				target = path.Join(path.Dir(page), match[1])
			}
			_, err := fs.Stat(os.DirFS(root), target)
			require.NoError(t, err, page)
			if match[2] != "" {
				headings := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(pages[target]), ""), " ", "-")
				require.True(t, strings.Contains(headings, "#-"+match[2][1:]+"\n"), "%s links to %s%s", page, target, match[2])
			}
		}
		if path.Dir(page) == "docs" {
			require.True(t, strings.Contains(pages["README.md"], "("+page+")"), "the README does not list %s", page)
		}
	}
}
