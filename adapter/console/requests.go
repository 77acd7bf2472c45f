package console

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func (v *visit) inbox() {
	page, err := firstPage(v.exec.PendingAfter(v.ctx, v.Who, v.Form("after")), func(r approval.Request) string { return r.ID })
	if !v.fail(err) {
		v.render("inbox", "inbox", "Inbox", page)
	}
}

// HasVoted reports whether the visitor has approved a request.
func (v *visit) HasVoted(r approval.Request) bool { return slices.Contains(r.Votes, v.Who.ID) }

type requestPage struct {
	approval.Request
	Fields []field
	Inputs []input
	// Ignores is set if the visitor may give a grant.
	Ignores []string
	// MayDecide says that it is pending or approved, and the visitor's to decide.
	MayDecide bool
}

func (v *visit) readRequest() (p requestPage, err error) {
	if p.Request, err = v.exec.Approval(v.ctx, v.Who, v.r.PathValue("id")); err != nil {
		return p, err
	}
	r := &p.Request
	if (r.State == approval.Pending || r.State == approval.Approved) && r.Expired() {
		r.State = approval.Expired
	}
	var before approval.Request
	if r.Amends != "" {
		if before, err = v.exec.Approval(v.ctx, v.Who, r.Amends); errors.KindOf(err) == errors.KindDependency {
			return p, err
		}
	}
	p.Fields = v.fields(r.Tool, slices.Concat(r.Secrets, before.Secrets), r.Arguments, before.Arguments)

	isOwn := r.CallerID == v.Who.ID || r.Subject == v.Who.ID
	p.MayDecide = (r.State == approval.Pending || r.State == approval.Approved) &&
		(v.holds("approve:"+r.Tool) && !isOwn || isOwn && r.Consent == sideeffect.Confirmation)
	if d, _ := v.exec.Definition(r.Tool); p.MayDecide && r.State == approval.Pending {
		d.Secrets = append(d.Secrets, r.Secrets...)
		if p.Inputs = v.inputs(d, r.Arguments); r.Needed == 1 {
			p.Ignores = d.GrantIgnores
		}
	}
	return p, nil
}

func (v *visit) showRequest() {
	if p, err := v.readRequest(); !v.fail(err) {
		v.render("request", "inbox", "Request", p)
	}
}

// decide takes an action, if the request is still in the state that the visitor saw.
func (v *visit) decide() {
	p, err := v.readRequest()
	if v.fail(err) {
		return
	}
	id, action, notice := p.ID, v.r.PathValue("action"), ""
	switch {
	case action == "approve" && v.HasVoted(p.Request) && p.State != approval.Denied && p.State != approval.Replaced: // A second click.
		notice = "approved"
	case string(p.State) != v.Form("seen"):
		err = changedMeanwhile("This request")
	case action == "approve":
		notice, err = "approved", v.exec.Approve(v.ctx, v.Who, id)
	case action == "deny" && strings.TrimSpace(v.Form("reason")) == "":
		err = mistake("Give a reason. The agent is told it.")
	case action == "deny":
		notice, err = "denied", v.exec.Deny(v.ctx, v.Who, id, v.Form("reason"))
	case action == "amend":
		notice = "amended"
		id, err = v.amend(p)
	case action == "grant":
		notice, err = "granted", v.grant(id)
	default:
		err = mistake("There is no such action.")
	}
	v.finish(err, v.URL("requests", id), notice, (*visit).showRequest)
}

func (v *visit) amend(p requestPage) (string, error) {
	changes, err := v.changes(p.Inputs)
	if err != nil {
		return "", err
	}
	next, err := v.exec.Amend(v.ctx, v.Who, p.ID, changes)
	return next.ID, err
}

func (v *visit) grant(id string) error {
	uses, usesErr := strconv.Atoi(v.Form("uses"))
	hours, hoursErr := strconv.ParseUint(v.Form("hours"), 10, 16)
	if usesErr != nil || hoursErr != nil {
		return mistake("The calls and the hours must be whole numbers.")
	}
	_, err := v.exec.Grant(v.ctx, v.Who, id, uses, time.Duration(hours)*time.Hour)
	return err
}
