package console

import (
	"encoding/json"
	"strings"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
	"github.com/toolcontract/toolcontract/internal/oversight"
)

func (v *visit) unknowns() {
	page, err := firstPage(v.exec.UnsettledAfter(v.ctx, v.Who, v.Form("after")), func(r idempotency.Record) string { return r.ID })
	if !v.fail(err) {
		v.render("unknowns", "unknown", "Unknown outcomes", page)
	}
}

type unknownPage struct {
	oversight.OperationReview
	CanReconcile bool
	OutputSchema string
}

// showUnknown shows an operation as it stands, also once it has been settled.
func (v *visit) showUnknown() {
	review, err := v.desk.ReviewOperation(v.ctx, v.Who, v.r.PathValue("id"))
	if v.fail(err) {
		return
	}
	d, _ := v.exec.Definition(review.Tool)
	v.render("unknown", "unknown", "Outcome", unknownPage{review, d.HasReconcile && review.Undoes == "", indented(d.OutputSchema)})
}

func (v *visit) settle() {
	id := v.r.PathValue("id")
	var err error
	switch action := v.r.PathValue("action"); action {
	case "reconcile":
		err = v.reconcile(id)
	case "done", "released":
		err = v.resolve(id, idempotency.State(action))
	default:
		err = mistake("There is no such action.")
	}
	v.finish(err, v.URL("unknown", id), (*visit).showUnknown)
}

func (v *visit) resolve(id string, outcome idempotency.State) error {
	finding := oversight.Resolution{Outcome: outcome, Attempt: v.Form("attempt"), Note: v.Form(string(outcome) + "_note")}
	if output := strings.TrimSpace(v.Form("output")); output != "" && outcome == idempotency.Done {
		finding.Output = []byte(output)
	}
	switch {
	case finding.Attempt == "" || strings.TrimSpace(finding.Note) == "":
		return mistake("Say how you know. It is kept in the history.")
	case outcome == idempotency.Released && v.Form("sure") == "":
		return mistake("Confirm that it had no effect, and never will.")
	case finding.Output != nil && !json.Valid(finding.Output):
		return mistake("Nothing was saved, because the result is not valid JSON.")
	}
	return v.desk.ResolveOnce(v.ctx, v.Who, id, finding)
}

func (v *visit) reconcile(id string) error {
	switch err := v.exec.Reconcile(v.ctx, v.Who, id).Err; errors.CodeOf(err) {
	case errors.CodeInvalidOutput, errors.CodeNotApplied, errors.CodeUnderway, errors.CodeInProgress, errors.CodeUndone, errors.CodeKeyReused:
		return nil // These say where the operation stands, as its page does.
	case errors.CodeOutcomeUnknown:
		return mistake("The tool was asked, and cannot tell what became of it. Look it up yourself, or ask again later.")
	default:
		return err
	}
}
