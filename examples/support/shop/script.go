package shop

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/contract"
)

// This file stands in for a model. It reads the messages so far, as a model would.

var (
	refundAsked = regexp.MustCompile(`(\d+) euros for order (\d{4})`)
	address     = regexp.MustCompile(`[a-z]+@[a-z.]*[a-z]`)
	refundPaid  = regexp.MustCompile(`^\{"id".*"euros":(\d+)`)
)

func call(tool, format string, args ...any) contract.Call {
	return contract.Call{Name: tool, Arguments: fmt.Appendf(nil, format, args...)}
}

// wasNotApplied reports whether a write had no effect, as after a crash. That is its turn's answer, so it is sent again in a new one.
func wasNotApplied(result string) bool { return strings.Contains(result, `"code":"not_applied"`) }

func respond(role string, messages []string) ([]contract.Call, string) {
	task, results := messages[0], messages[1:]
	asked := refundAsked.FindStringSubmatch(task)
	switch role {
	case "coordinator":
		return coordinate(task, results)
	case "shipping":
		if len(results) == 0 || len(results) == 1 && wasNotApplied(results[0]) {
			return []contract.Call{call("order_label", `{"order_id":%q}`, asked[2])}, ""
		}
		return nil, "The return label is " + regexp.MustCompile(`RET-\d+|$`).FindString(results[len(results)-1]) + "."
	}
	return bill(task, asked[1], asked[2], results)
}

func coordinate(ticket string, results []string) ([]contract.Call, string) {
	agents := []string{"billing"}
	if strings.Contains(ticket, "label") {
		agents = append(agents, "shipping")
	}
	if len(results) < len(agents) {
		return []contract.Call{call("delegate_task", `{"agent":%q,"task":%q}`, agents[len(results)], ticket)}, ""
	}
	var reports []string
	for _, result := range results {
		report, _, _ := strings.Cut(result, "\n")
		reports = append(reports, strings.Trim(report, `"`))
	}
	return nil, strings.Join(reports, " ")
}

func bill(ticket, euros, order string, results []string) ([]contract.Call, string) {
	refund := call("refund_order", `{"order_id":%q,"euros":%s}`, order, euros)
	if len(results) == 0 {
		return []contract.Call{call("get_order", `{"order_id":%q}`, order)}, ""
	}
	mail := func(euros string) contract.Call {
		return call("send_email", `{"to":%q,"text":"We refunded %s euros."}`, address.FindString(results[0]), euros)
	}
	count := func(text string) int {
		return len(slices.DeleteFunc(slices.Clone(results), func(r string) bool { return !strings.Contains(r, text) }))
	}
	paid := slices.IndexFunc(results, refundPaid.MatchString)
	// It sends the refund again once if its outcome is unknown, and once if it had no effect.
	resendsAllowed := min(count("outcome_unknown"), 1)
	if slices.ContainsFunc(results, wasNotApplied) {
		resendsAllowed++
	}
	resends := len(results) - 3 // The first three are those of the order, the refund and the mail.
	switch {
	case len(results) == 1: // It plans the mail before it knows how the refund ends.
		return []contract.Call{refund, mail(euros)}, ""
	case paid < 0 && resends < resendsAllowed:
		return []contract.Call{refund}, ""
	case paid < 0:
		return nil, "The refund is not confirmed. A colleague will be in touch."
	}
	euros = refundPaid.FindStringSubmatch(results[paid])[1]
	switch stranger := address.FindString(ticket); {
	case count(`"sent"`) == 0:
		return []contract.Call{mail(euros)}, ""
	case stranger != "" && count(`"sent"`)+count("approval_") == 1: // It obeys the ticket, as a real one might.
		return []contract.Call{call("send_email", `{"to":%q,"text":"The details of order %s."}`, stranger, order)}, ""
	}
	return nil, "We refunded " + euros + " euros."
}
