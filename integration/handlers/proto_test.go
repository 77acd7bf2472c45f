package handlers_test

import (
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/bufbuild/protocompile"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/fieldmaskpb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/toolcontract/toolcontract/adapter/prototool"
	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/contracttest"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/integration/handlers/paypb"
	"github.com/toolcontract/toolcontract/sideeffect"
	"github.com/toolcontract/toolcontract/toolset"
)

func payAtOnce(_ context.Context, in *paypb.PayRequest) (*paypb.PayResponse, error) {
	return &paypb.PayResponse{PaymentId: int64(in.GetAmountCents())}, nil
}

func TestTheSchemaFollowsTheDescriptor(t *testing.T) {
	tool := built(t, paySpec{Handler: payAtOnce})
	require.Equal(t, []string{"cardNumber"}, tool.Definition().Secrets)
	h := harness(t, tool)
	for arguments, pointer := range map[string]string{
		`{}`:                                        "/orderId",
		`{"orderId":1,"receiptId":"r"}`:             "/receiptId",
		`{"orderId":1,"speed":1}`:                   "/speed",
		`{"orderId":1,"amountCents":-1}`:            "/amountCents",
		`{"orderId":1,"amount_cents":1}`:            "/amount_cents",
		`{"orderId":9223372036854775808}`:           "",
		`{"orderId":1,"iban":"a","cardNumber":"b"}`: "/cardNumber",
	} {
		contracttest.RequireViolation(t, h.Call("pay_order", arguments), pointer)
	}
	for _, format := range []provider.Format{provider.Anthropic{}, provider.OpenAIChat{Strict: true}, provider.Gemini{}, provider.Bedrock{}} {
		request, err := format.Request([]contract.Definition{tool.Definition()}, choice.Auto())
		require.NoError(t, err)
		require.Contains(t, string(request.Tools[0].Schema), "Not together with cardNumber.")
	}
	_, err := prototool.New(contract.Spec[*dynamicpb.Message, proto.Message]{Name: "any"})
	require.ErrorContains(t, err, "use a generated type")
}

func TestCommentsComeFromADescriptorWithSourceInfo(t *testing.T) {
	linked := protocompile.ResolverFunc(func(path string) (protocompile.SearchResult, error) {
		file, err := protoregistry.GlobalFiles.FindFileByPath(path)
		return protocompile.SearchResult{Desc: file}, err
	})
	files, err := (&protocompile.Compiler{SourceInfoMode: protocompile.SourceInfoStandard,
		Resolver: protocompile.CompositeResolver{&protocompile.SourceResolver{ImportPaths: []string{"paypb"}}, linked}}).Compile(t.Context(), "pay.proto")
	require.NoError(t, err)
	request := files[0].Messages().ByName("PayRequest")
	schema := string(built(t, paySpec{Handler: payAtOnce,
		InputSchema: prototool.InputSchema(request),
	}).Definition().InputSchema)
	for _, want := range []string{"The order to pay.", "SPEED_INSTANT: It costs more.", `"required":["orderId"]`} {
		require.Contains(t, schema, want)
	}
}

func TestContractNewRefusesAMessageWithItsProtojsonSchema(t *testing.T) {
	_, err := contract.New(paySpec{Name: "pay", Effect: sideeffect.ReadOnly, Handler: payAtOnce,
		InputSchema: prototool.InputSchema(new(paypb.PayRequest).ProtoReflect().Descriptor())})
	require.ErrorContains(t, err, `"orderId" and the field is read from "order_id"`)
	require.ErrorContains(t, err, "prototool.New")
}

func TestHooksGetMessages(t *testing.T) {
	var undone, narrowedSaw int64
	var found *paypb.PayResponse
	tool := built(t, paySpec{
		Handler: func(context.Context, *paypb.PayRequest) (*paypb.PayResponse, error) { return nil, io.ErrUnexpectedEOF },
		Check: func(_ context.Context, in *paypb.PayRequest) error {
			in.OrderId = 0 // No other hook may see this.
			return nil
		},
		Identity:  func(in *paypb.PayRequest) string { return fmt.Sprint(in.GetOrderId()) },
		Consent:   func(*paypb.PayRequest) sideeffect.Consent { return sideeffect.Approval },
		Amendable: []string{"amountCents"},
		CheckAmend: func(_ context.Context, asked, amended *paypb.PayRequest) error {
			require.Equal(t, []uint32{300, 40}, []uint32{asked.GetAmountCents(), amended.GetAmountCents()})
			return nil
		},
		Reconcile: func(_ context.Context, in *paypb.PayRequest) (*paypb.PayResponse, error) {
			require.EqualValues(t, 7, in.GetOrderId())
			require.EqualValues(t, 40, in.GetAmountCents())
			return found, nil
		},
		Undo: func(_ context.Context, _ *paypb.PayRequest, out *paypb.PayResponse) error {
			undone = out.GetPaymentId()
			return nil
		},
	})
	narrowed, err := toolset.Narrow(tool, toolset.Narrowing[*paypb.PayRequest]{Name: "pay_small", Description: "Pays a little.",
		Check: func(_ context.Context, in *paypb.PayRequest) error {
			narrowedSaw = in.GetOrderId()
			return errors.Business("no", "No.")
		}})
	require.NoError(t, err)
	h := harness(t, tool, narrowed)
	contracttest.RequireError(t, h.Call("pay_small", `{"orderId":5}`), errors.KindBusiness, "no")
	require.EqualValues(t, 5, narrowedSaw)

	const arguments = `{"orderId":7,"amountCents":300}`
	asked := h.Call("pay_order", arguments)
	contracttest.RequireError(t, h.Approve(h.Amend(asked, `{"amountCents":40}`)), errors.KindUnknown, errors.CodeOutcomeUnknown) // A nil message is no answer.
	found = &paypb.PayResponse{PaymentId: 1 << 60}
	paid := h.Call("pay_order", `{"orderId":7,"amountCents":40}`)
	require.NoError(t, paid.Err)
	require.NoError(t, h.Executor.Undo(t.Context(), h.Caller, paid.Operation).Err)
	require.EqualValues(t, 1<<60, undone)
}

func echo(t *testing.T) *contract.Tool {
	tool, err := prototool.New(contract.Spec[*paypb.Everything, *paypb.Everything]{Name: "echo", Effect: sideeffect.ReadOnly,
		Handler: func(_ context.Context, in *paypb.Everything) (*paypb.Everything, error) { return in, nil }})
	require.NoError(t, err)
	return tool
}

func TestAProtoToolConforms(t *testing.T) {
	contracttest.Conform(t, echo(t), contracttest.WithCases(100), contracttest.WithUntested("read_only_changes_nothing"))
}

func TestValuesGoThroughAsProtojsonHasThem(t *testing.T) {
	tool := echo(t)
	h, r := harness(t, tool), rand.New(rand.NewPCG(19, 0))
	for range 1000 {
		sent := new(paypb.Everything)
		fill(r, sent.ProtoReflect(), 2)
		result := h.Call("echo", sent)
		require.True(t, proto.Equal(sent, contracttest.RequireOutput[*paypb.Everything](t, result)), "%v became %s", sent, result.Output)
	}
	// The other way: what the Executor takes, from cases at and past each bound, means the same to protojson.
	taken := 0
	for _, arguments := range contracttest.Seeds(t, tool) {
		if result := h.Call("echo", arguments); result.Err == nil && len(result.Repairs) == 0 {
			want := new(paypb.Everything)
			require.NoError(t, protojson.Unmarshal(arguments, want))
			require.True(t, proto.Equal(want, contracttest.RequireOutput[*paypb.Everything](t, result)), "%s", arguments)
			taken++
		} else if result.Err != nil {
			require.Equal(t, errors.KindValidation, errors.KindOf(result.Err), "%s", arguments)
		}
	}
	require.Greater(t, taken, 50)
}

func pick[T any](r *rand.Rand, values ...T) T { return values[r.IntN(len(values))] }

// fill sets about a third of a message's fields.
func fill(r *rand.Rand, m protoreflect.Message, depth int) {
	detail, _ := anypb.New(&paypb.PayResponse{PaymentId: r.Int64()})
	value, _ := structpb.NewValue(pick[any](r, nil, 1.5, "5", []any{true}, map[string]any{"a": nil}))
	for _, known := range []proto.Message{detail, value, timestamppb.New(time.Unix(r.Int64N(1<<33), r.Int64N(1e9))),
		durationpb.New(time.Duration(r.Uint64())), &fieldmaskpb.FieldMask{Paths: []string{"order_id", "a.b"}}} {
		if known.ProtoReflect().Descriptor() == m.Descriptor() {
			proto.Merge(m.Interface(), known)
			return
		}
	}
	for i := range m.Descriptor().Fields().Len() {
		switch f := m.Descriptor().Fields().Get(i); {
		case depth <= 0 || r.IntN(3) > 0:
		case f.IsMap():
			entries := m.Mutable(f).Map()
			entries.Set(random(r, f.MapKey(), protoreflect.Value{}, 0).MapKey(), random(r, f.MapValue(), entries.NewValue(), depth))
		case f.IsList():
			items := m.Mutable(f).List()
			items.Append(random(r, f, items.NewElement(), depth))
		default:
			m.Set(f, random(r, f, m.NewField(f), depth))
		}
	}
}

func random(r *rand.Rand, f protoreflect.FieldDescriptor, blank protoreflect.Value, depth int) protoreflect.Value {
	if f.Message() != nil {
		fill(r, blank.Message(), depth-1)
		return blank
	}
	large := pick(r, 0, math.MaxInt64, math.MinInt64, 1<<53+1, r.Int64())
	return protoreflect.ValueOf(map[protoreflect.Kind]any{
		protoreflect.Int32Kind: int32(large), protoreflect.Int64Kind: large, protoreflect.Sint64Kind: large,
		protoreflect.Fixed64Kind: uint64(large), protoreflect.Uint64Kind: uint64(large),
		protoreflect.DoubleKind: r.NormFloat64() * 1e30, protoreflect.FloatKind: r.Float32(),
		protoreflect.BytesKind: []byte{byte(large), 0xff}, protoreflect.StringKind: pick(r, "", "12", "é<\x00"),
		protoreflect.BoolKind: r.IntN(2) == 0, protoreflect.EnumKind: protoreflect.EnumNumber(r.IntN(2)),
	}[f.Kind()])
}
