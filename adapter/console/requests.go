package console

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/internal/oversight"
)

type requestPage struct {
	oversight.RequestReview
	Definition contract.Definition
	// Fields are beside their earlier values, which Versions name, if an approver has changed them.
	Fields   []field
	Versions []string
	// Reasons are the causes, but for the earlier operations that are shown in full.
	Reasons []string
	Inputs  []input
	// IsEdited says that a change was typed, and is not saved.
	IsEdited bool
	Pauses   []pauseRow
}

func (v *visit) readRequest() (p requestPage, err error) {
	if p.RequestReview, err = v.desk.ReviewRequest(v.ctx, v.Who, v.r.PathValue("id")); err != nil {
		return p, err
	}
	p.Definition, _ = v.exec.Definition(p.Tool)
	p.Definition.Secrets = slices.Concat(p.Definition.Secrets, p.Secrets)
	p.Inputs = v.inputs(p.Definition, p.Arguments)
	p.IsEdited = v.checkSaved(p.Inputs) != nil

	var earlier []json.RawMessage
	if p.Asked != nil {
		earlier, p.Versions = append(earlier, p.Asked), append(p.Versions, "First asked")
	}
	if p.Before != nil && !slices.Equal(p.Before, p.Asked) {
		earlier, p.Versions = append(earlier, p.Before), append(p.Versions, "Before")
	}
	p.Fields = v.Fields(p.Tool, p.Secrets, p.Arguments, earlier...)

	var shown []string
	for _, repeat := range p.Repeats {
		shown = append(shown, repeat.ID)
	}
	p.Reasons = causesBesides(p.Request, shown)
	return p, nil
}

func (v *visit) showRequest() {
	p, err := v.readRequest()
	if v.fail(err) {
		return
	}
	pauses, err := v.pauses()
	if v.fail(err) {
		return
	}
	p.Pauses = slices.DeleteFunc(pauses, func(pause pauseRow) bool { return pause.Tool != p.Tool })
	v.render("request", "inbox", "Request", p)
}

// Compared returns a request's arguments beside those of an operation that it may repeat.
func (v *visit) Compared(r approval.Request, earlier oversight.Operation) []field {
	if earlier.Tool == r.Tool {
		return v.Fields(r.Tool, slices.Concat(r.Secrets, earlier.Secrets), r.Arguments, earlier.Arguments)
	}
	// Another tool has secrets of its own, which are masked by its rules first.
	masked := v.desk.Tools.Mask(earlier.Tool, earlier.Arguments, earlier.Secrets)
	return v.Fields(r.Tool, r.Secrets, r.Arguments, masked)
}

// Covered returns the arguments of the calls that a grant lets through.
func (v *visit) Covered(g approval.Grant) []field {
	fields := v.Fields(g.Tool, nil, g.Arguments)
	for _, name := range g.Ignores {
		if !slices.ContainsFunc(fields, func(f field) bool { return f.Name == name }) {
			fields = append(fields, field{Name: name, Label: words(name)})
		}
	}
	for i, f := range fields {
		fields[i].Differs = slices.Contains(g.Ignores, f.Name)
	}
	return fields
}

// decide takes an action. The Executor refuses it if the request is no longer as the visitor saw it.
func (v *visit) decide() {
	p, err := v.readRequest()
	if v.fail(err) {
		return
	}
	votes, _ := strconv.Atoi(v.Form("votes"))
	seen := oversight.Seen{ID: p.ID, State: approval.State(v.Form("seen")), Votes: votes}
	shown := p.ID
	switch v.r.PathValue("action") {
	case "approve":
		err = v.approve(seen, p.Inputs)
	case "grant":
		err = v.grant(seen, p.Inputs)
	case "deny":
		err = v.deny(seen)
	case "amend":
		shown, err = v.amend(seen, p.Inputs)
	default:
		err = mistake("There is no such action.")
	}
	next := v.RequestURL(shown)
	if v.Form("from") == "inbox" {
		next = v.InboxURL(shown)
	}
	v.finish(err, next, (*visit).showRequest)
}

func (v *visit) approve(seen oversight.Seen, inputs []input) error {
	if err := v.checkSaved(inputs); err != nil {
		return err
	}
	return v.desk.ApproveSeen(v.ctx, v.Who, seen)
}

func (v *visit) deny(seen oversight.Seen) error {
	if strings.TrimSpace(v.Form("reason")) == "" {
		return mistake("Give a reason. The agent is told it.")
	}
	return v.desk.DenySeen(v.ctx, v.Who, seen, v.Form("reason"))
}

func (v *visit) amend(seen oversight.Seen, inputs []input) (string, error) {
	changes, err := v.changes(inputs)
	if err != nil {
		return "", err
	}
	return v.desk.AmendSeen(v.ctx, v.Who, seen, changes)
}

func (v *visit) grant(seen oversight.Seen, inputs []input) error {
	if err := v.checkSaved(inputs); err != nil {
		return err
	}
	uses, usesErr := strconv.Atoi(v.filter("uses"))
	hours, hoursErr := strconv.ParseUint(v.filter("hours"), 10, 16)
	if usesErr != nil || hoursErr != nil {
		return mistake("Write the calls and the hours as whole numbers in digits alone, such as 24.")
	}
	return v.desk.GrantSeen(v.ctx, v.Who, seen, uses, time.Duration(hours)*time.Hour)
}
