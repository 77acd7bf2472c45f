package handlers_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"reflect"
	"testing"

	"github.com/jackc/pgx/v5/pgtype"
	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// NullText is a sql.NullString that JSON can read.
type NullText struct{ sql.NullString }

func (n *NullText) UnmarshalText(text []byte) error { return n.Scan(string(text)) }

func TestDecimalsNullsAndDatesOfOtherPackagesAreRead(t *testing.T) {
	type order struct {
		Price json.Number    `json:"price"`
		Note  NullText       `json:"note,omitzero"`
		Total pgtype.Numeric `json:"total"`
		Due   pgtype.Date    `json:"due"`
		Day   string         `json:"day" format:"date"`
	}
	var got order
	tool := contract.MustNew(contract.Spec[order, bool]{Name: "take", Effect: sideeffect.ReadOnly,
		Handler: func(_ context.Context, in order) (bool, error) { got = in; return true, nil },
		Types: map[reflect.Type]json.RawMessage{
			reflect.TypeFor[pgtype.Numeric](): json.RawMessage(`{"type":"number"}`),
			reflect.TypeFor[pgtype.Date]():    json.RawMessage(`{"type":"string","format":"date"}`),
		},
	})
	require.NoError(t, harness(t, tool).Call("take", `{"price":0.10,"note":"n","total":19.99,"due":"2026-01-31","day":"2026-02-01"}`).Err)
	require.Equal(t, []any{"0.10", true, "1999", 31}, []any{got.Price.String(), got.Note.Valid, got.Total.Int.String(), got.Due.Time.Day()})
}
