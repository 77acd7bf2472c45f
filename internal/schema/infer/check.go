package infer

import (
	"reflect"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/json/bind"
	"github.com/toolcontract/toolcontract/internal/schema"
	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

// check holds the values of a tag against the rest of their field's schema and
// against its Go type. A default that failed either would leave a field optional
// and unfilled. Checks wait for the end, when $defs is complete.
type check struct {
	target
	schema tree.Object
	tag    string
	values [][]byte
}

func (b *builder) try(s tree.Object, to target, tag string, values ...[]byte) {
	b.checks = append(b.checks, check{to, slices.Clone(s), tag, values})
}

func (b *builder) run(c check) {
	var compiled *schema.Schema
	limits, _ := schema.Limits{SchemaBytes: maxBytes}.Resolve() // None is negative.
	if !c.plainlyFits() {
		var err error
		if compiled, err = schema.Compile(b.withDefs(c.schema), limits); err != nil {
			b.fault(c.where, "its schema does not compile: %w", err)
			return
		}
	}
	for _, value := range c.values {
		var err error
		if compiled != nil {
			if refusal := compiled.Validate(value, &limits); refusal != nil {
				err = reason(refusal)
			}
		}
		if err == nil && !b.Output {
			if c.quoted {
				err = decodes([]byte(tree.Unquote(value)), c.Type)
			} else {
				err = decodes(value, c.Type)
			}
		}
		if err != nil {
			b.fault(c.where, "the tag %s holds %s: %w", c.tag, value, err)
		}
	}
}

// plainlyFits spares the commonest checks a compilation. It may only accept.
func (c check) plainlyFits() bool {
	for _, m := range c.schema {
		if !isAnnotation(m.Name) && (len(c.values) == 0 || slices.ContainsFunc(c.values, func(v []byte) bool { return !plainlyMeets(v, m) })) {
			return false
		}
	}
	return true
}

func plainlyMeets(value []byte, keyword tree.Member) bool {
	switch keyword.Name {
	case "type":
		return typeOfValue(value) == tree.Unquote(keyword.Value)
	case "enum":
		allowed, _ := tree.Items(keyword.Value)
		return contains(allowed, value)
	case "minimum", "maximum":
		low, high := rational(keyword.Value), rational(value)
		if keyword.Name == "maximum" {
			low, high = high, low
		}
		return low != nil && high != nil && low.Cmp(high) <= 0
	}
	return false
}

// decodes says why a value of type t cannot be made from text.
func decodes(text []byte, t reflect.Type) error {
	return guard(func() error {
		if refusal := bind.Decode(text, reflect.New(t).Interface()); refusal != nil {
			return reason(refusal)
		}
		return nil
	})
}

func reason(refusal *errors.Error) error {
	if len(refusal.Violations) == 0 {
		return errors.New(refusal.Message)
	}
	v := refusal.Violations[0]
	return errors.New(strings.TrimSpace(v.Pointer + " " + v.Message))
}
