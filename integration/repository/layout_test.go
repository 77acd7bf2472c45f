package repository_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	root   = "../.."
	module = "github.com/toolcontract/toolcontract"
)

// place is where the table of the layout puts a package.
type place struct {
	// name is the table's name for the package, or for its group.
	name string
	// row counts from the top.
	row int
}

// layout is the table under "Layout" in CONTRIBUTING.md.
type layout []place

func readLayout(t *testing.T) layout {
	page, err := os.ReadFile(root + "/CONTRIBUTING.md")
	require.NoError(t, err)
	_, section, _ := strings.Cut(string(page), "## Layout\n")
	section, _, _ = strings.Cut(section, "\n## ")

	var table layout
	quoted := regexp.MustCompile("`([^`]+)`")
	for row, cell := range regexp.MustCompile(`(?m)^\|[^|]+`).FindAllString(section, -1) {
		for _, match := range quoted.FindAllStringSubmatch(cell, -1) {
			table = append(table, place{name: match[1], row: row})
		}
	}
	return table
}

// holds reports whether the place is that of the package with this import path.
func (p place) holds(path string) bool {
	if p.name == "toolcontract" {
		return path == module
	}
	if group, isGroup := strings.CutSuffix(p.name, "..."); isGroup {
		return strings.HasPrefix(path+"/", module+"/"+group)
	}
	return path == module+"/"+p.name
}

// breaches says where the packages' imports and the table disagree.
func (l layout) breaches(imports map[string][]string) []string {
	var found []string
	places := map[string]place{}
	for _, p := range l {
		isUsed := false
		for path := range imports {
			if !p.holds(path) {
				continue
			}
			if _, isPlaced := places[path]; isPlaced {
				found = append(found, path+" is in the table twice")
			}
			places[path], isUsed = p, true
		}
		if !isUsed {
			found = append(found, p.name+" is in the table, and is no package")
		}
	}
	for path, paths := range imports {
		own, isPlaced := places[path]
		if !isPlaced {
			found = append(found, path+" is not in the table")
			continue
		}
		for _, imported := range paths {
			other, isOurs := places[imported]
			if isOurs && other != own && other.row <= own.row {
				found = append(found, path+" imports "+imported+", which is not below it")
			}
		}
	}
	slices.Sort(found)
	return found
}

// dependencies returns all that each package of the published module imports, directly or not.
func dependencies(t *testing.T) map[string][]string { return listPackages(t, ".Deps") }

func listPackages(t *testing.T, field string) map[string][]string {
	list := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join `+field+` " "}}`, "./...", "./adapter/eino/...", "./adapter/openapitool/...", "./cmd/toolcontract-gateway/...")
	list.Dir, list.Stderr = root, os.Stderr
	out, err := list.Output()
	require.NoError(t, err)
	all := map[string][]string{}
	for line := range strings.Lines(string(out)) {
		fields := strings.Fields(line)
		all[fields[0]] = fields[1:]
	}
	require.NotEmpty(t, all[module])
	return all
}

func TestEveryImportGoesDownTheLayout(t *testing.T) {
	require.Empty(t, readLayout(t).breaches(listPackages(t, ".Imports")), "see the table in CONTRIBUTING.md")
}

func TestEachKindOfBreachOfTheLayoutIsFound(t *testing.T) {
	const m = module + "/"
	table := layout{{"group/...", 0}, {"group/twice", 0}, {"left", 1}, {"right", 1}, {"gone", 2}, {"low", 2}}
	require.ElementsMatch(t, []string{
		m + "group/twice is in the table twice",
		"gone is in the table, and is no package",
		m + "low/new is not in the table",
		m + "left imports " + m + "right, which is not below it",
		m + "low imports " + m + "left, which is not below it",
	}, table.breaches(map[string][]string{
		m + "group/a":     {m + "group/b", m + "low", "fmt"},
		m + "group/b":     nil,
		m + "group/twice": nil,
		m + "left":        {m + "right"},
		m + "right":       {m + "low"},
		m + "low":         {m + "left"},
		m + "low/new":     nil,
	}))
}

func TestOnlyItsAdapterBringsInALargeDependency(t *testing.T) {
	allowed := map[string]string{
		"github.com/modelcontextprotocol/": "/adapter/mcpbridge",
		"github.com/cloudwego/":            "/adapter/eino",
		"go.opentelemetry.io/":             "/adapter/otelcontract",
		"github.com/stretchr/testify":      "/internal/",
		"pgregory.net/rapid":               "/internal/",
	}
	for path, imports := range dependencies(t) {
		for prefix, user := range allowed {
			if !strings.HasPrefix(path, module+user) && !strings.HasPrefix(path, module+"/examples/") && !strings.HasPrefix(path, module+"/cmd/") {
				require.NotContains(t, strings.Join(imports, " "), prefix, path)
			}
		}
	}
}

func TestOnlyTheTestKitAndTheCommandImportItsParts(t *testing.T) {
	mayImport := regexp.MustCompile(`^` + regexp.QuoteMeta(module) + `/(contracttest|cmd|internal/testkit)(/|$)`)
	for path, imports := range listPackages(t, ".Imports") {
		if !mayImport.MatchString(path) {
			require.NotContains(t, strings.Join(imports, " "), module+"/internal/testkit/", path)
		}
	}
}

func TestTheSQLStoreDoesNotLinkTheValidator(t *testing.T) {
	require.NotContains(t, strings.Join(dependencies(t)[module+"/adapter/sqlstore"], " "), "jsonschema")
}

// parseFiles parses the files of a package of the published module, without its tests.
func parseFiles(t *testing.T, positions *token.FileSet, path string, names []string) []*ast.File {
	var files []*ast.File
	for _, name := range names {
		file, err := parser.ParseFile(positions, filepath.Join(root, strings.TrimPrefix(path, module), name), nil, 0)
		require.NoError(t, err)
		files = append(files, file)
	}
	return files
}

func TestTheRootsFilesCallEachOtherOnlyToBuildAnExecutor(t *testing.T) {
	positions := token.NewFileSet()
	files := parseFiles(t, positions, module, listPackages(t, ".GoFiles")[module])

	// Without an importer, names from other packages are errors. The root's own names are resolved all the same.
	info := &types.Info{Uses: map[*ast.Ident]types.Object{}}
	config := types.Config{Error: func(error) {}}
	_, _ = config.Check(module, positions, files, info)

	var calls []string
	for name, object := range info.Uses {
		_, isFunction := object.(*types.Func)
		user := positions.File(name.Pos())
		if isFunction && positions.File(object.Pos()) != user {
			calls = append(calls, filepath.Base(user.Name())+" calls "+name.Name)
		}
	}
	require.ElementsMatch(t, []string{"executor.go calls withDefaults", "executor.go calls faults"}, calls)
}

// Code that cannot tell a conflict from another error has to leave it to store.Retry.
func TestConflictsAreLeftToTheOneLoop(t *testing.T) {
	isStoreOrRig := regexp.MustCompile(`/(internal/store|internal/selftest|adapter/sqlstore)(/|$)`)
	positions := token.NewFileSet()
	var uses []string
	for path, names := range listPackages(t, ".GoFiles") {
		if isStoreOrRig.MatchString(path) {
			continue
		}
		for _, file := range parseFiles(t, positions, path, names) {
			for node := range ast.Preorder(file) {
				name, isName := node.(*ast.Ident)
				if isName && (name.Name == "ErrConflict" || name.Name == "IsRefused") {
					uses = append(uses, strings.TrimPrefix(filepath.ToSlash(positions.File(name.Pos()).Name()), root+"/"))
				}
			}
		}
	}
	slices.Sort(uses)
	require.Equal(t, []string{
		"internal/maintenance/lifetime.go", // An entry that another has written needs no postponing.
		"internal/operation/claim.go",      // It notes that there is no claim to give up, and returns the error.
		"internal/pipeline/attempt.go",     // It notes the lost claim, and returns the error.
		"internal/turn/trust.go",           // A mark is written once, so a conflict is a success.
	}, slices.Compact(uses), "to go round on a conflict, use store.Retry or store.Update")
}
