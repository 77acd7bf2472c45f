package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/examples/internal/script"
)

func TestTheCustomerIsPaidOnceAndToldTheRightAmount(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(t.Context(), &out))
	require.Empty(t, script.Missing(out.String(),
		"scripted", "refund_order waits (approval_required)", "delegate_task waits (underway)", "Refund 1200 euros", "max          approves",
		"outcome_unknown", "an approver changed the arguments", "order_label waits", "answers: We refunded 1200 euros. The return label is RET-7001.",
		`"daily_refunds", which has 0 of 1200 left`, `Nobody vouched for: to "archive@example.net"`, "approval_denied",
		"paid 1200 euros", "paid 40 euros", "to ada@example.com: We refunded 1200 euros.", "history", "amended",
	), out.String())
	require.Equal(t, 2, strings.Count(out.String(), "gateway      paid"))
	require.Equal(t, 2, strings.Count(out.String(), "mail         to"))
}
