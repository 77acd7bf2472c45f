package turn

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/json/scan"
)

// repeat counts the turns in a row in which a call got the same result. Both are digests.
type repeat struct {
	Call   string `json:"call"`
	Result string `json:"result"`
	Count  int    `json:"count"`
}

// recentTurns is how many turns are remembered, so that to execute one again counts no repeat.
const recentTurns = 64

func shortDigest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:12])
}

func callDigest(call contract.Call) string {
	return shortDigest(scan.Fingerprint(call.Arguments, call.Name))
}

// resultDigest leaves out what differs between equal answers: ids, notes and times to retry.
func resultDigest(r contract.Result) string {
	if r.Err != nil {
		e := errors.EnvelopeOf(r.Err)
		if e.RetryAfter > 0 {
			e.Message = ""
		}
		return shortDigest(fmt.Sprintf("%q %q %q", e.Code, e.Message, e.Violations))
	}
	return shortDigest(fmt.Sprintf("%q %q", r.Output, r.Content))
}

// stuck returns the calls that have been repeated as often as they may be, by their digests.
func (p progress) stuck(most int) map[string]bool {
	var stuck map[string]bool
	for _, r := range p.Repeats {
		if most > 0 && r.Count >= most {
			if stuck == nil {
				stuck = map[string]bool{}
			}
			stuck[r.Call] = true
		}
	}
	return stuck
}

// countRepeats returns the counts after a turn. A call that the turn went without is forgotten.
func countRepeats(before []repeat, most int, calls []contract.Call, results []contract.Result) (after []repeat) {
	earlier := map[string]repeat{}
	for _, r := range before {
		earlier[r.Call] = r
	}
	counted := map[string]bool{}
	for i, call := range calls {
		now := repeat{callDigest(call), resultDigest(results[i]), 1}
		if was := earlier[now.Call]; was.Count >= most {
			now = was
		} else if was.Result == now.Result {
			now.Count = was.Count + 1
		}
		if !counted[now.Call] {
			counted[now.Call], after = true, append(after, now)
		}
	}
	return after
}
