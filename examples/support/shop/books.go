package shop

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"
)

// Books stand in for the help desk, the payment gateway, the carrier and the mail server.
type Books interface {
	// Add does nothing if the key has an entry already.
	Add(ctx context.Context, key string, entry []byte) error
	// List returns the entries whose keys have the prefix, in the order of their keys.
	List(ctx context.Context, prefix string) ([][]byte, error)
}

// Entries returns what the books hold under a prefix, such as "refund/" or "mail/".
func Entries[T any](ctx context.Context, s *Shop, prefix string) ([]T, error) {
	listed, err := s.books.List(ctx, prefix)
	if err != nil {
		return nil, err
	}
	entries := make([]T, len(listed))
	for i, entry := range listed {
		if err := json.Unmarshal(entry, &entries[i]); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

func (s *Shop) saveOnce(ctx context.Context, key string, value any) error {
	entry, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return s.books.Add(ctx, key, entry)
}

// Memory is Books in this process. The zero value is empty.
type Memory struct {
	mu      sync.Mutex
	entries map[string][]byte
}

// Add implements Books.
func (m *Memory) Add(_ context.Context, key string, entry []byte) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.entries == nil {
		m.entries = map[string][]byte{}
	}
	if m.entries[key] == nil {
		m.entries[key] = entry
	}
	return nil
}

// List implements Books.
func (m *Memory) List(_ context.Context, prefix string) (entries [][]byte, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, key := range slices.Sorted(maps.Keys(m.entries)) {
		if strings.HasPrefix(key, prefix) {
			entries = append(entries, m.entries[key])
		}
	}
	return entries, nil
}
