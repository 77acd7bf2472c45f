package infer

import (
	"reflect"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/internal/json/bind"
	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

// This file reads the tags of go-playground/validator, which gin names "binding".

var validatorTags = []string{"validate", "binding"}

const keepInCheck = `move it to a tag of another name, such as check:"...", and in Check run a validator after SetTagName("check")`

// validatorRules returns the rules of one tag.
func validatorRules(tag reflect.StructTag, name string) []string {
	if text := tag.Get(name); text != "" && text != "-" {
		return strings.Split(text, ",")
	}
	return nil
}

// applyValidator adds a field's rules to its schema, and says whether the property is then required.
func (b *builder) applyValidator(s tree.Object, f *bind.Field, required bool, where string) (tree.Object, bool) {
	omitted, needed := false, false
	for _, name := range validatorTags {
		rules := validatorRules(f.Tag, name)
		omitted = omitted || len(rules) > 0 && skipsZero(rules[0], f.Type)
		s = b.constrainBy(rules, s, f.Type, f.Quoted(), where)
	}
	if s.Get("default") == nil {
		needed = refusesAbsent(f)
	} else {
		b.try(s, target{bind.Pointee(f.Type), f.Quoted(), where}, "default", s.Get("default"))
	}
	return s, needed || required && (!omitted || f.Tag.Get("required") != "")
}

// refusesAbsent reports whether the validator refuses the zero value that an absent property leaves.
func refusesAbsent(f *bind.Field) bool {
	for _, name := range validatorTags {
		rules := validatorRules(f.Tag, name)
		if f.Tag.Get(name) == "-" || len(rules) > 0 && skipsZero(rules[0], f.Type) {
			return false
		}
		if len(rules) > 0 && f.Type.Kind() == reflect.Pointer {
			return true
		}
		own, _ := cutDive(rules)
		if slices.ContainsFunc(own, func(rule string) bool {
			c, err := constraintOf(rule, f.Type)
			return err == nil && (rule == "required" || !c.admitsZero)
		}) {
			return true
		}
	}
	return f.Type.Kind() == reflect.Struct && bind.Read(f.Type) == bind.ByKind &&
		slices.ContainsFunc(bind.Fields(f.Type), func(inner bind.Field) bool { return refusesAbsent(&inner) })
}

func isOmit(rule string) bool { return rule == "omitempty" || rule == "omitnil" || rule == "omitzero" }

// skipsZero reports whether a first rule spares the zero value of t from the others.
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
	omit := ""
	if isOmit(rules[0]) {
		omit, rules = rules[0], rules[1:]
	}
	own, ofElements := cutDive(rules)
	core, admitsNull := bind.Pointee(t), slices.Contains(typesOf(s), "null") || len(s) == 0
	var wanted tree.Object
	admitsZero := true
	for _, rule := range own {
		if rule == "required" && isNilable(t) { // It asks only that the value is there.
			continue
		}
		c, err := constraintOf(rule, core)
		if err == nil && quoted {
			if err = errInsideString; rule == "required" {
				c, err = constraint{keywords: tree.Object{{Name: "not", Value: constant(tree.Quote(string(zeroOf(core))))}}}, nil
			}
		}
		if err != nil {
			b.fault(where, "the rule %q %w: %s", rule, err, keepInCheck)
		}
		wanted, admitsZero = tighten(wanted, c.keywords), admitsZero && c.admitsZero
	}
	// For omitempty and omitnil a pointer to zero, or an empty list, is a value like any other.
	if !admitsZero && (omit == "omitzero" || omit == "omitempty" && !isNilable(t)) {
		wanted = orValue(wanted, zeroOf(core))
	}
	switch {
	case admitsNull && omit == "":
		wanted = tighten(wanted, tree.Object{{Name: "not", Value: typed("null").JSON()}})
	case admitsNull && wanted.Has("enum", "const", "anyOf"):
		wanted = orValue(wanted, []byte("null"))
	}
	return b.dive(ofElements, tighten(s, wanted), core, where)
}

func (b *builder) dive(rules []string, s tree.Object, t reflect.Type, where string) tree.Object {
	if len(rules) == 0 {
		return s
	}
	within := func(keyword string, rules []string, element reflect.Type) {
		inner, _ := tree.Parse(s.Get(keyword)) // If there is none, the rules stand alone.
		if len(inner) == 0 && element.Kind() == reflect.String {
			inner = typed("string")
		}
		s = s.Set(keyword, b.constrainBy(rules, inner, element, false, where).JSON())
	}
	switch end := slices.Index(rules, "endkeys"); {
	case bind.Read(t) != bind.ByKind || t.Kind() != reflect.Slice && t.Kind() != reflect.Array && t.Kind() != reflect.Map:
		b.fault(where, "the rule \"dive\" is for lists and maps, and not for %s", t)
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

func zeroOf(t reflect.Type) (text []byte) {
	_ = guard(func() (err error) { // Without a text, the schema does not compile.
		text, err = bind.Encode(reflect.New(t).Interface())
		return err
	})
	return text
}
