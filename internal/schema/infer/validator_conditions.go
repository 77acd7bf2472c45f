package infer

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/internal/json/bind"
	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

// This file translates the validator's rules that tie a field to its siblings, such as required_if.
// Each is a constraint on the object, which admits zero if the zero value of the struct meets it.

func isCondition(rule string) bool {
	isTied := strings.HasPrefix(rule, "required_") || strings.HasPrefix(rule, "excluded_")
	return isTied && !strings.Contains(rule, "|")
}

// cutConditions parts the rules that depend on other fields from the rest.
func cutConditions(rules []string) (conditions, rest []string) {
	isOmitted := false
	for i, rule := range rules {
		switch {
		case rule == "dive":
			return conditions, append(rest, rules[i:]...)
		case !isCondition(rule):
			isOmitted = isOmitted || rule == "omitempty"
			rest = append(rest, rule)
		case isOmitted && strings.HasPrefix(rule, "required_"): // The validator gets this far only if there is a value.
		case slices.Contains(rest, "omitnil") || slices.Contains(rest, "omitzero"):
			rest = append(rest, rule) // It is reported as having no schema.
		default:
			conditions = append(conditions, rule)
		}
	}
	return conditions, rest
}

// conditionsOf returns a subschema of the object for each of f's conditions.
func (b *builder) conditionsOf(f *bind.Field, fields []bind.Field, where string) (schemas []tree.Object) {
	for _, rules := range b.skipped.ruleLists(f.StructField) {
		conditions, _ := cutConditions(rules)
		for _, rule := range conditions {
			c, err := conditionOf(rule, f, fields)
			if err != nil {
				b.fault(where, "the rule %q %w: %s", rule, err, keepInCheck)
				continue
			}
			schemas = append(schemas, c.keywords)
		}
	}
	return schemas
}

// conditionRefusesZero reports whether a condition of the field refuses the zero value of its struct.
func conditionRefusesZero(field reflect.StructField, t reflect.Type, tagName string) bool {
	conditions, _ := cutConditions(strings.Split(field.Tag.Get(tagName), ","))
	return slices.ContainsFunc(conditions, func(rule string) bool {
		fields := bind.Fields(t)
		i := slices.IndexFunc(fields, func(f bind.Field) bool { return slices.Equal(f.Index, field.Index) })
		if i < 0 {
			return false
		}
		c, err := conditionOf(rule, &fields[i], fields)
		return err == nil && !c.admitsZero
	})
}

func conditionOf(rule string, f *bind.Field, fields []bind.Field) (constraint, error) {
	if slices.ContainsFunc(f.Through, isPointer) {
		return constraint{}, fmt.Errorf("%w in a struct that is embedded by pointer", errNoSchema)
	}
	name, parameter := splitRule(rule)
	effect, test, _ := strings.Cut(name, "_")
	when, err := testOf(test, wordsOf(parameter), f, fields)
	if err != nil {
		return constraint{}, err
	}
	then, err := hasValue(f)
	if err != nil {
		return constraint{}, err
	}
	if effect == "excluded" {
		then = eitherAbsentOrZero(f)
	}
	keywords := tree.Object{{Name: "if", Value: when.keywords.JSON()}, {Name: "then", Value: then.keywords.JSON()}}
	return constraint{keywords, !when.admitsZero || then.admitsZero}, nil
}

// testOf translates the part of a rule's name after "required_" or "excluded_", with its parameter.
func testOf(test string, words []string, f *bind.Field, fields []bind.Field) (constraint, error) {
	comparesValues := test == "if" || test == "unless"
	step := 1
	if comparesValues {
		step = 2
	}
	if len(words) == 0 || len(words)%step != 0 {
		return constraint{}, errors.New("has an incomplete parameter")
	}
	var parts []constraint
	for named := range slices.Chunk(words, step) {
		other := siblingOf(f, named[0], fields)
		if other == nil {
			return constraint{}, fmt.Errorf("names %s, which is not a field of the same struct in JSON", named[0])
		}
		part, err := hasValue(other)
		if comparesValues {
			part, err = holds(other, named[1])
		}
		if err != nil {
			return constraint{}, err
		}
		parts = append(parts, part)
	}
	switch test {
	case "if", "with_all":
		return allOf(parts), nil
	case "with":
		return either(parts...), nil
	case "without":
		return allOf(parts).negated(), nil
	case "unless", "without_all":
		return either(parts...).negated(), nil
	}
	return constraint{}, errNoSchema
}

func allOf(parts []constraint) constraint {
	all := constraint{admitsZero: true}
	for _, part := range parts {
		all = all.and(part)
	}
	return all
}

// siblingOf returns the field of that Go name in the struct that declares f, or nil.
func siblingOf(f *bind.Field, name string, fields []bind.Field) *bind.Field {
	for i, other := range fields {
		if other.Name == name && slices.Equal(other.Index[:len(other.Index)-1], f.Index[:len(f.Index)-1]) {
			return &fields[i]
		}
	}
	return nil
}

// propertyIs describes an object whose property f meets c. It may be absent if c admits zero.
func propertyIs(f *bind.Field, c constraint) constraint {
	object := one("properties", tree.Object{{Name: f.Property, Value: c.keywords.JSON()}}.JSON(), c.admitsZero)
	if !c.admitsZero {
		object.keywords = object.keywords.Set("required", tree.List(tree.Quote(f.Property)))
	}
	return object
}

// valueOf describes the values that leave f other than zero or nil.
func valueOf(f *bind.Field) (constraint, error) {
	notNull := one("not", typed("null").JSON(), false)
	switch {
	case isNilable(f.Type):
		return notNull, nil
	case f.Quoted(), f.Type.Kind() == reflect.Struct && bind.Read(f.Type) != bind.Time:
		return noSchemaFor(f.Type)
	}
	c, err := notZero(f.Type)
	return c.and(notNull), err
}

func hasValue(f *bind.Field) (constraint, error) {
	c, err := valueOf(f)
	return propertyIs(f, c), err
}

// eitherAbsentOrZero is the opposite of hasValue, which must have taken f. A violation of it points at the property.
func eitherAbsentOrZero(f *bind.Field) constraint {
	c, _ := valueOf(f)
	return propertyIs(f, c.negated())
}

// holds describes an object whose field f has the value that a parameter spells.
func holds(f *bind.Field, word string) (constraint, error) {
	core := bind.Pointee(f.Type)
	if !isScalar(core) || f.Quoted() || word == "nil" || core.Kind() == reflect.Bool && word != "true" && word != "false" {
		return noSchemaFor(f.Type)
	}
	c, err := equalTo(word, core)
	if c.admitsZero = c.admitsZero && core == f.Type; c.admitsZero {
		c.keywords = orValue(c.keywords, []byte("null")) // Null leaves a zero too.
	}
	return propertyIs(f, c), err
}

func isPointer(f reflect.StructField) bool { return f.Type.Kind() == reflect.Pointer }

// requiredWithSiblings returns a subschema for a field that is promoted through an embedded
// pointer. The validator checks it only if the pointer is set, which any property of that struct does.
func requiredWithSiblings(f *bind.Field, fields []bind.Field) tree.Object {
	depth := len(f.Through)
	for !isPointer(f.Through[depth-1]) {
		depth--
	}
	var dependents tree.Object
	for _, other := range fields {
		if other.Property != f.Property && len(other.Index) > depth && slices.Equal(other.Index[:depth], f.Index[:depth]) {
			dependents = dependents.Set(other.Property, tree.List(tree.Quote(f.Property)))
		}
	}
	return tree.Object{{Name: "dependentRequired", Value: dependents.JSON()}}
}
