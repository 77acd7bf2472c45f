package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"iter"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// config is the configuration file. README.md explains each setting.
type config struct {
	Listen          text
	TLS             *certificate
	Database        database
	StateKey        *key `yaml:"state_key"`
	Upstreams       map[string]upstream
	Budgets         map[string]budgetSettings
	RefuseArguments []refusal `yaml:"refuse_arguments"`
	Roles           map[string]role
	Users           map[string]user

	// dir holds the file. Relative paths start there.
	dir string
}

type certificate struct{ Certificate, Key text }

type database struct {
	SQLite          text
	Postgres        secret
	Keys            []key
	PlainSecrets    bool `yaml:"plain_secrets"`
	RefusePlainRows bool `yaml:"refuse_plain_rows"`
}

// mayHoldSecrets reports whether the file has chosen how secrets are stored.
func (d database) mayHoldSecrets() bool { return d.Keys != nil || d.PlainSecrets }

// upstream is an MCP server with a Command or a URL, or else a service with a URL and an OpenAPI document.
type upstream struct {
	Command    []text
	Env        map[string]text
	URL        text
	OpenAPI    text
	Fixed      map[string]fixedValue
	Headers    map[string]text
	UserHeader string `yaml:"user_header"`
	// Tools go by the upstream's names for them.
	Tools map[string]toolSettings
}

type toolSettings struct {
	Name, Description, Pin string
	Class                  *class
	Consent                *consent
	Approvers              positive
	Identity, Secrets      []string
	Targets                []string
	Input, Output          []string
	KnownTargets           *knownTargets `yaml:"known_targets"`
	Charges                []charge
	Overwrites             bool
	Timeout                duration
}

// charge takes either a fixed Amount or the value of an Argument.
type charge struct {
	Budget, Argument string
	Amount           positive
}

type budgetSettings struct {
	Per     string
	Limit   positive
	Window  duration
	Over    *consent
	LogOnly bool `yaml:"log_only"`
}

type refusal struct {
	Matching *pattern
	Reason   string
}

// role holds tools by name, or by patterns as in path.Match.
type role struct{ Tools, Searchable []string }

// user is a person or an agent. A Token and a Role are for MCP, and a Password and Scopes for the console.
type user struct {
	Role            string
	Token, Password secret
	Scopes          []string
}

const maxConfigBytes = 4 << 20

// loadConfig reads and checks a file, without contacting anything that it names.
func loadConfig(file string) (*config, error) {
	opened, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer opened.Close() //nolint:errcheck // It is only read.
	source, err := io.ReadAll(io.LimitReader(opened, maxConfigBytes+1))
	if err != nil {
		return nil, err
	}
	c, err := parseConfig(source)
	if err != nil {
		return nil, fmt.Errorf("%s:\n%w", file, err)
	}
	c.dir = filepath.Dir(file)
	return c, nil
}

// parseConfig names the line or the key of each fault.
func parseConfig(source []byte) (*config, error) {
	if len(source) > maxConfigBytes {
		return nil, fmt.Errorf("the file has more than %d bytes", maxConfigBytes)
	}
	if err := checkDocuments(source); err != nil {
		return nil, err
	}
	c := new(config)
	decoder := yaml.NewDecoder(bytes.NewReader(source))
	decoder.KnownFields(true)
	if err := decoder.Decode(c); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return c, c.faults()
}

// checkDocuments refuses what decoding would pass over: a second document, and a setting with no value.
func checkDocuments(source []byte) error {
	decoder := yaml.NewDecoder(bytes.NewReader(source))
	for isFirst := true; ; isFirst = false {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case isFirst:
			err = refuseEmpty(document.Content[0])
		case document.Content[0].Tag != "!!null":
			err = fmt.Errorf("line %d: a second YAML document would not be read", document.Line)
		}
		if err != nil {
			return err
		}
	}
}

func refuseEmpty(node *yaml.Node) error {
	if node.Tag == "!!null" || node.Value == "" && len(node.Content) == 0 {
		return fmt.Errorf("line %d: this has no value: give one, or remove it", node.Line)
	}
	var faults []error
	for _, child := range node.Content {
		faults = append(faults, refuseEmpty(child))
	}
	return errors.Join(faults...)
}

// path resolves a path that the file gives.
func (c *config) path(given text) string {
	if filepath.IsAbs(string(given)) {
		return string(given)
	}
	return filepath.Join(c.dir, string(given))
}

// servedName is the name under which clients, roles and scopes know a tool.
func (t toolSettings) servedName(upstream, remote string) string {
	return cmp.Or(t.Name, upstream+"_"+strings.NewReplacer("-", "_", ".", "_").Replace(remote))
}

// consentLevel is what the tool's own rule asks for.
func (t toolSettings) consentLevel() sideeffect.Consent {
	switch {
	case t.Consent != nil:
		return sideeffect.Consent(*t.Consent)
	case t.effect() == sideeffect.Irreversible:
		return sideeffect.DefaultPolicy().Irreversible.Consent
	}
	return sideeffect.NoConsent
}

// effect is zero if the file gives no class.
func (t toolSettings) effect() sideeffect.Class {
	if t.Class == nil {
		return 0
	}
	return sideeffect.Class(*t.Class)
}

// tools returns the settings of all tools, by their served names.
func (c *config) tools() map[string]toolSettings {
	tools := map[string]toolSettings{}
	for name, u := range c.Upstreams {
		for remote, t := range u.Tools {
			tools[t.servedName(name, remote)] = t
		}
	}
	return tools
}

// stopWithin is how long a running call may still need: it may wait for an earlier one, and then run.
func (c *config) stopWithin() time.Duration {
	longest := time.Minute // The default of Spec.Timeout.
	for _, t := range c.tools() {
		longest = max(longest, time.Duration(t.Timeout))
	}
	return 2*longest + 10*time.Second
}

func matches(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		ok, _ := path.Match(pattern, name) // A malformed pattern matches nothing, which is a fault of the file.
		return ok
	})
}

// sorted yields a map's entries in the order of their keys.
func sorted[V any](m map[string]V) iter.Seq2[string, V] {
	return func(yield func(string, V) bool) {
		for _, name := range slices.Sorted(maps.Keys(m)) {
			if !yield(name, m[name]) {
				return
			}
		}
	}
}
