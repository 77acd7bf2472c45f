package host

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/toolcontract/toolcontract/errors"
)

// Table holds documents by key, and changes them by compare-and-swap. In SQL it is a table with a version column.
type Table interface {
	// Get returns version 0 if there is no such key.
	Get(ctx context.Context, key string) (document []byte, version int, err error)
	// Swap returns [ErrChanged] unless the key still has that version.
	Swap(ctx context.Context, key string, version int, document []byte) error
	// Keys returns those with the prefix, in order.
	Keys(ctx context.Context, prefix string) ([]string, error)
}

// ErrChanged says that someone else has saved first.
var ErrChanged = errors.New("the document has changed")

// Load reads a document, which is the zero T if there is none.
func Load[T any](ctx context.Context, t Table, key string) (value T, version int, err error) {
	document, version, err := t.Get(ctx, key)
	if err == nil && version > 0 {
		err = json.Unmarshal(document, &value)
	}
	return value, version, err
}

// Save writes a document over that version.
func Save[T any](ctx context.Context, t Table, key string, version int, value T) error {
	document, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return t.Swap(ctx, key, version, document)
}

// Memory is a Table in this process. The zero value is empty.
type Memory struct {
	mu   sync.Mutex
	rows map[string][][]byte // every version
}

// Get implements Table.
func (m *Memory) Get(_ context.Context, key string) ([]byte, int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if versions := m.rows[key]; versions != nil {
		return versions[len(versions)-1], len(versions), nil
	}
	return nil, 0, nil
}

// Swap implements Table.
func (m *Memory) Swap(_ context.Context, key string, version int, document []byte) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.rows[key]) != version {
		return ErrChanged
	}
	if m.rows == nil {
		m.rows = map[string][][]byte{}
	}
	m.rows[key] = append(m.rows[key], document)
	return nil
}

// Keys implements Table.
func (m *Memory) Keys(_ context.Context, prefix string) ([]string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m.rows)), func(key string) bool { return !strings.HasPrefix(key, prefix) }), nil
}
