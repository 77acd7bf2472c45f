package store_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/internal/store"
)

func TestOnlyTheListedDecisionsAreAllowed(t *testing.T) {
	states := []approval.State{approval.Pending, approval.Approved, approval.Denied, approval.Spent}
	var allowed []string
	for _, from := range states {
		for _, to := range states {
			if _, err := (store.Request{State: from, TTL: time.Hour}).Decide(to, "manager", ""); err == nil {
				allowed = append(allowed, fmt.Sprint(from, " ", to))
			}
			_, err := store.Request{State: from}.Decide(to, "manager", "")
			require.ErrorContains(t, err, "expired")
		}
	}
	require.Equal(t, []string{"pending approved", "pending denied", "approved denied"}, allowed)
}
