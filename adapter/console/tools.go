package console

import (
	"cmp"
	"strings"

	"github.com/toolcontract/toolcontract/contract"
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
}

// tools shows those that the visitor approves, operates or audits.
func (v *visit) tools() {
	var rows []roleRow
	for _, role := range append([]toolset.Role{{}}, v.exec.Roles()...) {
		row := roleRow{Name: role.Name, Purpose: role.Purpose}
		for _, d := range v.exec.Tools(contract.Caller{Role: role.Name}) {
			if name := cmp.Or(d.NarrowedFrom, d.OriginalName, d.Name); v.Audits(name) || v.holds("approve:"+name) || v.holds("resolve:"+name) || v.holds("undo:"+name) {
				row.Tools = append(row.Tools, toolRow{d, controls(d, v.exec.Policy().For(d.Effect)), indented(d.InputSchema)})
			}
		}
		if row.Tools != nil {
			rows = append(rows, row)
		}
	}
	v.render("tools", "tools", "Tools", rows)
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
