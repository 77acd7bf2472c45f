package infer

import (
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolcontract/toolcontract/internal/json/bind"
	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

// constraint is one rule of a validator tag, as keywords.
type constraint struct {
	keywords   tree.Object
	admitsZero bool
}

// These follow `the rule "NAME"`.
var (
	errNoSchema     = errors.New("has no schema")
	errInsideString = errors.New(`cannot be checked inside the string that the json option "string" makes`)
)

func one(keyword string, value []byte, admitsZero bool) constraint {
	return constraint{tree.Object{{Name: keyword, Value: value}}, admitsZero}
}

// constraintOf translates a rule for a value of type t, which is no pointer.
func constraintOf(rule string, t reflect.Type) (constraint, error) {
	if strings.Contains(rule, "|") {
		return anyOfRules(strings.Split(rule, "|"), t)
	}
	name, parameter, _ := strings.Cut(rule, "=")
	parameter = strings.NewReplacer("0x2C", ",", "0x7C", "|").Replace(parameter)
	plain := bind.Read(t) == bind.ByKind && bind.Written(t) == bind.ByKind
	switch {
	case bind.IsThreeState(t):
	case rule == "required" && (isNilable(t) || plain && t.Kind() == reflect.Struct):
		return constraint{}, nil
	case rule == "required" && plain && t.Kind() == reflect.String:
		return one("minLength", []byte("1"), false), nil
	case rule == "required" && plain && t.Kind() == reflect.Bool:
		return one("const", []byte("true"), false), nil
	case rule == "required":
		return one("not", constant(zeroOf(t)), false), nil
	case !plain:
	case name == "oneof":
		return listed(oneOfValue.FindAllString(parameter, -1), t)
	case (name == "eq" || name == "ne") && (t.Kind() == reflect.String || t.Kind() == reflect.Bool || isNumber(t)):
		c, err := listed([]string{"'" + parameter + "'"}, t)
		if name == "ne" {
			c = one("not", c.keywords.JSON(), !c.admitsZero)
		}
		return c, err
	case slices.Contains([]string{"min", "max", "len", "eq", "gt", "gte", "lt", "lte"}, name):
		return bounded(name, parameter, t)
	case rule == "unique" && t.Kind() == reflect.Slice && (t.Elem().Kind() == reflect.String || isNumber(t.Elem())):
		return one("uniqueItems", []byte("true"), true), nil
	case t.Kind() == reflect.String:
		return textRule(name, parameter)
	}
	return constraint{}, fmt.Errorf("%w for %s", errNoSchema, t)
}

func isNumber(t reflect.Type) bool { return bind.IsSigned(t) || bind.IsUnsigned(t) || bind.IsFloat(t) }

func anyOfRules(rules []string, t reflect.Type) (constraint, error) {
	var branches [][]byte
	admitsZero := false
	for _, rule := range rules {
		c, err := constraintOf(rule, t)
		if err != nil {
			return c, err
		}
		branches, admitsZero = append(branches, c.keywords.JSON()), admitsZero || c.admitsZero
	}
	return one("anyOf", tree.List(branches...), admitsZero), nil
}

var oneOfValue = regexp.MustCompile(`'[^']*'|\S+`)

func listed(words []string, t reflect.Type) (constraint, error) {
	var values [][]byte
	for _, word := range words {
		if len(word) > 1 && word[0] == '\'' {
			word = word[1 : len(word)-1]
		}
		value := []byte(target{Type: t}.nanoseconds(word))
		if t.Kind() == reflect.String {
			value = tree.Quote(word)
		}
		if err := decodes(value, t); err != nil {
			return constraint{}, fmt.Errorf("lists %q, which is no %s", word, t)
		}
		if !contains(values, value) {
			values = append(values, value)
		}
	}
	if len(values) == 0 {
		return constraint{}, errors.New("lists no values")
	}
	return one("enum", tree.List(values...), contains(values, zeroOf(t))), nil
}

// bounded translates a bound on a number, or on the length of anything else.
func bounded(name, parameter string, t reflect.Type) (c constraint, _ error) {
	n := rational([]byte(target{Type: t}.nanoseconds(parameter)))
	measure := map[reflect.Kind]string{reflect.String: "Length", reflect.Slice: "Items", reflect.Array: "Items", reflect.Map: "Properties"}[t.Kind()]
	if n == nil || measure == "" && !isNumber(t) || measure != "" && (!n.IsInt() || n.Sign() < 0 || name == "lt" && n.Sign() == 0) {
		return c, fmt.Errorf("%w for %s", errNoSchema, t)
	}
	value := []byte(target{Type: t}.nanoseconds(parameter))
	low, high := "minimum", "maximum"
	if measure != "" {
		low, high = "min"+measure, "max"+measure
	}
	switch sign := n.Sign(); {
	case name == "min" || name == "gte":
		return one(low, value, sign <= 0), nil
	case name == "max" || name == "lte":
		return one(high, value, sign >= 0), nil
	case name == "gt" && measure == "":
		return one("exclusiveMinimum", value, sign < 0), nil
	case name == "lt" && measure == "":
		return one("exclusiveMaximum", value, sign > 0), nil
	case name == "gt":
		return one(low, []byte(n.Add(n, big.NewRat(1, 1)).RatString()), false), nil
	case name == "lt":
		return one(high, []byte(n.Sub(n, big.NewRat(1, 1)).RatString()), true), nil
	default:
		return constraint{tree.Object{{Name: low, Value: value}, {Name: high, Value: value}}, sign == 0}, nil
	}
}

// textRules give a format, a pattern or both. Where the format alone would admit more than the validator, the pattern narrows it.
var textRules = map[string]struct{ format, pattern string }{
	"email":            {"email", `^[^@"]+@([A-Za-z0-9-]+\.)+[A-Za-z]([A-Za-z0-9-]*[A-Za-z])?$`},
	"url":              {"uri", `^[^:]+:(//([^/?#@%]*@)?[^/?#@%:][^/?#@%]*([/?#]|$)|[^/?#])`},
	"http_url":         {"uri", `^https?://([^/?#@%]*@)?[^/?#@%:][^/?#@%]*([/?#]|$)`},
	"uri":              {"uri", ""},
	"uuid":             {"uuid", ""},
	"uuid_rfc4122":     {"uuid", ""},
	"uuid4":            {"uuid", `^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`},
	"ipv4":             {"ipv4", ""},
	"ipv6":             {"ipv6", `^[^.]*$`},
	"hostname":         {"hostname", `^[A-Za-z].*[A-Za-z0-9]$`},
	"hostname_rfc1123": {"hostname", `[A-Za-z0-9]$`},
	"alpha":            {"", `^[A-Za-z]+$`},
	"alphanum":         {"", `^[A-Za-z0-9]+$`},
	"number":           {"", `^[0-9]+$`},
	"numeric":          {"", `^[+-]?[0-9]+(\.[0-9]+)?$`},
	"hexadecimal":      {"", `^(0[Xx])?[0-9A-Fa-f]+$`},
	"e164":             {"", `^\+?[1-9][0-9]{7,14}$`},
	"ascii":            {"", `^[\x00-\x7f]*$`},
	"printascii":       {"", `^[ -~]*$`},
	"base64":           {"", `^([A-Za-z0-9+/]{4})*[A-Za-z0-9+/]{2}([A-Za-z0-9+/][A-Za-z0-9+/=]|==)$`},
}

func textRule(name, parameter string) (c constraint, _ error) {
	rule, literal := textRules[name], regexp.QuoteMeta(parameter)
	switch {
	case name == "ip":
		return anyOfRules([]string{"ipv4", "ipv6"}, reflect.TypeFor[string]())
	case name == "excludes":
		return one("not", tree.Object{{Name: "pattern", Value: tree.Quote(literal)}}.JSON(), parameter != ""), nil
	case name == "contains":
		rule.pattern = "(" + literal + ")"
	case name == "startswith":
		rule.pattern = "^" + literal
	case name == "endswith":
		rule.pattern = literal + "$"
	case name == "datetime" && parameter == time.DateOnly:
		rule.format = "date"
	case name == "datetime" && parameter == time.RFC3339:
		rule.format, rule.pattern = "date-time", `T..:..:[0-5][^z]*$`
	case rule.format == "" && rule.pattern == "":
		return c, errNoSchema
	}
	if rule.format != "" {
		c.keywords = c.keywords.Set("format", tree.Quote(rule.format))
	}
	if rule.pattern != "" {
		pattern, err := regexp.Compile(rule.pattern)
		if err != nil {
			return c, fmt.Errorf("holds %s, which is not text", strconv.Quote(parameter))
		}
		c.keywords, c.admitsZero = c.keywords.Set("pattern", tree.Quote(rule.pattern)), rule.format == "" && pattern.MatchString("")
	}
	return c, nil
}
