package toolcontract

import (
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/internal/store/memory"
)

// Store holds operations, approvals and their history, and changes them together.
// It is [NewMemoryStore] or a *sqlstore.Store. No other package can implement it.
type Store interface{ store.Store }

// NewMemoryStore returns a Store that lives in this process. When the process
// ends, so does the promise of at most one effect.
func NewMemoryStore() Store { return memory.New() }
