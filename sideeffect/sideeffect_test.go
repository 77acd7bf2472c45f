package sideeffect_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/sideeffect"
)

func TestClassesAndLevelsRoundTripByName(t *testing.T) {
	const text = `{"Classes":["read_only","reversible","irreversible"],"Levels":["none","confirmation","approval"]}`
	var all struct {
		Classes []sideeffect.Class
		Levels  []sideeffect.Consent
	}
	require.NoError(t, json.Unmarshal([]byte(text), &all))
	require.Equal(t, []sideeffect.Class{sideeffect.ReadOnly, sideeffect.Reversible, sideeffect.Irreversible}, all.Classes)
	require.Equal(t, []sideeffect.Consent{sideeffect.NoConsent, sideeffect.Confirmation, sideeffect.Approval}, all.Levels)
	written, err := json.Marshal(all)
	require.NoError(t, err)
	require.JSONEq(t, text, string(written))
	require.ErrorContains(t, json.Unmarshal([]byte(`{"Classes":["harmless"]}`), &all), `"harmless"`)
}

func TestZeroValuesAreInvalidAndGetTheStrictestControls(t *testing.T) {
	require.False(t, sideeffect.Class(0).Valid())
	require.False(t, sideeffect.Consent(0).Valid())
	policy := sideeffect.DefaultPolicy()
	require.NoError(t, policy.Validate())
	require.Equal(t, policy.Irreversible, policy.For(0))
	policy.Reversible = sideeffect.Controls{}
	require.ErrorContains(t, policy.Validate(), "policy's reversible controls")
}

func ExampleDefaultPolicy() {
	policy := sideeffect.DefaultPolicy()
	policy.Reversible.Consent = sideeffect.Confirmation

	for _, class := range []sideeffect.Class{sideeffect.ReadOnly, sideeffect.Reversible, sideeffect.Irreversible} {
		fmt.Println(class, policy.For(class).Consent)
	}
	// Output:
	// read_only none
	// reversible confirmation
	// irreversible approval
}
