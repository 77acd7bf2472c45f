package repository_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	root   = "../.."
	module = "github.com/toolcontract/toolcontract"
)

// row returns a package's row in docs/architecture.md. Machinery has none.
func row(t *testing.T, path string) (n int, public bool) {
	rest, ours := strings.CutPrefix(path+"/", module+"/")
	top, _, _ := strings.Cut(rest, "/")
	if !ours || strings.Contains("/"+rest, "/internal/") {
		return 0, false
	}
	n, listed := map[string]int{
		"errors": 0, "sideeffect": 0, "validate": 1, "idempotency": 1, "approval": 1, "choice": 1,
		"contract": 2, "toolset": 3, "": 4, "contracttest": 5, "adapter": 5, "examples": 6,
	}[top]
	require.True(t, listed, "%s has no row in the layout", path)
	return n, true
}

// dependencies returns all that each package of the published module imports, directly or not.
func dependencies(t *testing.T) map[string][]string {
	list := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./...")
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
			if !strings.HasPrefix(path, module+user) && !strings.HasPrefix(path, module+"/examples/") {
				require.NotContains(t, strings.Join(imports, " "), prefix, path)
			}
		}
	}
}
