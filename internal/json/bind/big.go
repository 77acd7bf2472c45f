package bind

import (
	"bytes"
	"fmt"
	"math/big"
	"reflect"

	"github.com/toolcontract/toolcontract/internal/json/scan"
)

// A number inside a string is out of reach of the limits on JSON numbers, and
// nine bytes such as "1e999999" make a big.Rat of 400 KB. So it has these.
const (
	maxNumberText = 1000
	// The exponents are those of the smallest float64.
	maxDecimalExponent = 324
	maxBinaryExponent  = 1074
)

// holdsBigNumber reports whether t is a big.Rat or a big.Float, or embeds one.
func holdsBigNumber(t reflect.Type) bool {
	methods := reflect.PointerTo(t)
	return methods.Implements(reflect.TypeFor[interface{ SetInt64(int64) *big.Rat }]()) ||
		methods.Implements(reflect.TypeFor[interface{ SetInt64(int64) *big.Float }]())
}

func readBigText(d *decoder, i int, v reflect.Value) *fault {
	if d.is(i, scan.String) {
		if f := oversized(d.String(i)); f != nil {
			return f
		}
		// Left alone it would round to 64 bits. No digit takes more than four.
		if float, ok := v.Addr().Interface().(*big.Float); ok {
			float.SetPrec(max(64, 4*uint(len(d.String(i)))))
		}
	}
	return readByText(d, i, v)
}

// oversized refuses a number, in any spelling that math/big takes, that would
// cost far more than its text. Whether it is a number at all is left open.
func oversized(text []byte) *fault {
	if len(text) > maxNumberText {
		return &fault{message: fmt.Sprintf("must be a number of at most %d characters", maxNumberText)}
	}
	at, limit := bytes.IndexAny(text, "pP"), maxBinaryExponent
	if at < 0 && !bytes.ContainsAny(text, "xX") { // In hexadecimal, e is a digit.
		at, limit = bytes.IndexAny(text, "eE"), maxDecimalExponent
	}
	if at < 0 {
		return nil
	}
	exponent := 0
	for _, c := range text[at+1:] {
		switch {
		case '0' <= c && c <= '9':
			if exponent = exponent*10 + int(c-'0'); exponent > limit {
				return &fault{message: fmt.Sprintf("must have an exponent from -%d to %d", limit, limit)}
			}
		case c != '+' && c != '-' && c != '_':
			return nil
		}
	}
	return nil
}
