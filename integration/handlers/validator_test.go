package handlers_test

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-playground/validator/v10"
	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/internal/schema"
	"github.com/toolcontract/toolcontract/internal/schema/infer"
)

// verdicts returns a function that gives the schema's verdict on arguments, and the validator's.
func verdicts(t *testing.T, field reflect.Type, rules string) func(arguments string) (ours, theirs bool) {
	in := reflect.StructOf([]reflect.StructField{{Name: "V", Type: field, Tag: reflect.StructTag(`json:"v,omitempty" validate:` + strconv.Quote(rules))}})
	text, err := infer.Schema(in, infer.Options{ValidatorTags: true})
	require.NoError(t, err)
	compiled, err := schema.Compile(text, schema.Limits{})
	require.NoError(t, err)
	limits, oracle := schema.DefaultLimits(), validator.New()
	return func(arguments string) (bool, bool) {
		value := reflect.New(in).Interface()
		return compiled.Validate([]byte(arguments), &limits) == nil, json.Unmarshal([]byte(arguments), value) == nil && oracle.Struct(value) == nil
	}
}

type line struct {
	SKU string `json:"sku,omitempty" validate:"required"`
}

func TestRulesAgreeWithTheValidator(t *testing.T) {
	bounds := []string{"required", "min=1", "min=0", "max=2", "len=2", "gt=1", "gte=2", "lt=2", "lte=0", "eq=2", "lt=1|gt=2"}
	numbers, texts := strings.Fields("-500 -1 0 1 2 3 255"), strings.Fields(`"" "a" "2" "é😀" "abc" "ABC" "a,b"`)
	lists := strings.Fields(`[] [""] ["a"] ["a","a"] ["a","abc"] ["a","b","c"]`)
	checked, r := 0, rand.New(rand.NewPCG(19, 1))
	for _, c := range []struct {
		zero   any
		rules  []string
		last   []string
		values []string
	}{
		{0, append(bounds, "oneof=1 3", "ne=1", "ne=0"), nil, numbers},
		{uint8(0), append(bounds, "max=300"), nil, numbers},
		{new(0), append(bounds, "oneof=1 3"), nil, numbers},
		{0.0, append(bounds, "gt=0.5"), nil, append(numbers, "0.5", "1.5")},
		{time.Second, []string{"required", "min=2ns", "lt=1s"}, nil, numbers},
		{false, []string{"required", "eq=true", "ne=true"}, nil, []string{"true", "false"}},
		{new(false), []string{"required"}, nil, []string{"true", "false"}},
		{"", append(bounds, "oneof=a 'abc' 2", "alpha", "number", "contains=0x2C", "startswith=a", "endswith=c", "excludes=b", "ascii", "ne=a"), nil, texts},
		{new(""), append(bounds, "oneof=a abc", "alphanum"), nil, texts},
		{[]string{}, append(bounds, "unique"), []string{"dive,required", "dive,omitempty,len=3", "dive,oneof=a b"}, lists},
		{[]*int{}, []string{"max=2"}, []string{"dive,required", "dive,min=1", "dive,omitempty,oneof=1 2"}, strings.Fields("[] [null] [0] [1] [3]")},
		{[][]int{}, []string{"max=2"}, []string{"dive,min=1,dive,gt=0"}, strings.Fields("[] [[]] [[0]] [[1]]")},
		{map[string]int{}, bounds, []string{"dive,min=1", "dive,keys,len=1,endkeys,required"}, strings.Fields(`{} {"a":0} {"a":1} {"ab":1,"c":2}`)},
		{time.Time{}, []string{"required"}, nil, []string{`"0001-01-01T00:00:00Z"`, `"2026-01-01T00:00:00Z"`}},
		{&line{}, []string{"required"}, nil, []string{`{"sku":"a"}`}},
	} {
		for range 150 {
			rules := []string{pick(r, "", "", "omitempty", "omitnil", "omitzero"), pick(r, c.rules...), pick(r, append(c.rules, "", "")...), pick(r, append(c.last, "")...)}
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

// A format takes the ordinary values, and nothing that the validator refuses.
func TestFormatsAdmitNoMoreThanTheValidator(t *testing.T) {
	r := rand.New(rand.NewPCG(19, 2))
	const id = "6ba7b810-9dad-41d1-80b4-00c04fd430c8"
	for rule, good := range map[string][]string{
		"email": {"ann.lee+x@mail.example.org", "a@b.de"}, "url": {"https://example.org/a?b=c#d", "mailto:a@b.de", "http://[::1]:80"},
		"http_url": {"http://a.de", "https://u@example.org:8/a"}, "uri": {"https://example.org/a"}, "uuid": {id}, "uuid4": {id}, "uuid_rfc4122": {id},
		"ipv4": {"10.0.0.1"}, "ipv6": {"2001:db8::1"}, "ip": {"10.0.0.1", "::1"}, "hostname": {"a-b.example"}, "hostname_rfc1123": {"1a.example"},
		"numeric": {"-1.5"}, "hexadecimal": {"0xfF"}, "e164": {"+15550100123"}, "printascii": {"a b~"}, "base64": {"YWJj", "YQ==", "YWJjYWI="},
		"datetime=2006-01-02": {"2024-02-29"}, "datetime=2006-01-02T15:04:05Z07:00": {"2024-02-29T23:59:59Z", "2024-02-29T10:00:00.5+01:00"},
	} {
		judge := verdicts(t, reflect.TypeFor[string](), rule)
		for _, text := range good {
			ours, theirs := judge(`{"v":"` + text + `"}`)
			require.True(t, ours && theirs, "%s %s", rule, text)
			for range 2000 {
				from := r.IntN(len(text))
				to := min(from+pick(r, 0, 1, 1, 2, 5, 20), len(text))
				changed := text[:from] + pick(r, append(strings.Split("aZtz069.-_@:/%+=#? ", ""), "", "")...) + text[to:]
				ours, theirs := judge(`{"v":"` + changed + `"}`)
				require.False(t, ours && !theirs, "%s admits %q", rule, changed)
			}
		}
	}
}
