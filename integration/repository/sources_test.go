package repository_test

import (
	"fmt"
	"go/ast"
	"go/build"
	"go/doc"
	"go/parser"
	"go/token"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// testingPage may show a Test in place of an Example, because the test kit needs a *testing.T.
const testingPage = "docs/testing.md"

// source is a parsed Go file, or a parsed block of the manual.
type source struct {
	syntax *ast.File
	// declarations holds the text of each top-level declaration other than imports, with its spacing made uniform.
	declarations []string
}

func parseSource(text string) (source, error) {
	positions := token.NewFileSet()
	syntax, err := parser.ParseFile(positions, "", text, parser.ParseComments)
	if err != nil {
		return source{}, err
	}
	parsed := source{syntax: syntax}
	for _, node := range syntax.Decls {
		if group, ok := node.(*ast.GenDecl); ok && group.Tok == token.IMPORT {
			continue
		}
		code := text[positions.Position(node.Pos()).Offset:positions.Position(node.End()).Offset]
		parsed.declarations = append(parsed.declarations, strings.Join(strings.Fields(code), " "))
	}
	return parsed, nil
}

// hasCheckedExample reports whether go test would run an Example of s. It only compiles one that has no Output comment.
func (s source) hasCheckedExample() bool {
	return slices.ContainsFunc(doc.Examples(s.syntax), func(e *doc.Example) bool { return e.Output != "" })
}

func (s source) hasTest() bool {
	return slices.ContainsFunc(s.declarations, func(code string) bool { return strings.HasPrefix(code, "func Test") })
}

// goPackage is what one package of the repository declares.
type goPackage struct {
	// names holds the top-level names of all its files.
	names map[string]bool
	// testDeclarations holds the declarations of its test files.
	testDeclarations map[string]bool
}

func (p goPackage) holds(block source) bool {
	for _, declaration := range block.declarations {
		if !p.testDeclarations[declaration] {
			return false
		}
	}
	return true
}

// loadPackages reads the Go files that the compiler takes on Linux. The keys are a folder and a package's name.
func loadPackages(t *testing.T, tree fs.FS) map[string]goPackage {
	linux := build.Default
	linux.GOOS, linux.JoinPath = "linux", path.Join
	linux.OpenFile = func(name string) (io.ReadCloser, error) { return tree.Open(name) }

	packages := map[string]goPackage{}
	for name, text := range read(t, tree, ".go") {
		isCompiled, err := linux.MatchFile(path.Dir(name), path.Base(name))
		require.NoError(t, err)
		if !isCompiled {
			continue
		}
		file, err := parseSource(text)
		require.NoError(t, err, name)

		key := path.Dir(name) + ":" + file.syntax.Name.Name
		if _, ok := packages[key]; !ok {
			packages[key] = goPackage{names: map[string]bool{}, testDeclarations: map[string]bool{}}
		}
		for declared := range file.syntax.Scope.Objects {
			packages[key].names[declared] = true
		}
		if strings.HasSuffix(name, "_test.go") {
			for _, declaration := range file.declarations {
				packages[key].testDeclarations[declaration] = true
			}
		}
	}
	return packages
}

// checkExample requires a block to be an Example that go test runs, together with all that a reader needs to paste it.
func checkExample(block goBlock, packages map[string]goPackage) error {
	shown, err := parseSource("package manual\n" + block.code)
	if err != nil {
		return fmt.Errorf("%s must consist of whole declarations: %w", block, err)
	}
	isAllowedTest := block.page == testingPage && shown.hasTest()
	if !shown.hasCheckedExample() && !isAllowedTest {
		return fmt.Errorf("%s needs an Example function that has an Output comment", block)
	}

	for _, p := range packages {
		if !p.holds(shown) {
			continue
		}
		for _, used := range shown.syntax.Unresolved {
			if p.names[used.Name] {
				return fmt.Errorf("%s uses %s without showing it, so it cannot be pasted", block, used.Name)
			}
		}
		return nil
	}
	return fmt.Errorf("%s has code that no package's tests hold:\n%s", block, block.code)
}
