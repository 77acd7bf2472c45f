package repository_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/internal/fakemodel"
)

// read returns the files of tree that have that extension, by name.
func read(t *testing.T, tree fs.FS, extension string) map[string]string {
	files := map[string]string{}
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

// goBlock is a fenced block of Go in the manual.
type goBlock struct {
	page string
	line int
	code string
	// output is the block that comes next on the page, if its language is "text".
	output string
}

func (b goBlock) String() string { return fmt.Sprintf("%s:%d", b.page, b.line) }

var packageMain = regexp.MustCompile(`(?m)^package main$`)

func (b goBlock) isProgram() bool { return packageMain.MatchString(b.code) }

var fence = regexp.MustCompile("(?ms)^[ \t]*```(\\w*)[^\n]*\n(.*?)^[ \t]*```")

// goBlocks returns the Go blocks of a page, in order.
func goBlocks(page, text string) []goBlock {
	var blocks []goBlock
	followsGo := false
	for _, match := range fence.FindAllStringSubmatchIndex(text, -1) {
		language, content := text[match[2]:match[3]], text[match[4]:match[5]]
		if followsGo && language == "text" {
			blocks[len(blocks)-1].output = content
		}
		followsGo = language == "go" || language == "golang"
		if followsGo {
			line := 1 + strings.Count(text[:match[0]], "\n")
			blocks = append(blocks, goBlock{page: page, line: line, code: content})
		}
	}
	return blocks
}

// checkProgram builds and runs a whole program, and compares what it prints with what the page says.
func checkProgram(t *testing.T, block goBlock) error {
	if block.output == "" {
		return fmt.Errorf("%s is a program, so a text block with its output must follow it", block)
	}
	// The file lies outside the module, so like a user's it cannot import internal packages.
	file := filepath.Join(t.TempDir(), "main.go")
	require.NoError(t, os.WriteFile(file, []byte(block.code), 0o600))

	program := filepath.Join(filepath.Dir(file), "program")
	build := exec.CommandContext(t.Context(), "go", "build", "-o", program, file)
	build.Dir = root
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("%s does not build: %w\n%s", block, err, output)
	}

	var stderr strings.Builder
	run := exec.CommandContext(t.Context(), program)
	run.Dir, run.Stderr = filepath.Dir(file), &stderr
	run.Env = append(os.Environ(), "MODEL_URL="+refundingModel(t), "MODEL_KEY=none", "MODEL=scripted")
	output, err := run.Output()
	if err != nil {
		return fmt.Errorf("%s does not run: %w\n%s", block, err, &stderr)
	}
	if string(output) != block.output {
		return fmt.Errorf("%s prints %q, but the page says %q", block, output, block.output)
	}
	return nil
}

// refundingModel starts a Chat Completions server for the README's agent, and returns its URL.
func refundingModel(t *testing.T) string {
	format := provider.OpenAIChat{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body map[string]json.RawMessage
		decodeErr := json.NewDecoder(r.Body).Decode(&body)
		request, err := fakemodel.Parse(format, body)
		if err := errors.Join(decodeErr, err); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		reply := fakemodel.Reply{Calls: []fakemodel.Call{{Name: "refund_order", Arguments: `{"order":"A-1"}`}}}
		if results := request.Last().Results; len(results) > 0 {
			reply = fakemodel.Reply{Text: "Order A-1 is " + strings.Trim(results[0].Text, `"`) + "."}
		}
		_, _ = w.Write(fakemodel.Render(format, reply))
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// codeLine is a line of code, with each run of spaces and tabs reduced to one space.
type codeLine struct {
	number int
	text   string
}

// codeLines returns the lines of code that are not blank.
func codeLines(code string) []codeLine {
	var lines []codeLine
	for i, line := range strings.Split(code, "\n") {
		if words := strings.Fields(line); len(words) > 0 {
			lines = append(lines, codeLine{number: i + 1, text: strings.Join(words, " ")})
		}
	}
	return lines
}

// isExcerpt reports whether block is an excerpt of source, in which a line "// ..." skips ahead.
// Only the lines of source whose numbers are allowed can match.
func isExcerpt(block, source []codeLine, allowed func(number int) bool) bool {
	isGap := func(line codeLine) bool { return strings.HasPrefix(line.text, "// ...") }
	matches := func(quoted, line codeLine) bool { return quoted.text == line.text && allowed(line.number) }

	part, rest := block, []codeLine(nil)
	if gap := slices.IndexFunc(block, isGap); gap >= 0 {
		part, rest = block[:gap], block[gap+1:]
	}
	for ; len(source) >= len(part); source = source[1:] {
		if slices.EqualFunc(part, source[:len(part)], matches) {
			return len(rest) == 0 || isExcerpt(rest, source[len(part):], allowed)
		}
	}
	return false
}

// checkExcerpt requires a block to be taken from code that a test runs.
func checkExcerpt(block goBlock, files []*sourceFile) error {
	quoted := codeLines(block.code)
	anyLine := func(int) bool { return true }
	var holders []string
	for _, file := range files {
		if isExcerpt(quoted, file.lines, file.isRun) {
			return nil
		}
		if isExcerpt(quoted, file.lines, anyLine) {
			holders = append(holders, file.name)
		}
	}
	if len(holders) > 0 {
		return fmt.Errorf("%s is taken from %s, but no test runs that code: call it from a test, or from an Example that has an Output comment",
			block, strings.Join(holders, " and "))
	}
	return fmt.Errorf("%s has code that no Go file holds:\n%s", block, block.code)
}

func TestCodeInTheManualIsCompiledAndRun(t *testing.T) {
	tree := os.DirFS(root)
	files := loadSources(t, tree)
	for page, text := range read(t, tree, ".md") {
		if page != "README.md" && !strings.HasPrefix(page, "docs/") {
			continue
		}
		for _, block := range goBlocks(page, text) {
			var err error
			if block.isProgram() {
				err = checkProgram(t, block)
			} else {
				err = checkExcerpt(block, files)
			}
			if err != nil {
				t.Error(err)
			}
		}
	}
}

func TestTheREADMEStartsWithAWholeProgram(t *testing.T) {
	blocks := goBlocks("README.md", read(t, os.DirFS(root), ".md")["README.md"])
	require.NotEmpty(t, blocks)
	require.True(t, blocks[0].isProgram(), "%s must be a package main that a reader can paste and run", blocks[0])
}

func TestAProgramMustBuildAndPrintWhatItsPageSays(t *testing.T) {
	for name, c := range map[string]struct{ body, after, want string }{
		"right":          {`fmt.Println(1)`, "```text\n1\n```\n", ""},
		"other output":   {`fmt.Println(1)`, "```text\n2\n```\n", "but the page says"},
		"no output":      {`fmt.Println(1)`, "```sh\n1\n```\n", "must follow"},
		"does not build": {`fmt.Printline(1)`, "```text\n1\n```\n", "undefined"},
		"panics":         {`fmt.Println(1); panic(0)`, "```text\n1\n```\n", "panic"},
	} {
		t.Run(name, func(t *testing.T) {
			blocks := goBlocks("page.md", "```go\npackage main\nimport \"fmt\"\nfunc main() { "+c.body+" }\n```\n"+c.after)
			require.Len(t, blocks, 1)
			err := checkProgram(t, blocks[0])
			if c.want == "" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, c.want)
			}
		})
	}
}

func TestAnExcerptMustComeFromCodeThatATestRuns(t *testing.T) {
	tree := fstest.MapFS{}
	for name, text := range map[string]string{
		"shop/shop.go": `package shop
			type Shop struct{}
			func Open() Shop {
				opened()
			}
			func (Shop) Sell() {
				sold()
			}
			func (Shop) Close() {
				closed()
			}`,
		"shop/shop_test.go": `package shop_test
			import "` + module + `/shop"
			func Example() {
				shop.Open().Sell()
				second()
				third()
				// Output: sold
			}
			func ExampleShop() {
				unchecked()
			}`,
		"shop/ignored_test.go": "//go:build ignore\n\npackage shop\nfunc TestIgnored() {\nignored()\n}",
		"tested/main.go":       "package main\nfunc main() {\ntested()\n}",
		"tested/main_test.go":  "package main\nfunc TestRun() { main() }",
		"scripted/main.go":     "package main\nfunc main() {\nscripted()\n}",
		"untested/main.go":     "package main\nfunc main() {\nuntested()\n}",
		".ci/script":           `go build -o "$work/program" ./scripted`,
	} {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	files := loadSources(t, tree)

	for _, code := range []string{"opened()", "sold()", "tested()", "scripted()", "shop.Open().Sell()\n// ...\nthird()"} {
		require.NoError(t, checkExcerpt(goBlock{code: code}, files), code)
	}
	for _, code := range []string{"closed()", "unchecked()", "untested()", "opened()\n// ...\nclosed()"} {
		require.ErrorContains(t, checkExcerpt(goBlock{code: code}, files), "no test runs", code)
	}
	for _, code := range []string{"invented()", "ignored()", "shop.Open().Sell()\nthird()", "third()\n// ...\nsecond()"} {
		require.ErrorContains(t, checkExcerpt(goBlock{code: code}, files), "no Go file holds", code)
	}
}

func TestLinksLeadSomewhereAndTheREADMEListsEveryPage(t *testing.T) {
	pages, code := read(t, os.DirFS(root), ".md"), regexp.MustCompile("(?s)```.*?```")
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
