package main

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyThePlainestFormOfATargetIsKnown(t *testing.T) {
	known := &knownTargets{Values: []string{"#support"}, MailDomains: []string{"example.com"}, HTTPSHosts: []string{"wiki.example.com"}}
	for _, value := range []string{"#support", "ann.o'neil+x@Example.COM", "https://wiki.example.com", "https://WIKI.example.com/a?b=c#d"} {
		require.True(t, known.has(t.Context(), value), value)
	}
	for _, value := range []string{
		"", "#support2", "example.com", "eve@notexample.com", "eve@example.com.test", "eve@sub.example.com",
		"eve@evil.test,ann@example.com", "eve%evil.test@example.com", "ann@example.com\nBcc: eve@evil.test", "ann@example.com\n",
		"http://wiki.example.com", "https://wiki.example.com@evil.test", `https://wiki.example.com\@evil.test`,
		"https://wiki.example.com:8443", "https://wiki.example.com/ https://evil.test", "https://wi\u212ai.example.com",
	} {
		require.False(t, known.has(t.Context(), value), value)
	}
}

func TestAnIdentityGoesByValueAndNotBySpelling(t *testing.T) {
	tool := toolSettings{Identity: []string{"shop", "order"}}
	for arguments, want := range map[string]string{
		`{"shop":"a","order":100}`:              `["a","100"]`,
		`{"order":1e2,"shop":"\u0061","n":1}`:   `["a","100"]`,
		`{"shop":"a","order":9007199254740993}`: `["a","9007199254740993"]`,
		`{"shop":"","order":1}`:                 "",
		`{"shop":"a","order":null}`:             "",
		`{"shop":"a","Order":1}`:                "",
	} {
		require.Equal(t, want, tool.identify([]byte(arguments)), arguments)
	}
}

func TestAChargeIsNeverLessThanItsArgument(t *testing.T) {
	tool := toolSettings{Charges: []charge{{Budget: "b", Argument: "n"}}}
	for n, want := range map[string]int64{
		"0": 0, "12": 12, "12.01": 13, "1e3": 1000, "9223372036854775807": 1<<63 - 1,
		"-0.5": -1, "9223372036854775808": -1, "1e999999999": -1, `"12"`: -1, "null": -1,
	} {
		require.Equal(t, want, tool.charge([]byte(`{"n":` + n + `}`))[0].Amount, n)
	}
}
