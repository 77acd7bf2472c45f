package openapitool

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// maxName is the length of the longest name of a tool or a property that every provider takes.
const maxName = 64

var (
	propertyName      = regexp.MustCompile(`^[a-zA-Z0-9_.-]{1,64}$`)
	notInPropertyName = regexp.MustCompile(`[^a-zA-Z0-9_.-]+`)
	notInToolName     = regexp.MustCompile(`[^a-zA-Z0-9-]+`)
	startsWithLetter  = regexp.MustCompile(`^[a-zA-Z]`)
	// comparisons keeps the meaning of names such as "DateSent>".
	comparisons = strings.NewReplacer("<=", "_lte", ">=", "_gte", "<", "_lt", ">", "_gt")
)

// plainName returns the operation's id, or its route, in characters that every provider takes.
func (o *operation) plainName() string {
	name := o.id
	if propertyName.MatchString(name) && !strings.Contains(name, ".") {
		return name
	}
	if name = strings.Trim(notInToolName.ReplaceAllString(name, "_"), "_"); name != "" {
		return name
	}
	return strings.Trim(notInToolName.ReplaceAllString(strings.ToLower(o.method)+" "+o.path, "_"), "_")
}

// toolName depends on the document and not on what is imported, so to import more renames nothing.
func (o *operation) toolName(prefix string) string {
	name := prefix + o.plainName()
	if !startsWithLetter.MatchString(name) {
		name = "op_" + name
	}
	if o.sharesName || len(name) > maxName {
		return withDigest(name, o.route())
	}
	return name
}

// withDigest cuts a name to fit, and ends it with a mark that tells it from others.
func withDigest(name, of string) string {
	sum := sha256.Sum256([]byte(of))
	mark := fmt.Sprintf("_%x", sum[:4])
	return name[:min(len(name), maxName-len(mark))] + mark
}

// safeName returns a property's name in a form that every provider takes.
func safeName(name string) string {
	if propertyName.MatchString(name) {
		return name
	}
	safe := strings.Trim(notInPropertyName.ReplaceAllString(comparisons.Replace(name), "_"), "_")
	if safe == "" || len(safe) > maxName {
		return withDigest(safe, name)
	}
	return safe
}

// namer gives the properties of one object names that differ.
type namer map[string]bool

// take returns the first of the candidates that is free, or else the last with a number.
func (taken namer) take(candidates ...string) string {
	name := ""
	for _, candidate := range candidates {
		if name = safeName(candidate); !taken[name] {
			break
		}
	}
	stem := name
	for i := 2; taken[name]; i++ {
		name = safeName(stem + "_" + strconv.Itoa(i))
	}
	taken[name] = true
	return name
}
