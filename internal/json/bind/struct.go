package bind

import (
	"reflect"
	"strconv"
	"strings"

	"github.com/toolcontract/toolcontract/internal/json/scan"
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
	for i, f := range Fields(t) {
		form := Read(f.Type)
		field := fieldPlan{
			plan:         pl.plan(f.Type),
			name:         f.Property,
			index:        f.Index,
			nullIsAbsent: form != Raw && form != ThreeState && form != ByJSON,
		}
		switch {
		case !f.Settable():
			field.index, field.plan = nil, &plan{func(*decoder, int, reflect.Value) *fault { return unsupported(t) }}
		case f.Quoted():
			field.plan = &plan{quotedReader(f.Type)}
		}
		s.fields, s.byName[f.Property] = append(s.fields, field), i
	}
	return s.read
}

func (s *structPlan) read(d *decoder, i int, v reflect.Value) *fault {
	if !d.is(i, scan.Object) {
		return mustBe(scan.Object)
	}
	next := 0 // Properties mostly come in the order of the schema.
	for _, at := range d.Children(i) {
		if name := d.String(at - 1); next >= len(s.fields) || s.fields[next].name != string(name) {
			var known bool
			if next, known = s.byName[string(name)]; !known {
				if f := s.wrongCase(string(name)); f != nil {
					return f
				}
				continue
			}
		}
		field := &s.fields[next]
		next++
		target := field.in(v)
		if field.nullIsAbsent && d.is(at, scan.Null) {
			continue
		}
		if f := field.read(d, at, target); f != nil {
			return f.under(field.name)
		}
	}
	return nil
}

// wrongCase keeps a misspelt field from being skipped like a property that the struct lacks.
func (s *structPlan) wrongCase(name string) *fault {
	for i := range s.fields {
		if right := s.fields[i].name; strings.EqualFold(name, right) {
			return &fault{message: "is in the wrong case: the name is " + strconv.Quote(right), path: []string{name}}
		}
	}
	return nil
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
