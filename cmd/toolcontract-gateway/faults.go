package main

import (
	"fmt"
	"maps"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// minCredential is the shortest token or password. Nothing limits guesses, so they must be long.
const minCredential = 16

const howToHoldSecrets = "give the database keys, or else set plain_secrets to store them in clear"

var (
	upstreamName = regexp.MustCompile(`^[a-z][a-z0-9]{0,31}$`)
	toolName     = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9_]{0,63}$`)
	userName     = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9_.:@+-]{0,127}$`)
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	headerName   = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)
	// protocolHeader matches those that HTTP, MCP or the importer sets.
	protocolHeader = regexp.MustCompile(`(?i)^(host|accept|connection|content-length|content-type|transfer-encoding|idempotency-key|last-event-id|mcp-.*)$`)
	domainName     = regexp.MustCompile(`^[a-z0-9-]+(\.[a-z0-9-]+)*$`)
)

// review collects the faults of a file: settings that are missing, that disagree, or that would do nothing.
type review struct {
	*config
	served map[string]toolSettings
	// scopes are those of each user, with patterns expanded.
	scopes map[string][]string
	found  []error
}

func (c *config) faults() error {
	r := &review{config: c, served: c.tools(), scopes: map[string][]string{}}
	for name, u := range c.Users {
		r.scopes[name] = expandScopes(u.Scopes, r.served)
	}
	r.checkServer()
	r.checkUpstreams()
	r.checkBudgets()
	r.checkRoles()
	r.checkUsers()
	return errors.Join(r.found...)
}

func (r *review) refuseIf(isWrong bool, key, format string, args ...any) {
	if isWrong {
		r.found = append(r.found, fmt.Errorf("%s: %s", key, fmt.Sprintf(format, args...)))
	}
}

func (r *review) anyTool(is func(name string, t toolSettings) bool) bool {
	for name, t := range r.served {
		if is(name, t) {
			return true
		}
	}
	return false
}

func (r *review) checkServer() {
	_, _, err := net.SplitHostPort(string(r.Listen))
	r.refuseIf(err != nil, "listen", "give an address, such as 127.0.0.1:8400")
	r.refuseIf(r.TLS != nil && (r.TLS.Certificate == "" || r.TLS.Key == ""), "tls", "give both certificate and key")

	d := r.Database
	hasSecrets := r.anyTool(func(_ string, t toolSettings) bool { return t.Secrets != nil })
	r.refuseIf(d.SQLite != "" && d.Postgres != "", "database", "give either sqlite or postgres")
	r.refuseIf(strings.ContainsAny(string(d.SQLite), "?#") || strings.Contains(string(d.SQLite), ":memory:"), "database.sqlite", "give the plain path of a file")
	r.refuseIf(d.Postgres != "" && r.StateKey == nil, "state_key", "gateways that share PostgreSQL must share this too, to read each other's confirmations")
	r.refuseIf(d.PlainSecrets && d.Keys != nil, "database.plain_secrets", "it does nothing beside keys")
	r.refuseIf(hasSecrets && !d.mayHoldSecrets(), "database", "a tool has secrets, so "+howToHoldSecrets)
	r.refuseIf(d.RefusePlainRows && d.Keys == nil, "database.refuse_plain_rows", "it needs keys")

	for i, rule := range r.RefuseArguments {
		r.refuseIf(rule.Matching == nil || rule.Reason == "", fmt.Sprintf("refuse_arguments[%d]", i), "give both matching and reason")
	}
}

func (r *review) checkUpstreams() {
	r.refuseIf(r.Upstreams == nil, "upstreams", "give at least one")
	taken := map[string]bool{}
	for name, u := range sorted(r.Upstreams) {
		key := "upstreams." + name
		r.refuseIf(!upstreamName.MatchString(name), key, "name it with up to 32 lower-case letters and digits")
		r.refuseIf(u.Tools == nil, key+".tools", "list the tools to serve")
		r.checkTransport(key, u)

		pins := 0
		for remote, t := range sorted(u.Tools) {
			key, served := key+".tools."+remote, t.servedName(name, remote)
			r.refuseIf(!toolName.MatchString(served), key+".name", "%q will not do, so give a name of up to 64 letters, digits and underscores", served)
			r.refuseIf(taken[served], key+".name", "another tool is served as %q", served)
			r.refuseIf(u.OpenAPI == "" && (t.Input != nil || t.Output != nil), key, "input and output do nothing without openapi")
			taken[served] = true
			r.checkTool(key, served, t)
			r.checkApprovers(key, served, t)
			if t.Pin != "" {
				pins++
			}
		}
		r.refuseIf(u.OpenAPI == "" && pins > 0 && pins < len(u.Tools), key, "pin all of its tools, or none")
	}
}

func (r *review) checkTransport(key string, u upstream) {
	isCommand := u.Command != nil
	r.refuseIf(isCommand == (u.URL != ""), key, "give either command or url")
	r.refuseIf(isCommand && (u.Headers != nil || u.UserHeader != "" || u.OpenAPI != ""), key, "headers, user_header and openapi do nothing for a command")
	r.refuseIf(!isCommand && u.Env != nil, key+".env", "it does nothing without a command")
	r.refuseIf(u.OpenAPI == "" && u.Fixed != nil, key+".fixed", "it does nothing without openapi")
	for name := range sorted(u.Env) {
		r.refuseIf(!variableName.MatchString(name), key+".env", "%q is not the name of a variable", name)
	}
	if u.URL != "" {
		address, err := url.Parse(string(u.URL))
		isWeb := err == nil && (address.Scheme == "http" || address.Scheme == "https") && address.Host != "" && address.User == nil
		r.refuseIf(!isWeb, key+".url", "give an http or https address, and put any credentials in headers")
	}

	names := slices.Sorted(maps.Keys(u.Headers))
	if u.UserHeader != "" {
		names = append(names, u.UserHeader)
	}
	seen := map[string]bool{}
	for _, name := range names {
		r.refuseIf(!headerName.MatchString(name) || protocolHeader.MatchString(name), key, "%q is not a header that you can set", name)
		r.refuseIf(seen[strings.ToLower(name)], key, "the header %q is set twice", name)
		r.refuseIf(strings.ContainsFunc(string(u.Headers[name]), unicode.IsControl), key, "the header %q holds a control character", name)
		seen[strings.ToLower(name)] = true
	}
}

func (r *review) checkTool(key, served string, t toolSettings) {
	r.refuseIf(t.Class == nil, key+".class", "give read_only, reversible or irreversible")
	r.refuseIf(t.Overwrites && (t.effect() != sideeffect.Reversible || t.Identity != nil), key+".overwrites", "it is for a reversible tool with no identity")
	r.refuseIf(t.Identity != nil && t.effect() == sideeffect.ReadOnly, key+".identity", "it does nothing for a read")
	r.refuseIf(t.Approvers != 0 && t.consentLevel() != sideeffect.Approval, key+".approvers", "it does nothing without consent: approval")
	r.refuseIf(t.KnownTargets != nil && t.Targets == nil, key+".known_targets", "it does nothing without targets")
	if known := t.KnownTargets; known != nil {
		for _, domain := range slices.Concat(known.MailDomains, known.HTTPSHosts) {
			r.refuseIf(!domainName.MatchString(domain), key+".known_targets", "%q must be a whole name in lower case, such as example.com", domain)
		}
	}
	for _, c := range t.Charges {
		_, exists := r.Budgets[c.Budget]
		r.refuseIf(!exists, key+".charges", "there is no budget %q", c.Budget)
		r.refuseIf((c.Argument == "") == (c.Amount == 0), key+".charges", "give either argument or amount")
	}
	isHeld := false
	for _, role := range r.Roles {
		isHeld = isHeld || matches(role.Tools, served) || matches(role.Searchable, served)
	}
	r.refuseIf(!isHeld, key, "no role holds %s", served)
}

// checkApprovers refuses a tool whose calls could wait for an approval that nobody can give.
func (r *review) checkApprovers(key, served string, t toolSettings) {
	mayAsk := t.consentLevel() == sideeffect.Approval || t.Targets != nil
	for _, c := range t.Charges {
		b := r.Budgets[c.Budget]
		mayAsk = mayAsk || b.Over != nil && sideeffect.Consent(*b.Over) == sideeffect.Approval && !b.LogOnly
	}
	var approvers positive
	for _, scopes := range r.scopes {
		if slices.Contains(scopes, "approve:*") || slices.Contains(scopes, "approve:"+served) {
			approvers++
		}
	}
	needed := max(t.Approvers, 1)
	r.refuseIf(mayAsk && approvers < needed, key, "its calls can need %d of the users to have the scope approve:%s, and %d have it", needed, served, approvers)
}

func (r *review) checkBudgets() {
	for name, b := range sorted(r.Budgets) {
		key := "budgets." + name
		isCharged := r.anyTool(func(_ string, t toolSettings) bool {
			return slices.ContainsFunc(t.Charges, func(c charge) bool { return c.Budget == name })
		})
		r.refuseIf(!isCharged, key, "no tool charges it")
		r.refuseIf(b.sharedBy() == 0, key+".per", "give user or everyone")
		r.refuseIf(b.Limit == 0 || b.Window == 0, key, "give both limit and window")
		r.refuseIf(b.Over != nil && sideeffect.Consent(*b.Over) == sideeffect.NoConsent, key+".over", "give confirmation or approval, or leave it out to refuse the call")
	}
}

func (r *review) checkRoles() {
	hasUser := map[string]bool{}
	for _, u := range r.Users {
		hasUser[u.Role] = true
	}
	for name, role := range sorted(r.Roles) {
		key := "roles." + name
		r.refuseIf(!hasUser[name], key, "no user has it")
		for _, p := range role.Tools {
			isUsed := r.anyTool(func(name string, _ toolSettings) bool { return matches([]string{p}, name) })
			r.refuseIf(!isUsed, key+".tools", "%q matches no tool", p)
		}
		for _, p := range role.Searchable {
			isUsed := r.anyTool(func(name string, _ toolSettings) bool {
				return matches([]string{p}, name) && !matches(role.Tools, name)
			})
			r.refuseIf(!isUsed, key+".searchable", "%q matches no tool that the role does not list already", p)
		}
	}
}

func (r *review) checkUsers() {
	taken := map[secret]bool{}
	checkCredential := func(key string, s secret) {
		if s == "" {
			return
		}
		r.refuseIf(len(s) < minCredential, key, "it needs at least %d characters, as from: openssl rand -base64 32", minCredential)
		r.refuseIf(taken[s], key, "its value is that of another token or password")
		taken[s] = true
	}
	for name, u := range sorted(r.Users) {
		key := "users." + name
		_, isRole := r.Roles[u.Role]
		r.refuseIf(!userName.MatchString(name), key, "name it with up to 128 letters, digits and _.:@+-")
		r.refuseIf(u.Password != "" && strings.Contains(name, ":"), key, "a name with a colon cannot sign in to the console")
		r.refuseIf((u.Token == "") != (u.Role == ""), key, "token and role do nothing without each other")
		r.refuseIf((u.Password == "") != (u.Scopes == nil), key, "password and scopes do nothing without each other")
		r.refuseIf(u.Role != "" && !isRole, key+".role", "there is no role %q", u.Role)
		r.refuseIf(strings.ContainsFunc(string(u.Token), unicode.IsSpace), key+".token", "a bearer token cannot hold a space")
		checkCredential(key+".token", u.Token)
		checkCredential(key+".password", u.Password)
		for _, scope := range u.Scopes {
			r.refuseIf(expandScopes([]string{scope}, r.served) == nil, key+".scopes",
				"%q allows nothing: write approve, resolve, pause or audit, a colon, and a tool's name or a pattern", scope)
		}
	}
}
