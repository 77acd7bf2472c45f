package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	annToken    = "the-token-of-ann-0001"
	cyToken     = "the-token-of-cy-00002"
	bobPassword = "the-password-of-bob-3"
	annPassword = "the-password-of-ann-4"
	databaseKey = "AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8="
)

func setSecrets(t *testing.T) {
	for name, value := range map[string]string{
		"ANN_TOKEN": annToken, "CY_TOKEN": cyToken + "\n", "BOB_PASSWORD": bobPassword, "ANN_PASSWORD": annPassword,
		"DATABASE_KEY": databaseKey, "DESK_TOKEN": "desk",
	} {
		t.Setenv(name, value)
	}
}

func sample(t *testing.T) string {
	setSecrets(t)
	source, err := os.ReadFile("gateway.yaml")
	require.NoError(t, err)
	return strings.ReplaceAll(string(source), "\r\n", "\n")
}

func TestTheSampleReadsTheSameHoweverItIsSaved(t *testing.T) {
	source := sample(t)
	want, err := parseConfig([]byte(source))
	require.NoError(t, err)
	require.EqualValues(t, "Bearer desk", want.Upstreams["desk"].Headers["Authorization"])
	require.EqualValues(t, 50000, want.Budgets["refunds"].Limit)
	for _, saved := range []string{
		"\uFEFF" + strings.ReplaceAll(source, "\n", "\r\n"),
		"---\n" + source + "---\n",
		strings.Replace(source, "50000", "050_000", 1),
	} {
		got, err := parseConfig([]byte(saved))
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
}

func TestTheManualShowsTheSample(t *testing.T) {
	page, err := os.ReadFile("README.md")
	require.NoError(t, err)
	_, settings, _ := strings.Cut(sample(t), "listen:")
	require.Contains(t, strings.ReplaceAll(string(page), "\r\n", "\n"), settings)
}

func TestASettingThatIsWrongOrWouldDoNothingIsRefusedByLineOrKey(t *testing.T) {
	source := sample(t)
	const read = "read_ticket: {class: read_only"
	for _, c := range []struct{ old, changed, want string }{
		{"listen: 127.0.0.1:8400", "listen: 8400", "listen: give an address"},
		{"user_header: X-User", "untrusted: true", "line 18: field untrusted"},
		{"targets: [to]", "targets:", "line 23: this has no value"},
		{"targets: [to]", "targets: []", "line 23: this has no value"},
		{"        targets: [to]\n", "", "known_targets: it does nothing"},
		{"[example.com]", `["*.example.com"]`, "must be a whole name"},
		{"budgets:", "---\nbudgets:", "a second YAML document"},
		{"budgets:", "tls: {key: a}\nbudgets:", "tls: give both"},
		{"budgets:", "refuse_arguments: [{matching: '('}]\nbudgets:", "line 31: error parsing regexp"},
		{"budgets:", "refuse_arguments: [{reason: No.}]\nbudgets:", "refuse_arguments[0]"},
		{"50000", "50.000", "line 32"},
		{"24h", "1d", "line 32"},
		{"per: user", "per: subject", "budgets.refunds.per"},
		{"24h", "24h, over: none", "budgets.refunds.over"},
		{"budget: refunds", "budget: refund", `no budget "refund"`},
		{"budget: refunds", "budget: refund", "no tool charges it"},
		{"argument: cents", "argument: cents, amount: 1", "either argument or amount"},
		{"${DESK_TOKEN}", "${NOT_SET_ANYWHERE}", "line 17: ${NOT_SET_ANYWHERE} is not set"},
		{"${DESK_TOKEN}", "${DESK_TOKEN:-x}", "line 17: write a variable as"},
		{"${ANN_TOKEN}", annToken, "put it in the environment"},
		{"${ANN_TOKEN}", "${DESK_TOKEN}", "at least 16"},
		{"${ANN_TOKEN}", "${BOB_PASSWORD}", "another token or password"},
		{"${DATABASE_KEY}", "${ANN_TOKEN}", "32 bytes"},
		{"  keys:", "  #", "a tool has secrets"},
		{"sqlite: gateway.db", "plain_secrets: true", "nothing beside keys"},
		{"sqlite: gateway.db", `sqlite: ":memory:"`, "database.sqlite"},
		{"sqlite: gateway.db", `postgres: "${DESK_TOKEN}"`, "state_key"},
		{"https://desk", "https://ann:" + annToken + "@desk", "upstreams.desk.url"},
		{"url: https://desk.example.com/mcp", "command: [desk]", "do nothing for a command"},
		{"user_header: X-User", "env: {A: b}", "upstreams.desk.env"},
		{"X-User", "authorization", "set twice"},
		{"user_header: X-User", "fixed: {a: 1}", "upstreams.desk.fixed"},
		{read, read + ", output: [id]", "nothing without openapi"},
		{"  keys:", "  refuse_plain_rows: true #", "it needs keys"},
		{"X-User", "Host", "not a header that you can set"},
		{read, "read_ticket: {timeout: 1s", "read_ticket.class"},
		{read, read + ", consent: maybe", "line 20"},
		{read, read + ", identity: [id]", "read_ticket.identity"},
		{read, read + ", overwrites: true", "read_ticket.overwrites"},
		{read, read + ", approvers: 1", "read_ticket.approvers"},
		{read, read + ", consent: approval, approvers: 2", "can need 2"},
		{read, read + ", pin: x", "pin all"},
		{read, read + ", name: desk_refund", "another tool is served"},
		{read, read + ", name: other", "no role holds other"},
		{"read_ticket:", "refund:", "already defined"},
		{"approve:desk_*", "approve:desk_refund", "forward_ticket: its calls can need 1"},
		{"pause:*", "pause:desk_read_ticket", "allows nothing"},
		{"pause:*", "undo:*", "allows nothing"},
		{`["files_*"]`, `["files_*", desk_refund]`, "roles.support.searchable"},
		{`["desk_*"]`, `["desk_*", dsk]`, `"dsk" matches no tool`},
		{"role: support", "role: sales", `no role "sales"`},
		{"role: support, ", "", "roles.support: no user has it"},
		{"role: support", `role: support, scopes: ["audit:*"]`, "password and scopes"},
	} {
		require.Contains(t, source, c.old)
		_, err := parseConfig([]byte(strings.Replace(source, c.old, c.changed, 1)))
		require.ErrorContains(t, err, c.want, c.changed)
		require.NotContains(t, err.Error(), annToken)
	}
}
