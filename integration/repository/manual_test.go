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

func TestCodeInTheManualIsCompiledAndRun(t *testing.T) {
	tree := os.DirFS(root)
	packages := loadPackages(t, tree)
	for page, text := range read(t, tree, ".md") {
		if page != "README.md" && !strings.HasPrefix(page, "docs/") {
			continue
		}
		for _, block := range goBlocks(page, text) {
			var err error
			if block.isProgram() {
				err = checkProgram(t, block)
			} else {
				err = checkExample(block, packages)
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

func TestABlockMustBeAWholeExampleThatGoTestRuns(t *testing.T) {
	const (
		price     = "type price int\n"
		priced    = "func Example_priced() {\nprintln(price(1))\n// Output: 1\n}\n"
		plain     = "func Example() {\nfirst()\nsecond()\n// Output: 2\n}\n"
		unchecked = "func Example_unchecked() {}\n"
		test      = "func TestShop(t *testing.T) {}\n"
		ignored   = "func Example_ignored() {\n// Output: 3\n}\n"
		untested  = "func Example_untested() {\n// Output: 4\n}\n"
	)
	packages := loadPackages(t, fstest.MapFS{
		"shop/shop_test.go":    {Data: []byte("package shop_test\n" + price + priced + plain + unchecked + test)},
		"shop/ignored_test.go": {Data: []byte("//go:build ignore\n\npackage shop_test\n" + ignored)},
		"shop/shop.go":         {Data: []byte("package shop\n" + untested)},
	})

	for name, c := range map[string]struct{ page, code, want string }{
		"an example":                  {code: plain},
		"an example with its type":    {code: price + priced},
		"a test on the testing page":  {page: testingPage, code: test},
		"a test on another page":      {code: test, want: "needs an Example"},
		"no output":                   {code: unchecked, want: "needs an Example"},
		"only a type":                 {code: price, want: "needs an Example"},
		"an open brace":               {code: "func Example() {\nfirst()\n", want: "whole declarations"},
		"statements":                  {code: "first()\n", want: "whole declarations"},
		"a type left out":             {code: priced, want: "uses price"},
		"a line left out":             {code: strings.Replace(plain, "first()\n", "", 1), want: "no package's tests"},
		"other output":                {code: strings.Replace(plain, "2", "5", 1), want: "no package's tests"},
		"a file that is not compiled": {code: ignored, want: "no package's tests"},
		"a file that is not a test":   {code: untested, want: "no package's tests"},
	} {
		t.Run(name, func(t *testing.T) {
			err := checkExample(goBlock{page: c.page, code: c.code}, packages)
			if c.want == "" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, c.want)
			}
		})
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
