package console

import (
	"cmp"
	"net/url"
	"strconv"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/budget"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
)

type limitsPage struct {
	Grants  listing[approval.Grant]
	Budgets []budgetRow
	// Ended is the text of the request whose grant the visitor came to revoke, if that is no longer in force.
	Ended string
}

type budgetRow struct {
	budget.Budget
	// Left is empty until the visitor has said whose it is.
	Left, Whose string
	// HasNoCharges says that nothing counts against it for them, as for a name that is misspelt.
	HasNoCharges bool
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
	if id := v.Form("request"); id != "" {
		review, err := v.desk.ReviewRequest(v.ctx, v.Who, id)
		if isDown(err) && v.fail(err) {
			return
		}
		if review.WasGranted && review.Grant == nil {
			p.Ended = review.Description
		}
	}
	whose := contract.Caller{Tenant: v.Who.Tenant, ID: v.filter("caller"), Subject: cmp.Or(v.Who.Subject, v.filter("subject"))}
	for _, b := range v.exec.Budgets() {
		row := budgetRow{Budget: b, Whose: map[budget.Per]string{budget.PerCaller: whose.ID, budget.PerSubject: whose.Subject}[b.Per]}
		if !v.IsStaff() {
			break
		}
		if v.Who.Subject != "" && b.Per != budget.PerSubject {
			continue // Its total is made of other subjects' calls too.
		}
		if b.Per == budget.PerTenant || row.Whose != "" {
			left, err := v.exec.Remaining(v.ctx, whose, b.Name)
			if v.fail(err) {
				return
			}
			row.Left = strconv.FormatInt(left, 10)
			row.HasNoCharges = left == b.Limit && b.Limit > 0
		}
		p.Budgets = append(p.Budgets, row)
	}
	v.render("limits", "limits", "Limits", p)
}

func (v *visit) revoke() {
	err := v.exec.Revoke(v.ctx, v.Who, v.r.PathValue("id"))
	if errors.CodeOf(err) == errors.CodeUnknownGrant {
		err = nil // It has ended already, perhaps by the first of two clicks.
	}
	v.finish(err, v.URL("limits")+"?request="+url.QueryEscape(v.Form("request")), (*visit).limits)
}
