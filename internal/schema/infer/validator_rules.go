package infer

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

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

func noSchemaFor(t reflect.Type) (constraint, error) {
	return constraint{}, fmt.Errorf("%w for %s", errNoSchema, t)
}

func one(keyword string, value []byte, admitsZero bool) constraint {
	return constraint{tree.Object{{Name: keyword, Value: value}}, admitsZero}
}

func (c constraint) and(other constraint) constraint {
	return constraint{tighten(slices.Clone(c.keywords), other.keywords), c.admitsZero && other.admitsZero}
}

func (c constraint) negated() constraint { return one("not", c.keywords.JSON(), !c.admitsZero) }

func either(alternatives ...constraint) constraint {
	var branches [][]byte
	admitsZero := false
	for _, c := range alternatives {
		branches = append(branches, c.keywords.JSON())
		admitsZero = admitsZero || c.admitsZero
	}
	return one("anyOf", tree.List(branches...), admitsZero)
}

var (
	parameterEscapes = strings.NewReplacer("0x2C", ",", "0x7C", "|")
	parameterWord    = regexp.MustCompile(`'[^']*'|\S+`)
)

func splitRule(rule string) (name, parameter string) {
	name, parameter, _ = strings.Cut(rule, "=")
	return name, parameterEscapes.Replace(parameter)
}

// wordsOf splits a parameter at the spaces outside single quotes.
func wordsOf(parameter string) []string {
	words := parameterWord.FindAllString(parameter, -1)
	for i, word := range words {
		words[i] = strings.ReplaceAll(word, "'", "")
	}
	return words
}

// constraintOf translates a rule for a value of type t, which is no pointer.
func constraintOf(rule string, t reflect.Type) (constraint, error) {
	if strings.Contains(rule, "|") {
		return anyOfRules(strings.Split(rule, "|"), t)
	}
	name, parameter := splitRule(rule)
	isBound := slices.Contains([]string{"min", "max", "len", "eq", "gt", "gte", "lt", "lte"}, name)
	switch {
	case bind.IsThreeState(t), bind.Has[interface{ ValidatorValue() any }](t):
	case rule == "required":
		return notZero(t)
	case name == "ne":
		c, err := constraintOf("eq"+rule[len(name):], t)
		return c.negated(), err
	case t == reflect.TypeFor[uuid.UUID]() && strings.HasPrefix(name, "uuid"):
		// The validator reads the value's String, which is in lower case whatever was sent.
		name = strings.TrimSuffix(name, "_rfc4122")
		c, err := textRule(name+"_rfc4122", "")
		return constraint{c.keywords, name == "uuid"}, err
	case bind.Read(t) == bind.Bytes && bind.Written(t) == bind.Bytes && isBound:
		return boundedBytes(name, parameter, t)
	case !isPlain(t):
	case name == "oneof":
		return listed(wordsOf(parameter), t)
	case name == "noneof":
		c, err := listed(wordsOf(parameter), t)
		return c.negated(), err
	case name == "eq":
		return equalTo(parameter, t)
	case isBound:
		return bounded(name, parameter, t)
	case rule == "unique" && (t.Kind() == reflect.Slice || t.Kind() == reflect.Array) && comparesAsJSON(t.Elem()):
		return one("uniqueItems", []byte("true"), t.Kind() == reflect.Slice || t.Len() < 2), nil
	case rule == "boolean" && t.Kind() == reflect.Bool:
		return constraint{admitsZero: true}, nil
	case isNumber(t):
		return numberRule(rule, t)
	case t.Kind() == reflect.String:
		return textRule(name, parameter)
	}
	return noSchemaFor(t)
}

// isPlain reports whether the value of t is just what its JSON says.
func isPlain(t reflect.Type) bool {
	return bind.Read(t) == bind.ByKind && bind.Written(t) == bind.ByKind
}

func isNumber(t reflect.Type) bool { return bind.IsSigned(t) || bind.IsUnsigned(t) || bind.IsFloat(t) }

func isScalar(t reflect.Type) bool {
	return isPlain(t) && (t.Kind() == reflect.String || t.Kind() == reflect.Bool || isNumber(t))
}

// comparesAsJSON reports whether two values of t are equal just when their JSON is.
func comparesAsJSON(t reflect.Type) bool {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return isScalar(t)
}

// notZero translates "required".
func notZero(t reflect.Type) (constraint, error) {
	switch {
	case t == reflect.TypeFor[time.Time]():
		return one("not", matching(`^0001-01-01[Tt]00:00:00(\.0+)?[Zz]$`).keywords.JSON(), false), nil
	case isNilable(t), t.Kind() == reflect.Struct, bind.Read(t) == bind.Number:
		return constraint{}, nil // It asks only that the value is there.
	case isPlain(t) && t.Kind() == reflect.String:
		return one("minLength", []byte("1"), false), nil
	case isPlain(t) && t.Kind() == reflect.Bool:
		return one("const", []byte("true"), false), nil
	case isScalar(t), t == reflect.TypeFor[uuid.UUID](), listsItsValues(t), isPlain(t) && t.Kind() == reflect.Array && isScalar(t.Elem()):
		return one("not", constant(zeroOf(t, false)), false), nil
	}
	return constraint{}, fmt.Errorf("%w for %s, since any text might be read as its zero (a pointer would do, or a method Enum)", errNoSchema, t)
}

func listsItsValues(t reflect.Type) bool {
	_, ok := new(builder).enumValues(t, "")
	return ok
}

// quotedConstraint translates a rule for a field with the json option "string".
func quotedConstraint(rule string, t reflect.Type) (constraint, error) {
	switch {
	case rule != "required":
		return constraint{}, errInsideString
	case isNumber(t):
		return matching(`^[^1-9eE]*[1-9]`), nil // Zero has many spellings, such as -0.0e5.
	}
	return one("not", constant(zeroOf(t, true)), false), nil
}

func anyOfRules(rules []string, t reflect.Type) (constraint, error) {
	var alternatives []constraint
	for _, rule := range rules {
		if rule == "required" { // What it means depends on the pointers that were taken off t.
			return constraint{}, errNoSchema
		}
		c, err := constraintOf(rule, t)
		if err != nil {
			return c, err
		}
		alternatives = append(alternatives, c)
	}
	return either(alternatives...), nil
}

func equalTo(parameter string, t reflect.Type) (constraint, error) {
	switch {
	case t.Kind() == reflect.String:
		return listed([]string{parameter}, t)
	case t.Kind() == reflect.Bool:
		if value, err := strconv.ParseBool(parameter); err == nil {
			return listed([]string{strconv.FormatBool(value)}, t)
		}
		return noSchemaFor(t)
	}
	return bounded("eq", parameter, t)
}

func listed(words []string, t reflect.Type) (constraint, error) {
	var values [][]byte
	for _, word := range words {
		value := []byte(word)
		if t.Kind() == reflect.String {
			value = tree.Quote(word)
		}
		if !isScalar(t) || word == "null" && t.Kind() != reflect.String || decodes(value, t) != nil {
			return constraint{}, fmt.Errorf("lists %q, which is no %s", word, t)
		}
		if !contains(values, value) {
			values = append(values, value)
		}
	}
	if len(values) == 0 {
		return constraint{}, errors.New("lists no values")
	}
	return one("enum", tree.List(values...), contains(values, zeroOf(t, false))), nil
}

func numberRule(rule string, t reflect.Type) (constraint, error) {
	between := func(low, high string, admitsZero bool) (constraint, error) {
		return one("minimum", []byte(low), admitsZero).and(one("maximum", []byte(high), true)), nil
	}
	switch rule {
	case "numeric", "number":
		return constraint{admitsZero: true}, nil
	case "latitude":
		return between("-90", "90", true)
	case "longitude":
		return between("-180", "180", true)
	case "port":
		return between("1", "65535", false)
	}
	return noSchemaFor(t)
}

// bounded translates a bound on a number, or on the length of anything else.
func bounded(name, parameter string, t reflect.Type) (constraint, error) {
	measure := map[reflect.Kind]string{reflect.String: "Length", reflect.Slice: "Items", reflect.Array: "Items", reflect.Map: "Properties"}[t.Kind()]
	if measure == "" {
		return boundedNumber(name, parameter, t)
	}
	low, high, ok := lengthsOf(name, parameter)
	if !ok {
		return noSchemaFor(t)
	}
	c := constraint{admitsZero: low == 0}
	if t.Kind() == reflect.Array {
		c.admitsZero = low <= int64(t.Len()) && (high < 0 || int64(t.Len()) <= high)
	}
	if low > 0 {
		c.keywords = c.keywords.Set("min"+measure, strconv.AppendInt(nil, low, 10))
	}
	if high >= 0 {
		c.keywords = c.keywords.Set("max"+measure, strconv.AppendInt(nil, high, 10))
	}
	return c, nil
}

// lengthsOf returns the least and the greatest length that a bound allows. The greatest is -1 if there is none.
func lengthsOf(name, parameter string) (low, high int64, ok bool) {
	n, err := strconv.ParseInt(parameter, 0, 60) // The spare bits keep the sums from overflowing.
	ok = err == nil && n >= 0
	switch name {
	case "min", "gte":
		return n, -1, ok
	case "gt":
		return n + 1, -1, ok
	case "max", "lte":
		return 0, n, ok
	case "lt":
		return 0, n - 1, ok && n > 0
	}
	return n, n, ok
}

// boundedBytes bounds the length of a []byte by that of its base64.
func boundedBytes(name, parameter string, t reflect.Type) (constraint, error) {
	low, high, ok := lengthsOf(name, parameter)
	if !ok {
		return noSchemaFor(t)
	}
	c := matching(`^[A-Za-z0-9+/]*={0,2}$`) // A line break would count here, and not once decoded.
	if low > 0 {
		c = c.and(atMostBytes(low - 1).negated())
	}
	if high >= 0 {
		c = c.and(atMostBytes(high))
	}
	return c, nil
}

// atMostBytes admits whole groups of three bytes, and one more group if its padding leaves few enough.
func atMostBytes(n int64) constraint {
	groups := func(count int64) constraint { return one("maxLength", strconv.AppendInt(nil, 4*count, 10), true) }
	if n%3 == 0 {
		return groups(n / 3)
	}
	padding := strings.Repeat("=", int(3-n%3))
	return either(groups(n/3), groups(n/3+1).and(matching(padding+"$")))
}

func boundedNumber(name, parameter string, t reflect.Type) (constraint, error) {
	value := numberOf(parameter, t)
	n := rational(value)
	if n == nil {
		return noSchemaFor(t)
	}
	sign := n.Sign()
	switch name {
	case "min", "gte":
		return one("minimum", value, sign <= 0), nil
	case "max", "lte":
		return one("maximum", value, sign >= 0), nil
	case "gt":
		if t.Kind() == reflect.Float32 && sign != 0 {
			return one("minimum", nextFloat32(value, math.MaxFloat32), sign < 0), nil
		}
		return one("exclusiveMinimum", value, sign < 0), nil
	case "lt":
		if t.Kind() == reflect.Float32 && sign != 0 {
			return one("maximum", nextFloat32(value, -math.MaxFloat32), sign > 0), nil
		}
		return one("exclusiveMaximum", value, sign > 0), nil
	}
	return one("enum", tree.List(value), sign == 0), nil
}

// nextFloat32 returns the neighbour of a bound. A number between the two might be rounded to the bound itself.
func nextFloat32(value []byte, towards float32) []byte {
	f, _ := strconv.ParseFloat(string(value), 32) // It comes from numberOf.
	return strconv.AppendFloat(nil, float64(math.Nextafter32(float32(f), towards)), 'g', -1, 32)
}

// numberOf reads a parameter as the validator does, for which 0x10 and 1_000 are integers. It returns JSON, or nil.
func numberOf(parameter string, t reflect.Type) []byte {
	switch {
	case bind.IsSigned(t):
		if n, err := strconv.ParseInt(target{Type: t}.nanoseconds(parameter), 0, 64); err == nil {
			return strconv.AppendInt(nil, n, 10)
		}
	case bind.IsUnsigned(t):
		if n, err := strconv.ParseUint(parameter, 0, 64); err == nil {
			return strconv.AppendUint(nil, n, 10)
		}
	case bind.IsFloat(t):
		if f, err := strconv.ParseFloat(parameter, t.Bits()); err == nil {
			return strconv.AppendFloat(nil, f, 'f', -1, t.Bits())
		}
	}
	return nil
}
