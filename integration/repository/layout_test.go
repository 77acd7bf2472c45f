package repository_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	root   = "../.."
	module = "github.com/toolcontract/toolcontract"
)

// row returns a package's row in docs/architecture.md. Those under internal/ have none.
func row(t *testing.T, path string) (n int, public bool) {
	rest, ours := strings.CutPrefix(path+"/", module+"/")
	top, _, _ := strings.Cut(rest, "/")
	if !ours || strings.Contains("/"+rest, "/internal/") {
		return 0, false
	}
	n, listed := map[string]int{
		"errors": 0, "sideeffect": 0, "validate": 1, "idempotency": 1, "approval": 1, "choice": 1, "history": 1, "budget": 1,
		"contract": 2, "toolset": 3, "": 4, "contracttest": 5, "adapter": 5, "examples": 6, "cmd": 6,
	}[top]
	require.True(t, listed, "%s has no row in the layout", path)
	return n, true
}

// dependencies returns all that each package of the published module imports, directly or not.
func dependencies(t *testing.T) map[string][]string { return listPackages(t, ".Deps") }

func listPackages(t *testing.T, field string) map[string][]string {
	list := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join `+field+` " "}}`, "./...")
	list.Dir, list.Stderr = root, os.Stderr
	out, err := list.Output()
	require.NoError(t, err)
	all := map[string][]string{}
	for line := range strings.Lines(string(out)) {
		fields := strings.Fields(line)
		all[fields[0]] = fields[1:]
	}
	require.Contains(t, all[module], module+"/contract")
	return all
}

func TestAPackageImportsOnlyLowerRows(t *testing.T) {
	const examples = 6
	for path, imports := range dependencies(t) {
		own, public := row(t, path)
		for _, imported := range imports {
			if other, counts := row(t, imported); public && counts && own != examples {
				require.Less(t, other, own, "%s imports %s", path, imported)
			}
		}
	}
}

func TestOnlyItsAdapterBringsInALargeDependency(t *testing.T) {
	allowed := map[string]string{
		"github.com/modelcontextprotocol/": "/adapter/mcpbridge",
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

// internalFolders returns what docs/architecture.md says that each folder of internal/ may import from internal/.
func internalFolders(t *testing.T) map[string][]string {
	page, err := os.ReadFile(root + "/docs/architecture.md")
	require.NoError(t, err)
	folders := map[string][]string{}
	for _, row := range regexp.MustCompile(`(?m)^\| .internal/(\w+). \|.+\| (.*)\|$`).FindAllStringSubmatch(string(page), -1) {
		folders[row[1]] = regexp.MustCompile(`\w+`).FindAllString(row[2], -1)
	}
	return folders
}

func internalFolder(path string) (string, bool) {
	rest, internal := strings.CutPrefix(path, module+"/internal/")
	folder, _, _ := strings.Cut(rest, "/")
	return folder, internal
}

func TestAnInternalFolderImportsOnlyWhatTheManualSays(t *testing.T) {
	folders := internalFolders(t)
	for path, imports := range listPackages(t, ".Imports") {
		own, internal := internalFolder(path)
		if internal {
			require.Contains(t, folders, own, "docs/architecture.md does not name its job")
		}
		for _, imported := range imports {
			other, counts := internalFolder(imported)
			if internal && counts && other != own {
				require.Contains(t, folders[own], other, "%s imports %s", path, imported)
			}
			if other == "testkit" && own != "testkit" {
				require.True(t, strings.HasPrefix(path, module+"/contracttest") || strings.HasPrefix(path, module+"/cmd/"), "%s imports %s", path, imported)
			}
			require.False(t, other == "selftest" && own != "selftest", "%s imports %s", path, imported)
		}
	}
}

func TestTheSQLStoreDoesNotLinkTheValidator(t *testing.T) {
	require.NotContains(t, strings.Join(dependencies(t)[module+"/adapter/sqlstore"], " "), "jsonschema")
}
