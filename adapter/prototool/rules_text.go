package prototool

import (
	"bytes"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// stringRule returns the zero rule for one that it does not know.
func stringRule(name string, operand protoreflect.Value) rule {
	text := operand.String()
	with := func(words string, holds func(s, part string) bool) rule {
		return rule{text: words + " " + spell(operand), holds: func(v protoreflect.Value) bool { return holds(v.String(), text) }}
	}
	switch name {
	case "len", "min_len", "max_len":
		return lengthRule(name, operand.Uint(), "characters", "Length", func(v protoreflect.Value) int { return utf8.RuneCountInString(v.String()) })
	case "len_bytes", "min_bytes", "max_bytes":
		return lengthRule(name, operand.Uint(), "bytes", "", func(v protoreflect.Value) int { return len(v.String()) })
	case "prefix":
		return with("must begin with", strings.HasPrefix)
	case "suffix":
		return with("must end with", strings.HasSuffix)
	case "contains":
		return with("must contain", strings.Contains)
	case "not_contains":
		return with("must not contain", func(s, part string) bool { return !strings.Contains(s, part) })
	case "pattern":
		pattern, err := regexp.Compile(text)
		if err != nil {
			return rule{}
		}
		r := with("must match", func(s, _ string) bool { return pattern.MatchString(s) })
		r.keywords = `{"pattern":` + spell(operand) + `}`
		return r
	}
	return formatRule(name)
}

// bytesRule returns the zero rule for one that it does not know.
func bytesRule(name string, operand protoreflect.Value) rule {
	length := func(v protoreflect.Value) int { return len(v.Bytes()) }
	with := func(words string, holds func(b, part []byte) bool) rule {
		return rule{text: words + " the bytes of " + spell(operand), holds: func(v protoreflect.Value) bool { return holds(v.Bytes(), operand.Bytes()) }}
	}
	switch name {
	case "len", "min_len", "max_len":
		return lengthRule(name, operand.Uint(), "bytes", "", length)
	case "prefix":
		return with("must begin with", bytes.HasPrefix)
	case "suffix":
		return with("must end with", bytes.HasSuffix)
	case "contains":
		return with("must contain", bytes.Contains)
	case "ipv4":
		return lengthRule("len", 4, "bytes", "", length)
	case "ipv6", "uuid":
		return lengthRule("len", 16, "bytes", "", length)
	case "ip":
		return rule{text: "must have 4 or 16 bytes", holds: func(v protoreflect.Value) bool { return length(v) == 4 || length(v) == 16 }}
	}
	return rule{}
}

const hostLabel = `[a-zA-Z0-9]([a-zA-Z0-9-]{0,61}[a-zA-Z0-9])?`

var (
	emailForm    = regexp.MustCompile("^[a-zA-Z0-9.!#$%&'*+/=?^_`{|}~-]+@" + hostLabel + `(\.` + hostLabel + `)*$`)
	hostnameForm = regexp.MustCompile(`^` + hostLabel + `(\.` + hostLabel + `)*$`)
	uuidForm     = regexp.MustCompile(`^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$`)
	bareUUIDForm = regexp.MustCompile(`^[0-9a-fA-F]{32}$`)
	ulidForm     = regexp.MustCompile(`^[0-7][0-9A-HJKMNP-TV-Za-hjkmnp-tv-z]{25}$`)
	// uriForm has the characters of RFC 3986: brackets only around a host, and one # at most.
	uriForm = regexp.MustCompile(`^(([a-zA-Z][a-zA-Z0-9+.-]*:)?//(` + uriText + `@)?\[[0-9a-fA-F:.]+\])?` + uriText + `(#` + uriText + `)?$`)
)

const uriText = `([a-zA-Z0-9._~!$&'()*+,;=:@/?-]|%[0-9a-fA-F]{2})*`

// formatRule returns the rule for one of the well-known forms of a string, or the zero rule.
func formatRule(name string) rule {
	form := func(words, format string, holds func(string) bool) rule {
		r := rule{text: "must be " + words, holds: func(v protoreflect.Value) bool { return holds(v.String()) }}
		if format != "" {
			r.keywords = `{"format":"` + format + `"}`
		}
		return r
	}
	switch name {
	case "email":
		return form("an email address", "email", emailForm.MatchString)
	case "uuid":
		return form("a UUID", "uuid", uuidForm.MatchString)
	case "tuuid":
		return form("a UUID without hyphens", "", bareUUIDForm.MatchString)
	case "ulid":
		return form("a ULID", "", ulidForm.MatchString)
	case "hostname":
		return form("a host name", "", isHostname)
	case "address":
		return form("a host name or an IP address", "", func(s string) bool { return isHostname(s) || isIP(s, "") })
	case "host_and_port":
		return form("a host and a port, as in example.com:443", "", isHostAndPort)
	case "uri":
		return form("an absolute URI", "uri", func(s string) bool { return isURI(s, true) })
	case "uri_ref":
		return form("a URI or a relative reference", "", func(s string) bool { return isURI(s, false) })
	case "ip", "ipv4", "ipv6":
		return form("an IP"+name[2:]+" address", "", func(s string) bool { return isIP(s, name[2:]) })
	case "ip_with_prefixlen", "ipv4_with_prefixlen", "ipv6_with_prefixlen", "ip_prefix", "ipv4_prefix", "ipv6_prefix":
		version, _, _ := strings.Cut(name[2:], "_")
		isNetwork := strings.HasSuffix(name, "_prefix")
		words := " address in CIDR notation"
		if isNetwork {
			words = " network in CIDR notation, with no host bits set"
		}
		return form("an IP"+version+words, "", func(s string) bool {
			prefix, err := netip.ParsePrefix(s)
			return err == nil && isIP(prefix.Addr().String(), version) && (!isNetwork || prefix == prefix.Masked())
		})
	}
	return rule{}
}

func isHostname(s string) bool {
	s = strings.TrimSuffix(s, ".")
	lastLabel := s[strings.LastIndexByte(s, '.')+1:]
	return len(s) <= 253 && hostnameForm.MatchString(s) && strings.Trim(lastLabel, "0123456789") != ""
}

// isIP takes the version "v4", "v6", or "" for either.
func isIP(s, version string) bool {
	address, err := netip.ParseAddr(s)
	return err == nil && (version == "" || address.Is4() == (version == "v4"))
}

func isHostAndPort(s string) bool {
	colon := strings.LastIndexByte(s, ':')
	host, port := s[:max(colon, 0)], s[colon+1:]
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || strconv.FormatUint(number, 10) != port {
		return false
	}
	if strings.HasPrefix(host, "[") && strings.HasSuffix(host, "]") {
		return isIP(host[1:len(host)-1], "v6")
	}
	return isHostname(host) || isIP(host, "v4")
}

func isURI(s string, isAbsolute bool) bool {
	parsed, err := url.Parse(s)
	if err != nil || !uriForm.MatchString(s) || isAbsolute && !parsed.IsAbs() {
		return false
	}
	// url.Parse lets a user name hold an @, and a host that is not in brackets hold a colon.
	_, rest, _ := strings.Cut(s, "//")
	authority := rest[:strings.IndexAny(rest+"/", "/?#")]
	hasStrayAt := parsed.User != nil && strings.Count(authority, "@") > 1
	hasStrayColon := !strings.HasPrefix(parsed.Host, "[") && strings.Count(parsed.Host, ":") > 1
	return !hasStrayAt && !hasStrayColon
}
