package storetest_test

import (
	"testing"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/contracttest/storetest"
	"github.com/toolcontract/toolcontract/idempotency"
)

func Example() {
	// In a test file, this is func TestMyStores.
	_ = func(t *testing.T) {
		storetest.Operations(t, func(*testing.T) idempotency.Store { return idempotency.NewMemory() })
		storetest.Approvals(t, func(*testing.T) approval.Store { return approval.NewMemory() })
	}
}
