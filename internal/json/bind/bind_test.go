package bind_test

import (
	"encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/internal/json/bind"
)

type line struct {
	Description string `json:"description"`
	Quantity    int    `json:"quantity"`
	Cents       int64  `json:"cents"`
}

type invoice struct {
	Vendor   string    `json:"vendor"`
	Currency string    `json:"currency"`
	Due      time.Time `json:"due"`
	Lines    []line    `json:"lines"`
	Note     *string   `json:"note,omitempty"`
}

var invoiceText = []byte(`{"vendor":"Acme GmbH","currency":"EUR","due":"2026-03-01T00:00:00Z","lines":[` +
	`{"description":"Paper, A4","quantity":10,"cents":499},{"description":"Toner","quantity":2,"cents":7900}]}`)

func TestIntegersAgreeWithExactArithmetic(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		text := fmt.Sprintf("%d.%0*de%d", int64(r.Uint64())>>r.IntN(64), r.IntN(4), r.IntN(3)*50, r.IntN(30)-8)
		exact, _ := new(big.Rat).SetString(text)

		var small int64
		require.Equal(t, exact.IsInt() && exact.Num().IsInt64(), bind.Decode([]byte(text), &small) == nil, text)
		var large big.Int
		require.Equal(t, exact.IsInt(), bind.Decode([]byte(text), &large) == nil, text)
		if exact.IsInt() {
			require.Equal(t, exact.Num().String(), large.String(), text)
		}
		if exact.IsInt() && exact.Num().IsInt64() {
			require.Equal(t, exact.Num().Int64(), small, text)
		}
	}
}

func TestExtremeExponentsAreRefused(t *testing.T) {
	for _, text := range []string{"1e999999999", "1e-999999999", "1e99999999999999999999", "1e-400"} {
		for _, v := range []any{new(int), new(uint), new(float64), new(big.Int)} {
			require.NotNil(t, bind.Decode([]byte(text), v), "%s into %T", text, v)
		}
	}
}

func TestANumberInAStringIsBounded(t *testing.T) {
	type amount struct{ big.Rat }
	type fields struct {
		Rat    *big.Rat
		Float  big.Float
		Amount amount
		Number json.Number `json:",string"`
	}
	for _, name := range []string{"Rat", "Float", "Amount", "Number"} {
		for _, text := range []string{"1e999999", "1E-325", "0x1e1p+9_999_999", "1e9_999", strings.Repeat("7", 1001)} {
			refusal := bind.Decode(fmt.Appendf(nil, `{%q:%q}`, name, text), new(fields))
			require.NotNil(t, refusal, "%.20s as %s", text, name)
			require.Equal(t, "/"+name, refusal.Violations[0].Pointer)
		}
	}
	var got fields
	require.Nil(t, bind.Decode([]byte(`{"Rat":"0x1e999","Float":"1.5e3","Amount":"1/3","Number":"5e-324"}`), &got))
	require.Equal(t, "125337 1500 1/3 5e-324", fmt.Sprint(got.Rat.RatString(), " ", &got.Float, " ", &got.Amount, " ", got.Number))
}

// FuzzDecode holds that whatever Decode takes survives being encoded and decoded again.
func FuzzDecode(f *testing.F) {
	type varied struct {
		invoice
		Any    any
		Keys   map[int8][2]float32
		Bytes  []byte
		Big    *big.Int
		Quoted *uint16 `json:",string"`
		Text   string  `json:",string"`
		Next   *varied
	}
	f.Add(invoiceText)
	f.Add([]byte(`{"Any":[1e3,{"a":null}],"Keys":{"-1":[0.1,2]},"Bytes":"aGk=","Big":1e30,"Quoted":"7","Text":"\"a\"","Next":{"Text":"\"\""}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second varied
		if bind.Decode(data, &first) != nil {
			return
		}
		text, err := bind.Encode(&first)
		require.NoError(t, err)
		require.Nil(t, bind.Decode(text, &second))
		again, err := bind.Encode(&second)
		require.NoError(t, err)
		require.Equal(t, string(text), string(again))
	})
}

func BenchmarkInvoice(b *testing.B) {
	var decoded invoice
	require.Nil(b, bind.Decode(invoiceText, &decoded))
	for _, c := range []struct {
		name string
		ok   func() bool
	}{
		{"decode/codec", func() bool { return bind.Decode(invoiceText, new(invoice)) == nil }},
		{"decode/std", func() bool { return json.Unmarshal(invoiceText, new(invoice)) == nil }},
		{"encode/codec", func() bool { _, err := bind.Encode(&decoded); return err == nil }},
		{"encode/std", func() bool { _, err := json.Marshal(&decoded); return err == nil }},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if !c.ok() {
					b.Fatal("failed")
				}
			}
		})
	}
}
