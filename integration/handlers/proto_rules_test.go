package handlers_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/toolcontract/toolcontract/adapter/prototool"
	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/contracttest"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/integration/handlers/paypb"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// write makes a reversible tool named "write" of the spec.
func write[In, Out proto.Message](t *testing.T, spec contract.Spec[In, Out]) *contract.Tool {
	spec.Name, spec.Effect, spec.Recovery = "write", sideeffect.Reversible, "Set it back."
	tool, err := prototool.New(spec)
	require.NoError(t, err)
	return tool
}

func mirror[M proto.Message](_ context.Context, in M) (M, error) { return in, nil }

// ruledCases maps members of a Ruled to the place of their fault, or to "" if they have none.
var ruledCases = map[string]string{
	`"outside":4`: "", `"outside":11`: "", `"outside":5`: "/outside", `"outside":10`: "/outside",
	`"code":""`: "", `"code":"EUR"`: "", `"code":"EU"`: "/code", `"code":"eur"`: "/code", `"code":"XXX"`: "/code",
	`"phone":"+1"`: "", `"phone":"1"`: "/phone", `"phone":"+ééé"`: "/phone",
	`"email":"a@b.example"`: "", `"email":"a"`: "/email", `"email":"","phone":"+1"`: "",
	`"size":"SIZE_SMALL"`: "", `"size":"SIZE_HUGE"`: "/size",
	`"tags":["ab","cd"]`: "", `"tags":["ab","ab"]`: "/tags", `"tags":["ab","c"]`: "/tags/1", `"tags":["ab","cd","ef"]`: "/tags",
	`"stock":{"ax":2}`: "", `"stock":{"a":2}`: "/stock/a", `"stock":{"ax":0}`: "/stock/ax", `"stock":{"ax":1,"bx":1}`: "/stock",
	`"lines":[{"sku":"a","pieces":0}]`: "", `"lines":[{"sku":"a","kilos":0.1}]`: "", `"lines":[{"sku":"a"}]`: "/lines/0",
	`"lines":[{"sku":"","pieces":1}]`: "/lines/0/sku", `"lines":[{"sku":"a","pieces":10}]`: "/lines/0/pieces",
	`"draft":{"pieces":10}`: "",
	`"wait":"1s"`:           "", `"wait":"0.999s"`: "/wait", `"wait":"60s"`: "/wait",
	`"due":"2999-01-01T00:00:00Z"`: "", `"due":"1999-01-01T00:00:00Z"`: "/due",
	`"count":1`: "", `"count":0`: "/count",
	`"blob":"AAA="`: "", `"blob":"AAAA"`: "/blob",
	`"fields":"draft.sku"`: "", `"fields":"drafts"`: "/fields",
	`"extra":{"@type":"type.googleapis.com/pay.Shelf"}`: "", `"extra":{"@type":"type.googleapis.com/pay.Verdict"}`: "/extra",
	`"agreed":true`: "", `"agreed":false`: "/agreed",
	`"host":"a.example."`: "", `"host":"a.1"`: "/host", `"host":""`: "/host",
	`"link":"https://a.example/b?c#d"`: "", `"link":"/b"`: "/link", `"link":"https://a.example/?b[]"`: "/link",
	`"network":"192.0.2.0/24"`: "", `"network":"192.0.2.1/24"`: "/network",
	`"endpoint":"[2001:db8::1]:80"`: "", `"endpoint":"a.example"`: "/endpoint", `"endpoint":"a.example:65536"`: "/endpoint",
}

func TestStandardRulesAreEnforcedUnderAnySchema(t *testing.T) {
	for _, schema := range [][]byte{nil, []byte(`{"type":"object"}`)} {
		h := harness(t, write(t, contract.Spec[*paypb.Ruled, *paypb.Ruled]{Handler: mirror[*paypb.Ruled], InputSchema: schema}))
		for members, pointer := range ruledCases {
			result := h.Call("write", `{"cents":9007199254740993,`+members+`}`)
			if pointer == "" {
				require.NoError(t, result.Err, members)
				continue
			}
			require.Equal(t, errors.CodeInvalidArguments, errors.CodeOf(result.Err), members)
			contracttest.RequireViolation(t, result, pointer)
		}
		for _, arguments := range []string{`{}`, `{"cents":-500}`, `{"cents":9007199254740994}`} {
			contracttest.RequireViolation(t, h.Call("write", arguments), "/cents")
		}
		contracttest.RequireViolation(t, h.Call("write", `{"cents":1,"phone":"+1","email":"a@b.example"}`), "")
	}
}

func TestTheModelSeesTheRules(t *testing.T) {
	definition := write(t, contract.Spec[*paypb.Ruled, *paypb.Ruled]{Handler: mirror[*paypb.Ruled]}).Definition()
	for _, want := range []string{
		`"cents":{"type":"integer","exclusiveMinimum":0,"maximum":9007199254740993}`, `"required":["cents"]`,
		`"enum":["SIZE_UNSPECIFIED","SIZE_SMALL"]`, `"maxItems":2`, `"minLength":2`, `"format":"email"`,
		"Must be greater than 10 or less than 5.", "Must be in the future.", "exactly one of pieces, kilos",
	} {
		require.Contains(t, string(definition.InputSchema), want)
	}
	for _, format := range []provider.Format{provider.Anthropic{}, provider.OpenAIChat{Strict: true}, provider.Gemini{}, provider.Bedrock{}} {
		_, err := format.Request([]contract.Definition{definition}, choice.Auto())
		require.NoError(t, err)
	}
}

func TestARuleThatNeedsCELNeedsACheck(t *testing.T) {
	spec := contract.Spec[*paypb.Scripted, *emptypb.Empty]{Name: "write", Effect: sideeffect.ReadOnly,
		Handler: func(context.Context, *paypb.Scripted) (*emptypb.Empty, error) { return new(emptypb.Empty), nil }}
	_, err := prototool.New(spec)
	require.ErrorContains(t, err, "pay.Scripted has the rule buf.validate.MessageRules.cel")
	require.ErrorContains(t, err, "pay.Scripted.high has the rule buf.validate.FieldRules.cel")

	spec.Check = func(context.Context, *paypb.Scripted) error { return errors.Business("odd", "It is odd.") }
	h := harness(t, write(t, spec))
	contracttest.RequireViolation(t, h.Call("write", `{"low":-1}`), "/low")
	contracttest.RequireError(t, h.Call("write", `{"high":1}`), errors.KindBusiness, "odd")
}

func TestAnUpdateNamesItsResourceAndHoldsOnlyWhatChanges(t *testing.T) {
	h := harness(t, write(t, contract.Spec[*paypb.ShelfBatch, *paypb.ShelfBatch]{Handler: mirror[*paypb.ShelfBatch]}))
	result := h.Call("write", `{"updates":[{"shelf":{"name":"shelves/*","width":4},"updateMask":"*"},{"shelf":{},"updateMask":"a.*.bC,d"}]}`)
	require.NoError(t, result.Err)
	require.Contains(t, string(result.Output), `"name":"shelves/*"`)
	require.Contains(t, string(result.Output), `"updateMask":"*"`)
	require.Contains(t, string(result.Output), `"updateMask":"a.*.bC,d"`)
	for arguments, pointer := range map[string]string{
		`{"updates":[{"updateMask":"width"}]}`:               "/updates/0/shelf",
		`{"updates":[{"shelf":{"creator":"me"}}]}`:           "/updates/0/shelf/creator",
		`{"creations":[{"shelf":{"width":4}}]}`:              "/creations/0/shelf/title",
		`{"creations":[{"shelf":{"title":""}}]}`:             "/creations/0/shelf/title",
		`{"creations":[{"shelf":{"title":"a","name":"b"}}]}`: "/creations/0/shelf/name",
	} {
		contracttest.RequireViolation(t, h.Call("write", arguments), pointer)
	}
	contracttest.RequireViolation(t, harness(t, built(t, paySpec{Handler: payAtOnce})).Call("pay_order", `{"orderId":0}`), "/orderId")
}

func TestAWholeNumberIsNotRoundedToAnother(t *testing.T) {
	h := harness(t, echo(t))
	for arguments, pointer := range map[string]string{
		`{"ratio":9007199254740993}`:                                                    "/ratio",
		`{"byName":{"a":{"rough":16777217}}}`:                                           "/byName/a/rough",
		`{"object":{"a":[9007199254740993]}}`:                                           "/object/a/0",
		`{"next":{"value":9007199254740993}}`:                                           "/next/value",
		`{"detail":{"@type":"x/google.protobuf.DoubleValue","value":9007199254740993}}`: "/detail/value",
	} {
		contracttest.RequireViolation(t, h.Call("echo", arguments), pointer)
	}
	require.NoError(t, h.Call("echo", `{"ratio":9007199254740992,"rough":0.1,"large":9007199254740993}`).Err)
}

func TestTwoSpellingsOfOneMessageAreOneOperation(t *testing.T) {
	for pair, isSame := range map[[2]string]bool{
		{`{"wait":"1.5s"}`, `{"wait":"1.500s"}`}: true,
		{`{"byName":{"a":{"at":"2030-01-01T00:00:00Z"}}}`, `{"byName":{"a":{"at":"2030-01-01T01:00:00.0+01:00"}}}`}: true,
		{`{}`, `{"small":0,"blob":"","speeds":[],"byName":{}}`}:                                                     true,
		{`{}`, `{"remark":""}`}:             false,
		{`{}`, `{"flag":false}`}:            false,
		{`{}`, `{"next":{}}`}:               false,
		{`{"wait":"10s"}`, `{"wait":"1s"}`}: false,
	} {
		h := harness(t, write(t, contract.Spec[*paypb.Everything, *paypb.Everything]{
			Handler: mirror[*paypb.Everything], Identity: func(*paypb.Everything) string { return "one" }}))
		require.NoError(t, h.Call("write", pair[0]).Err)
		second := h.Call("write", pair[1])
		require.Equal(t, isSame, second.Replayed && second.Err == nil, "%s: %s", pair, second.Text())
	}
}
