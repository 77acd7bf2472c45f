package console

import (
	"cmp"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/internal/access"
	"github.com/toolcontract/toolcontract/internal/oversight"
	"github.com/toolcontract/toolcontract/internal/store"
	"github.com/toolcontract/toolcontract/sideeffect"
	"github.com/toolcontract/toolcontract/toolset"
)

type roleRow struct {
	Name, Purpose string
	Tools         []toolRow
}

type toolRow struct {
	contract.Definition
	Controls []string
	Schema   string
	IsPaused bool
}

type toolsPage struct {
	Pauses []pauseRow
	// Pausable are the writes that the visitor may pause, and that are not paused.
	Pausable []string
	Roles    []roleRow
}

type pauseRow struct {
	store.Pause
	Revision string
	MayEnd   bool
}

// storedName returns the name that a tool's rows and scopes go by.
func storedName(d contract.Definition) string { return cmp.Or(d.NarrowedFrom, d.OriginalName, d.Name) }

func (v *visit) mayPause(tool string) bool {
	return access.RequireFor(v.Who, access.Pause, tool, "") == nil
}

// pauses returns those of the tools over which the visitor has any power.
func (v *visit) pauses() (rows []pauseRow, _ error) {
	for pause, err := range v.desk.Pauses(v.ctx, v.Who) {
		if err != nil {
			return nil, err
		}
		rows = append(rows, pauseRow{Pause: pause, Revision: oversight.PauseRevision(pause), MayEnd: v.mayPause(pause.Tool)})
	}
	return rows, nil
}

// tools shows those that the visitor approves, operates or audits.
func (v *visit) tools() {
	pauses, err := v.pauses()
	if v.fail(err) {
		return
	}
	p := toolsPage{Pauses: pauses}
	for _, role := range append([]toolset.Role{{}}, v.exec.Roles()...) {
		row := roleRow{Name: role.Name, Purpose: role.Purpose}
		for _, d := range v.exec.Tools(contract.Caller{Role: role.Name}) {
			name := storedName(d)
			if !access.HoldsAny(v.Who, name) {
				continue
			}
			isPaused := slices.ContainsFunc(pauses, func(pause pauseRow) bool { return pause.Tool == name })
			if !isPaused && d.Effect != sideeffect.ReadOnly && v.mayPause(name) {
				p.Pausable = append(p.Pausable, name)
			}
			row.Tools = append(row.Tools, toolRow{d, controls(d, v.exec.Policy().For(d.Effect)), indented(d.InputSchema), isPaused})
		}
		if row.Tools != nil {
			p.Roles = append(p.Roles, row)
		}
	}
	slices.Sort(p.Pausable)
	p.Pausable = slices.Compact(p.Pausable)
	v.render("tools", "tools", "Tools", p)
}

// switchTool pauses a tool, or ends its pause.
func (v *visit) switchTool() {
	tool, action := v.r.PathValue("id"), v.r.PathValue("action")
	var err error
	switch {
	case action == "unpause":
		err = v.desk.UnpauseSeen(v.ctx, v.Who, tool, v.Form("seen"))
	case action != "pause":
		err = mistake("There is no such action.")
	case strings.TrimSpace(v.Form("reason")) == "":
		err = mistake("Give a reason. The agent is told it.")
	default:
		err = v.exec.Pause(v.ctx, v.Who, tool, v.Form("reason"))
	}
	v.finish(err, v.URL("tools"), (*visit).tools)
}

func controls(d contract.Definition, class sideeffect.Controls) (list []string) {
	add := func(has bool, text string, names ...string) {
		if has {
			list = append(list, text+strings.Join(names, ", "))
		}
	}
	hasRule := d.HasConsent || d.HasRequire
	add(d.NarrowedFrom != "", "narrowed from "+d.NarrowedFrom)
	add(d.Searchable, "found by search")
	add(d.HasAuthorize, "authorises each call")
	add(d.HasCheck, "checks preconditions")
	add(hasRule, "consent by its own rule")
	add(!hasRule && class.Consent != sideeffect.NoConsent, "needs "+class.Consent.String())
	add(d.Amendable != nil, "approvers may change ", d.Amendable...)
	add(d.GrantIgnores != nil, "grants ignore ", d.GrantIgnores...)
	add(d.HasCharges, "charges budgets")
	add(d.Untrusted, "gives untrusted text")
	add(d.Targets != nil, "guards the targets ", d.Targets...)
	add(d.HasIdentity, "once per identity")
	add(d.Atomic, "atomic")
	add(d.Idempotent, "idempotent")
	add(d.Overwrites, "overwrites")
	add(d.HasReconcile, "reconciles")
	add(d.HasUndo, "can be undone")
	add(d.Secrets != nil, "masks ", d.Secrets...)
	return list
}
