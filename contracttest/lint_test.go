package contracttest_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/contracttest"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// found lists findings as rule and pointer.
func found(t *testing.T, findings []contracttest.Finding) string {
	var list []string
	for _, f := range findings {
		require.NotEmpty(t, f.Severity)
		require.NotEmpty(t, f.Fix)
		list = append(list, strings.TrimSpace(f.Rule+" "+strings.TrimPrefix(f.Pointer, "/input_schema/properties/")))
	}
	return strings.Join(list, ", ")
}

func TestLintFindsEachWeaknessAndNothingElse(t *testing.T) {
	type change = func(*contract.Definition)
	name := func(name string) change { return func(d *contract.Definition) { d.Name = name } }
	description := func(text string) change { return func(d *contract.Definition) { d.Description = text } }
	argument := func(name, keywords string) change {
		return func(d *contract.Definition) {
			d.InputSchema = []byte(`{"type":"object","additionalProperties":false,"required":["id"],"properties":{
				"id":{"description":"It."},"` + name + `":{"description":"It.",` + keywords + `}}}`)
		}
	}
	for _, c := range []struct {
		want   string
		change change
	}{
		{"", func(*contract.Definition) {}},
		{"", name("shop_refundOrder")},
		{"", name("unarchive_order")},
		{"name-not-verb /name", name("customer_profile")},
		{"name-not-verb /name", name("do_action")},
		{"name-not-portable /name", name("shop.orders.refund")},
		{"name-not-portable /name", name("refund_" + strings.Repeat("x", 60))},
		{"description-missing /description", description(" ")},
		{"description-vague /description, description-no-limits /description", description("Refunds an order.")},
		{"description-vague /description", description("Handles money, orders, customers and more. Never for payroll.")},
		{"description-no-limits /description", description("Gives money back to the card that paid for an order.")},
		{"property-undescribed lines/items/properties/sku", argument("lines",
			`"items":{"type":"object","additionalProperties":false,"properties":{"sku":{},"more":{"$ref":"#/properties/lines"}}}`)},
		{"object-open options", argument("options", `"type":"object"`)},
		{"", argument("labels", `"type":"object","additionalProperties":{"type":"string"}`)},
		{"argument-claims-authority tenantId", argument("tenantId", `"type":"string"`)},
		{"argument-claims-authority approved_by", argument("approved_by", `"type":"string"`)},
		{"argument-claims-authority is_admin", argument("is_admin", `"type":"boolean"`)},
		{"argument-names-caller user_id", argument("user_id", `"type":"string"`)},
		{"free-url callback", argument("callback", `"type":"string","format":"uri"`)},
		{"free-url image_urls/items", argument("image_urls", `"items":{"type":"string","pattern":"^https://"}`)},
		{"", argument("url", `"type":"string","pattern":"^https://shop\\.test/"`)},
		{"free-command sql", argument("sql", `"type":"string"`)},
		{"", argument("command", `"type":"string","enum":["start","stop"]`)},
		{"schema-invalid /input_schema", argument("a", `"type":7`)},
		{"write-no-target /input_schema", func(d *contract.Definition) {
			d.InputSchema = []byte(`{"properties":{"order_id":{"description":"The latest when absent."}}}`)
		}},
		{"result-no-identifier /output_schema", func(d *contract.Definition) { d.OutputSchema = []byte(`{"properties":{"ok":{}}}`) }},
		{"write-unsettleable", func(d *contract.Definition) { d.HasReconcile = false }},
		{"", func(d *contract.Definition) { d.HasReconcile, d.Idempotent = false, true }},
		{"", func(d *contract.Definition) {
			d.Effect, d.HasReconcile, d.InputSchema, d.OutputSchema = sideeffect.ReadOnly, false, []byte("{}"), nil
		}},
	} {
		d := newTill().tool().Definition()
		c.change(&d)
		require.Equal(t, c.want, found(t, contracttest.Lint(d)), "%+v", d)
	}
}

func TestLintFindsTargetsThatNoToolCanTrigger(t *testing.T) {
	pay := newTill().tool().Definition()
	pay.Targets = []string{"order_id"}
	findings := contracttest.Lint(pay)
	require.Equal(t, "targets-never-checked /targets", found(t, findings))
	require.Contains(t, findings[0].Fix, "Conversation.Distrust")
	require.Empty(t, contracttest.Silence(findings, "targets-never-checked"))

	mail := contract.Definition{Name: "read_mail", Description: "Returns the newest message of the inbox. Do not use it to send one.",
		Effect: sideeffect.ReadOnly, InputSchema: []byte("{}")}
	require.Equal(t, "targets-never-checked /targets", found(t, contracttest.Lint(pay, mail)))
	mail.Untrusted = true
	require.Empty(t, contracttest.Lint(pay, mail))
}

func TestLintJudgesToolsTogetherAndCanBeSilenced(t *testing.T) {
	var tools []contract.Definition
	for _, d := range [][2]string{
		{"get_order", "Returns one purchase with its lines."},
		{"fetch_orders", "Shows everything bought this week."},
		{"list_invoices", "Names the unpaid bills of a customer."},
		{"search_bills", "Names the unpaid bills for this customer."},
		{"count_stock", "Says how many units a warehouse holds."},
		{"track_parcel", "Gives the last scan by the carrier."},
	} {
		tools = append(tools, contract.Definition{Name: d[0], Description: d[1], Effect: sideeffect.ReadOnly, InputSchema: []byte("{}")})
	}
	findings := contracttest.Silence(contracttest.Lint(tools...), "description-no-limits")
	require.Equal(t, "tools-overlap /name, tools-overlap /description, too-many-tools", found(t, findings))
	require.True(t, strings.HasPrefix(findings[0].String(), "tools-overlap:fetch_orders:/name (warning): "))

	require.Len(t, contracttest.Silence(findings, "tools", "tools-overlap:fetch", "tools-overlap:fetch_orders:/description"), 3)
	require.Empty(t, contracttest.Silence(findings, "tools-overlap:fetch_orders:/name", "tools-overlap:search_bills", "too-many-tools"))
}
