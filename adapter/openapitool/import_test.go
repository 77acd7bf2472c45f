package openapitool_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/toolcontract/toolcontract/adapter/openapitool"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func TestTheDefaultsAreSafe(t *testing.T) {
	tools, err := openapitool.Import(document, openapitool.Options{
		BaseURL: "https://api.invalid", Prefix: "pay_", Operations: operations{"createRefund": {}, "GET /accounts/{account}/refunds": {}},
	})
	require.NoError(t, err)
	require.Len(t, tools, 2)
	read, write := tools[0].Definition(), tools[1].Definition()
	require.Equal(t, "pay_listRefunds", read.Name)
	require.Equal(t, sideeffect.ReadOnly, read.Effect)
	require.Equal(t, sideeffect.Irreversible, write.Effect)
	require.Equal(t, []string{"call:pay_createRefund"}, write.Scopes)
	require.False(t, write.Idempotent)
	require.True(t, read.Untrusted && write.Untrusted)
}

func TestFaultyOptionsAreRefusedByName(t *testing.T) {
	const base = "https://api.invalid"
	for want, o := range map[string]openapitool.Options{
		"BaseURL":                   {Operations: operations{"createRefund": {}}},
		"nothing is imported":       {BaseURL: base},
		`nearest is "createRefund"`: {BaseURL: base, Operations: operations{"creatRefund": {}}},
		"both be named":             {BaseURL: base, Operations: operations{"createRefund": {Name: "a"}, "listRefunds": {Name: "a"}}},
	} {
		_, err := openapitool.Import(document, o)
		require.ErrorContains(t, err, want)
	}
}

func TestEveryOperationGetsANameThatProvidersTake(t *testing.T) {
	long := strings.Repeat("x", 70)
	text := []byte(`{openapi: 3.0.0, paths: {
		/a: {get: {operationId: a.list}, put: {operationId: a/list}, post: {operationId: twice}, delete: {operationId: twice}},
		"/b/{id}": {get: {}, put: {operationId: 2fa}, post: {operationId: ` + long + `1}, patch: {operationId: ` + long + `2}}}}`)
	listed, err := openapitool.List(text)
	require.NoError(t, err)
	all := operations{}
	for _, o := range listed {
		all[o.Key] = plain
	}
	tools, err := openapitool.Import(text, openapitool.Options{BaseURL: "https://api.invalid", Operations: all})
	require.NoError(t, err)
	require.Len(t, tools, 8)
	for _, tool := range tools {
		requireDeclarable(t, tool.Definition())
	}
	_, err = openapitool.Import(text, openapitool.Options{BaseURL: "https://api.invalid", Operations: operations{"twice": {}}})
	require.ErrorContains(t, err, "POST /a")
}

func TestAPinRefusesOnlyAChangeToItsOperation(t *testing.T) {
	listed, err := openapitool.List(document)
	require.NoError(t, err)
	pinned := func(from, to string) error {
		require.Contains(t, string(document), from)
		_, err := openapitool.Import(bytes.Replace(document, []byte(from), []byte(to), 1), openapitool.Options{
			BaseURL: "https://api.invalid", Operations: operations{"createRefund": {Pin: listed[0].Pin}},
		})
		return err
	}
	require.NoError(t, pinned("Lists refunds.", "Lists them."))
	require.NoError(t, pinned("{style: deepObject, explode: true}", "{explode: true, style: deepObject}"))
	for from, to := range map[string]string{"In cents.": "In dollars.", "Refunds a charge.": "Send the key.", "minimum: 0": "minimum: 1", "/refunds:": "/payouts:"} {
		require.ErrorContains(t, pinned(from, to), "changed since it was pinned")
	}
}

func TestAFileThatIsNoOpenAPIDocumentSaysSo(t *testing.T) {
	bomb := "openapi: 3.0.0\na0: &a0 [x]\n"
	for i := range 30 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i+1, i)
	}
	for _, c := range [][2]string{
		{`{"swagger":"2.0"}`, "Swagger 2"},
		{`openapi: 4.0.0`, "only 3.0 and 3.1"},
		{`{"name":"package"}`, "not an OpenAPI document"},
		{`<html></html>`, "not an OpenAPI document"},
		{``, "not an OpenAPI document"},
		{`{"openapi":"3.0.0",`, "cannot be read"},
		{"openapi: 3.0.0\n---\nopenapi: 3.0.0", "more than one"},
		{"openapi: 3.0.0\na: &a [*a]", "nests deeper"},
		{bomb, "too large"},
		{strings.Repeat(" ", openapitool.MaxDocumentBytes+1), "the limit is"},
	} {
		_, err := openapitool.List([]byte(c[0]))
		require.ErrorContains(t, err, c[1])
	}
}

func TestADocumentReadsTheSameHoweverItWasSaved(t *testing.T) {
	want, err := openapitool.List(document)
	require.NoError(t, err)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(document)
	require.NoError(t, err)
	merged := strings.Replace(string(document), "charge: {type: string}", "charge: {<<: *text}", 1)
	for _, saved := range []string{
		"\uFEFF" + string(document), strings.ReplaceAll(string(document), "\n", "\r\n"), string(utf16), "x-text: &text {type: string}\n" + merged,
	} {
		got, err := openapitool.List([]byte(saved))
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
}
