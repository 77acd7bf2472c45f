package mcpbridge

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/toolcontract/toolcontract/internal/json/scan"
)

// state is what a client holds between a question and its answer. It can be
// used once because its approval can.
type state struct {
	Approval string    `json:"approval"`
	Expires  time.Time `json:"expires"`
}

func (x exchange) seal(s state) string {
	plain, _ := json.Marshal(s) // A string and a time of this era always marshal.
	body := base64.RawURLEncoding.EncodeToString(plain)
	return body + "." + x.sign(body)
}

// open reports whether sealed was made by seal for this same call.
func (x exchange) open(sealed string) (s state, ok bool) {
	body, signature, _ := strings.Cut(sealed, ".")
	if !hmac.Equal([]byte(signature), []byte(x.sign(body))) {
		return s, false
	}
	plain, err := base64.RawURLEncoding.DecodeString(body)
	ok = err == nil && json.Unmarshal(plain, &s) == nil
	return s, ok
}

func (x exchange) sign(body string) string {
	// A client may spell the same arguments differently the second time.
	arguments, err := scan.AppendCanonical(nil, x.call.Arguments)
	if err != nil {
		arguments = x.call.Arguments
	}
	mac := hmac.New(sha256.New, x.StateKey)
	for _, part := range []string{"toolcontract confirmation", body, x.caller.Tenant, x.caller.ID, x.call.Name, string(arguments)} {
		_, _ = fmt.Fprintf(mac, "%d:%s", len(part), part) // A hash takes every write.
	}
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}
