package infer

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/toolcontract/toolcontract/internal/json/bind"
)

// Unenforced finds the validator rules in an input type that its schema cannot
// carry, so that none is ignored in silence. isGiven says that the schema is not inferred.
func Unenforced(root reflect.Type, o Options, isGiven bool) []error {
	if o.IgnoreValidatorTags {
		return nil
	}
	r := reach{builder: &builder{Options: o}, visited: map[reached]bool{}}
	start := reached{Type: root}
	if isGiven {
		start.obstacle = "with an InputSchema: leave that out, so that the schema is inferred; or set IgnoreValidatorTags, and state the rules in the schema"
	}
	r.visit(start, shortName(bind.Pointee(root)))
	return r.found
}

// reached is a type, with what is known from the way that led to it.
type reached struct {
	reflect.Type
	skipped tagSet
	// obstacle says why rules cannot be enforced here, and what to do. It is empty if they can.
	obstacle string
}

type reach struct {
	builder *builder
	visited map[reached]bool
	found   []error
}

func (r *reach) report(where, rule, obstacle string) {
	r.found = append(r.found, fmt.Errorf("%s: the rule %q cannot be enforced %s", where, rule, obstacle))
}

func (r *reach) visit(t reached, where string) {
	if r.visited[t] || !slices.Contains([]reflect.Kind{reflect.Struct, reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map}, t.Kind()) {
		return
	}
	r.visited[t] = true
	if t.obstacle == "" {
		t.obstacle = r.obstacleIn(t.Type)
	}
	switch {
	case bind.IsThreeState(t.Type):
		r.visit(reached{bind.Held(t.Type), t.skipped, t.obstacle}, where)
	case t.Kind() == reflect.Struct:
		r.visitFields(t, bind.Fields(t.Type), nil, where)
	default:
		r.visit(reached{t.Elem(), t.skipped, t.obstacle}, where)
	}
}

// obstacleIn says why the rules inside t do not reach its schema, or returns "".
func (r *reach) obstacleIn(t reflect.Type) string {
	if _, isSupplied := r.builder.supplied(t, ""); isSupplied || listsItsValues(t) {
		return fmt.Sprintf("since %s has a schema of its own: state the rule there and remove it from the tag; or %s", t, keepInCheck)
	}
	if form := bind.Read(t); t.Kind() != reflect.Pointer && form != bind.ByKind && form != bind.ThreeState {
		return fmt.Sprintf("since %s decodes itself, and may change what was sent: %s", t, keepInCheck)
	}
	return ""
}

// visitFields goes through a struct, which is embedded at that index in one that has those properties.
func (r *reach) visitFields(t reached, properties []bind.Field, index []int, where string) {
	for f := range t.Fields() {
		if !f.IsExported() && !f.Anonymous {
			continue
		}
		at, path := where+"."+f.Name, slices.Concat(index, f.Index)
		inner := reached{f.Type, t.skipped.skipping(f), t.obstacle}
		i := slices.IndexFunc(properties, func(p bind.Field) bool {
			return len(p.Index) >= len(path) && slices.Equal(p.Index[:len(path)], path)
		})
		isHidden := i < 0 || r.builder.tags(f.Tag, at).hidden
		isEmbedded := !isHidden && len(properties[i].Index) > len(path)
		rule := firstRule(t.skipped.ruleLists(f))
		switch {
		case rule != "" && t.obstacle != "":
			r.report(at, rule, t.obstacle)
		case isHidden && t.obstacle == "":
			if t.skipped.refusesAbsent(f) { // Otherwise the zero that it keeps is valid.
				r.found = append(r.found, fmt.Errorf("%s: it is not in the JSON, so it stays zero, which the rule %q or one inside it refuses: %s", at, rule, keepInCheck))
			}
			continue
		case isEmbedded:
			r.checkEmbedded(f, t.skipped, at)
		}
		if isEmbedded {
			inner.Type = bind.Pointee(f.Type)
			r.visitFields(inner, properties, path, at)
		} else {
			r.visit(inner, at)
		}
	}
}

// checkEmbedded reports the rules of an embedded struct itself, but for those that change nothing.
func (r *reach) checkEmbedded(f reflect.StructField, skipped tagSet, where string) {
	for _, rule := range slices.Concat(skipped.ruleLists(f)...) {
		if !isOmit(rule) && (rule != "required" || isPointer(f)) {
			r.report(where, rule, "on an embedded struct, which has no property of its own: embed it by value, or give it a JSON name; or "+keepInCheck)
		}
	}
}

// firstRule returns the first rule that can refuse a value, or "".
func firstRule(lists [][]string) string {
	for _, rule := range slices.Concat(lists...) {
		if !isOmit(rule) && rule != "dive" {
			return rule
		}
	}
	return ""
}
