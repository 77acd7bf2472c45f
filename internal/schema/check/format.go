package check

import (
	"errors"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// This file adds to the validator's formats: rules that it leaves out,
// examples for messages, and quick tests for the usual spellings.

// FormatExample returns a value of the format, or "" if the format is not asserted.
func FormatExample(name string) string {
	switch name {
	case "date":
		return "2025-01-31"
	case "time":
		return "14:30:00Z"
	case "date-time":
		return "2025-01-31T14:30:00Z"
	case "duration":
		return "PT1H30M"
	case "period":
		return "2025-01-31T14:30:00Z/P1D"
	case "email":
		return "name@example.com"
	case "hostname":
		return "example.com"
	case "ipv4":
		return "192.0.2.1"
	case "ipv6":
		return "2001:db8::1"
	case "uri", "iri":
		return "https://example.com/a%20b"
	case "uri-reference", "iri-reference":
		return "/a%20b"
	case "uri-template":
		return "https://example.com/{id}"
	case "uuid":
		return "123e4567-e89b-12d3-a456-426614174000"
	case "json-pointer":
		return "/lines/0"
	case "relative-json-pointer":
		return "1/lines"
	case "regex":
		return "^[a-z]+$"
	case "semver":
		return "1.2.3"
	}
	return ""
}

var errMalformed = errors.New("malformed")

// TightenFormat returns the validator's format f with the rules that it leaves out.
func TightenFormat(f *jsonschema.Format) *jsonschema.Format {
	base := f.Validate
	var rule func(string) bool
	switch f.Name {
	case "email":
		rule = func(s string) bool { return !strings.HasPrefix(s, "@") && !strings.HasSuffix(s, ".") }
	case "hostname":
		rule = func(s string) bool { return !strings.HasSuffix(s, ".") }
	case "ipv4":
		rule = func(s string) bool { return !strings.ContainsAny(s, "+-") }
	case "time":
		rule = unsignedClock
	case "date-time":
		rule = func(s string) bool { return len(s) > 11 && unsignedClock(s[11:]) }
	case "uri", "uri-reference":
		rule = uriCharacters
	case "regex":
		// The validator's own would compile, and keep, whatever a model sends.
		base = func(any) error { return nil }
		rule = func(s string) bool { return ValidPattern(s) == nil }
	default:
		return f
	}
	return &jsonschema.Format{Name: f.Name, Validate: func(v any) error {
		if s, ok := v.(string); ok && !rule(s) {
			return errMalformed
		}
		return base(v)
	}}
}

// unsignedClock refuses a sign where a digit belongs, as in +1:+2:+3Z.
func unsignedClock(s string) bool {
	sign := strings.IndexAny(s, "+-")
	return sign < 0 || sign >= len("00:00:00") && sign == len(s)-6 && !strings.ContainsAny(s[sign+1:], "+-")
}

// uriCharacters holds s to the characters of RFC 3986, where brackets belong
// only around a host.
func uriCharacters(s string) bool {
	if strings.ContainsFunc(s, func(r rune) bool { return r <= ' ' || r >= 0x7f || strings.ContainsRune("\"<>\\^`{|}", r) }) {
		return false
	}
	if slash := strings.IndexByte(s, '/'); slash >= 0 && strings.HasPrefix(s[slash:], "//") {
		s = s[slash+2:]
		if end := strings.IndexAny(s, "/?#"); end >= 0 {
			s = s[end:]
		} else {
			s = ""
		}
	}
	// Queries such as ?ids[]=1 are too common to refuse.
	path, _, _ := strings.Cut(s, "?")
	return !strings.ContainsAny(path, "[]")
}
