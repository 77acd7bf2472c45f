package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/examples/internal/script"
)

func TestTranscriptShowsEveryKindAndOnePayment(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(t.Context(), &out))
	require.Empty(t, script.Missing(out.String(),
		"scripted",
		`{"payments":[]}`,
		`"kind":"validation"`, `"pointer":"/amount_cent"`, `"pointer":"/currency"`, `"version":1`,
		`"kind":"business"`, `"discarded":true`,
		`"kind":"dependency"`,
		`"kind":"conflict"`,
		`"pointer":"/approved"`, `"code":"approval_required"`, "self_approval",
		`approves: Pay 1,200.00 EUR to "Acme GmbH"`,
		`"kind":"unknown"`, `"operation":"`, `"kind":"unknown"`, "payments made: 0",
		`"payment_id":"pay_1"`, `"payment_id":"pay_1"`, "Nothing ran again",
		"payments made: 1",
	), out.String())
}
