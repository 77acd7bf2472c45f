package infer

import (
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

// This file translates the validator's rules for strings. Its patterns mean the same in Go and in JavaScript.

const (
	// wide lists the characters beyond ASCII that the validator allows in a mail address.
	wide = "\u00a0-\ud7ff\uf900-\ufdcf\ufdf0-\uffef"

	mailAtom    = `[!#-'*+/-9=?A-Z^-~` + wide + `-]+`
	mailLocal   = `(` + mailAtom + `(\.` + mailAtom + `)*|"([\t !#-\[\]-~` + wide + `]|\\[\t -~])+")`
	mailLetter  = `[A-Za-z` + wide + `]`
	mailEdge    = `[A-Za-z0-9` + wide + `]`
	mailInner   = `(\.?[A-Za-z0-9~` + wide + `-])*\.?`
	mailPattern = `^` + mailLocal + `@` + mailEdge + `(` + mailInner + mailEdge + `)?\.` + mailLetter + `(` + mailInner + mailLetter + `)?$`

	// withHost follows the scheme of a URL that has a host.
	withHost   = `://([^/?#]*@)?[^/?#@]+([/?#]|$)`
	fileScheme = `[Ff][Ii][Ll][Ee]`
	// mappedIPv4 finds the IPv6 addresses that stand for IPv4 ones, which the validator counts among those.
	mappedIPv4 = `^([0:]*:[Ff]{4}:([^:]+:[^:]+|[^:]*\.[^:]*)|(0+:){5}[Ff]{4}:.*)$`

	labelEnd = `([A-Za-z0-9-]{0,61}[A-Za-z0-9])?`
	labels   = labelEnd + `(\.[A-Za-z0-9]` + labelEnd + `)*$`
	clock    = `([01]?[0-9]|2[0-3]):[0-5][0-9]`
	fraction = `([.,][0-9]+)?`
)

// textRules give a format, a pattern or both, which together admit what the validator does.
var textRules = map[string]struct{ format, pattern string }{
	"email":     {"idn-email", mailPattern},
	"http_url":  {"iri", `^[Hh][Tt][Tt][Pp][Ss]?` + withHost},
	"https_url": {"iri", `^[Hh][Tt][Tt][Pp][Ss]` + withHost},
	"uri":       {"iri-reference", `^(/|[A-Za-z][A-Za-z0-9+.-]*:)`},

	"uuid":          {"uuid", ""},
	"uuid_rfc4122":  {"uuid", ""},
	"uuid3":         {"uuid", `^[0-9a-f-]{14}3[0-9a-f-]{21}$`},
	"uuid4":         {"uuid", `^[0-9a-f-]{14}4[0-9a-f-]{4}[89ab][0-9a-f-]{16}$`},
	"uuid5":         {"uuid", `^[0-9a-f-]{14}5[0-9a-f-]{4}[89ab][0-9a-f-]{16}$`},
	"uuid7":         {"uuid", `^[0-9a-f-]{14}7[0-9a-f-]{4}[89ab][0-9a-f-]{16}$`},
	"uuid3_rfc4122": {"uuid", `^.{14}3`},
	"uuid4_rfc4122": {"uuid", `^.{14}4.{4}[89ABab]`},
	"uuid5_rfc4122": {"uuid", `^.{14}5.{4}[89ABab]`},
	"uuid7_rfc4122": {"uuid", `^.{14}7.{4}[89ABab]`},
	"ulid":          {"", `^[0-7][0-9A-HJKMNP-TV-Za-hjkmnp-tv-z]{25}$`},
	"mongodb":       {"", `^[0-9a-f]{24}$`},
	"md5":           {"", `^[0-9a-f]{32}$`},
	"sha256":        {"", `^[0-9a-f]{64}$`},
	"sha512":        {"", `^[0-9a-f]{128}$`},

	"hostname":         {"", `^[A-Za-z]` + labels},
	"hostname_rfc1123": {"", `^[A-Za-z0-9]` + labels},
	"e164":             {"", `^\+?[1-9][0-9]{7,14}$`},
	"semver":           {"semver", ""},
	"hexcolor":         {"", `^#([0-9A-Fa-f]{3,4}|[0-9A-Fa-f]{6}|[0-9A-Fa-f]{8})$`},
	"latitude":         {"", `^[+-]?(90(\.0+)?|[1-8]?[0-9](\.[0-9]+)?)$`},
	"longitude":        {"", `^[+-]?(180(\.0+)?|(1[0-7]|[1-9])?[0-9](\.[0-9]+)?)$`},
	"jwt":              {"", `^([A-Za-z0-9_-]+\.){2}[A-Za-z0-9_-]*$`},
	"base64":           {"", `^([A-Za-z0-9+/]{4})*[A-Za-z0-9+/]{2}([A-Za-z0-9+/][A-Za-z0-9+/=]|==)$`},
	"base64url":        {"", `^([A-Za-z0-9_-]{4})*[A-Za-z0-9_-]{2}([A-Za-z0-9_-][A-Za-z0-9_=-]|==)$`},

	"alpha":           {"", `^[A-Za-z]+$`},
	"alphaspace":      {"", `^[A-Za-z ]+$`},
	"alphanum":        {"", `^[A-Za-z0-9]+$`},
	"alphanumspace":   {"", `^[A-Za-z0-9 ]+$`},
	"alphaunicode":    {"", `^\p{L}+$`},
	"alphanumunicode": {"", `^[\p{L}\p{N}]+$`},
	"lowercase":       {"", `^[^\p{Lu}\p{Lt}Ⅰ-ⅯⒶ-Ⓩ]+$`},
	"uppercase":       {"", "^(ß|[^\\p{Ll}\\p{Lt}\u0345ⅰ-ⅿⓐ-ⓩ])+$"},
	"number":          {"", `^[0-9]+$`},
	"numeric":         {"", `^[+-]?[0-9]+(\.[0-9]+)?$`},
	"hexadecimal":     {"", `^(0[Xx])?[0-9A-Fa-f]+$`},
	"boolean":         {"", `^([01TFtf]|true|True|TRUE|false|False|FALSE)$`},
	"ascii":           {"", `^[\x00-\x7f]*$`},
	"printascii":      {"", `^[ -~]*$`},
}

// opposites maps a rule to the one that it negates.
var opposites = map[string]string{
	"excludes": "contains", "excludesall": "containsany", "excludesrune": "containsrune",
	"startsnotwith": "startswith", "endsnotwith": "endswith", "ne_ignore_case": "eq_ignore_case",
}

// matching takes a pattern that is known to compile.
func matching(pattern string) constraint {
	admitsZero, _ := regexp.MatchString(pattern, "")
	return one("pattern", tree.Quote(pattern), admitsZero)
}

func formatted(name string) constraint { return one("format", tree.Quote(name), false) }

func textRule(name, parameter string) (constraint, error) {
	if !utf8.ValidString(parameter) {
		return constraint{}, fmt.Errorf("holds %q, which is not text", parameter)
	}
	if opposite, ok := opposites[name]; ok {
		c, err := textRule(opposite, parameter)
		return c.negated(), err
	}
	if pattern := parameterPattern(name, parameter); pattern != "" {
		return matching(pattern), nil
	}
	switch name {
	case "url":
		// A file needs a path. Any other URL needs a host, a fragment, or text straight after its scheme.
		file := matching(`^` + fileScheme + `:(//[^/?#]*/[^?#]|/[^/?#])`)
		other := matching(`^[^:]+(` + withHost + `|:[^/?#]|:[^#]*#[\s\S])`).and(matching(`^` + fileScheme + `:`).negated())
		return formatted("iri").and(either(other, file)), nil
	case "ip":
		return either(formatted("ipv4"), formatted("ipv6")), nil
	case "ipv4":
		return either(formatted("ipv4"), formatted("ipv6").and(matching(mappedIPv4))), nil
	case "ipv6":
		return formatted("ipv6").and(matching(mappedIPv4).negated()), nil
	case "fqdn":
		const rest = `[A-Za-z0-9-]{0,62}`
		return matching(`^([A-Za-z0-9]` + rest + `\.)+[A-Za-z]` + rest + `\.?$`).and(matching(`^.{1,253}\.?$`)), nil
	case "datetime":
		return layoutRule(parameter)
	}
	rule, ok := textRules[name]
	switch {
	case !ok:
		return constraint{}, errNoSchema
	case rule.pattern == "":
		return formatted(rule.format), nil
	case rule.format == "":
		return matching(rule.pattern), nil
	}
	return formatted(rule.format).and(matching(rule.pattern)), nil
}

// parameterPattern returns the pattern of a rule that compares a string with its parameter, or "".
func parameterPattern(name, parameter string) string {
	literal := regexp.QuoteMeta(parameter)
	switch name {
	case "contains":
		return "(" + literal + ")"
	case "startswith":
		return "^" + literal
	case "endswith":
		return literal + "$"
	case "containsany":
		return anyWord(strings.Split(parameter, ""), regexp.QuoteMeta)
	case "containsrune":
		first, _ := utf8.DecodeRuneInString(parameter)
		return regexp.QuoteMeta(string(first))
	case "eq_ignore_case":
		return "^" + inAnyCase(parameter) + "$"
	case "oneofci":
		if words := anyWord(wordsOf(parameter), inAnyCase); words != "" {
			return "^" + words + "$"
		}
	}
	return ""
}

// anyWord returns a pattern for any of the words, or "" if there are none.
func anyWord(words []string, patternOf func(string) string) string {
	if len(words) == 0 {
		return ""
	}
	for i, word := range words {
		words[i] = patternOf(word)
	}
	return "(" + strings.Join(words, "|") + ")"
}

// inAnyCase returns a pattern for what strings.EqualFold takes as the word.
func inAnyCase(word string) string {
	var pattern strings.Builder
	for _, r := range word {
		cases := []rune{r}
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			cases = append(cases, other)
		}
		if len(cases) == 1 {
			pattern.WriteString(regexp.QuoteMeta(string(r)))
		} else {
			pattern.WriteString("[" + string(cases) + "]")
		}
	}
	return pattern.String()
}

// layoutRule translates "datetime" for the layouts that a schema can describe.
func layoutRule(layout string) (constraint, error) {
	switch layout {
	case time.DateOnly:
		return formatted("date"), nil
	case time.RFC3339, time.RFC3339Nano:
		return formatted("date-time").and(matching(`T..:..:[0-5][^z]*$`)), nil
	case time.TimeOnly:
		return matching(`^` + clock + `:[0-5][0-9]` + fraction + `$`), nil
	case "15:04":
		return matching(`^` + clock + `$`), nil
	case "2006-01":
		return matching(`^[0-9]{4}-(0[1-9]|1[0-2])$`), nil
	}
	return constraint{}, errNoSchema
}
