package mcpbridge

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
)

const maxName = 64

var (
	prefixRule  = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9_]{0,31}$`)
	notInAName  = regexp.MustCompile(`[^a-zA-Z0-9_]`)
	letterFirst = regexp.MustCompile(`^[a-zA-Z]`)
)

// localName gives a tool a name that every provider accepts. Scopes and records
// go by name, so it must not depend on what else the server lists: a name that
// had to be changed, and so might equal another, ends in a hash of the server's.
func localName(prefix, remote string) string {
	if prefix != "" && !strings.HasSuffix(prefix, "_") {
		prefix += "_"
	}
	name := prefix + notInAName.ReplaceAllString(remote, "_")
	if !letterFirst.MatchString(name) {
		name = "tool_" + name
	}
	if name == prefix+remote && len(name) <= maxName {
		return name
	}
	hash := sha256.Sum256([]byte(remote))
	suffix := fmt.Sprintf("_%x", hash[:4])
	return name[:min(len(name), maxName-len(suffix))] + suffix
}
