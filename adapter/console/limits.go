package console

import (
	"cmp"
	"strconv"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/budget"
	"github.com/toolcontract/toolcontract/contract"
)

type limitsPage struct {
	Grants  listing[approval.Grant]
	Budgets []budgetRow
}

type budgetRow struct {
	budget.Budget
	// Left is empty until the visitor has said whose it is.
	Left, Whose string
}

func (v *visit) limits() {
	var p limitsPage
	var err error
	after := func(yield func(approval.Grant, error) bool) {
		for g, err := range v.exec.Grants(v.ctx, v.Who) {
			if (err != nil || g.ID > v.Form("after")) && !yield(g, err) {
				return
			}
		}
	}
	if p.Grants, err = firstPage(after, func(g approval.Grant) string { return g.ID }); v.fail(err) {
		return
	}
	whose := contract.Caller{Tenant: v.Who.Tenant, ID: v.Form("caller"), Subject: cmp.Or(v.Who.Subject, v.Form("subject"))}
	for _, b := range v.exec.Budgets() {
		row := budgetRow{Budget: b, Whose: map[budget.Per]string{budget.PerCaller: whose.ID, budget.PerSubject: whose.Subject}[b.Per]}
		if !v.IsStaff() {
			break
		}
		if b.Per == budget.PerTenant || row.Whose != "" {
			left, err := v.exec.Remaining(v.ctx, whose, b.Name)
			if v.fail(err) {
				return
			}
			row.Left = strconv.FormatInt(left, 10)
		}
		p.Budgets = append(p.Budgets, row)
	}
	v.render("limits", "limits", "Limits", p)
}

func (v *visit) revoke() {
	v.finish(v.exec.Revoke(v.ctx, v.Who, v.r.PathValue("id")), v.URL("limits"), "revoked", (*visit).limits)
}
