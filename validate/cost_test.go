package validate_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/validate"
)

const (
	accepted = ""
	invalid  = "invalid_arguments"
	tooLarge = "too_large"
)

// filter is a recursive and/or filter that refers to itself by ref.
func filter(head, ref string) string {
	branch := func(op string) string {
		return `{"type":"object","properties":{"op":{"const":"` + op + `"},"args":{"type":"array","items":` + ref + `}},"required":["op","args"]}`
	}
	return `{` + head + `"oneOf":[` + branch("and") + "," + branch("or") + `,
		{"type":"object","properties":{"op":{"const":"eq"},"n":{"type":"integer"}},"required":["op","n"]}]}`
}

func nested(levels int, before, innermost, after string) string {
	return strings.Repeat(before, levels) + innermost + strings.Repeat(after, levels)
}

// chain has references that lead, by each of refs ways at each level, to an integer.
func chain(head, keyword string, levels, refs int) string {
	var defs strings.Builder
	for i := range levels {
		ref := fmt.Sprintf(`{"$ref":"#/$defs/d%d"}`, i+1)
		fmt.Fprintf(&defs, `"d%d":{%q:[%s]},`, i, keyword, list(refs, func(int) string { return ref }))
	}
	return fmt.Sprintf(`{%s"$ref":"#/$defs/d0","$defs":{%s"d%d":{"minimum":1,"required":["a"]}}}`, head, defs.String(), levels)
}

func list(n int, item func(int) string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = item(i)
	}
	return strings.Join(items, ",")
}

func signs(i int) string {
	return "[" + list(12, func(bit int) string { return fmt.Sprint(i>>bit&1*2 - 1) }) + "]"
}

type hostile struct{ name, schema, document, code string }

func hostileInputs() []hostile {
	const self, good, bad = `{"$ref":"#"}`, `{"op":"eq","n":1}`, `{"op":"eq","n":"x"}`
	opLast := func(leaf string) string { return nested(30, `{"args":[`, leaf, `],"op":"or"}`) }
	megabyte := `"` + strings.Repeat("a", 1<<20) + `"`
	return []hostile{
		{"vast exponent", `{"minimum":1}`, `1e999999999`, tooLarge},
		{"tiny exponent", `{"multipleOf":3}`, `1e-1000001`, tooLarge},
		{"zero with a vast exponent", `{"minimum":1}`, `0e99999999999999999999`, invalid},
		{"a million digits", `{"minimum":1}`, strings.Repeat("7", 1e6), tooLarge},
		{"a million brackets", `{}`, strings.Repeat("[", 1e6), tooLarge},
		{"filter, tag first", filter("", self), nested(30, `{"op":"and","args":[`, good, `]}`), accepted},
		{"filter, tag last", filter("", self), opLast(good), accepted},
		{"filter, invalid", filter("", self), opLast(bad), invalid},
		{"filter, no tags", filter("", self), nested(30, `{"args":[`, good, `]}`), invalid},
		{"filter, unevaluated", filter(`"unevaluatedProperties":false,`, self), opLast(good), accepted},
		{"filter, unevaluated, invalid", filter(`"unevaluatedProperties":false,`, self), opLast(bad), invalid},
		{"filter, dynamic", filter(`"$dynamicAnchor":"f",`, `{"$dynamicRef":"#f"}`), opLast(good), accepted},
		{"filter, large leaf", filter("", self), opLast(`{"op":"or","args":[` + strings.Repeat(good+",", 50_000) + bad + `]}`), invalid},
		{"untagged recursion", `{"anyOf":[{"items":{"$ref":"#"},"contains":false},{"items":{"$ref":"#"}}]}`, nested(100, "[", "", "]"), accepted},
		{"unique signs", `{"uniqueItems":true}`, "[" + list(4000, signs) + "]", accepted},
		{"repeated signs", `{"uniqueItems":true}`, "[" + list(4000, signs) + "," + signs(3999) + "]", invalid},
		{"doubling allOf", chain("", "allOf", 60, 2), `1`, accepted},
		{"doubling allOf, invalid", chain("", "allOf", 60, 2), `0`, invalid},
		{"doubling anyOf", chain("", "anyOf", 60, 2), `1`, accepted},
		{"doubling anyOf, invalid", chain("", "anyOf", 60, 2), `{}`, invalid},
		{"doubling under unevaluated", chain(`"unevaluatedProperties":true,`, "allOf", 60, 2), `{"a":1}`, tooLarge},
		{"spent under not", `{"not":` + chain(`"$id":"c","unevaluatedProperties":false,`, "allOf", 60, 2) + `}`, `{"a":1}`, tooLarge},
		{"a long chain", chain("", "allOf", 2000, 1), `1`, tooLarge},
		{"many branches for many items", `{"items":{"anyOf":[` + list(1000, func(i int) string { return fmt.Sprintf(`{"minimum":%d}`, 1000-i) }) + `]}}`,
			"[" + strings.Repeat("1,", 100_000) + "1]", tooLarge},
		{"500,000 wrong items", `{"items":{"type":"string"}}`, "[" + strings.Repeat("1,", 499_999) + "1]", invalid},
		{"500 arrays of wrong items", `{"items":{"items":false}}`, "[" + list(500, func(int) string { return "[" + strings.Repeat("1,", 999) + "1]" }) + "]", invalid},
		{"100,000 unknown keys", `{"additionalProperties":false}`, "{" + list(100_000, func(i int) string { return fmt.Sprintf(`"k%d":1`, i) }) + "}", invalid},
		{"50,000 wrong members", `{"additionalProperties":{"type":"string"}}`, "{" + list(50_000, func(i int) string { return fmt.Sprintf(`"k%d":1`, i) }) + "}", invalid},
		{"near misses of a long enum", `{"items":{"enum":[` + list(10_000, func(i int) string { return fmt.Sprintf(`"a-long-name-for-the-product-%05d"`, i) }) + `]}}`,
			"[" + list(20, func(i int) string { return fmt.Sprintf(`"a-long-name-for-the-produce-%05d"`, 9999-i) }) + "]", invalid},
		{"a key of a megabyte", `{"additionalProperties":{"items":false}}`, "{" + megabyte + ":[" + strings.Repeat("1,", 2000) + "1]}", invalid},
		{"a pattern fails on a megabyte", `{"pattern":"^a*b$"}`, megabyte, invalid},
		{"a large pattern on a megabyte", `{"pattern":"[a-z]{1000}[0-9]"}`, megabyte, tooLarge},
		{"lookahead on a megabyte", `{"pattern":"(?=a*[bc])"}`, megabyte, tooLarge},
		{"backtracking", `{"pattern":"^(?=a)(a+)+$"}`, explosive, tooLarge},
		{"backtracking under not", `{"not":{"pattern":"^(?=a)(a+)+$"}}`, explosive, tooLarge},
		{"backtracking in many items", `{"contains":{"pattern":"^(?=a)(a+)+$"}}`, "[" + list(1000, func(int) string { return `"aaaaaaaaaaaaaaaaaa!"` }) + "]", tooLarge},
	}
}

const explosive = `"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!"`

func TestHostileInputIsAnsweredOrRefusedBriefly(t *testing.T) {
	if testing.Short() {
		t.Skip("this takes one caller through many inputs")
	}
	for _, c := range hostileInputs() {
		t.Run(c.name, func(t *testing.T) {
			err := compile(t, c.schema, validate.WithLimits(validate.Limits{PatternTime: 20 * time.Millisecond})).Validate([]byte(c.document))
			require.Equal(t, c.code, errors.CodeOf(err), "%v", err)
			if err != nil {
				envelope, _ := json.Marshal(err)
				require.LessOrEqual(t, max(len(envelope), len(err.Error())), 4096)
			}
		})
	}
}

func BenchmarkHostileInput(b *testing.B) {
	for _, c := range hostileInputs() {
		b.Run(c.name, func(b *testing.B) {
			s, document := compile(b, c.schema), []byte(c.document)
			b.ReportAllocs()
			for b.Loop() {
				require.Equal(b, c.code, errors.CodeOf(s.Validate(document)))
			}
		})
	}
}

func TestWrongItemsAreListedInOrderAndTheRestCounted(t *testing.T) {
	refusal := refuse(t, `{"items":{"type":"string"}}`, "["+strings.Repeat("1,", 499_999)+"1]")
	require.Len(t, refusal.Violations, 20)
	require.Equal(t, "/19", refusal.Violations[19].Pointer)
	require.Equal(t, 499_980, refusal.Omitted)
}

func TestPatternTimeRunsOutInsideASynctestBubbleAndAfterIt(t *testing.T) {
	s := compile(t, `{"pattern":"^(?=a)(a+)+$"}`, validate.WithLimits(validate.Limits{PatternTime: 50 * time.Millisecond}))
	try := func(t *testing.T) {
		require.NoError(t, s.Validate([]byte(`"aaa"`)))
		require.Equal(t, tooLarge, errors.CodeOf(s.Validate([]byte(explosive))))
	}
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		try(t)
		require.Zero(t, time.Since(start))
	})
	try(t)
}

func TestEachLimitAdmitsItsOwnValueAndNoMore(t *testing.T) {
	for _, c := range []struct {
		limits       validate.Limits
		within, past string
	}{
		{validate.Limits{}, `"` + strings.Repeat("a", 4<<20-2) + `"`, `"` + strings.Repeat("a", 4<<20-1) + `"`},
		{validate.Limits{}, nested(128, "[", "", "]"), nested(129, "[", "", "]")},
		{validate.Limits{}, strings.Repeat("7", 128), strings.Repeat("7", 129)},
		{validate.Limits{}, "1.7976931348623157e308", "1.7976931348623159e308"},
		{validate.Limits{}, "-5e-324", "-2e-324"},
		{validate.Limits{DocumentBytes: 4}, "true", "false"},
		{validate.Limits{Depth: 1}, "[]", "[[]]"},
		{validate.Limits{Depth: 1 << 30}, nested(10_000, "[", "", "]"), nested(10_001, "[", "", "]")},
		{validate.Limits{NumberLength: 400}, strings.Repeat("1", 309), strings.Repeat("1", 310)},
	} {
		s := compile(t, `{"items":{"$ref":"#"}}`, validate.WithLimits(c.limits))
		require.NoError(t, s.Validate([]byte(c.within)))
		require.Equal(t, tooLarge, errors.CodeOf(s.Validate([]byte(c.past))))
	}
}

func TestWorkAndErrorSizeCanBeSet(t *testing.T) {
	schema := `{"items":{"anyOf":[` + list(100, func(i int) string { return fmt.Sprintf(`{"minimum":%d}`, 100-i) }) + `]}}`
	document := []byte("[" + strings.Repeat("1,", 5000) + "1]")
	require.NoError(t, compile(t, schema).Validate(document))
	require.Equal(t, tooLarge, errors.CodeOf(compile(t, schema, validate.WithLimits(validate.Limits{Work: 1})).Validate(document)))

	refusal := refuse(t, `{"items":false}`, string(document), validate.WithLimits(validate.Limits{Violations: 3}))
	require.Len(t, refusal.Violations, 3)
	refusal = refuse(t, `{"items":false}`, string(document), validate.WithLimits(validate.Limits{ErrorBytes: 600}))
	require.LessOrEqual(t, len(refusal.Error()), 600)
	require.Equal(t, 5001, len(refusal.Violations)+refusal.Omitted)
}
