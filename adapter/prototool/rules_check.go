package prototool

import (
	"context"
	"slices"
	"strconv"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/toolcontract/toolcontract/errors"
)

// checkingRules returns a Check that enforces the rules and then runs own, which may be nil.
//
// The rules are held against the message, so they also apply under a schema of the user's. They are a Check and not
// part of decoding, since stored arguments must still reach Reconcile and Undo once a time in them is no longer in the future.
func checkingRules[In proto.Message](book *rulebook, own func(context.Context, In) error) func(context.Context, In) error {
	if len(book.fields) == 0 && len(book.groups) == 0 {
		return own
	}
	return func(ctx context.Context, in In) error {
		c := ruleChecker{book, errors.Validation(errors.CodeInvalidArguments, "The arguments break the service's rules.")}
		c.message(in.ProtoReflect(), nil)
		if c.refusal.Violations != nil {
			return c.refusal
		}
		if own == nil {
			return nil
		}
		return own(ctx, in)
	}
}

type ruleChecker struct {
	book    *rulebook
	refusal *errors.Error
}

func (c ruleChecker) refuse(path []string, text string) {
	addViolation(c.refusal, pointerOf(path), text)
}

func (c ruleChecker) message(m protoreflect.Message, path []string) {
	for _, group := range c.book.groups[m.Descriptor().FullName()] {
		set := slices.DeleteFunc(slices.Clone(group.fields), func(f protoreflect.FieldDescriptor) bool { return !m.Has(f) })
		if len(set) > 1 || len(set) == 0 && group.required {
			c.refuse(path, group.text())
		}
	}
	fields := m.Descriptor().Fields()
	for i := range fields.Len() {
		f := fields.Get(i)
		rules, hasRules := c.book.fields[f.FullName()]
		isRequestID := path == nil && f.Name() == requestIDName
		switch {
		case rules.ignored:
		case m.Has(f):
			c.field(f, m.Get(f), rules, append(path, f.JSONName()))
		case !hasRules || isRequestID || hasBehavior(f, behaviorOutputOnly): // The model may not be able to set it.
		case rules.required:
			c.refuse(append(path, f.JSONName()), "is required, and must not be empty or zero")
		case !f.HasPresence() && !rules.ignoresZero:
			c.field(f, m.Get(f), rules, append(path, f.JSONName()))
		}
	}
}

func (c ruleChecker) field(f protoreflect.FieldDescriptor, v protoreflect.Value, rules fieldRules, path []string) {
	switch {
	case f.IsMap():
		c.apply(rules, v, path, "")
		var keys []protoreflect.Value
		for key := range v.Map().Range {
			keys = append(keys, key.Value())
		}
		slices.SortFunc(keys, compare)
		for _, key := range keys {
			if !rules.ofKeys().skips(f.MapKey(), key) {
				c.apply(rules.ofKeys(), key, append(path, key.String()), "has a key that ")
			}
			c.value(f.MapValue(), v.Map().Get(key.MapKey()), rules.ofItems(), append(path, key.String()))
		}
	case f.IsList():
		c.apply(rules, v, path, "")
		for i, item := range itemsOf(v) {
			c.value(f, item, rules.ofItems(), append(path, strconv.Itoa(i)))
		}
	default:
		c.value(f, v, rules, path)
	}
}

func (c ruleChecker) value(f protoreflect.FieldDescriptor, v protoreflect.Value, rules fieldRules, path []string) {
	if rules.skips(f, v) {
		return
	}
	c.apply(rules, v, path, "")
	if f.Message() != nil {
		c.message(v.Message(), path)
	}
}

func (c ruleChecker) apply(rules fieldRules, v protoreflect.Value, path []string, subject string) {
	for _, r := range rules.rules {
		if !r.holds(v) {
			c.refuse(path, subject+r.text)
		}
	}
}

// skips reports whether one value of f's type is exempt from the rules.
func (r fieldRules) skips(f protoreflect.FieldDescriptor, v protoreflect.Value) bool {
	return r.ignored || r.ignoresZero && f.Message() == nil && v.Equal(zeroValue(f))
}

func (r fieldRules) allow(v protoreflect.Value) bool {
	return !slices.ContainsFunc(r.rules, func(r rule) bool { return !r.holds(v) })
}
