package consent

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/digest"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// A key or an equal intent recognises an exact retry. But models also reword, and deploys rename.
// So a call of an irreversible tool is compared with the earlier operations of its conversation.

// mostNamed is how many earlier operations are named one by one.
const mostNamed = 10

// Comparison says which earlier operations a call is compared with.
type Comparison struct {
	Query store.Repeats
	// Tool is the stored name of the call's tool. HasTool reports whether the Executor still has a tool with such a stored name.
	Tool    string
	HasTool func(string) bool
	// Ancestors are the operations that the call runs under. Whatever is in doubt about those, their own calls have heard.
	Ancestors []string
}

// Repeats are the operations that a call may be repeating.
type Repeats struct {
	query store.Repeats
	// selected are the IDs of all that the query gave, which the claim must find unchanged.
	selected []string
	// doubted are in doubt, themselves or through an operation above them. same were done just now, with the same arguments.
	doubted, same []*store.Record
}

// LookForRepeats finds the operations that a call may be repeating.
func LookForRepeats(r *store.Reading, c Comparison) Repeats {
	found := Repeats{query: c.Query}
	var level []*store.Record
	for _, record := range r.Repeats(c.Query) {
		found.selected = append(found.selected, record.ID)
		if record.IsDoubted() {
			level = append(level, record)
		} else {
			found.same = append(found.same, record)
		}
	}
	// Whoever has not heard of an operation has not heard of what its handler did either.
	isSeen := map[string]bool{}
	for len(level) > 0 {
		var parents []string
		for _, record := range level {
			if isSeen[record.ID] || slices.Contains(c.Ancestors, record.ID) {
				continue
			}
			isSeen[record.ID] = true
			parents = append(parents, record.ID)
			isLike := record.Tool == c.Tool || !c.HasTool(record.Tool)
			if isLike && record.State != idempotency.Released && record.Undoes == "" {
				found.doubted = append(found.doubted, record)
			}
		}
		level = r.Children(parents)
	}
	found.same = slices.DeleteFunc(found.same, func(record *store.Record) bool { return isSeen[record.ID] })
	return found
}

// Check returns the part of a claim that fails if another such operation has appeared since.
func (rs Repeats) Check() store.Change {
	return store.Change{Repeats: rs.query, KnownRepeats: rs.selected}
}

// RepeatNeed returns what possible repeats ask of a call for the subject: approval for
// an operation that is in doubt, and confirmation for the same call that was just done.
func (r Rules) RepeatNeed(rs Repeats, subject string) Need {
	need := Need{}.And(Need{Consent: sideeffect.Approval, Causes: r.naming(rs.doubted, store.RepeatCause, subject)}.ifCaused())
	need = need.And(Need{Consent: sideeffect.Confirmation, Causes: r.naming(rs.same, store.RepeatCause, subject)}.ifCaused())
	earlier := slices.Concat(rs.doubted, rs.same)
	for _, record := range earlier[:min(len(earlier), mostNamed)] {
		need.Warning += " It may repeat " + describeOperation(*record) + "."
	}
	return need
}

func (n Need) ifCaused() Need {
	if len(n.Causes) == 0 {
		return Need{}
	}
	return n
}

// Mention returns a draft that also tells its approvers of the doubted operations, unless it names them already. That asks for nothing more.
func (r Rules) Mention(draft store.Request, rs Repeats) store.Request {
	unnamed := slices.DeleteFunc(slices.Clone(rs.doubted), func(record *store.Record) bool {
		return slices.Contains(draft.CauseKeys, store.RepeatCause+record.ID) || slices.Contains(draft.CauseKeys, store.NoteCause+record.ID)
	})
	for _, cause := range r.naming(unnamed, store.NoteCause, draft.Subject) {
		draft.Causes = append(slices.Clip(draft.Causes), cause.Text)
		draft.CauseKeys = append(slices.Clip(draft.CauseKeys), cause.Key)
	}
	return draft
}

// naming returns a cause for each of the first records, and one for all the rest.
// Another subject's arguments are left out, since erasing that subject would not reach them here.
func (r Rules) naming(records []*store.Record, prefix, subject string) (causes []Cause) {
	for _, record := range records[:min(len(records), mostNamed)] {
		text := "This may repeat " + describeOperation(*record) + "."
		arguments := r.Events.Mask(record.Tool, record.Arguments, secretsOf(*record))
		if arguments != nil && (record.Subject == subject || record.Subject == "") {
			text += " Its arguments were " + safetext.Cut(string(arguments), 2000)
		}
		causes = append(causes, Cause{Key: prefix + record.ID, Text: text})
	}
	if len(records) > mostNamed {
		var ids []string
		for _, record := range records[mostNamed:] {
			ids = append(ids, record.ID)
		}
		text := fmt.Sprintf("It may also repeat one of %d more operations.", len(ids))
		causes = append(causes, Cause{Key: moreRepeatsCause + digest.Of(ids...), Text: text})
	}
	return causes
}

// secretsOf returns the secret properties of a record's arguments, or nil if they are not known. A record
// that has SameCall was claimed by a release that stores them, so there an empty list means that it has none.
func secretsOf(r store.Record) []string {
	if r.Secrets == nil && r.SameCall != "" {
		return []string{}
	}
	return r.Secrets
}

// describeOperation gives an operation's id, tool, state and time, which is all that a model is told of it.
func describeOperation(r store.Record) string {
	state := "whose outcome is unknown since"
	switch {
	case r.State == idempotency.Done:
		state = "which was done at"
	case r.Underway.Now || r.State == idempotency.Running && !r.Expired():
		state = "which is unfinished since"
	}
	return fmt.Sprintf("operation %s of the tool %s, %s %s", r.ID, r.Tool, state, r.Since.UTC().Format(time.RFC3339))
}

// isAboutRepeats reports whether a cause's key is for earlier operations.
func isAboutRepeats(key string) bool {
	return strings.HasPrefix(key, store.RepeatCause) || strings.HasPrefix(key, store.NoteCause) || strings.HasPrefix(key, moreRepeatsCause)
}

// IsRepeatAlone reports whether possible repeats are the only cause. Such a call
// does not wait, because the model must hear that it may be repeating itself.
func (n Need) IsRepeatAlone() bool {
	return !n.IsNone() && !slices.ContainsFunc(n.Causes, func(c Cause) bool { return !isAboutRepeats(c.Key) })
}
