package bind

import (
	"bytes"
	"reflect"
	"slices"
	"time"

	"github.com/toolcontract/toolcontract/internal/json/scan"
)

func readTime(d *decoder, i int, v reflect.Value) *fault {
	if !d.is(i, scan.String) {
		return mustBe(scan.String)
	}
	return storeTime(d.String(i), v)
}

func storeTime(text []byte, v reflect.Value) *fault {
	// RFC 3339 allows a small t and z, and package time does not.
	if t := v.Addr().Interface().(*time.Time); t.UnmarshalText(text) != nil && t.UnmarshalText(bytes.ToUpper(text)) != nil {
		return &fault{message: "must be an RFC 3339 time such as 2006-01-02T15:04:05Z, and not a leap second"}
	}
	return tooFine(text)
}

// readEmbeddedTime serves a struct whose UnmarshalJSON may be that of the time it
// embeds, which takes no escapes or small letters and drops digits.
func readEmbeddedTime(d *decoder, i int, v reflect.Value) *fault {
	value := d.Text(i)
	if d.is(i, scan.String) {
		if text := bytes.ToUpper(d.String(i)); new(time.Time).UnmarshalText(text) == nil {
			if f := tooFine(text); f != nil {
				return f
			}
			value = slices.Concat([]byte(`"`), text, []byte(`"`))
		}
	}
	// Through a nil pointer, the promoted method would panic.
	if f, _ := v.Type().FieldByName("Time"); f.Type.Kind() == reflect.Pointer && !d.is(i, scan.Null) {
		if pointer, err := v.FieldByIndexErr(f.Index); err == nil {
			pointer.Set(reflect.ValueOf(new(time.Time)))
		}
	}
	return storeByJSON(value, v)
}

func tooFine(text []byte) *fault {
	_, fraction, _ := bytes.Cut(text, []byte("."))
	digits := fraction[:len(fraction)-len(bytes.TrimLeft(fraction, "0123456789"))]
	if len(bytes.TrimRight(digits, "0")) > 9 {
		return &fault{message: "must not be finer than a nanosecond"}
	}
	return nil
}
