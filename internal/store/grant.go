package store

import (
	"encoding/json"
	"time"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// Grant is the stored form of an [approval.Grant], where its fields are explained. It is kept in an entry.
type Grant struct {
	ID       string `json:"ID"`
	Request  string `json:"Request"`
	Approver string `json:"Approver"`

	Tool        string             `json:"Tool"`
	Tenant      string             `json:"Tenant"`
	CallerID    string             `json:"CallerID"`
	Subject     string             `json:"Subject"`
	Description string             `json:"Description"`
	Arguments   json.RawMessage    `json:"Arguments"`
	Ignores     []string           `json:"Ignores"`
	Consent     sideeffect.Consent `json:"Consent"`

	Uses int `json:"Uses"`
	// Left, as it is stored, does not take off the Uses of the grant's entry.
	Left    int       `json:"Left"`
	Expires time.Time `json:"Expires"`
}

// View returns what an approver is shown of g.
func (g Grant) View() approval.Grant { return approval.Grant(g) }
