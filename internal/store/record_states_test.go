package store_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/store"
)

func TestOnlyTheListedTransitionsAreAllowed(t *testing.T) {
	type record = store.Record
	var allowed []string
	try := func(from record, how string, to record, err error) {
		if err == nil {
			allowed = append(allowed, fmt.Sprintf("%s %s %s", from.State, how, to.State))
		} else {
			require.Equal(t, from.State, to.State)
		}
	}
	states := []idempotency.State{idempotency.Running, idempotency.Done, idempotency.Released, idempotency.Unknown}
	for _, state := range states {
		from := record{State: state, Attempt: "1"}
		to, err := from.Start("2", time.Minute, false)
		try(from, "start", to, err)
		to, err = from.Start("2", time.Minute, true)
		try(from, "start-idempotent", to, err)
		for _, outcome := range states {
			to, err = from.Finish("1", outcome, time.Hour)
			try(from, "finish", to, err)
			to, err = from.Settle("1", outcome, time.Hour)
			try(from, "settle", to, err)
			to, err = from.Finish("0", outcome, time.Hour)
			try(from, "finish-older", to, err)
			to, err = from.Settle("0", outcome, time.Hour)
			try(from, "settle-older", to, err)
		}
	}
	require.Equal(t, []string{
		"running finish done", "running finish released", "running finish unknown",
		"released start running", "released start-idempotent running", "released finish done",
		"unknown start-idempotent running", "unknown finish done", "unknown settle done",
		"unknown finish released", "unknown settle released", "unknown finish unknown",
	}, allowed)
}

func TestARerunsRefusalLeavesTheDoubt(t *testing.T) {
	r, err := store.Record{State: idempotency.Unknown, Attempt: "1"}.Start("2", time.Minute, true)
	require.NoError(t, err)
	r, err = r.Finish("2", idempotency.Released, time.Hour)
	require.NoError(t, err)
	require.Equal(t, idempotency.Unknown, r.State)
}
