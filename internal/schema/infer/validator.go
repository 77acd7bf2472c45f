package infer

import (
	"reflect"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/internal/json/bind"
	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

// This file reads the tags of go-playground/validator, which gin names "binding".

var validatorTags = [...]string{"validate", "binding"}

// tagSet says of each of validatorTags whether it is in the set.
type tagSet [len(validatorTags)]bool

const keepInCheck = `move it to a tag of another name, such as check:"...", and in Check run a validator after SetTagName("check"); ` +
	`or set IgnoreValidatorTags, and enforce all the tags in Check`

// skipping returns the set with the tags added that are "-" on one of the fields.
// The validator then looks at nothing inside that field.
func (s tagSet) skipping(fields ...reflect.StructField) tagSet {
	for _, f := range fields {
		for i, name := range validatorTags {
			s[i] = s[i] || f.Tag.Get(name) == "-"
		}
	}
	return s
}

// ruleLists returns the rules of each of the field's tags that is not in the set.
func (s tagSet) ruleLists(f reflect.StructField) (lists [][]string) {
	for i, name := range validatorTags {
		if text := f.Tag.Get(name); !s[i] && text != "" && text != "-" {
			lists = append(lists, strings.Split(text, ","))
		}
	}
	return lists
}

// applyValidator adds a field's rules to its schema, and says whether the property is then required.
func (b *builder) applyValidator(s tree.Object, f *bind.Field, required bool, where string) (tree.Object, bool) {
	lists := b.skipped.ruleLists(f.StructField)
	for _, rules := range lists {
		_, rules = cutConditions(rules)
		s = b.constrainBy(rules, s, f.Type, f.Quoted(), where)
	}
	if value := s.Get("default"); value != nil && len(lists) > 0 {
		b.try(s, target{bind.Pointee(f.Type), f.Quoted(), where}, "default", value)
	}
	if b.skipped.refusesAbsent(f.StructField) {
		s = withoutNull(s) // Null leaves a zero too.
	}
	return s, required && !b.skipped.makesOptional(f)
}

// makesOptional reports whether a field's rules say that it may be left empty.
func (s tagSet) makesOptional(f *bind.Field) bool {
	return f.Tag.Get("required") == "" && slices.ContainsFunc(s.ruleLists(f.StructField), func(rules []string) bool {
		conditions, rest := cutConditions(rules)
		return len(conditions) > 0 || len(rest) > 0 && skipsZero(rest[0], f.Type)
	})
}

// refusesAbsent reports whether the validator refuses the zero value that an absent property leaves.
// It leaves out the tags that are in the set.
func (s tagSet) refusesAbsent(f reflect.StructField) bool {
	for i, name := range validatorTags {
		if s[i] {
			continue
		}
		if fieldRefusesZero(f, name) {
			return true
		}
	}
	return false
}

func fieldRefusesZero(f reflect.StructField, tagName string) bool {
	text := f.Tag.Get(tagName)
	if text == "-" || !f.IsExported() && !f.Anonymous {
		return false
	}
	var rules []string
	if text != "" {
		_, rules = cutConditions(strings.Split(text, ","))
	}
	return refusesZero(rules, f.Type, tagName)
}

// refusesZero reports whether the rules refuse the zero value of t. If tagName
// is not empty, the tags of that name inside t count as well.
func refusesZero(rules []string, t reflect.Type, tagName string) bool {
	for i, rule := range rules {
		switch {
		case skipsZero(rule, t):
			return false
		case rule == "required", t.Kind() == reflect.Pointer, t.Kind() == reflect.Interface:
			return true // Any rule refuses a nil pointer.
		case rule == "dive":
			return t.Kind() == reflect.Array && t.Len() > 0 && refusesZero(rules[i+1:], t.Elem(), tagName)
		}
		if c, err := constraintOf(rule, t); err == nil && !c.admitsZero {
			return true
		}
	}
	if t.Kind() != reflect.Struct || tagName == "" || bind.IsThreeState(t) {
		return false
	}
	for f := range t.Fields() {
		if fieldRefusesZero(f, tagName) || conditionRefusesZero(f, t, tagName) {
			return true
		}
	}
	return false
}

func isOmit(rule string) bool { return rule == "omitempty" || rule == "omitnil" || rule == "omitzero" }

// skipsZero reports whether a rule spares the zero value of t from the rules after it.
func skipsZero(rule string, t reflect.Type) bool {
	return isOmit(rule) && (rule != "omitnil" || isNilable(t))
}

func isNilable(t reflect.Type) bool {
	return t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map || t.Kind() == reflect.Interface
}

// cutDive parts the rules of a collection from those of its elements.
func cutDive(rules []string) (own, ofElements []string) {
	if i := slices.Index(rules, "dive"); i >= 0 {
		return rules[:i], rules[i+1:]
	}
	return rules, nil
}

// constrainBy adds rules to the schema of a value of type t.
func (b *builder) constrainBy(rules []string, s tree.Object, t reflect.Type, quoted bool, where string) tree.Object {
	if len(rules) == 0 {
		return s
	}
	own, ofElements := cutDive(rules)
	wanted := b.translate(own, t, quoted, where).keywords
	if refusesZero(rules, t, "") {
		s = withoutNull(s)
	} else if admitsNull(s) && wanted.Has("enum", "const", "anyOf", "allOf", "not") {
		wanted = orValue(wanted, []byte("null"))
	}
	return b.dive(ofElements, tighten(s, wanted), bind.Pointee(t), where)
}

// translate returns what a list of rules without "dive" asks of a value that is not null.
func (b *builder) translate(rules []string, t reflect.Type, quoted bool, where string) constraint {
	all, core := constraint{admitsZero: true}, bind.Pointee(t)
	for i, rule := range rules {
		if isOmit(rule) {
			// "required" cannot fail once a zero has been spared.
			later := slices.DeleteFunc(slices.Clone(rules[i+1:]), func(r string) bool { return r == "required" && skipsZero(rule, t) })
			rest := b.translate(later, t, quoted, where)
			// For omitempty and omitnil a pointer to zero, or an empty list, is a value like any other.
			sparesZero := rule == "omitzero" || rule == "omitempty" && !isNilable(t)
			if sparesZero && !rest.admitsZero && len(rest.keywords) > 0 {
				rest = constraint{orValue(rest.keywords, zeroOf(core, quoted)), true}
			}
			return all.and(rest)
		}
		if rule == "required" && isNilable(t) { // It asks only that the value is there.
			continue
		}
		c, err := constraintOf(rule, core)
		if err == nil && quoted && len(c.keywords) > 0 {
			c, err = quotedConstraint(rule, core)
		}
		if err != nil {
			b.fault(where, "the rule %q %w: %s", rule, err, keepInCheck)
		}
		all = all.and(c)
	}
	return all
}

// admitsNull reports whether s may take null. It errs towards yes for a schema that was supplied.
func admitsNull(s tree.Object) bool {
	if types := typesOf(s); len(types) > 0 {
		return slices.Contains(types, "null")
	}
	return !s.Has("$ref")
}

func withoutNull(s tree.Object) tree.Object {
	if !admitsNull(s) {
		return s
	}
	return constrain(s, "not", typed("null").JSON())
}

func (b *builder) dive(rules []string, s tree.Object, t reflect.Type, where string) tree.Object {
	if len(rules) == 0 {
		return s
	}
	within := func(keyword string, rules []string, element reflect.Type) {
		// A supplied schema may keep some elements from the keyword, so the rules then stand apart from it.
		standsApart := s.Has("prefixItems", "properties", "patternProperties") || string(s.Get(keyword)) == "false"
		inner, _ := tree.Parse(s.Get(keyword)) // If there is none, the rules stand alone.
		if standsApart {
			inner = nil
		}
		if len(inner) == 0 && element.Kind() == reflect.String {
			inner = typed("string")
		}
		text := b.constrainBy(rules, inner, element, false, where).JSON()
		if standsApart {
			s = requireAlso(s, tree.Object{{Name: keyword, Value: text}})
		} else {
			s = s.Set(keyword, text)
		}
	}
	switch end := slices.Index(rules, "endkeys"); {
	case bind.Read(t) != bind.ByKind || t.Kind() != reflect.Slice && t.Kind() != reflect.Array && t.Kind() != reflect.Map:
		b.fault(where, "the rule \"dive\" is for lists and maps, and not for %s: %s", t, keepInCheck)
	case t.Kind() != reflect.Map:
		within("items", rules, t.Elem())
	case rules[0] != "keys":
		within("additionalProperties", rules, t.Elem())
	case end < 0 || t.Key().Kind() != reflect.String:
		b.fault(where, "the rule \"keys\" needs \"endkeys\", and keys that are strings: %s", keepInCheck)
	default:
		within("propertyNames", rules[1:end], t.Key())
		within("additionalProperties", rules[end+1:], t.Elem())
	}
	return s
}

// tighten adds keywords to s. Of two bounds the tighter stays.
func tighten(s, keywords tree.Object) tree.Object {
	for _, k := range keywords {
		was, now := rational(s.Get(k.Name)), rational(k.Value)
		switch class, _ := keywordRule(k.Name); {
		case class != count && class != bound || was == nil:
			s = constrain(s, k.Name, k.Value)
		case now.Cmp(was) > 0 == strings.Contains(strings.ToLower(k.Name), "min"):
			s = s.Set(k.Name, k.Value)
		}
	}
	return s
}

// orValue returns a schema for what s admits, and one more value.
func orValue(s tree.Object, value []byte) tree.Object {
	if len(s) == 1 && s.Has("enum") {
		return include(s, "enum", value)
	}
	return tree.Object{{Name: "anyOf", Value: tree.List(s.JSON(), constant(value))}}
}

func constant(value []byte) []byte { return tree.Object{{Name: "const", Value: value}}.JSON() }

// zeroOf returns the JSON of the zero value of t, in a string if it is quoted.
func zeroOf(t reflect.Type, quoted bool) (text []byte) {
	_ = guard(func() (err error) { // Without a text, the schema does not compile.
		text, err = bind.Encode(reflect.New(t).Interface())
		return err
	})
	if quoted {
		return tree.Quote(string(text))
	}
	return text
}
