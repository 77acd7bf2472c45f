package infer

import (
	"encoding/json"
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
	"github.com/toolcontract/toolcontract/internal/schema"
	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

// target is what a tag applies to: a field, or the items of one.
type target struct {
	reflect.Type
	quoted bool
	where  string
}

// apply adds the keywords of a field's tags to its schema.
func (b *builder) apply(s tree.Object, to target, keywords []keyword) tree.Object {
	if len(keywords) == 0 {
		return s
	}
	types := b.typesAt(s)
	if len(types) == 0 && b.seen[b.key(to.Type)] != nil && !b.seen[b.key(to.Type)].done { // Its definition is still being made.
		types = []string{"object"}
		if to.Kind() == reflect.Slice || to.Kind() == reflect.Array {
			types = []string{"array"}
		}
	}
	element, item, hasItems := b.itemsOf(s, to)
	var own, ofItems []keyword
	for _, k := range keywords {
		if hasItems && k.passesToItems() {
			ofItems = append(ofItems, k)
		} else {
			own = append(own, k)
		}
	}
	if len(ofItems) > 0 {
		null := slices.Contains(typesOf(item), "null")
		if item = b.apply(item, element, ofItems); null {
			item = nullable(item)
		}
		s = s.Set("items", item.JSON())
	}

	// Values come last, to be held against all the rest.
	slices.SortStableFunc(own, func(x, y keyword) int { return x.order() - y.order() })
	for _, k := range own {
		value, err := b.keywordValue(k, s, types, to)
		if err == nil {
			s, err = b.set(s, to, k.name, value)
		}
		if err != nil {
			b.fault(to.where, "the tag %s %w", k.name, err)
		}
	}
	if err := emptyRange(s); err != nil {
		b.fault(to.where, "%w", err)
	}
	return s
}

func (k keyword) order() int {
	switch k.name {
	case "enum", "const":
		return 1
	case "default", "examples":
		return 2
	}
	return 0
}

// passesToItems reports whether a keyword on an array speaks of its items. A
// length does not, unless its dialect says so: it may be a slip for a count of items.
func (k keyword) passesToItems() bool {
	class, needs := keywordRule(k.name)
	return k.name == "enum" || needs == "number" || needs == "string" && (class != count || k.forItems)
}

func (b *builder) itemsOf(s tree.Object, to target) (element target, item tree.Object, ok bool) {
	if text := s.Get("items"); text != nil && (to.Kind() == reflect.Slice || to.Kind() == reflect.Array) {
		item, err := tree.Parse(text)
		core, _, _ := b.unwrap(to.Elem())
		return target{Type: core, where: to.where}, item, err == nil
	}
	return element, nil, false
}

// typesAt is typesOf, through a reference.
func (b *builder) typesAt(s tree.Object) []string {
	if ref := s.Get("$ref"); ref != nil && s.Get("type") == nil {
		s, _ = tree.Parse(b.defs.Get(strings.TrimPrefix(tree.Unquote(ref), defsPrefix))) // A failure leaves no types.
	}
	return typesOf(s)
}

func admits(types []string, name string) bool {
	return len(types) == 0 || slices.Contains(types, name) || name == "number" && slices.Contains(types, "integer")
}

// keywordValue turns the text of a tag into JSON. Its errors follow "the tag NAME".
func (b *builder) keywordValue(k keyword, s tree.Object, types []string, to target) ([]byte, error) {
	class, needs := keywordRule(k.name)
	if needs != "" && !admits(types, needs) {
		return nil, fmt.Errorf("is for the type %s, and the field's type in JSON is %s", needs, strings.Join(types, " or "))
	}
	switch class {
	case prose:
		if k.name == "format" && !schema.KnownFormat(k.text) {
			return nil, fmt.Errorf("names %q, which is not a known format and would check nothing", k.text)
		}
		if k.name == "description" && to.Type == reflect.TypeFor[time.Duration]() && !strings.Contains(strings.ToLower(k.text), "nanosecond") {
			return tree.Quote(strings.TrimSpace(k.text + " " + nanoseconds)), nil
		}
		return tree.Quote(k.text), nil
	case flag:
		return strconv.AppendBool(nil, b.boolean(k.name, k.text, to.where)), nil
	case count:
		n, err := strconv.ParseUint(k.text, 10, 31)
		if err != nil {
			return nil, fmt.Errorf("must be a count, not %q", k.text)
		}
		return strconv.AppendUint(nil, n, 10), nil
	case bound:
		text := to.nanoseconds(k.text)
		if n := rational([]byte(text)); n == nil {
			return nil, fmt.Errorf("must be a number, not %q", k.text)
		} else if k.name == "multipleOf" && n.Sign() <= 0 {
			return nil, errors.New("must be above zero")
		}
		return []byte(text), nil
	case oneValue, valueList:
		return b.values(k, s, types, to)
	}
	return literal(k.text, nil) // An extension.
}

// values reads a keyword that holds values of the field. A list is a JSON array, or has commas.
func (b *builder) values(k keyword, s tree.Object, types []string, to target) ([]byte, error) {
	class, _ := keywordRule(k.name)
	element, item, isArray := b.itemsOf(s, to)
	if class == oneValue && !isArray {
		if k.parts != nil {
			k.text = k.parts[len(k.parts)-1]
		}
		return literal(to.nanoseconds(k.text), types)
	}
	if isArray {
		to, types = element, b.typesAt(item)
	}
	values, isJSON := tree.Items([]byte(k.text))
	if k.parts == nil && !isJSON && k.text != "" {
		for part := range strings.SplitSeq(k.text, ",") {
			k.parts = append(k.parts, strings.TrimSpace(part))
		}
	}
	for _, part := range k.parts {
		value, err := literal(to.nanoseconds(part), types)
		if err != nil {
			return nil, err
		}
		if k.name != "enum" || !contains(values, value) {
			values = append(values, value)
		}
	}
	switch {
	case class == valueList && len(values) == 0:
		return nil, errors.New("lists no values")
	case class == valueList && isArray && typeOfValue(values[0]) != "array": // They make one example.
		return tree.List(tree.List(values...)), nil
	}
	return tree.List(values...), nil
}

// literal reads text as a value of one of the types. A string needs no quotes.
func literal(text string, types []string) ([]byte, error) {
	isJSON := json.Valid([]byte(text))
	switch {
	case isJSON && len(types) == 0:
		return []byte(strings.TrimSpace(text)), nil
	case isJSON:
		name := typeOfValue([]byte(text))
		if name != "string" && (admits(types, name) || name == "integer" && admits(types, "number")) {
			return []byte(strings.TrimSpace(text)), nil
		}
	}
	if admits(types, "string") {
		return tree.Quote(text), nil
	}
	return nil, fmt.Errorf("holds %q, which is not of the type %s", text, strings.Join(types, " or "))
}

// nanoseconds lets the tags of a time.Duration say "30s".
func (t target) nanoseconds(text string) string {
	if d, err := time.ParseDuration(text); err == nil && t.Type == reflect.TypeFor[time.Duration]() {
		return strconv.FormatInt(int64(d), 10)
	}
	return text
}

// rational returns nil for text that is not a number within the range of float64.
func rational(text []byte) *big.Rat {
	if n, err := strconv.ParseInt(string(text), 10, 64); err == nil && bind.IsNumber(string(text)) { // Most are, and SetString is slow.
		return new(big.Rat).SetInt64(n)
	}
	if _, err := strconv.ParseFloat(string(text), 64); err != nil || !bind.IsNumber(string(text)) {
		return nil
	}
	n, _ := new(big.Rat).SetString(string(text))
	return n
}

// set puts a keyword from a tag in s, where it may narrow what the type allows and never widen it.
func (b *builder) set(s tree.Object, to target, name string, value []byte) (tree.Object, error) {
	class, _ := keywordRule(name)
	old := s.Get(name)
	switch {
	case class == oneValue:
		b.try(s, to, name, value)
	case class == valueList:
		values, _ := tree.Items(value)
		b.try(s, to, name, values...)
	case name == "pattern":
		if _, err := regexp.Compile(tree.Unquote(value)); err != nil { // The validator knows more patterns.
			b.try(tree.Object{{Name: name, Value: value}}, to, name)
		}
		return constrain(s, name, value), nil
	case name == "multipleOf":
		return constrain(s, name, value), nil
	case old == nil || isAnnotation(name) || class == 0 || string(old) == string(value):
	case class == count || class == bound:
		was, now := rational(old), rational(value)
		if lower := strings.Contains(strings.ToLower(name), "min"); was != nil && now.Cmp(was) != 0 && now.Cmp(was) < 0 == lower {
			return s, fmt.Errorf("is %s, and %s allows nothing past %s", value, to.Type, old)
		}
	case string(old) != "false":
		return s, fmt.Errorf("is %s, and that of %s is %s", value, to.Type, old)
	}
	return s.Set(name, value), nil
}

// emptyRange reports bounds that no value lies between.
func emptyRange(s tree.Object) error {
	for _, pair := range [][2]string{
		{"minimum", "maximum"}, {"exclusiveMinimum", "maximum"}, {"minimum", "exclusiveMaximum"}, {"exclusiveMinimum", "exclusiveMaximum"},
		{"minLength", "maxLength"}, {"minItems", "maxItems"}, {"minProperties", "maxProperties"},
	} {
		from, to := s.Get(pair[0]), s.Get(pair[1])
		if from == nil || to == nil {
			continue
		}
		low, high, exclusive := rational(from), rational(to), pair[0][0] == 'e' || pair[1][0] == 'e'
		if low != nil && high != nil && (low.Cmp(high) > 0 || exclusive && low.Cmp(high) == 0) {
			return fmt.Errorf("no value fits both %s %s and %s %s", pair[0], from, pair[1], to)
		}
	}
	return nil
}
