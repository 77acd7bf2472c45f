package toolcontract

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/run"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/store"
)

// Store holds operations, approvals and their history, and changes them together.
// It is [NewMemoryStore] or a *sqlstore.Store. No other package can implement it.
type Store interface{ store.Store }

// NewMemoryStore returns a Store that lives in this process. When the process
// ends, so does the promise of at most one effect.
func NewMemoryStore() Store { return store.NewMemory() }

// openStore returns the backend of Config.Store, or nil if there is none. It may migrate tables.
func openStore(c Config) (store.Backend, error) {
	switch {
	case c.Store == nil:
		return nil, nil
	case c.Operations != nil || c.Approvals != nil:
		return nil, errors.New("the Config has both Store and Operations or Approvals: Store takes their place, so leave those out")
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()
	backend, err := store.Open(ctx, c.Store)
	if err != nil {
		return nil, fmt.Errorf("opening Config.Store: %w", err)
	}
	return backend, nil
}

const storeCure = "needs Config.Store: set it to toolcontract.NewMemoryStore() or a *sqlstore.Store, in place of Operations and Approvals"

func needsStore(feature string) *errors.Error {
	return run.WithNext(errors.Validation(errors.CodeStoreRequired, feature+" "+storeCure+"."), errors.NextStop)
}

// storeFaults names the features of tools that the store does not have.
func (cat *catalog) storeFaults(backend store.Backend) (faults []error) {
	_, isSQL := backend.(store.Transactor)
	for _, name := range slices.Sorted(maps.Keys(cat.tools)) {
		switch t := cat.tools[name]; {
		case t.Base != t:
		case t.Atomic && !isSQL:
			faults = append(faults, fmt.Errorf("tool %q is Atomic, which needs Config.Store to be a *sqlstore.Store", name))
		case t.StoreFeature() != "" && backend == nil:
			faults = append(faults, fmt.Errorf("tool %q has %s, which %s", name, t.StoreFeature(), storeCure))
		}
	}
	return faults
}

// mask returns a tool's arguments for an event. Those of a tool that is not here may hold any secret.
func (cat *catalog) mask(tool string, arguments []byte) []byte {
	if t := cat.known(tool); t != nil && arguments != nil {
		return safetext.MaskJSON(arguments, t.Secrets)
	}
	return nil
}
