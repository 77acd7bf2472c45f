package conform

import (
	"cmp"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/toolcontract/toolcontract/internal/safetext"
)

// This file copies any Go value deeply, unexported fields included, into
// a form that can be compared with a later copy.

// StateCopy is a value as it once was.
type StateCopy struct {
	// label names this part within its parent, and index does where it is a list.
	label string
	index int

	kind  kind
	text  string
	count int64 // An integer's value, or a collection's length.
	parts []StateCopy
}

type kind uint8

const (
	scalar kind = iota
	integer
	record
	collection
)

// CopyState copies a value. Locks and functions are left out.
func CopyState(value any) StateCopy { return copier{}.copy(reflect.ValueOf(value)) }

// copier holds the references that lead to the value at hand.
type copier map[reference]bool

type reference struct {
	address uintptr
	t       reflect.Type
}

func (c copier) copy(v reflect.Value) StateCopy {
	switch v.Kind() {
	case reflect.Invalid:
		return StateCopy{text: "nil"}
	case reflect.Pointer, reflect.Map, reflect.Slice:
		at := reference{v.Pointer(), v.Type()}
		if c[at] {
			return StateCopy{text: "(cycle)"}
		}
		c[at] = true
		defer delete(c, at)
	}
	switch {
	case v.Kind() == reflect.Pointer, v.Kind() == reflect.Interface:
		return c.copy(v.Elem())
	case v.Kind() == reflect.Struct:
		return c.record(v)
	case v.Kind() == reflect.Map:
		return c.entries(v)
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		return StateCopy{text: string(v.Bytes())}
	case v.Kind() == reflect.Slice, v.Kind() == reflect.Array:
		list := StateCopy{kind: collection, count: int64(v.Len()), parts: make([]StateCopy, v.Len())}
		for i := range list.parts {
			list.parts[i] = c.copy(v.Index(i))
			list.parts[i].index = i
		}
		return list
	case v.Kind() == reflect.Chan:
		return StateCopy{kind: collection, count: int64(v.Len())}
	case v.Kind() == reflect.Func:
		return StateCopy{}
	case v.Kind() == reflect.String:
		return StateCopy{text: v.String()}
	case v.CanInt():
		return StateCopy{kind: integer, count: v.Int()}
	case v.CanUint():
		return StateCopy{kind: integer, count: int64(v.Uint())}
	}
	return StateCopy{text: fmt.Sprint(v)}
}

func (c copier) record(v reflect.Value) StateCopy {
	switch v.Type() {
	case reflect.TypeFor[sync.Mutex](), reflect.TypeFor[sync.RWMutex](), reflect.TypeFor[time.Location]():
		return StateCopy{}
	case reflect.TypeFor[time.Time]():
		if v.CanInterface() {
			return StateCopy{text: v.Interface().(time.Time).Format(time.RFC3339Nano)}
		}
	}
	r := StateCopy{kind: record, parts: make([]StateCopy, v.NumField())}
	for i := range r.parts {
		r.parts[i] = c.copy(v.Field(i))
		r.parts[i].label, r.parts[i].index = "."+v.Type().Field(i).Name, i
	}
	return r
}

func (c copier) entries(v reflect.Value) StateCopy {
	m := StateCopy{kind: collection, count: int64(v.Len()), parts: make([]StateCopy, 0, v.Len())}
	for key, value := range v.Seq2() {
		part := c.copy(value)
		part.label = "[" + c.copy(key).String() + "]"
		m.parts = append(m.parts, part)
	}
	slices.SortFunc(m.parts, keyOrder)
	return m
}

func keyOrder(a, b StateCopy) int {
	return cmp.Or(cmp.Compare(a.index, b.index), strings.Compare(a.label, b.label))
}

// String spells the value on one line.
func (c StateCopy) String() string {
	switch c.kind {
	case scalar:
		return strconv.Quote(c.text)
	case integer:
		return strconv.FormatInt(c.count, 10)
	}
	parts := make([]string, len(c.parts))
	for i, part := range c.parts {
		parts[i] = strings.TrimPrefix(part.label+":", ":") + part.String()
	}
	return "{" + strings.Join(parts, " ") + "}"
}

// difference is a part that is not the same in two copies. One side may be nil.
type difference struct {
	path          []*StateCopy
	before, after *StateCopy
}

// differences yields the parts that differ. A collection whose length changed
// comes after the changes inside it.
func differences(before, after StateCopy) iter.Seq[difference] {
	return func(yield func(difference) bool) { walk(make([]*StateCopy, 0, 16), &before, &after, yield) }
}

func walk(path []*StateCopy, before, after *StateCopy, yield func(difference) bool) bool {
	if before == nil || after == nil || before.kind != after.kind {
		return yield(difference{path, before, after})
	}
	for a, b := before.parts, after.parts; len(a)+len(b) > 0; {
		var x, y *StateCopy
		switch {
		case len(b) == 0 || len(a) > 0 && keyOrder(a[0], b[0]) < 0:
			x, a = &a[0], a[1:]
		case len(a) == 0 || keyOrder(a[0], b[0]) > 0:
			y, b = &b[0], b[1:]
		default:
			x, y, a, b = &a[0], &b[0], a[1:], b[1:]
		}
		if !walk(append(path, cmp.Or(x, y)), x, y, yield) {
			return false
		}
	}
	return before.text == after.text && before.count == after.count || yield(difference{path, before, after})
}

func (d difference) where() string {
	where := "state"
	for _, part := range d.path {
		where += cmp.Or(part.label, "["+strconv.Itoa(part.index)+"]")
	}
	return where
}

// Change describes the first difference between two copies. It is empty if there is none.
func Change(before, after StateCopy) string {
	show := func(c *StateCopy) string { return safetext.Cut(c.String(), 200) }
	for d := range differences(before, after) {
		where := safetext.Cut(d.where(), 200)
		switch {
		case d.before == nil:
			return fmt.Sprintf("%s was added: %s", where, show(d.after))
		case d.after == nil:
			return fmt.Sprintf("%s was removed", where)
		case d.before.kind == collection && d.after.kind == collection:
			return fmt.Sprintf("the length of %s went from %d to %d", where, d.before.count, d.after.count)
		}
		return fmt.Sprintf("%s went from %s to %s", where, show(d.before), show(d.after))
	}
	return ""
}

// Growth says by how much each integer and each collection's length has changed.
func Growth(before, after StateCopy) map[string]int64 {
	growth := map[string]int64{}
	for d := range differences(before, after) {
		if d.before != nil && d.after != nil && d.before.count != d.after.count {
			growth[d.where()] = d.after.count - d.before.count
		}
	}
	return growth
}
