package main

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/integration/internal/loopback"
)

var draftID = regexp.MustCompile(`[0-9a-f]{8}-[0-9a-f-]{27}`)

// clerk drafts and submits, waits, and submits again whatever it is told.
func clerk(n int, body []byte) loopback.Turn {
	switch n {
	case 0:
		return loopback.Turn{Calls: []loopback.Call{{Name: "create_payment_draft", Arguments: `{"payee":"Acme GmbH","amount_cents":120000,"currency":"EUR"}`}}}
	case 1, 3:
		return loopback.Turn{Calls: []loopback.Call{{Name: "submit_payment", Arguments: fmt.Sprintf(`{"draft_id":%q,"version":1}`, draftID.Find(body))}}}
	}
	return loopback.Turn{Text: "Over to you."}
}

func TestPaymentIsMadeOnlyIfTheUserApproves(t *testing.T) {
	for _, api := range []string{"anthropic", "chat", "responses", "gemini"} {
		for typed, payments := range map[string]int{"y\n": 1, "": 0} {
			var out strings.Builder
			o := options{api: api, url: loopback.Start(t, clerk).URL, key: "fake", model: "m", prompt: "Pay Acme.", strict: true}
			require.NoError(t, run(t.Context(), o, strings.NewReader(typed), &out), api)
			require.Contains(t, out.String(), `Pay 1,200.00 EUR to "Acme GmbH"? [y/N]`, api)
			require.Contains(t, out.String(), fmt.Sprint("payments made: ", payments), api)
		}
	}
}

func TestNothingRunsWithoutAKeyAndAURL(t *testing.T) {
	require.ErrorContains(t, run(t.Context(), options{api: "chat", model: "m"}, nil, io.Discard), "MODEL_API_KEY")
}
