package main

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// config is gateway.yaml, which explains it.
type config struct {
	Listen, Database string
	PasswordEnv      string `yaml:"password_env"`
	Upstreams        map[string]upstream
	Roles            map[string]role
}

type upstream struct {
	// One of Command and URL is set.
	Command []string
	URL     string
	// TrustResults says that no result holds outsiders' text.
	TrustResults bool `yaml:"trust_results"`
	Tools        map[string]toolRules
}

type toolRules struct {
	Class, Consent string
	Overwrites     bool
	// Pin is the digest of a definition that has been reviewed.
	Pin string
}

type role struct {
	TokenEnv string `yaml:"token_env"`
	// These are names, or patterns as in path.Match.
	Tools, Searchable []string
}

func (t toolRules) class() (class sideeffect.Class, err error) {
	err = class.UnmarshalText([]byte(t.Class))
	return class, err
}

// consent is zero if the class decides.
func (t toolRules) consent() (consent sideeffect.Consent, err error) {
	if t.Consent != "" {
		err = consent.UnmarshalText([]byte(t.Consent))
	}
	return consent, err
}

// parseConfig reports every fault, each with its line or key.
func parseConfig(text []byte) (c config, _ error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(&c); err != nil && !errors.Is(err, io.EOF) {
		return c, err
	}
	var faults []error
	refuse := func(wrong bool, key, fault string) {
		if wrong {
			faults = append(faults, fmt.Errorf("%s: %s", key, fault))
		}
	}
	refuse(c.Listen == "", "listen", "give an address, such as 127.0.0.1:8400")
	refuse(c.Database == "", "database", "name a file for SQLite")
	secrets := map[string]bool{}
	checkSecret := func(key, variable string) {
		secret := os.Getenv(variable)
		refuse(secret == "", key, fmt.Sprintf("the environment variable %q is not set", variable))
		refuse(secret != "" && secrets[secret], key, "its value is that of another token or password")
		secrets[secret] = true
	}
	checkSecret("password_env", c.PasswordEnv)

	var names []string
	for _, name := range slices.Sorted(maps.Keys(c.Upstreams)) {
		u, key, pins := c.Upstreams[name], "upstreams."+name, 0
		refuse(!regexp.MustCompile(`^[a-z][a-z0-9]{0,31}$`).MatchString(name), key, "name it with up to 32 lower-case letters and digits")
		refuse(len(u.Command) > 0 == (u.URL != ""), key, "give either command or url")
		for _, tool := range slices.Sorted(maps.Keys(u.Tools)) {
			rules, key := u.Tools[tool], key+".tools."+tool
			class, classErr := rules.class()
			_, consentErr := rules.consent()
			refuse(classErr != nil, key+".class", "it must be read_only, reversible or irreversible")
			refuse(consentErr != nil, key+".consent", "it must be none, confirmation or approval")
			refuse(rules.Overwrites && class != sideeffect.Reversible, key+".overwrites", "it is for reversible tools")
			if names = append(names, name+"_"+strings.NewReplacer("-", "_", ".", "_").Replace(tool)); rules.Pin != "" {
				pins++
			}
		}
		refuse(pins > 0 && pins < len(u.Tools), key, "pin all of its tools, or none")
	}
	for _, name := range slices.Sorted(maps.Keys(c.Roles)) {
		r, key := c.Roles[name], "roles."+name
		checkSecret(key+".token_env", r.TokenEnv)
		for _, pattern := range slices.Concat(r.Tools, r.Searchable) {
			refuse(!slices.ContainsFunc(names, func(name string) bool { return matches([]string{pattern}, name) }), key, fmt.Sprintf("%q matches no tool of an upstream", pattern))
		}
	}
	return c, errors.Join(faults...)
}

func matches(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { ok, _ := path.Match(pattern, name); return ok })
}
