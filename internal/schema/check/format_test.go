package check_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/internal/schema/check"
)

func validator(t *testing.T, name string) func(any) error {
	c := jsonschema.NewCompiler()
	c.AssertFormat()
	require.NoError(t, c.AddResource("schema:///", map[string]any{"format": name}))
	f := c.MustCompile("schema:///").Format
	require.NotNil(t, f, name)
	return check.TightenFormat(f).Validate
}

func TestEachExampleHasItsFormat(t *testing.T) {
	for name := range strings.FieldsSeq(`date time date-time duration period email hostname ipv4 ipv6 uri iri uri-reference
		iri-reference uri-template uuid json-pointer relative-json-pointer regex semver`) {
		require.NotEmpty(t, check.FormatExample(name), name)
		require.NoError(t, validator(t, name)(check.FormatExample(name)), name)
	}
}

func TestAQuickTestAcceptsNothingThatTheValidatorRefuses(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, c := range [][2]string{
		{"uuid", check.FormatExample("uuid")},
		{"date", "2023-02-28"},
		{"date", "2024-10-31"},
		{"time", "23:59:59.5+23:59"},
		{"date-time", "2023-12-31T20:00:00Z"},
		{"email", strings.Repeat("a", 60) + ".b+c@a-b.example"},
		{"hostname", strings.Repeat("a", 61) + ".b"},
		{"uri", "https://a.example/b?c=d:1"},
	} {
		usual, valid := check.UsualFormat(c[0]), validator(t, c[0])
		require.True(t, usual([]byte(c[1])), c[1])
		for range 20_000 {
			s := c[1]
			for range 1 + random.IntN(2) {
				const alphabet = "0123456789afgGTZ.-+:@_/%[ \x10\xc3"
				at, with := random.IntN(len(s)), random.IntN(len(alphabet))
				s = s[:at] + alphabet[with:with+random.IntN(2)] + s[at+random.IntN(2):]
			}
			if usual([]byte(s)) {
				require.NoError(t, valid(s), "%s: %q", c[0], s)
			}
		}
	}
}
