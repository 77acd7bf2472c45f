package bind

import (
	"reflect"
	"sync"

	"github.com/toolcontract/toolcontract/internal/json/scan"
)

// reader stores value i in v, which is addressable and zero.
type reader func(d *decoder, i int, v reflect.Value) *fault

// plan holds the reader of a type. A recursive type needs the plan before its reader exists.
type plan struct{ read reader }

var plans sync.Map // reflect.Type to *plan, complete ones only

func planFor(t reflect.Type) *plan {
	if known, ok := plans.Load(t); ok {
		return known.(*plan)
	}
	p := planner{}.plan(t)
	plans.Store(t, p)
	return p
}

// planner holds the plans that are made for one type.
type planner map[reflect.Type]*plan

func (pl planner) plan(t reflect.Type) *plan {
	p := pl[t]
	if p == nil {
		p = new(plan)
		pl[t] = p
		p.read = pl.reader(t)
	}
	return p
}

func (pl planner) reader(t reflect.Type) reader {
	switch Read(t) {
	case Raw:
		return readRaw
	case Number, BigInt:
		return numberReader(t)
	case Time:
		return readTime
	case ThreeState:
		return threeStateReader(pl.plan(Held(t)))
	case ByJSON:
		if EmbedsTime(t) {
			return readEmbeddedTime
		}
		return readByJSON
	case ByText:
		if holdsBigNumber(t) {
			return readBigText
		}
		return readByText
	case Bytes:
		return bytesReader(sliceReader(t, pl.plan(t.Elem())))
	}
	switch t.Kind() {
	case reflect.String:
		return readString
	case reflect.Bool:
		return readBool
	case reflect.Struct:
		return pl.structReader(t)
	case reflect.Slice:
		return sliceReader(t, pl.plan(t.Elem()))
	case reflect.Array:
		return arrayReader(pl.plan(t.Elem()))
	case reflect.Map:
		return mapReader(t, pl.plan(t.Elem()))
	case reflect.Pointer:
		if Pointee(t).Kind() != reflect.Pointer {
			return pointerReader(pl.plan(t.Elem()))
		}
	case reflect.Interface:
		if t.NumMethod() == 0 {
			return readAny
		}
	}
	if IsSigned(t) || IsUnsigned(t) || IsFloat(t) {
		return numberReader(t)
	}
	return func(*decoder, int, reflect.Value) *fault { return unsupported(t) }
}

func unsupported(t reflect.Type) *fault {
	return &fault{message: "cannot be stored in the Go type " + t.String()}
}

func pointerReader(elem *plan) reader {
	return func(d *decoder, i int, v reflect.Value) *fault {
		if d.is(i, scan.Null) {
			return nil
		}
		v.Set(reflect.New(v.Type().Elem()))
		return elem.read(d, i, v.Elem())
	}
}

func threeStateReader(held *plan) reader {
	return func(d *decoder, i int, v reflect.Value) *fault {
		state, value := OpenAny(v.Addr().Interface().(AnyCell))
		if d.is(i, scan.Null) {
			*state = Null
			return nil
		}
		*state = Present
		return held.read(d, i, reflect.ValueOf(value).Elem())
	}
}
