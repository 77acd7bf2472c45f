package httptool

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/safetext"
)

const maxQuoted = 100

var (
	// hostName ends in a label that starts with a letter, because some resolvers
	// read "2130706433" and "0x7f.1" as addresses.
	hostName        = regexp.MustCompile(`^([a-z0-9_-]+\.)*[a-z][a-z0-9_-]*$`)
	extensionRule   = regexp.MustCompile(`^(\.[^./*]+)*$`)
	contentTypeRule = regexp.MustCompile(`^[a-z0-9.+-]+/([a-z0-9.+_-]+|\*)$`)
	schemeRule      = regexp.MustCompile(`^https?$`)
)

// allowlist is the part of FetchRules that is decided without the network.
type allowlist struct {
	hosts                             []hostRule
	hostText                          string
	schemes, extensions, contentTypes []string
	networks                          []netip.Prefix
}

type hostRule struct{ name, port string }

func newAllowlist(r FetchRules) (allowlist, error) {
	var faults []error
	lowered := func(field string, entries []string, valid *regexp.Regexp, example string) (list []string) {
		if entries != nil && len(entries) == 0 {
			faults = append(faults, fmt.Errorf("%s is empty: list some, or leave it nil", field))
		}
		for _, entry := range entries {
			if list = append(list, strings.ToLower(entry)); !valid.MatchString(list[len(list)-1]) {
				faults = append(faults, fmt.Errorf("%s holds %q: write it like %q", field, entry, example))
			}
		}
		return list
	}
	a := allowlist{
		hostText:     strings.Join(r.Hosts, ", "),
		schemes:      lowered("Schemes", r.Schemes, schemeRule, "https"),
		extensions:   lowered("Extensions", r.Extensions, extensionRule, ".pdf"),
		contentTypes: lowered("ContentTypes", r.ContentTypes, contentTypeRule, "text/plain"),
		networks:     slices.Clone(r.PrivateNetworks),
	}
	if a.schemes == nil {
		a.schemes = []string{"https"}
	}
	if len(r.Hosts) == 0 {
		faults = append(faults, errors.New(`the rules need Hosts: list them, or give "*" for every public host`))
	}
	for _, entry := range r.Hosts {
		u := url.URL{Host: entry}
		rule := hostRule{hostOf(&u), u.Port()}
		bracketed := strings.HasPrefix(entry, "[") || strings.Count(entry, ":") < 2
		if !bracketed || rule.name != "*" && !validHost(rule.name) && !hostName.MatchString(strings.TrimPrefix(rule.name, "*.")) {
			faults = append(faults, fmt.Errorf(`Hosts holds %q: write it like "example.com", "*.example.com" or "[::1]:8080"`, entry)) //nolint:staticcheck // A field's name.
		}
		a.hosts = append(a.hosts, rule)
	}
	if slices.ContainsFunc(a.networks, func(p netip.Prefix) bool { return !p.IsValid() }) {
		faults = append(faults, errors.New("PrivateNetworks holds an invalid prefix"))
	}
	return a, errors.Join(faults...)
}

func (a allowlist) checkURL(u *url.URL) error {
	host := hostOf(u)
	switch {
	case !slices.Contains(a.schemes, u.Scheme):
		return errors.Validation("scheme_not_allowed", "The URL must start with "+strings.Join(a.schemes, ":// or ")+"://.")
	case u.User != nil:
		return errors.Validation("invalid_url", "The URL must not hold a user name or password.")
	// ToLower maps a few other letters, such as the Kelvin sign, into ASCII.
	case !validHost(host) || strings.ContainsFunc(u.Host, func(r rune) bool { return r > '~' }):
		return errors.Validation("invalid_url", "The URL needs a host: a name in ASCII, or an address in its usual form.")
	case !slices.ContainsFunc(a.hosts, func(r hostRule) bool { return r.allows(host, u) }):
		return errors.Validation("host_not_allowed",
			fmt.Sprintf("The host %q is not allowed. These are: %s.", safetext.Cut(u.Host, maxQuoted), a.hostText))
	// A server may take what follows ';' or NUL as no part of the file's name.
	case a.extensions != nil && (!a.allowsExtension(strings.ToLower(u.Path)) || strings.ContainsAny(u.Path, ";\x00")):
		return errors.Validation("extension_not_allowed", fmt.Sprintf("The URL's path must end in one of %q.", a.extensions))
	}
	if address, err := netip.ParseAddr(host); err == nil {
		return a.checkAddress(address)
	}
	return nil
}

func (a allowlist) allowsExtension(name string) bool {
	return slices.ContainsFunc(a.extensions, func(e string) bool { return path.Ext(name) == path.Ext(e) && strings.HasSuffix(name, e) })
}

func (a allowlist) checkAddress(address netip.Addr) error {
	address = address.WithZone("").Unmap()
	if isPublic(address) || slices.ContainsFunc(a.networks, func(p netip.Prefix) bool { return p.Contains(address) }) {
		return nil
	}
	// Only the log learns where an internal name leads.
	return errors.Authorization("address_not_allowed", "The host is not on the public internet.").Wrap(fmt.Errorf("refused the address %s", address))
}

func (r hostRule) allows(host string, u *url.URL) bool {
	usual := "443"
	if u.Scheme == "http" {
		usual = "80"
	}
	suffix, wild := strings.CutPrefix(r.name, "*")
	return cmp.Or(u.Port(), usual) == cmp.Or(r.port, usual) && (host == r.name || wild && strings.HasSuffix(host, suffix))
}

func hostOf(u *url.URL) string { return strings.TrimSuffix(strings.ToLower(u.Hostname()), ".") }

func validHost(host string) bool {
	address, err := netip.ParseAddr(host)
	return err == nil && address.Zone() == "" || hostName.MatchString(host)
}
