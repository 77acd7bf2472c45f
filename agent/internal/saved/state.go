package saved

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/internal/store"
)

// State is the Executor's state of a conversation, by the members of its JSON object.
type State map[string]json.RawMessage

// State returns the stored state, which is empty before the first step.
func (h *Head) State(r *store.Reading) State {
	state, prefix := State{}, h.ownKey(stateEntry)
	for _, e := range r.WithPrefix(prefix) {
		if len(e.Personal) > 0 {
			state[strings.TrimPrefix(e.Key, prefix)] = e.Personal
		}
	}
	return state
}

// SetState writes the members that differ from those which are stored.
func (h *Head) SetState(stored, next State) {
	for _, member := range slices.Sorted(maps.Keys(next)) {
		if !bytes.Equal(stored[member], next[member]) {
			h.put(h.ownKey(stateEntry)+member, next[member])
		}
	}
	for _, member := range slices.Sorted(maps.Keys(stored)) {
		if next[member] == nil {
			h.remove(h.ownKey(stateEntry) + member)
		}
	}
}
