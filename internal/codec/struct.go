package codec

import (
	"reflect"
	"strconv"
	"strings"

	"github.com/toolcontract/toolcontract/internal/gotype"
)

type structPlan struct {
	fields []fieldPlan
	byName map[string]int
}

type fieldPlan struct {
	*plan
	name  string
	index []int
	// nullIsAbsent is set for a type that has no null of its own.
	nullIsAbsent bool
}

func (pl planner) structReader(t reflect.Type) reader {
	s := &structPlan{byName: map[string]int{}}
	for i, f := range gotype.Fields(t) {
		form := gotype.Read(f.Type)
		field := fieldPlan{
			plan:         pl.plan(f.Type),
			name:         f.Property,
			index:        f.Index,
			nullIsAbsent: form != gotype.Raw && form != gotype.ThreeState && form != gotype.ByJSON,
		}
		switch {
		case !f.Settable():
			field.index, field.plan = nil, &plan{func(*decoder, reflect.Value) *fault { return unsupported(t) }}
		case f.Quoted():
			field.plan = &plan{quotedReader(f.Type)}
		}
		s.fields, s.byName[f.Property] = append(s.fields, field), i
	}
	return s.read
}

func (s *structPlan) read(d *decoder, v reflect.Value) *fault {
	if f := d.delimiter('{', "an object"); f != nil {
		return f
	}
	for next := 0; d.PeekKind() != '}'; {
		name, f := d.text()
		if f != nil {
			return f
		}
		// Properties mostly come in the order of the schema.
		if next >= len(s.fields) || s.fields[next].name != string(name) {
			var known bool
			if next, known = s.byName[string(name)]; !known {
				if f := s.skip(d, string(name)); f != nil {
					return f
				}
				continue
			}
		}
		field := &s.fields[next]
		next++
		target := field.in(v)
		if field.nullIsAbsent && d.skipNull() {
			continue
		}
		if f := field.read(d, target); f != nil {
			return f.under(field.name)
		}
	}
	return d.delimiter('}', "an object")
}

// skip passes over a property that the schema allows and the struct lacks.
func (s *structPlan) skip(d *decoder, name string) *fault {
	for i := range s.fields {
		if right := s.fields[i].name; strings.EqualFold(name, right) {
			return &fault{message: "is in the wrong case: the name is " + strconv.Quote(right), path: []string{name}}
		}
	}
	return failed(d.SkipValue())
}

// in returns the field of v, and makes the embedded structs on the way to it.
func (f *fieldPlan) in(v reflect.Value) reflect.Value {
	for _, i := range f.index {
		if v.Kind() == reflect.Pointer {
			if v.IsNil() {
				v.Set(reflect.New(v.Type().Elem()))
			}
			v = v.Elem()
		}
		v = v.Field(i)
	}
	return v
}
