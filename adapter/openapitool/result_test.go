package openapitool_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/adapter/openapitool"
	"github.com/toolcontract/toolcontract/errors"
)

var listing = describing(giving(`{type: object, required: [total], additionalProperties: false, properties: {
	total: {type: integer}, pin: {writeOnly: true},
	data: {type: array, items: {anyOf: [{type: string}, {properties: {id: {type: string}, note: {type: string}}}]}}}}`), "")

func TestAnAnswerThatBreaksItsSchemaIsNotLost(t *testing.T) {
	r := newRig(t, listing, plain, nil)
	deep := strings.Repeat("[", 200) + strings.Repeat("]", 200)
	for answer, output := range map[string]string{
		`{"total":null,"data":7,"new":9007199254740993}`: `{"total":null,"data":7,"new":9007199254740993}`,
		`{"total":1,"total":2}`:                          `{"total":2}`,
		`{"total":1,"error":"a warning"}`:                `{"total":1,"error":"a warning"}`,
		`[]`:                                             `[]`,
		`OK`:                                             `"OK"`,
		` `:                                              `{}`,
		deep:                                             strconv.Quote(deep),
	} {
		r.answer = answer
		result := r.call("")
		require.NoError(t, result.Err, answer)
		require.Equal(t, output, string(result.Output))
	}
}

func TestAFailureUnderStatus200IsNoSuccess(t *testing.T) {
	r := newRig(t, listing, plain, nil)
	for _, r.answer = range []string{`{"ok":false}`, `{"error":{"code":1},"request":"r"}`, `<!DOCTYPE html><title>Sign in</title>`} {
		require.Equal(t, errors.KindUnknown, errors.KindOf(r.call("").Err), r.answer)
	}
}

func TestOutputSelectsWhatTheModelReads(t *testing.T) {
	r := newRig(t, listing, openapitool.Operation{Output: []string{"data.id"}}, nil)
	r.answer = `{"total":2,"data":["a",{"id":"b","note":"private"}]}`
	require.Equal(t, `{"data":["a",{"id":"b"}]}`, string(r.call("").Output))
	require.NotContains(t, string(r.definition.OutputSchema), "note")

	r.answer = `{"data":[{"note":"private"`
	cut := r.call("")
	require.NoError(t, cut.Err)
	require.NotContains(t, cut.Text(), "private")

	require.ErrorContains(t, refusal(listing, openapitool.Operation{Output: []string{"data.noet"}}, nil), `nearest is "data.note"`)
	require.ErrorContains(t, refusal(listing, openapitool.Operation{Output: []string{"pin"}}, nil), "no field")
}
