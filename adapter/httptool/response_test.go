package httptool_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
)

func TestASuccessIsDecodedByItsType(t *testing.T) {
	numbers, err := answer[map[string]any](t, 200, `{"n":9007199254740993}`)
	require.NoError(t, err)
	require.Equal(t, json.Number("9007199254740993"), numbers["n"])
	text, err := answer[string](t, 200, "plain")
	require.NoError(t, err)
	require.Equal(t, "plain", text)
	for _, body := range []string{"", "null", "<html>", `{"URI":1}`, `{} {}`} {
		_, err = answer[seen](t, 200, body)
		require.ErrorIs(t, err, errors.Unknown("invalid_response", ""), body)
	}
}

func TestNoContentSuitsAnOutputThatRequiresNothing(t *testing.T) {
	_, err := answer[struct{}](t, 204, "")
	require.NoError(t, err)
	_, err = answer[struct{ Note *string }](t, 204, "")
	require.NoError(t, err)
	pointer, err := answer[*seen](t, 204, "")
	require.NoError(t, err)
	require.Nil(t, pointer)
	_, err = answer[seen](t, 204, "")
	require.ErrorIs(t, err, errors.Unknown("invalid_response", ""))
}

func TestWhatAResponseLacksIsNotReadAsZero(t *testing.T) {
	type line struct{ Cents int }
	type receipt struct {
		ID       string `json:"id"`
		Lines    []line
		At       []time.Time          `json:",omitzero"`
		ByPayee  map[string]*line     `json:",omitempty"`
		Pair     [2]int               `json:",omitzero"`
		Fee      contract.Field[line] `json:",omitzero"`
		Note     *string
		Count    int    `required:"false"`
		Currency string `default:"EUR"`
		Internal string `jsonschema:"-"`
	}
	for body, fault := range map[string]string{
		`{"id":"p","Lines":[{"Cents":0}],"extra":1}`:                           "",
		`{"ID":"p","lines":null,"Count":null,"Fee":null,"ByPayee":{"a":null}}`: "",
		`{"error":"no such payment"}`:                                          `"id" is missing`,
		`{"id":null,"Lines":[]}`:                                               `in "id": null is no string`,
		`{"id":"p"}`:                                                           `"Lines" is missing`,
		`{"id":"p","Lines":[{}]}`:                                              `in "Lines": "Cents" is missing`,
		`{"id":"p","Lines":[],"At":[null]}`:                                    "null is no time.Time",
		`{"id":"p","Lines":[],"ByPayee":{"a":{}}}`:                             `"Cents" is missing`,
		`{"id":"p","Lines":[],"Fee":{}}`:                                       `"Cents" is missing`,
		`{"id":"p","Lines":[],"Pair":[1]}`:                                     "1 items are no [2]int",
	} {
		_, err := answer[receipt](t, 200, body)
		if fault == "" {
			require.NoError(t, err, body)
			continue
		}
		require.ErrorIs(t, err, errors.Unknown("invalid_response", ""), body)
		require.ErrorContains(t, errors.Unwrap(err), fault)
	}
}
