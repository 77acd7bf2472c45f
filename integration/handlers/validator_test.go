package handlers_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-playground/validator/v10"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/internal/json/bind"
	"github.com/toolcontract/toolcontract/internal/schema"
	"github.com/toolcontract/toolcontract/internal/schema/infer"
)

// judge gives the verdict of a tool's input on arguments, and the validator's under both tag names.
type judge func(arguments string) (ours, theirs bool)

var oracles = sync.OnceValues(func() (validate, binding *validator.Validate) {
	validate, binding = validator.New(), validator.New()
	binding.SetTagName("binding") // This is all that gin does.
	return validate, binding
})

func judgeOf(t *testing.T, in reflect.Type) judge {
	require.Empty(t, infer.Unenforced(in, infer.Options{}, false))
	text, err := infer.Schema(in, infer.Options{})
	require.NoError(t, err)
	compiled, err := schema.Compile(text, schema.Limits{})
	require.NoError(t, err)
	limits := schema.DefaultLimits()
	validate, binding := oracles()
	return func(arguments string) (bool, bool) {
		value := reflect.New(in).Interface()
		decoded := bind.Decode([]byte(arguments), value) == nil
		return decoded && compiled.Validate([]byte(arguments), &limits) == nil, decoded && validate.Struct(value) == nil && binding.Struct(value) == nil
	}
}

func field(name string, t reflect.Type, rules string) reflect.StructField {
	return reflect.StructField{Name: name, Type: t, Tag: reflect.StructTag(`json:"` + strings.ToLower(name) + `,omitempty" validate:` + strconv.Quote(rules))}
}

// verdicts judges a struct with the one property "v".
func verdicts(t *testing.T, v reflect.Type, rules string) judge {
	return judgeOf(t, reflect.StructOf([]reflect.StructField{field("V", v, rules)}))
}

type line struct {
	SKU string `json:"sku,omitempty" validate:"required"`
}

func TestRulesAgreeWithTheValidator(t *testing.T) {
	const id = "6ba7b810-9dad-41d1-80b4-00c04fd430c8"
	bounds := []string{"required", "min=1", "min=0", "max=2", "len=2", "gt=1", "gte=2", "lt=2", "lte=0", "eq=2", "lt=1|gt=2", "ne=2", "min=02"}
	bounds = slices.Clip(bounds)
	numbers, texts := strings.Fields("-500 -1 0 1 2 3 255"), strings.Fields(`"" "a" "2" "é😀" "abc" "ABC" "a,b"`)
	lists := strings.Fields(`[] [""] ["a"] ["a","a"] ["a","abc"] ["a","b","c"]`)
	checked, r := 0, rand.New(rand.NewPCG(19, 1))
	for _, c := range []struct {
		zero   any
		rules  []string
		last   []string
		values []string
	}{
		{0, append(bounds, "oneof=1 3", "noneof=1 3", "max=0x2", "ne=0", "numeric", "number", "port", "latitude", "longitude"), nil, numbers},
		{uint8(0), append(bounds, "max=300"), nil, numbers},
		{new(0), append(bounds, "oneof=1 3"), nil, numbers},
		{0.0, append(bounds, "gt=0.5"), nil, append(numbers, "0.5", "1.5")},
		{float32(0), []string{"required", "lt=1", "gt=0", "gt=0.1", "max=0.1"}, nil, strings.Fields("-1 0 -0.0 0.1 0.100000001e1 0.9999999 0.99999999 1 2")},
		{[]byte{}, append(bounds, "max=3", "min=4", "len=5"), nil, strings.Fields(`"" "YQ==" "YWI=" "YWJj" "YWJjZA==" "YWJjZGU=" "YWJjZGVm"`)},
		{uuid.Nil, []string{"required", "uuid", "uuid4", "uuid5"}, nil, []string{`"` + id + `"`, `"` + strings.ToUpper(id) + `"`}},
		{&uuid.Nil, []string{"required", "uuid4"}, nil, []string{`"` + id + `"`, `"` + uuid.Nil.String() + `"`}},
		{[]any{}, []string{"max=1"}, []string{"dive,required", "dive,omitempty"}, strings.Fields(`[] [null] [0] [""] [1,2]`)},
		{[]*string{}, []string{"unique"}, []string{"dive,omitnil,excludes=b", "dive,ne=a"}, strings.Fields(`[null] [null,null] ["a"] ["b"] ["c","c"]`)},
		{[]line{}, []string{"min=1"}, []string{"dive"}, strings.Fields(`[] [{"sku":"a"}]`)},
		{time.Second, []string{"required", "min=2ns", "lt=1s"}, nil, numbers},
		{false, []string{"required", "eq=true", "ne=true"}, nil, []string{"true", "false"}},
		{new(false), []string{"required"}, nil, []string{"true", "false"}},
		{"", append(bounds, "oneof=a 'abc' 2", "alpha", "number", "contains=0x2C", "startswith=a", "endswith=c", "excludes=b", "ascii", "ne=a",
			"oneofci=abc A", "eq_ignore_case=abc", "ne_ignore_case=a", "containsany=0x2Cé", "excludesall=b2", "containsrune=😀", "excludesrune=a",
			"startsnotwith=a", "endsnotwith=c", "lowercase", "uppercase", "eq=|len=3"), nil, texts},
		{new(""), append(bounds, "oneof=a abc", "alphanum"), nil, texts},
		{[]string{}, append(bounds, "unique"), []string{"dive,required", "dive,omitempty,len=3", "dive,oneof=a b"}, lists},
		{[]*int{}, []string{"max=2"}, []string{"dive,required", "dive,min=1", "dive,omitempty,oneof=1 2"}, strings.Fields("[] [null] [0] [1] [3]")},
		{[][]int{}, []string{"max=2"}, []string{"dive,min=1,dive,gt=0"}, strings.Fields("[] [[]] [[0]] [[1]]")},
		{map[string]int{}, bounds, []string{"dive,min=1", "dive,keys,len=1,endkeys,required"}, strings.Fields(`{} {"a":0} {"a":1} {"ab":1,"c":2}`)},
		{time.Time{}, []string{"required"}, nil, []string{`"0001-01-01T00:00:00Z"`, `"0001-01-01T00:00:00.0Z"`, `"2026-01-01T00:00:00Z"`}},
		{&line{}, []string{"required"}, nil, []string{`{"sku":"a"}`}},
	} {
		for range 100 {
			rules := []string{pick(r, "", "", "omitempty", "omitnil", "omitzero"), pick(r, c.rules...), pick(r, "", "", "", "", "omitempty"), pick(r, append(c.rules, "", "")...), pick(r, append(c.last, "")...)}
			tag := strings.Join(slices.DeleteFunc(rules, func(rule string) bool { return rule == "" }), ",")
			judge := verdicts(t, reflect.TypeOf(c.zero), tag)
			for _, value := range append(c.values, "") {
				arguments := `{"v":` + value + `}`
				if value == "" {
					arguments = "{}"
				}
				ours, theirs := judge(arguments)
				require.Equal(t, theirs, ours, "%T %q %s", c.zero, tag, arguments)
				checked++
			}
		}
	}
	t.Log(checked, "verdicts agree")
	ours, theirs := verdicts(t, reflect.TypeFor[line](), "")("{}")
	require.False(t, ours || theirs, "an absent struct has an empty field that is required")
}

type Card struct {
	Number string `json:"number,omitempty" validate:"required"`
	Name   string `json:"name,omitempty"`
}

func TestStructsAgreeWithTheValidator(t *testing.T) {
	type twoTags struct {
		V string `json:"v" validate:"omitempty,max=2" binding:"required"`
	}
	type quoted struct {
		V float64 `json:"v,string" validate:"required"`
	}
	type skipped struct {
		V line `json:"v,omitzero" validate:"-"`
		W line `json:"w,omitzero" binding:"-"`
	}
	type nullable struct {
		V int  `json:"v,omitempty" nullable:"true" validate:"omitnil,min=1"`
		W line `json:"w,omitzero" nullable:"true"`
	}
	type oneOfTwo struct {
		A string `json:"a" validate:"required_without=B"`
		B string `json:"b,omitempty"`
	}
	type outer struct {
		V oneOfTwo `json:"v,omitzero"`
	}
	for in, arguments := range map[reflect.Type]string{
		reflect.TypeFor[twoTags]():         `{} {"v":""} {"v":"a"} {"v":"abc"}`,
		reflect.TypeFor[quoted]():          `{} {"v":"0"} {"v":"0.0"} {"v":"-0e5"} {"v":"0.01"} {"v":"10"}`,
		reflect.TypeFor[skipped]():         `{} {"w":{}} {"w":{"sku":"a"}} {"v":{},"w":{"sku":"a"}}`,
		reflect.TypeFor[nullable]():        `{"v":null,"w":{"sku":"a"}} {"v":1,"w":null} {"v":1,"w":{"sku":"a"}}`,
		reflect.TypeFor[outer]():           `{} {"v":{}} {"v":{"b":"x"}}`,
		reflect.TypeFor[struct{ *Card }](): `{} {"name":"a"} {"number":""} {"number":"1"}`,
		reflect.TypeFor[struct{ Card }]():  `{} {"name":"a"} {"number":"1"}`,
	} {
		judge := judgeOf(t, in)
		for text := range strings.FieldsSeq(arguments) {
			ours, theirs := judge(text)
			require.Equal(t, theirs, ours, "%s %s", in, text)
		}
	}
}

func TestRulesBetweenFieldsAgreeWithTheValidator(t *testing.T) {
	tests := []string{"if=A x", "if=A x B 0", "if=A '' B 1", "unless=A x", "unless=A x B 1", "with=A", "with=A B", "with_all=A B", "without=A", "without=A B", "without_all=A B"}
	var objects []string
	for _, a := range []string{"", `"a":"",`, `"a":"x",`, `"a":"y",`} {
		for _, b := range []string{"", `"b":0,`, `"b":1,`} {
			for _, v := range []string{"", `"v":0,`, `"v":1,`, `"v":5,`} {
				objects = append(objects, "{"+strings.TrimSuffix(a+b+v, ",")+"}")
			}
		}
	}
	for _, test := range tests {
		for _, shape := range []string{"required_%s", "excluded_%s", "required_%s,omitempty,min=2", "omitempty,required_%s", "omitempty,excluded_%s"} {
			for _, number := range []reflect.Type{reflect.TypeFor[int](), reflect.TypeFor[*int]()} {
				rules := fmt.Sprintf(shape, test)
				judge := judgeOf(t, reflect.StructOf([]reflect.StructField{field("A", reflect.TypeFor[string](), ""), field("B", number, ""), field("V", number, rules)}))
				for _, arguments := range objects {
					ours, theirs := judge(arguments)
					require.Equal(t, theirs, ours, "%s %q %s", number, rules, arguments)
				}
			}
		}
	}
}

// Each good value is spoilt in many small ways. The rules in rarelyStricter
// may refuse a malformed value that the validator takes, and never the reverse.
func TestFormatsAgreeWithTheValidator(t *testing.T) {
	rarelyStricter := []string{"uri", "datetime=" + time.RFC3339}
	r := rand.New(rand.NewPCG(19, 2))
	const id = "6ba7b810-9dad-41d1-80b4-00c04fd430c8"
	version := func(n string) []string { return []string{id[:14] + n + id[15:]} }
	addresses := []string{"https://example.org/wiki/Köln?b=c#d", "HTTP://a.de", "https://u@example.org:8/a b", "http://[::1]:80"}
	good := map[string][]string{
		"email":    {"ann.lee+x@mail.example.org", "a@b.de", "jörg@köln.de", `"a b"@c.de`},
		"url":      append([]string{"mailto:a@b.de", "file:///a", "FILE://h/a", "x:/#a"}, addresses...),
		"http_url": addresses, "https_url": addresses[:1], "uri": append([]string{"/callback?a=b", "urn:a:b"}, addresses...),
		"uuid": {id}, "uuid_rfc4122": {id}, "uuid3": version("3"), "uuid4": {id}, "uuid5": version("5"), "uuid7": version("7"),
		"uuid3_rfc4122": version("3"), "uuid4_rfc4122": {id}, "uuid5_rfc4122": version("5"), "ulid": {"01ARZ3NDEKTSV4RRFFQ69G5FAV"},
		"ipv4": {"10.0.0.1", "::ffff:10.0.0.1", "::ffff:a:b"}, "ipv6": {"2001:db8::1", "::ffff:1", "64:ff9b::1.2.3.4"}, "ip": {"10.0.0.1", "::1"},
		"hostname": {"a-b.example"}, "hostname_rfc1123": {"1a.example"}, "fqdn": {"a.example.org."},
		"numeric": {"-1.5"}, "hexadecimal": {"0xfF"}, "e164": {"+15550100123"}, "printascii": {"a b~"}, "boolean": {"true", "F"},
		"base64": {"YWJj", "YQ==", "YWJjYWI="}, "base64url": {"YW-_", "YQ=="}, "jwt": {"a.b.c"}, "semver": {"1.2.3-rc.1+b5"}, "hexcolor": {"#a0F", "#00ff00"},
		"mongodb": {strings.Repeat("a", 24)}, "md5": {strings.Repeat("a", 32)}, "sha256": {strings.Repeat("a", 64)}, "sha512": {strings.Repeat("a", 128)},
		"latitude": {"-89.5", "90.0"}, "longitude": {"179.5", "+180"}, "lowercase": {"straße 1"}, "uppercase": {"STRAßE 1"},
		"alphaspace": {"a b"}, "alphanumspace": {"a 1"}, "alphaunicode": {"Köln"}, "alphanumunicode": {"Köln1"},
		"datetime=2006-01-02": {"2024-02-29"}, "datetime=2006-01": {"2024-02"}, "datetime=15:04": {"23:59"}, "datetime=15:04:05": {"09:00:59"},
		"datetime=2006-01-02T15:04:05Z07:00": {"2024-02-29T23:59:59Z", "2024-02-29T10:00:00.5+01:00"},
	}
	insertions := append(strings.Split("aZtzf069.-_@:/%+=#? \"\\\n[~öÖ😀", ""), "", "", "")
	for _, rule := range slices.Sorted(maps.Keys(good)) {
		judge := verdicts(t, reflect.TypeFor[string](), rule)
		judgeText := func(text string) (ours, theirs bool) {
			arguments, err := json.Marshal(map[string]string{"v": text})
			require.NoError(t, err)
			return judge(string(arguments))
		}
		for _, text := range good[rule] {
			ours, theirs := judgeText(text)
			require.True(t, ours && theirs, "%s %s", rule, text)
			for range 500 {
				runes := []rune(text)
				from := r.IntN(len(runes) + 1)
				to := min(from+pick(r, 0, 1, 1, 2, 5, 20), len(runes))
				changed := string(runes[:from]) + pick(r, insertions...) + string(runes[to:])
				ours, theirs := judgeText(changed)
				if ours || !slices.Contains(rarelyStricter, rule) {
					require.Equal(t, theirs, ours, "%s %q", rule, changed)
				}
			}
		}
	}
}
