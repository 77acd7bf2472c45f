package repository_test

import (
	"go/ast"
	"go/build"
	"go/doc"
	"go/parser"
	"go/token"
	"io"
	"io/fs"
	"path"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// sourceFile is a Go file of the repository.
type sourceFile struct {
	name  string
	lines []codeLine
	// imports holds the folders of the repository that the file imports, by the name that it calls them.
	imports      map[string]string
	declarations []*declaration
}

// isRun reports whether a test reaches the line with that number. A line between declarations, such as
// a comment or an import, counts if a test reaches any part of the file.
func (f *sourceFile) isRun(line int) bool {
	anyReached := false
	for _, d := range f.declarations {
		if d.firstLine <= line && line <= d.lastLine {
			return d.reached
		}
		anyReached = anyReached || d.reached
	}
	return anyReached
}

// declaration is a top-level function, method, type, or group of variables or constants.
type declaration struct {
	file                *sourceFile
	node                ast.Decl
	firstLine, lastLine int
	reached             bool
}

// symbol is a top-level name in a folder. A method has the name of its receiver's type, too.
type symbol struct{ folder, name, method string }

// useGraph finds the declarations that the tests reach.
//
// It follows names and does not check types, which would mean loading every SDK. So it can take code
// for reached that is not, such as a branch that no test takes, or a method whose name another type shares.
type useGraph struct {
	declared map[symbol][]*declaration
	used     map[symbol]bool
	// selected holds the names by which the code reached so far may call methods: those
	// that follow a dot, and strings, which may go to reflect's MethodByName.
	selected map[string]bool
}

// loadSources returns the Go files that the compiler takes on Linux, with what the tests reach marked.
func loadSources(t *testing.T, tree fs.FS) []*sourceFile {
	linux := build.Default
	linux.GOOS, linux.JoinPath = "linux", path.Join
	linux.OpenFile = func(name string) (io.ReadCloser, error) { return tree.Open(name) }

	graph := useGraph{declared: map[symbol][]*declaration{}, used: map[symbol]bool{}, selected: map[string]bool{}}
	starts := scriptedPrograms(t, tree)
	var files []*sourceFile
	for name, text := range read(t, tree, ".go") {
		compiled, err := linux.MatchFile(path.Dir(name), path.Base(name))
		require.NoError(t, err)
		if !compiled {
			continue
		}
		positions := token.NewFileSet()
		syntax, err := parser.ParseFile(positions, name, text, parser.ParseComments|parser.SkipObjectResolution)
		require.NoError(t, err)

		file := &sourceFile{name: name, lines: codeLines(text), imports: localImports(t, syntax)}
		for _, node := range syntax.Decls {
			graph.declare(file, node, positions)
		}
		files = append(files, file)
		starts = append(starts, testFunctions(name, syntax)...)
	}

	for _, start := range starts {
		graph.use(start)
	}
	graph.useMethods()
	return files
}

// scriptedPrograms returns the main functions of the programs that scripts in .ci build, to test them from Node.
func scriptedPrograms(t *testing.T, tree fs.FS) []symbol {
	scripts, err := fs.Sub(tree, ".ci")
	require.NoError(t, err)
	goBuild := regexp.MustCompile(`(?m)^go build -o \S+ \./(\S+)$`)
	var mains []symbol
	for _, script := range read(t, scripts, "") {
		for _, match := range goBuild.FindAllStringSubmatch(script, -1) {
			mains = append(mains, symbol{folder: match[1], name: "main"})
		}
	}
	return mains
}

// testFunctions returns the functions of a file that go test runs. It only compiles an Example that has no Output comment.
func testFunctions(name string, syntax *ast.File) []symbol {
	if !strings.HasSuffix(name, "_test.go") {
		return nil
	}
	var tests []symbol
	for _, example := range doc.Examples(syntax) {
		if example.Output != "" || example.EmptyOutput {
			tests = append(tests, symbol{folder: path.Dir(name), name: "Example" + example.Name})
		}
	}
	for _, node := range syntax.Decls {
		function, ok := node.(*ast.FuncDecl)
		if ok && (strings.HasPrefix(function.Name.Name, "Test") || strings.HasPrefix(function.Name.Name, "Fuzz")) {
			tests = append(tests, symbol{folder: path.Dir(name), name: function.Name.Name})
		}
	}
	return tests
}

func localImports(t *testing.T, syntax *ast.File) map[string]string {
	folders := map[string]string{}
	for _, spec := range syntax.Imports {
		imported, err := strconv.Unquote(spec.Path.Value)
		require.NoError(t, err)
		folder, isLocal := strings.CutPrefix(imported+"/", module+"/")
		if !isLocal {
			continue
		}
		name := path.Base(imported)
		if spec.Name != nil {
			name = spec.Name.Name
		}
		folders[name] = path.Clean(folder)
	}
	return folders
}

// declare adds node to the file and to the graph, unless it declares no name.
func (g *useGraph) declare(file *sourceFile, node ast.Decl, positions *token.FileSet) {
	symbols := declaredSymbols(path.Dir(file.name), node)
	if len(symbols) == 0 {
		return
	}
	d := &declaration{file: file, node: node, firstLine: positions.Position(node.Pos()).Line, lastLine: positions.Position(node.End()).Line}
	file.declarations = append(file.declarations, d)
	for _, s := range symbols {
		g.declared[s] = append(g.declared[s], d)
	}
}

func declaredSymbols(folder string, node ast.Decl) []symbol {
	var symbols []symbol
	switch node := node.(type) {
	case *ast.FuncDecl:
		if node.Recv == nil {
			return []symbol{{folder: folder, name: node.Name.Name}}
		}
		// The first name in a receiver such as *List[T] is the type's.
		for part := range ast.Preorder(node.Recv.List[0].Type) {
			if receiver, ok := part.(*ast.Ident); ok {
				return []symbol{{folder: folder, name: receiver.Name, method: node.Name.Name}}
			}
		}
	case *ast.GenDecl:
		for _, spec := range node.Specs {
			switch spec := spec.(type) {
			case *ast.TypeSpec:
				symbols = append(symbols, symbol{folder: folder, name: spec.Name.Name})
			case *ast.ValueSpec:
				for _, name := range spec.Names {
					symbols = append(symbols, symbol{folder: folder, name: name.Name})
				}
			}
		}
	}
	return symbols
}

// use marks the declarations of s as reached, and then all that they name.
func (g *useGraph) use(s symbol) {
	if g.used[s] || s.name == "_" {
		return
	}
	g.used[s] = true
	for _, d := range g.declared[s] {
		d.reached = true
		g.useNamesIn(d.file, d.node)
	}
}

func (g *useGraph) useNamesIn(file *sourceFile, node ast.Node) {
	ast.Inspect(node, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.Ident:
			g.use(symbol{folder: path.Dir(file.name), name: node.Name})
		case *ast.BasicLit:
			g.selected[strings.Trim(node.Value, `"`)] = true
		case *ast.SelectorExpr:
			if left, ok := node.X.(*ast.Ident); ok && file.imports[left.Name] != "" {
				g.use(symbol{folder: file.imports[left.Name], name: node.Sel.Name})
			}
			g.selected[node.Sel.Name] = true
			g.useNamesIn(file, node.X)
			return false
		}
		return true
	})
}

// useMethods uses each method whose type is used and whose name is selected somewhere, until there are no more.
func (g *useGraph) useMethods() {
	for found := true; found; {
		found = false
		for s := range g.declared {
			receiver := symbol{folder: s.folder, name: s.name}
			if !g.used[s] && g.used[receiver] && g.selected[s.method] {
				g.use(s)
				found = true
			}
		}
	}
}
