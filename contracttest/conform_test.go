package contracttest_test

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/contracttest"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/selftest/shareddata"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func TestRefundConforms(t *testing.T) {
	till := newTill()
	contracttest.Conform(t, till.tool(), contracttest.WithState(till.state))
}

func FuzzRefund(f *testing.F) {
	till := newTill()
	contracttest.Fuzz(f, till.tool(), contracttest.WithState(till.state))
}

func TestRealSchemasConformWithAHandlerThatEchoes(t *testing.T) {
	if testing.Short() {
		t.Skip("this takes one caller through many inputs")
	}
	for _, row := range shareddata.Lines[struct {
		Name        string
		InputSchema json.RawMessage
	}](t, "github-tools.jsonl") {
		t.Run(row.Name, func(t *testing.T) {
			calls := 0
			contracttest.Conform(t, contract.MustNew(contract.Spec[json.RawMessage, json.RawMessage]{
				Name: row.Name, Effect: sideeffect.Irreversible, InputSchema: row.InputSchema, OutputSchema: row.InputSchema,
				Handler: func(_ context.Context, in json.RawMessage) (json.RawMessage, error) { calls++; return in, nil },
			}), contracttest.WithState(func() any { return calls }))
			require.Positive(t, calls)
		})
	}
}

const faultyVariable = "CONTRACTTEST_RUN_FAULTY"

// faultyTool panics on large amounts, for one caller, with an order that exists.
func faultyTool(t testing.TB) (*contract.Tool, []contracttest.Option) {
	if os.Getenv(faultyVariable) == "" {
		t.Skip("this fails on purpose, in a process of TestAFailureIsReportedWithItsRuleArgumentsAndSeed")
	}
	spec := newTill().spec()
	spec.Handler = func(ctx context.Context, in refundInput) (refund, error) {
		if contract.CallerFrom(ctx).ID == "ann" && in.OrderID == "o-17" && in.Cents > 700 {
			panic("the drawer is stuck")
		}
		return refund{}, errors.New("closed")
	}
	tool := contract.MustNew(spec)
	return tool, []contracttest.Option{
		contracttest.WithUntested("no_panic", "output_fits_schema", "atomic_rolls_back"),
		contracttest.WithSeed(7), contracttest.WithCases(200), contracttest.WithPatience(time.Minute),
		contracttest.WithCallers(contract.Caller{ID: "bob"}, contract.Caller{ID: "ann"}),
		contracttest.WithFixtures(func() map[string]any { return map[string]any{"order_id": "o-17"} }),
		contracttest.WithFreshTool(func() *contract.Tool { return tool }),
		contracttest.WithClassify(func(error) *errors.Error { return errors.Business("closed", "The till is closed.") }),
	}
}

func TestFaulty(t *testing.T) {
	tool, options := faultyTool(t)
	contracttest.Conform(t, tool, options...)
}

func FuzzFaulty(f *testing.F) {
	tool, options := faultyTool(f)
	contracttest.Fuzz(f, tool, options...)
}

func TestAFailureIsReportedWithItsRuleArgumentsAndSeed(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^(Test|Fuzz)Faulty$")
	cmd.Env = append(os.Environ(), faultyVariable+"=1")
	output, err := cmd.CombinedOutput()
	require.Error(t, err)
	for _, want := range []string{
		"--- FAIL: TestFaulty/no_panic",
		"refund_order breaks the rule no_panic.",
		"why:       A model can send anything",
		`arguments: {"cents":701,"order_id":"o-17"}`,
		"caller:    ann",
		"seed:      7",
		"the drawer is stuck",
		"--- PASS: TestFaulty/errors_classified",
		"--- SKIP: TestFaulty/output_fits_schema",
		"--- FAIL: TestFaulty/failure_has_no_effect",
		"contracttest.WithState(",
		`contracttest.WithUntested("failure_has_no_effect")`,
		"--- FAIL: FuzzFaulty/seed#",
	} {
		require.Contains(t, string(output), want)
	}
}

func TestOnlyARuleCanBeLeftUntested(t *testing.T) {
	text := failures(t, func(t testing.TB) { contracttest.Seeds(t, newTill().tool(), contracttest.WithUntested("no_panics")) })
	require.Regexp(t, `"no_panics", which is no rule.* no_panic,`, text)
}

// Each case is the same payment as some other, and some are left in doubt on purpose.
func TestARenamedIrreversibleToolConformsOnOneStore(t *testing.T) {
	till := newTill()
	spec := till.spec()
	spec.OriginalName = "refund"
	contracttest.Conform(t, contract.MustNew(spec), contracttest.WithState(till.state), contracttest.WithStore(toolcontract.NewMemoryStore()))
}

func TestTheHarnessKnowsARenamedToolByBothNames(t *testing.T) {
	till := newTill()
	spec := till.spec()
	spec.OriginalName = "refund"
	h := contracttest.New(t, toolcontract.Config{Tools: []*contract.Tool{contract.MustNew(spec)}})

	h.LoseAnswer("refund")
	lost := h.Approve(h.Call("refund_order", refundInput{OrderID: "o1", Cents: 500}))
	require.Equal(t, errors.KindUnknown, errors.KindOf(lost.Err))
	require.Len(t, till.state(), 1)
}

func TestSeedsHoldValidArgumentsAndNearMisses(t *testing.T) {
	require.Subset(t, contracttest.Seeds(t, newTill().tool()), [][]byte{
		[]byte(`{"cents":1,"order_id":""}`), []byte(`{"cents":0,"order_id":"test"}`), []byte(`{"cents":1}`),
	})

	spec := newTill().spec()
	spec.InputSchema = []byte(`{"required":["cents"],"properties":{"cents":{"type":"integer","enum":[1],"minimum":2}}}`)
	require.Contains(t, failures(t, func(t testing.TB) { contracttest.Seeds(t, contract.MustNew(spec)) }), "no valid arguments could be made")
	require.Contains(t, failures(t, func(t testing.TB) { contracttest.Seeds(t, nil) }), "not made by contract.New")
}
