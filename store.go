package toolcontract

import (
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/internal/store/memory"
)

// Store holds operations, approvals and their history, and changes them together.
// It is [NewMemoryStore] or a *sqlstore.Store. No other package can implement it.
//
// When the store fails:
//
//   - If it is down before a write is claimed, nothing runs, and the answer is store_unavailable.
//   - If its answer to the claim is lost, the record is read back, and the handler runs only if the
//     claim is there. A claim that appears within 30 seconds is released, and a later one becomes an
//     unknown outcome.
//   - If it is down after the effect, the caller gets the true result. Saving that is tried in the
//     background for at least the lease, and [Executor.Shutdown] waits for it. If every try fails, the
//     record becomes unknown.
//
// A caller's cancellation does not stop a record from being written.
type Store interface{ store.Store }

// NewMemoryStore returns a Store that lives in this process. When the process
// ends, so does the promise of at most one effect.
func NewMemoryStore() Store { return memory.New() }
