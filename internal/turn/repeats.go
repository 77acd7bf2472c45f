package turn

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/json/scan"
	"github.com/toolcontract/toolcontract/internal/pipeline"
)

// This file finds a model that is stuck in a loop: see Config.MaxRepeats.

// repeat counts the turns in which a call has got the same result since the conversation last made progress. Call and Result are digests.
type repeat struct {
	Call   string `json:"call"`
	Result string `json:"result"`
	Count  int    `json:"count"`
}

const (
	// recentTurns is how many turns are remembered, so that to execute one again counts no repeat.
	recentTurns = 64
	// recentCalls is how many different calls are remembered, which bounds the length of a cycle that is seen.
	recentCalls = 128
)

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
func (p progress) stuck(most int) (stuck map[string]bool) {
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

// counts reports whether an answer says anything about a loop. A call that waits, or was kept from
// running, may yet get another result. One that names no tool or has invalid arguments never will.
func counts(a *pipeline.Answer) bool {
	code := errors.CodeOf(a.Result.Err)
	hasRun := a.Result.Err == nil || a.Result.Operation != "" || a.HasRun
	return !a.Result.Waiting && (hasRun || code == errors.CodeInvalidArguments || code == errors.CodeUnknownTool)
}

// isNews reports whether the call at that index has got a result that it did not get the last time. That is progress.
func (x *execution) isNews(i int) bool {
	if !counts(&x.answers[i]) {
		return false
	}
	call, result := callDigest(x.calls[i]), resultDigest(x.answers[i].Result)
	return !slices.ContainsFunc(x.start.Repeats, func(r repeat) bool { return r.Call == call && r.Result == result })
}

// countRepeats returns the counts after the turn, with the latest calls last. Progress starts
// every count afresh, and so does a turn with no calls, in which the model has answered.
func (x *execution) countRepeats() []repeat {
	var ran []repeat
	hasProgress := len(x.calls) == 0
	for _, i := range slices.Concat(x.steps()...) {
		if counts(&x.answers[i]) {
			ran = append(ran, repeat{Call: callDigest(x.calls[i]), Result: resultDigest(x.answers[i].Result), Count: 1})
			hasProgress = hasProgress || x.isNews(i)
		}
	}
	index := map[string]int{}
	for i, r := range ran {
		index[r.Call] = i
	}

	var after []repeat
	for _, earlier := range x.start.Repeats {
		if hasProgress {
			earlier.Count = 0
		}
		if i, hasRun := index[earlier.Call]; hasRun {
			ran[i].Count += earlier.Count
		} else {
			after = append(after, earlier)
		}
	}
	for i, r := range ran {
		if index[r.Call] == i {
			after = append(after, r)
		}
	}
	return after[max(len(after)-recentCalls, 0):]
}
