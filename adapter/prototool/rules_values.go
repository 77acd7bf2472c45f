package prototool

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// readValueRules reads the rules for one type of value, such as an Int64Rules.
func (b *rulebook) readValueRules(owner, f protoreflect.FieldDescriptor, option protoreflect.Message) (rules []rule) {
	ruleType := ruleTypeOf(f)
	b.eachRule(owner, option, func(name string, v protoreflect.Value) bool {
		if isOn, isSwitch := v.Interface().(bool); isSwitch && !isOn && name != "const" {
			return true
		}
		if slices.Contains([]string{"gt", "gte", "lt", "lte"}, name) {
			return true // The bounds are read together, below.
		}
		r := valueRule(f, ruleType, name, v)
		if r.holds != nil {
			rules = append(rules, r)
		}
		return r.holds != nil
	})
	rules = append(rules, boundRules(option)...)
	if inner := wrappedField(f); inner != nil {
		for i, r := range rules {
			rules[i].holds = func(v protoreflect.Value) bool { return r.holds(v.Message().Get(inner)) }
		}
	}
	return rules
}

// valueRule returns the zero rule for one that it does not know.
func valueRule(f protoreflect.FieldDescriptor, ruleType, name string, operand protoreflect.Value) rule {
	switch {
	case ruleType == "field_mask":
		return maskRule(name, operand)
	case name == "const":
		return setRule(f, []protoreflect.Value{operand}, true)
	case name == "in" || name == "not_in":
		return setRule(f, itemsOf(operand), name == "in")
	case ruleType == "string":
		return stringRule(name, operand)
	case ruleType == "bytes":
		return bytesRule(name, operand)
	case name == "defined_only":
		return rule{text: "must be a value that has a name", holds: func(v protoreflect.Value) bool { return f.Enum().Values().ByNumber(v.Enum()) != nil }}
	case name == "finite":
		return rule{"must be finite", func(v protoreflect.Value) bool { return !math.IsInf(v.Float(), 0) && !isNaN(v) }, "{}"}
	case name == "lt_now":
		return rule{text: "must be in the past", holds: func(v protoreflect.Value) bool { return !timeOf(v).After(time.Now()) }}
	case name == "gt_now":
		return rule{text: "must be in the future", holds: func(v protoreflect.Value) bool { return !timeOf(v).Before(time.Now()) }}
	case name == "within":
		limit := timeOf(operand).Sub(time.Unix(0, 0))
		return rule{text: "must be within " + spell(operand) + " of now", holds: func(v protoreflect.Value) bool { return time.Since(timeOf(v)).Abs() <= limit }}
	}
	return rule{}
}

// setRule says that a value is among the members, or that it is not.
func setRule(f protoreflect.FieldDescriptor, members []protoreflect.Value, isAmong bool) rule {
	ruleType := ruleTypeOf(f)
	var spelt []string
	for _, member := range members {
		text := spell(member)
		if ruleType == "enum" {
			if named := f.Enum().Values().ByNumber(protoreflect.EnumNumber(member.Int())); named != nil { //nolint:gosec // It is an int32.
				text = string(named.Name())
			}
		}
		spelt = append(spelt, text)
	}
	list := strings.Join(spelt, ",")
	r := rule{text: "must be one of " + list, keywords: `{"enum":[` + list + `]}`}
	if !isAmong {
		r = rule{text: "must not be one of " + list, keywords: `{"not":` + r.keywords + `}`}
	}
	r.holds = func(v protoreflect.Value) bool {
		switch ruleType {
		case "enum":
			v = protoreflect.ValueOfInt32(int32(v.Enum()))
		case "any":
			v = get(v.Message(), "type_url")
		}
		return isAmong == slices.ContainsFunc(members, func(member protoreflect.Value) bool { return compare(v, member) == 0 })
	}
	// These types have several spellings of one value, so a schema cannot list them.
	if slices.Contains([]string{"any", "bytes", "duration", "timestamp", "float"}, ruleType) {
		r.keywords = ""
	}
	if ruleType == "any" {
		r.text += " in its @type"
	}
	return r
}

// boundRules reads gt, gte, lt and lte. An upper bound below the lower one means "outside that range".
func boundRules(option protoreflect.Message) (rules []rule) {
	var limits []protoreflect.Value
	for _, bound := range []struct {
		name           protoreflect.Name
		words, keyword string
		orders         []int
	}{
		{"gt", "greater than", "exclusiveMinimum", []int{1}},
		{"gte", "at least", "minimum", []int{0, 1}},
		{"lt", "less than", "exclusiveMaximum", []int{-1}},
		{"lte", "at most", "maximum", []int{-1, 0}},
	} {
		f := option.Descriptor().Fields().ByName(bound.name)
		if f == nil || !option.Has(f) {
			continue
		}
		limit := option.Get(f)
		r := rule{text: "must be " + bound.words + " " + spell(limit)}
		r.holds = func(v protoreflect.Value) bool { return !isNaN(v) && slices.Contains(bound.orders, compare(v, limit)) }
		if f.Message() == nil {
			r.keywords = fmt.Sprintf(`{%q:%s}`, bound.keyword, spell(limit))
		}
		rules = append(rules, r)
		limits = append(limits, limit)
	}
	if len(rules) < 2 || compare(limits[0], limits[1]) <= 0 {
		return rules
	}
	above, under := rules[0], rules[1]
	return []rule{{
		text:  above.text + " or " + strings.TrimPrefix(under.text, "must be "),
		holds: func(v protoreflect.Value) bool { return above.holds(v) || under.holds(v) },
	}}
}

// lengthRule reads a rule whose name begins with min, max or len. keyword is what follows
// "min" in JSON Schema's name for it, or "" if there is none.
func lengthRule(name string, limit uint64, unit, keyword string, length func(protoreflect.Value) int) rule {
	words, orders, keywords := "exactly", []int{0}, `{"min%[1]s":%[2]d,"max%[1]s":%[2]d}`
	if strings.HasPrefix(name, "min") {
		words, orders, keywords = "at least", []int{0, 1}, `{"min%s":%d}`
	} else if strings.HasPrefix(name, "max") {
		words, orders, keywords = "at most", []int{-1, 0}, `{"max%s":%d}`
	}
	r := rule{text: fmt.Sprintf("must have %s %d %s", words, limit, unit)}
	r.holds = func(v protoreflect.Value) bool {
		return slices.Contains(orders, cmp.Compare(uint64(length(v)), limit)) //nolint:gosec // A length is not negative.
	}
	if keyword != "" {
		r.keywords = fmt.Sprintf(keywords, keyword, limit)
	}
	return r
}

// maskRule reads a rule of a FieldMask. A listed path also stands for the paths below it.
func maskRule(name string, operand protoreflect.Value) rule {
	pathsOf := func(mask protoreflect.Value) []protoreflect.Value { return itemsOf(get(mask.Message(), "paths")) }
	if name == "const" {
		return rule{text: "must be " + spell(operand), holds: func(v protoreflect.Value) bool {
			return slices.EqualFunc(pathsOf(v), pathsOf(operand), protoreflect.Value.Equal)
		}}
	}
	if name != "in" && name != "not_in" {
		return rule{}
	}
	listed := itemsOf(operand)
	var spelt []string
	for _, path := range listed {
		spelt = append(spelt, camelCase(path.String()))
	}
	r := rule{text: "must name only " + strings.Join(spelt, ", ")}
	if name == "not_in" {
		r.text = "must not name " + strings.Join(spelt, ", ")
	}
	r.holds = func(v protoreflect.Value) bool {
		return !slices.ContainsFunc(pathsOf(v), func(path protoreflect.Value) bool {
			covers := func(parent protoreflect.Value) bool { return strings.HasPrefix(path.String()+".", parent.String()+".") }
			return slices.ContainsFunc(listed, covers) != (name == "in")
		})
	}
	return r
}

func isUnique(list protoreflect.Value) bool {
	items := itemsOf(list)
	slices.SortFunc(items, compare)
	return len(slices.CompactFunc(items, protoreflect.Value.Equal)) == list.List().Len()
}

// compare orders two scalars, durations or timestamps of one type.
func compare(a, b protoreflect.Value) int {
	switch a.Interface().(type) {
	case int32, int64:
		return cmp.Compare(a.Int(), b.Int())
	case uint32, uint64:
		return cmp.Compare(a.Uint(), b.Uint())
	case float32, float64:
		return cmp.Compare(a.Float(), b.Float())
	case protoreflect.EnumNumber:
		return cmp.Compare(a.Enum(), b.Enum())
	case []byte:
		return bytes.Compare(a.Bytes(), b.Bytes())
	case protoreflect.Message:
		return timeOf(a).Compare(timeOf(b))
	}
	return strings.Compare(a.String(), b.String())
}

func isNaN(v protoreflect.Value) bool {
	switch v.Interface().(type) {
	case float32, float64:
		return math.IsNaN(v.Float())
	}
	return false
}

// timeOf returns a Timestamp, or the time that lies a Duration after the epoch.
func timeOf(v protoreflect.Value) time.Time {
	return time.Unix(get(v.Message(), "seconds").Int(), get(v.Message(), "nanos").Int())
}

// spell returns a value as a request has it in JSON. For an infinity, that is not valid JSON.
func spell(v protoreflect.Value) string {
	var text []byte
	var err error
	if m, isMessage := v.Interface().(protoreflect.Message); isMessage {
		text, err = protojson.Marshal(m.Interface())
	} else {
		text, err = json.Marshal(v.Interface())
	}
	if err != nil {
		return v.String()
	}
	return string(text)
}
