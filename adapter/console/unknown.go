package console

import (
	"net/http"
	"strings"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/idempotency"
)

func (v *visit) unknowns() {
	page, err := firstPage(v.exec.UnsettledAfter(v.ctx, v.Who, v.Form("after")), func(r idempotency.Record) string { return r.ID })
	if !v.fail(err) {
		v.render("unknowns", "unknown", "Unknown outcomes", page)
	}
}

type unknownPage struct {
	idempotency.Record
	CanReconcile bool
	OutputSchema string
}

func (v *visit) showUnknown() {
	id := v.r.PathValue("id")
	for r, err := range v.exec.UnsettledAfter(v.ctx, v.Who, id[:len(id)-1]) { // That is just before it.
		if v.fail(err) {
			return
		}
		if r.ID == id {
			d, _ := v.exec.Definition(r.Tool)
			v.render("unknown", "unknown", "Unknown outcome", unknownPage{r, d.HasReconcile && r.Undoes == "", indented(d.OutputSchema)})
			return
		} else if r.ID > id {
			break
		}
	}
	if v.Alert == "" {
		v.status, v.Alert = http.StatusNotFound, "That operation is not waiting for you. It may have been settled, or be running again."
	}
	v.unknowns()
}

func (v *visit) settle() {
	id, notice := v.r.PathValue("id"), v.r.PathValue("action")
	finding := toolcontract.Resolution{Outcome: idempotency.State(notice), Attempt: v.Form("attempt"), Note: v.Form(notice + "_note")}
	if output := strings.TrimSpace(v.Form("output")); output != "" {
		finding.Output = []byte(output)
	}
	var err error
	switch {
	case notice == "reconcile":
		notice, err = v.reconcile(id)
	case finding.Attempt == "" || strings.TrimSpace(finding.Note) == "":
		err = mistake("Say how you know. It is kept in the history.")
	case finding.Outcome == idempotency.Released && v.Form("sure") == "":
		err = mistake("Confirm that it had no effect, and never will.")
	default:
		if err = v.exec.Resolve(v.ctx, v.Who, id, finding); errors.KindOf(err) == errors.KindConflict {
			err = errors.Conflict("changed", errors.EnvelopeOf(err).Message+" Nothing was done.")
		}
	}
	v.finish(err, v.URL("unknown"), notice, (*visit).showUnknown)
}

func (v *visit) reconcile(id string) (notice string, _ error) {
	switch err := v.exec.Reconcile(v.ctx, v.Who, id).Err; errors.CodeOf(err) {
	case "", errors.CodeInvalidOutput:
		return "done", nil
	case errors.CodeNotApplied:
		return "released", nil
	case errors.CodeOutcomeUnknown:
		return "", errors.Business("cannot_tell", "The tool was asked, and cannot tell what became of it. Look it up yourself, or ask again later.")
	default:
		return "", err
	}
}
