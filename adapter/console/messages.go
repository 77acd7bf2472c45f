package console

import (
	"regexp"
	"strings"
	"time"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/history"
	"github.com/toolcontract/toolcontract/internal/operation"
	"github.com/toolcontract/toolcontract/internal/safetext"
)

// The Executor writes for models and for programmers. This file says the same to a person.

// mistake is a refusal that is worded for a person already.
func mistake(text string) error { return errors.Validation("form", text) }

// forPeople words a refusal. A tool's own message is kept, since only its author knows the rule.
func forPeople(e errors.Envelope) string {
	text := plainMessage(e)
	for _, violation := range e.Violations {
		name := "The value"
		if violation.Pointer != "" {
			name = words(strings.TrimPrefix(violation.Pointer, "/"))
		}
		text += " " + name + ": " + strings.TrimSuffix(violation.Message, ".") + "."
	}
	return text
}

func plainMessage(e errors.Envelope) string {
	switch e.Code {
	case errors.CodeMissingScope:
		return strings.Replace(e.Message, "The caller lacks", "You lack", 1)
	case errors.CodeSelfApproval:
		return "Someone else must decide this, because you made the call, delegated it, or are the person whom it is for."
	case errors.CodeUnknownApproval:
		return "There is no such request. It may have ended some time ago."
	case errors.CodeUnknownOperation:
		return "There is no such operation among those that you look after. It may have ended some time ago."
	case errors.CodeApprovalExpired:
		return "This request has expired, so nothing was done."
	case errors.CodeInvalidQuery:
		return "This address is not that of a page of the list. Start again from its first page."
	case errors.CodeInvalidArguments, errors.CodeTooLarge:
		if e.Violations != nil {
			return "Nothing was saved, because the tool does not accept the change."
		}
	case errors.CodeInvalidResolution:
		if e.Violations != nil {
			return "Nothing was saved, because the result does not have the form of this tool's results."
		}
		return "Nothing was saved, because that result cannot be checked. Leave it empty."
	case errors.CodeNotGrantable:
		if strings.Contains(e.Message, "GrantIgnores") {
			return "This tool does not allow grants."
		}
	case errors.CodeNotPausable:
		return "This tool only reads, and cannot be paused."
	case errors.CodeUnknownTool:
		return "This service has no such tool."
	case errors.CodeInvalidCharge:
		return "Nothing was done, because the cost of this call cannot be worked out."
	case errors.CodeInProgress:
		return "The operation is running, or has run again since you opened it, so nothing was done."
	case errors.CodeAlreadySettled:
		return e.Message + " Nothing was done."
	case errors.CodeNotAmendable:
		if strings.Contains(e.Message, "Identity") {
			return "Nothing was saved, because that change would make it a call about something else."
		}
	}
	return withPlainDurations(strings.Replace(e.Message, " Nothing ran.", "", 1))
}

// goDuration matches what [time.Duration.String] gives for a minute or more.
var goDuration = regexp.MustCompile(`\b(\d+h)?\d+m\d+(\.\d+)?s\b`)

func withPlainDurations(text string) string {
	return goDuration.ReplaceAllStringFunc(text, func(match string) string {
		d, err := time.ParseDuration(match)
		if err != nil {
			return match
		}
		return safetext.Duration(d)
	})
}

// failureNote matches the note of an attempt that failed, which is the failure's kind and code.
var failureNote = regexp.MustCompile(`^(validation|authorization|business|conflict|dependency|unknown): (\w+)$`)

// readableNote words the note of an operation. An operator's own words stay as they are.
func readableNote(note string) string {
	failure := failureNote.FindStringSubmatch(note)
	switch {
	case note == operation.LeaseExpired:
		return "The worker did not report back in time."
	case note == "reconciled", strings.HasPrefix(note, operation.ReconciledFor):
		return "The tool looked it up" + strings.TrimPrefix(note, "reconciled") + "."
	case failure == nil:
		return note
	case failure[2] == errors.CodeUnderway:
		return "The work was begun, and will finish later."
	case failure[2] == errors.CodeOutcomeUnknown || failure[2] == errors.CodeInternalError:
		return "The tool gave no clear answer."
	}
	return "The tool failed: " + strings.ReplaceAll(failure[2], "_", " ") + "."
}

// reasonOf words an event's reason.
func reasonOf(e history.Event) string {
	switch {
	case e.Kind == history.Granted, e.Kind == history.OverBudget:
		return withPlainDurations(e.Reason)
	case e.Operation != "":
		return readableNote(e.Reason)
	}
	return e.Reason
}

func kindName(kind history.Kind) string { return strings.ReplaceAll(string(kind), "_", " ") }

// actor returns who acted in an event. An approver does not act when the operation starts,
// and format 2 also named the approver in the operation's later events.
func actor(e history.Event) string {
	isOfApprovedOperation := e.Approval != "" && (e.Operation != "" || e.Kind == history.Started)
	isSettledByActor := strings.HasPrefix(e.Reason, operation.ResolvedBy) || strings.HasPrefix(e.Reason, operation.ReconciledFor)
	if isOfApprovedOperation && !isSettledByActor {
		return ""
	}
	return e.Actor
}
