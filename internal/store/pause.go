package store

import "time"

// Pause stops the attempts of one tool in one tenant, for as long as its entry is there.
type Pause struct {
	Tool     string    `json:"Tool"`
	Operator string    `json:"Operator"`
	Reason   string    `json:"Reason"`
	Since    time.Time `json:"Since"`
}

// PauseKey returns the key of a pause's entry. With an empty tool, it is the prefix of all the tenant's.
func PauseKey(tenant, tool string) string { return PauseEntry + TenantKey(tenant) + " " + tool }

// PauseOf returns the pause that an entry holds. That of an entry which is not stored is zero.
func PauseOf(e Entry) (p Pause, _ error) {
	err := Decode(e.Personal, &p)
	return p, err
}

// Put returns the entry e with the pause in it. No sweep removes it.
func (p Pause) Put(e Entry) Entry {
	e.Personal, e.TTL = Encode(p), Never
	return e
}
