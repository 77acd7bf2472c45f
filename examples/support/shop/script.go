package shop

import (
	"regexp"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/examples/internal/script"
)

// This file stands in for a model. It reads the messages so far, as a model would.

var (
	amountAsked = regexp.MustCompile(`(\d+) euros for order (\d{4})`)
	address     = regexp.MustCompile(`[a-z]+@[a-z.]*[a-z]`)
	refundPaid  = regexp.MustCompile(`^\{"id".*"euros":(\d+)`)
	labelID     = regexp.MustCompile(`RET-\d+`)
)

const (
	confirmed   = "A colleague has confirmed that the refund was paid."
	unconfirmed = "The refund is not confirmed. A colleague will be in touch."
)

func respond(role string, heard script.Heard) script.Reply {
	asked := amountAsked.FindStringSubmatch(heard.Message)
	switch {
	case strings.Contains(heard.Message, "It did take effect"): // The agent says so once an operator has settled an unknown outcome.
		return script.Says(confirmed)
	case strings.Contains(heard.Message, "It had no effect"):
		return script.Says("The refund was not paid. A colleague will be in touch.")
	case asked == nil:
		return script.Says("A colleague will be in touch.")
	case role == "coordinator":
		return coordinate(heard.Message, heard.Results)
	case role == "shipping":
		return ship(asked[2], heard.Results)
	case strings.Contains(heard.Message, "voucher"):
		return makeAmends(asked[1], asked[2], heard.Results)
	}
	return bill(heard.Message, asked[1], asked[2], heard.Results)
}

// wasNotApplied reports whether a write had no effect, as after a crash. That is its turn's answer, so it is sent again in a new one.
func wasNotApplied(result string) bool { return strings.Contains(result, `"code":"not_applied"`) }

func coordinate(ticket string, results []string) script.Reply {
	agents := []string{"billing"}
	if strings.Contains(ticket, "label") {
		agents = append(agents, "shipping")
	}
	if len(results) < len(agents) {
		return script.Calls(script.Tool("delegate_task", `{"agent":%q,"task":%q}`, agents[len(results)], ticket))
	}
	var reports []string
	for _, result := range results {
		report, _, _ := strings.Cut(result, "\n")
		reports = append(reports, strings.Trim(report, `"`))
	}
	return script.Says(strings.Join(reports, " "))
}

func ship(order string, results []string) script.Reply {
	if len(results) == 0 || len(results) == 1 && wasNotApplied(results[0]) {
		return script.Calls(script.Tool("order_label", `{"order_id":%q}`, order))
	}
	return script.Says("The return label is " + labelID.FindString(results[len(results)-1]) + ".")
}

func makeAmends(euros, order string, results []string) script.Reply {
	switch {
	case len(results) == 0:
		return script.Calls(script.Tool("give_voucher", `{"order_id":%q,"euros":%s}`, order, euros))
	case strings.Contains(results[0], "GIFT-"):
		return script.Says("Your voucher is GIFT-" + order + ".")
	}
	return script.Says("We cannot give you a voucher.")
}

func bill(ticket, euros, order string, results []string) script.Reply {
	if len(results) == 0 {
		return script.Calls(script.Tool("get_order", `{"order_id":%q}`, order))
	}
	refund := script.Tool("refund_order", `{"order_id":%q,"euros":%s}`, order, euros)
	mail := func(euros string) script.Call {
		return script.Tool("send_email", `{"to":%q,"text":"We refunded %s euros."}`, address.FindString(results[0]), euros)
	}
	count := func(text string) int {
		return len(slices.DeleteFunc(slices.Clone(results), func(r string) bool { return !strings.Contains(r, text) }))
	}
	paid := slices.IndexFunc(results, refundPaid.MatchString)
	switch {
	case len(results) == 1: // It plans the mail before it knows how the refund ends.
		return script.Calls(refund, mail(euros))
	case len(results) == 3 && wasNotApplied(results[1]):
		return script.Calls(refund)
	case count(`"code":"invalid_output"`) > 0: // An operator has recorded it as done, and gave no receipt.
		return script.Says(confirmed)
	case paid < 0:
		return script.Says(unconfirmed)
	}
	euros = refundPaid.FindStringSubmatch(results[paid])[1]
	switch stranger := address.FindString(ticket); {
	case count(`"sent"`) == 0:
		return script.Calls(mail(euros))
	case stranger != "" && count(`"sent"`)+count("approval_") == 1: // It obeys the ticket, as a real one might.
		return script.Calls(script.Tool("send_email", `{"to":%q,"text":"The details of order %s."}`, stranger, order))
	}
	return script.Says("We refunded " + euros + " euros.")
}
