package schema

import (
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
)

const invoiceSchema = `{"type":"object","additionalProperties":false,"required":["id","customer","currency","lines"],"properties":{
	"id":{"type":"string","format":"uuid"},
	"customer":{"type":"string","minLength":1,"maxLength":80},
	"currency":{"type":"string","enum":["EUR","USD","GBP"]},
	"due":{"type":"string","format":"date","default":"2030-01-01"},
	"lines":{"type":"array","minItems":1,"items":{"type":"object","additionalProperties":false,"required":["sku","quantity","price"],
		"properties":{"sku":{"type":"string"},"quantity":{"type":"integer","minimum":1},"price":{"type":"number","minimum":0}}}}}}`

type invoice struct {
	ID       string `json:"id"`
	Customer string `json:"customer"`
	Currency string `json:"currency"`
	Due      string `json:"due"`
	Lines    []struct {
		SKU      string  `json:"sku"`
		Quantity int     `json:"quantity"`
		Price    float64 `json:"price"`
	} `json:"lines"`
}

// invoiceOf returns an invoice of about that size, whose last line has that quantity.
func invoiceOf(size int, quantity string) []byte {
	const line = `{"sku":"SKU-1042","quantity":%s,"price":19.95}`
	lines := strings.Repeat(fmt.Sprintf(line, "3")+",", (size-170)/46) + fmt.Sprintf(line, quantity)
	return []byte(`{"id":"123e4567-e89b-12d3-a456-426614174000","customer":"Acme GmbH","currency":"EUR","due":"2030-06-30","lines":[` + lines + `]}`)
}

func TestTheUsualPathAllocatesNothing(t *testing.T) {
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("under the race detector sync.Pool drops what it is given")
	}
	mode := defaultMode()
	for schema, args := range map[string][]byte{
		invoiceSchema: invoiceOf(4200, "1"),
		shapes:        []byte(`{"n":7,"step":"caf\u00e9\n","\u006bind":"count"}`),
		withV(`{"uniqueItems":true,"items":{"enum":[1,2.5,{"a":[],"b":0}]}}`): []byte(`{"v":[1,2.5,{"b":0,"a":[]}]}`),
		withV(`{"pattern":"^\\d{4}","format":"date-time"}`):                   []byte(`{"v":"2030-06-30T12:00:00.5+02:00"}`),
		withV(`{"format":"email"}`):                                           []byte(`{"v":"a.b@example.com"}`),
		withV(`{"multipleOf":0.01}`):                                          []byte(`{"v":19.90}`),
		`{"allOf":[` + withV(`{}`) + `],"unevaluatedProperties":false}`:       []byte(`{"v":1}`),
	} {
		s := compile(t, schema)
		require.Zero(t, testing.AllocsPerRun(100, func() {
			value, _, err := s.Prepare(args, mode)
			if err != nil || &value[0] != &args[0] || s.Validate(args, &mode.Limits) != nil {
				t.Fatal(err)
			}
		}), schema)
	}
}

// BenchmarkPrepare sets each way through Prepare beside a plain decode of the
// same text. From 100 KB to 1 MB, time and memory should grow tenfold.
func BenchmarkPrepare(b *testing.B) {
	s, mode := compile(b, invoiceSchema), defaultMode()
	for _, size := range []int{227, 4200, 100_000, 1_000_000} {
		b.Run(fmt.Sprintf("%d/decode", size), func(b *testing.B) {
			args := invoiceOf(size, "1")
			b.ReportAllocs()
			for b.Loop() {
				if err := jsonv2.Unmarshal(args, new(invoice)); err != nil {
					b.Fatal(err)
				}
			}
		})
		for _, c := range []struct{ name, quantity string }{{"valid", "1"}, {"repaired", `"1"`}, {"refused", "0"}} {
			b.Run(fmt.Sprintf("%d/%s", size, c.name), func(b *testing.B) {
				args := invoiceOf(size, c.quantity)
				b.ReportAllocs()
				for b.Loop() {
					if _, _, err := s.Prepare(args, mode); (err != nil) != (c.name == "refused") {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

func BenchmarkCompile(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		compile(b, invoiceSchema)
	}
}
