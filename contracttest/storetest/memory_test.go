package storetest_test

import (
	"testing"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/contracttest/storetest"
	"github.com/toolcontract/toolcontract/idempotency"
)

func TestMemoryStoresConform(t *testing.T) {
	t.Run("operations", func(t *testing.T) {
		storetest.Operations(t, func(*testing.T) idempotency.Store { return idempotency.NewMemory() })
	})
	t.Run("approvals", func(t *testing.T) {
		storetest.Approvals(t, func(*testing.T) approval.Store { return approval.NewMemory() })
	})
}
