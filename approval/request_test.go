package approval_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/approval"
)

func TestOnlyTheListedDecisionsAreAllowed(t *testing.T) {
	states := []approval.State{approval.Pending, approval.Approved, approval.Denied, approval.Spent}
	var allowed []string
	for _, from := range states {
		for _, to := range states {
			if _, err := (approval.Request{State: from, TTL: time.Hour}).Decide(to, "manager", ""); err == nil {
				allowed = append(allowed, fmt.Sprint(from, " ", to))
			}
			_, err := approval.Request{State: from}.Decide(to, "manager", "")
			require.ErrorContains(t, err, "expired")
		}
	}
	require.Equal(t, []string{"pending approved", "pending denied", "approved denied"}, allowed)
}

// An Executor does this for every call that needs consent.
func ExampleNewMemory() {
	ctx, store := context.Background(), approval.NewMemory()
	r, _ := store.Create(ctx, approval.Request{ID: "a-1", Intent: "pay", State: approval.Pending, TTL: time.Hour})
	r, _ = r.Decide(approval.Approved, "manager", "")
	r, _ = store.Swap(ctx, r.ID, r)

	_, first := store.Swap(ctx, r.ID, r.Spend("op-1", "attempt-1"))
	_, second := store.Swap(ctx, r.ID, r.Spend("op-2", "attempt-2"))
	fmt.Println(first)
	fmt.Println(second)
	// Output:
	// <nil>
	// approval: the request conflicts with what is stored
}
