package bind

import (
	"reflect"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// Field is a struct field that appears in JSON.
type Field struct {
	reflect.StructField // Index leads from the outermost struct.

	// Property is its name in JSON.
	Property string
	// Options are those of its json tag.
	Options []string
	// Through lists the embedded fields that promote it, outermost first.
	Through []reflect.StructField

	tagged bool // Property comes from the tag.
}

// Omits reports whether the field is left out when it is empty or zero.
func (f *Field) Omits() bool {
	return slices.Contains(f.Options, "omitempty") || slices.Contains(f.Options, "omitzero")
}

// Settable reports whether a decoder can reach the field. It cannot make an
// embedded struct of an unexported type, nor call the methods of one.
func (f *Field) Settable() bool {
	if !f.IsExported() && (f.Type.Kind() == reflect.Pointer || Read(f.Type) != ByKind) {
		return false
	}
	return !slices.ContainsFunc(f.Through, func(e reflect.StructField) bool { return !e.IsExported() && e.Type.Kind() == reflect.Pointer })
}

// Quoted reports whether the field has the option "string" and is of a type
// that it applies to.
func (f *Field) Quoted() bool {
	if !slices.Contains(f.Options, "string") {
		return false
	}
	t := unnamedPointee(f.Type)
	if form := Written(t); form != ByKind {
		return form == Number
	}
	return IsSigned(t) || IsUnsigned(t) || IsFloat(t) || t.Kind() == reflect.Bool || t.Kind() == reflect.String
}

// Fields returns the fields of a struct that appear in JSON, in their order there.
func Fields(t reflect.Type) []Field {
	fields, _ := Resolve(t)
	return fields
}

// Resolve is [Fields], and also returns the fields that are lost to a tie: of
// those with one name the shallowest wins, then the tagged one, and else none.
func Resolve(t reflect.Type) (fields, tied []Field) {
	known, ok := resolutions.Load(t)
	if !ok {
		fields, tied = resolve(t)
		known, _ = resolutions.LoadOrStore(t, resolution{fields, tied})
	}
	r := known.(resolution)
	return slices.Clone(r.fields), slices.Clone(r.tied)
}

// resolutions maps a struct type to its resolution. Building a tool asks for each several times.
var resolutions sync.Map

type resolution struct{ fields, tied []Field }

func resolve(t reflect.Type) (fields, tied []Field) {
	all := candidates(t, nil, nil)
	rank := func(f *Field) int {
		if f.tagged {
			return 2 * len(f.Index)
		}
		return 2*len(f.Index) + 1
	}
	type contest struct{ best, holders int }
	contests := make(map[string]contest, len(all))
	for i := range all {
		f := &all[i]
		switch c, ok := contests[f.Property]; {
		case !ok || rank(f) < c.best:
			contests[f.Property] = contest{rank(f), 1}
		case rank(f) == c.best:
			contests[f.Property] = contest{c.best, c.holders + 1}
		}
	}
	fields = all[:0]
	for _, f := range all {
		switch c := contests[f.Property]; {
		case rank(&f) != c.best:
		case c.holders == 1:
			fields = append(fields, f)
		default:
			tied = append(tied, f)
		}
	}
	return fields, tied
}

func candidates(t reflect.Type, through []reflect.StructField, outer []reflect.Type) (found []Field) {
	if slices.Contains(outer, t) { // It embeds itself, and the shallower fields win.
		return nil
	}
	found = make([]Field, 0, t.NumField())
	for sf := range t.Fields() {
		tag := sf.Tag.Get("json")
		embedsStruct := sf.Anonymous && unnamedPointee(sf.Type).Kind() == reflect.Struct
		if tag == "-" || !sf.IsExported() && !embedsStruct {
			continue
		}
		if len(through) > 0 {
			sf.Index = slices.Concat(through[len(through)-1].Index, sf.Index)
		}
		parts := strings.Split(tag, ",")
		f := Field{StructField: sf, Property: sf.Name, Options: parts[1:], Through: through, tagged: ValidName(parts[0])}
		if f.tagged {
			f.Property = parts[0]
		} else if embedsStruct {
			found = append(found, candidates(unnamedPointee(sf.Type), append(slices.Clip(through), sf), append(outer, t))...)
			continue
		}
		found = append(found, f)
	}
	return found
}

// ValidName reports whether encoding/json takes name from a tag.
func ValidName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("!#$%&()*+-./:;<=>?@[]^_{|}~ ", r)
	})
}

func unnamedPointee(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer && t.Name() == "" {
		return t.Elem()
	}
	return t
}
