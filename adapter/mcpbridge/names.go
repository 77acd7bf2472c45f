package mcpbridge

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const maxName = 64

var (
	prefixRule  = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9_]{0,31}$`)
	notInAName  = regexp.MustCompile(`[^a-zA-Z0-9_]`)
	letterFirst = regexp.MustCompile(`^[a-zA-Z]`)
)

// localNames gives each tool a name that every provider accepts. One that is too
// long ends in a hash of the server's name. So do all that would be equal,
// since scopes and records go by name, and a newcomer must not inherit another's.
func localNames(prefix string, tools []*mcp.Tool) []string {
	if prefix != "" && !strings.HasSuffix(prefix, "_") {
		prefix += "_"
	}
	names, count := make([]string, len(tools)), map[string]int{}
	for i, t := range tools {
		if names[i] = prefix + notInAName.ReplaceAllString(t.Name, "_"); !letterFirst.MatchString(names[i]) {
			names[i] = "tool_" + names[i]
		}
		count[names[i]]++
	}
	for i, name := range names {
		if len(name) > maxName || count[name] > 1 {
			hash := sha256.Sum256([]byte(tools[i].Name))
			suffix := fmt.Sprintf("_%x", hash[:4])
			names[i] = name[:min(len(name), maxName-len(suffix))] + suffix
		}
	}
	return names
}
