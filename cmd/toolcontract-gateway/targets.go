package main

import (
	"context"
	"regexp"
	"slices"
	"strings"
)

// knownTargets are the places to which a tool may send without an approval.
type knownTargets struct {
	Values      []string
	MailDomains []string `yaml:"mail_domains"`
	HTTPSHosts  []string `yaml:"https_hosts"`
}

// These match only the plainest forms, which the upstream cannot read as another place.
// A display name, a list, a route such as a%b@c, a user or a port makes a value unknown.
var (
	plainAddress = regexp.MustCompile(`^[A-Za-z0-9._+'-]+@([A-Za-z0-9.-]+)$`)
	plainURL     = regexp.MustCompile(`^https://([A-Za-z0-9.-]+)(?:[/?#][!-\[\]-~]*)?$`)
)

// has is a tool's Spec.KnownTarget.
func (k *knownTargets) has(_ context.Context, value string) bool {
	isIn := func(form *regexp.Regexp, names []string) bool {
		parts := form.FindStringSubmatch(value)
		return parts != nil && slices.Contains(names, strings.ToLower(parts[1]))
	}
	return slices.Contains(k.Values, value) || isIn(plainAddress, k.MailDomains) || isIn(plainURL, k.HTTPSHosts)
}
