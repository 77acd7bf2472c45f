package bind

import (
	"fmt"
	"math"
	"math/big"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolcontract/toolcontract/internal/json/scan"
)

// IsNumber reports whether text is exactly one JSON number.
func IsNumber(text string) bool {
	value := jsontext.Value(text)
	return value.Kind() == '0' && strings.TrimSpace(text) == text && value.IsValid()
}

// store puts a valid JSON number in v.
type store func(number []byte, v reflect.Value) *fault

func storeFor(t reflect.Type) store {
	switch {
	case IsSigned(t):
		return storeSigned
	case IsUnsigned(t):
		return storeUnsigned
	case IsFloat(t):
		return storeFloat
	case Read(t) == BigInt:
		return storeBig
	}
	return func(number []byte, v reflect.Value) *fault {
		v.SetString(string(number))
		return nil
	}
}

func numberReader(t reflect.Type) reader {
	store := storeFor(t)
	return func(d *decoder, i int, v reflect.Value) *fault {
		if !d.is(i, scan.Number) {
			return mustBe(scan.Number)
		}
		return store(d.Text(i), v)
	}
}

func storeSigned(number []byte, v reflect.Value) *fault {
	n, err := strconv.ParseInt(string(number), 10, 64)
	if err != nil {
		n, err = strconv.ParseInt(wholeDigits(number), 10, 64)
	}
	if err != nil || v.OverflowInt(n) {
		most := int64(math.MaxInt64) >> (64 - v.Type().Bits())
		return &fault{message: fmt.Sprintf("must be an integer from %d to %d", -most-1, most)}
	}
	v.SetInt(n)
	return nil
}

func storeUnsigned(number []byte, v reflect.Value) *fault {
	n, err := strconv.ParseUint(string(number), 10, 64)
	if err != nil {
		n, err = strconv.ParseUint(wholeDigits(number), 10, 64)
	}
	if err != nil || v.OverflowUint(n) {
		return &fault{message: fmt.Sprintf("must be an integer from 0 to %d", uint64(math.MaxUint64)>>(64-v.Type().Bits()))}
	}
	v.SetUint(n)
	return nil
}

func storeBig(number []byte, v reflect.Value) *fault {
	if _, ok := v.Addr().Interface().(*big.Int).SetString(wholeDigits(number), 10); !ok {
		return &fault{message: "must be an integer"}
	}
	return nil
}

// storeFloat rounds a fraction, as whoever chose a float expects. It does not
// round to zero or infinity, nor turn a whole number that could be an id or an
// amount into another.
func storeFloat(number []byte, v reflect.Value) *fault {
	bits := v.Type().Bits()
	x, err := strconv.ParseFloat(string(number), bits)
	exactBelow := float64(1 << 53)
	if bits == 32 {
		exactBelow = 1 << 24
	}
	switch {
	case err != nil:
		return &fault{message: fmt.Sprintf("is too large for a %d-bit float", bits)}
	case x == 0 && wholeDigits(number) != "0":
		return &fault{message: fmt.Sprintf("is too close to zero for a %d-bit float", bits)}
	case math.Abs(x) >= exactBelow && math.Abs(x) <= 1<<64:
		whole, written := wholeDigits(number), strconv.FormatFloat(x, 'f', -1, bits)
		if whole != "" && whole != written && whole != strconv.FormatFloat(x, 'f', 0, bits) {
			return &fault{message: fmt.Sprintf("has more digits than a %d-bit float holds: the nearest is %s", bits, written)}
		}
	}
	v.SetFloat(x)
	return nil
}

// wholeDigits spells a valid JSON number as a plain integer. It returns "" for
// one that has a fraction or is beyond the range of float64.
func wholeDigits(number []byte) string {
	n := scan.ParseDecimal(number)
	if !n.IsInteger() || !n.InRange() {
		return ""
	}
	return string(n.AppendPlain(nil))
}
