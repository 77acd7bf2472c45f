package schema

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/schema/check"
)

var seeds = flag.Uint64("seeds", 400, "how many schemas the seeded tests generate")

func plainValue(t testing.TB, doc []byte) any {
	t.Helper()
	v, err := jsonschema.UnmarshalJSON(bytes.NewReader(doc))
	require.NoError(t, err)
	return v
}

// bare compiles a schema with the validator alone.
func bare(t testing.TB, text string) *jsonschema.Schema {
	c := jsonschema.NewCompiler()
	c.AssertFormat()
	require.NoError(t, c.AddResource("schema:///", plainValue(t, []byte(text))))
	return c.MustCompile("schema:///")
}

// holds reports whether whole is part, but for members added to its objects.
func holds(whole, part any) bool {
	switch part := part.(type) {
	case map[string]any:
		members, ok := whole.(map[string]any)
		for name, v := range part {
			member, present := members[name]
			ok = ok && present && holds(member, v)
		}
		return ok
	case []any:
		items, ok := whole.([]any)
		ok = ok && len(items) == len(part)
		for i, v := range part {
			ok = ok && holds(items[i], v)
		}
		return ok
	case json.Number:
		n, ok := whole.(json.Number)
		if !ok || n == part {
			return ok
		}
		a, _ := new(big.Rat).SetString(string(n))
		b, _ := new(big.Rat).SetString(string(part))
		return b == nil || a.Cmp(b) == 0 // math/big cannot read 0e99999999999999999999.
	}
	return whole == part
}

// agree requires the checker, and Validate, to say of a document what the validator alone says.
func agree(t testing.TB, s *Schema, authority *jsonschema.Schema, doc []byte) (valid bool) {
	valid = authority.Validate(plainValue(t, doc)) == nil
	if verdict := verify(t, s, doc); verdict != check.Doubt {
		require.Equal(t, valid, verdict == check.Yes, "the checker: %s\n%s", s.JSON(), doc)
	}
	refusal := s.Validate(doc, &defaultMode().Limits)
	require.Equal(t, valid, refusal == nil, "%s\n%s\n%v", s.JSON(), doc, refusal)
	if !valid {
		require.NotEmpty(t, refusal.Violations, "%s\n%s", s.JSON(), doc)
		require.Equal(t, refusal, s.Validate(doc, &defaultMode().Limits), "%s\n%s", s.JSON(), doc)
	}
	return valid
}

// generated compiles the schema of a seed, or returns nil if that refers to itself in place.
func generated(t testing.TB, seed uint64) (generator, *Schema) {
	g := newGenerator(seed)
	s, err := Compile([]byte(g.root()), Limits{})
	if err != nil {
		require.ErrorContains(t, err, "refers back to itself")
	}
	return g, s
}

func TestCheckerAgreesWithTheValidatorOnGeneratedSchemas(t *testing.T) {
	verdicts, inOnePass := map[bool]int{}, map[bool]int{}
	for seed := range *seeds {
		if g, s := generated(t, seed); s != nil {
			authority := bare(t, string(s.JSON()))
			for range 30 {
				doc := []byte(g.document(3))
				verdicts[agree(t, s, authority, doc)]++
				inOnePass[streamed(s, doc)]++
			}
		}
	}
	t.Logf("%d invalid and %d valid documents, %d of them accepted in one pass", verdicts[false], verdicts[true], inOnePass[true])
	require.Greater(t, min(verdicts[true], verdicts[false], inOnePass[true]), int(*seeds)*2)
}

// Generated documents are nearly always JSON. These miss it, or the schema, by one byte.
func TestCheckerAgreesWithTheValidatorOneByteFromAnInvoice(t *testing.T) {
	s, authority, whole := compile(t, invoiceSchema), bare(t, invoiceSchema), invoiceOf(227, "10")
	for i := range whole {
		for _, edit := range []string{"", " ", "\n", `"`, `\`, ",", ":", "}", "]", "0", "9", "-", ".", "e", "a", "\xc3", "é"} {
			for skip := range 2 {
				doc := slices.Concat(whole[:i], []byte(edit), whole[i+skip:])
				if jsontext.Value(doc).IsValid() {
					agree(t, s, authority, doc)
				} else {
					require.Equal(t, check.No, verify(t, s, doc), "%s", doc)
				}
			}
		}
	}
}

func TestCheckerAgreesWithTheValidatorAtEveryBound(t *testing.T) {
	var numbers []string
	for _, n := range strings.Fields("0 0.0 0.5 1 1.0 1.25 1.5 2 999999999999999999 999999999999999999.5 9223372036854775807 9223372036854775808 18446744073709551617 1e30") {
		numbers = append(numbers, n, "-"+n)
	}
	for _, keyword := range []string{"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "const"} {
		for _, limit := range numbers {
			text := fmt.Sprintf(`{%q:%s}`, keyword, limit)
			s, authority := compile(t, text), bare(t, text)
			for _, n := range numbers {
				agree(t, s, authority, []byte(n))
			}
		}
	}
}

func TestCheckerTellsSimilarNamesApart(t *testing.T) {
	names := []string{``, `a`, `a\"`, `a\":1,\"b`, `a\\`, `b`, `abcdefg`, `abcdefgh`, `abcdefghi`, `abcdefghj`, `abcdefghij`}
	for _, name := range names {
		text := `{"properties":{"` + name + `":{"const":1}},"additionalProperties":{"const":2}}`
		s, authority := compile(t, text), bare(t, text)
		for _, sent := range names {
			agree(t, s, authority, []byte(`{"`+sent+`":1}        `))
			agree(t, s, authority, []byte(`{"`+sent+`":2}        `))
			require.Equal(t, check.No, verify(t, s, []byte(`{"`+sent+`":1,"`+sent+`":1}`)))
			require.Equal(t, check.No, verify(t, s, []byte(`{"`+sent+`":2,"`+sent+`":2}`)))
		}
		agree(t, s, authority, []byte(`{"a":1,"b":1}        `))
	}
}

// onlyMiscased reports whether each violation is at a key that the schema spells in
// another case, the one reason for which Prepare refuses valid arguments.
func onlyMiscased(s *Schema, violations []errors.Violation) bool {
	for _, v := range violations {
		key := jsontext.Pointer(v.Pointer).LastToken()
		var meant string
		_, err := fmt.Sscanf(v.Message, "is not a known property; did you mean %q?", &meant)
		if err != nil || meant == key || !strings.EqualFold(meant, key) || !bytes.Contains(s.JSON(), []byte(`"`+meant+`":`)) {
			return false
		}
	}
	return len(violations) > 0
}

// prepares requires what Prepare promises of any arguments, and returns its repairs.
func prepares(t testing.TB, s *Schema, args []byte) []Repair {
	mode := defaultMode()
	sent := bytes.Clone(args)
	valid := s.Validate(args, &mode.Limits) == nil && bytes.TrimSpace(args)[0] == '{'
	value, repairs, err := s.Prepare(args, mode)
	require.Equal(t, sent, args)
	if err != nil {
		require.True(t, !valid || onlyMiscased(s, err.Violations), "%s\n%s\n%v", s.JSON(), args, err)
		return nil
	}
	require.Nil(t, s.Validate(value, &mode.Limits), "%s\n%s\n%s", s.JSON(), args, value)
	if valid {
		require.True(t, holds(plainValue(t, value), plainValue(t, args)), "%s\n%s\n%s", s.JSON(), args, value)
		if !s.defaults && repairs == nil {
			require.Same(t, &args[0], &value[0])
		}
	}
	if mode.Strict = true; repairs == nil {
		strict, _, err := s.Prepare(args, mode)
		require.Nil(t, err)
		require.Equal(t, string(value), string(strict))
	}
	return repairs
}

func TestRepairNeverAltersValidArguments(t *testing.T) {
	repaired := 0
	for seed := range *seeds {
		if g, s := generated(t, seed); s != nil {
			for range 30 {
				repaired += min(len(prepares(t, s, []byte(g.object(3)))), 1)
			}
		}
	}
	t.Logf("%d calls were repaired", repaired)
	require.Greater(t, repaired, int(*seeds)/50)
}

// FuzzChecker varies the schema's text as well as the document's.
func FuzzChecker(f *testing.F) {
	for seed := range uint64(40) {
		g := newGenerator(seed)
		f.Add(g.root(), g.document(3))
	}
	f.Add(invoiceSchema, string(invoiceOf(227, "1")))
	f.Fuzz(func(t *testing.T, text, doc string) {
		s, err := Compile([]byte(text), Limits{})
		if err != nil {
			return
		}
		verify(t, s, []byte(doc))
		refusal := s.Validate([]byte(doc), &defaultMode().Limits)
		if refusal != nil && refusal.Message != "The document is not what the schema asks for." {
			return
		}
		// The validator alone cannot read every spelling of a number.
		require.Equal(t, refusal == nil, agree(t, s, s.Compiled(), []byte(canonical(t, []byte(doc)))))
	})
}

func FuzzPrepare(f *testing.F) {
	for seed := range uint64(40) {
		f.Add(seed, newGenerator(seed).object(3))
	}
	order := compile(f, orderSchema)
	f.Add(uint64(0), `"{\"lines\":\"[{\\\"sku\\\":\\\"a\\\",\\\"qty\\\":\\\"2.0\\\",\\\"note\\\":null}]\"}"`)
	f.Add(uint64(0), "{\"lines\":[{\"sku\":\"a\tb\",\"qty\":2e0}],\"rush\":\"true\"}")
	f.Add(uint64(141), `{"":[{}],"B":0}`)
	f.Fuzz(func(t *testing.T, seed uint64, args string) {
		prepares(t, order, []byte(args))
		if _, s := generated(t, seed); s != nil {
			prepares(t, s, []byte(args))
		}
	})
}
