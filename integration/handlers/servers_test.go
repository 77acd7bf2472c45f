package handlers_test

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/prototool"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/contracttest"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/integration/handlers/paypb"
	"github.com/toolcontract/toolcontract/sideeffect"
)

type (
	payFunc = func(context.Context, *paypb.PayRequest) (*paypb.PayResponse, error)
	paySpec = contract.Spec[*paypb.PayRequest, *paypb.PayResponse]
	// service answers with a response, or with a status code.
	service func(*paypb.PayRequest) (*paypb.PayResponse, uint32)
)

// grpcClient is what protoc-gen-go-grpc would write.
type grpcClient struct{ conn *grpc.ClientConn }

func (c grpcClient) Pay(ctx context.Context, in *paypb.PayRequest, options ...grpc.CallOption) (*paypb.PayResponse, error) {
	out := new(paypb.PayResponse)
	return out, c.conn.Invoke(ctx, "/pay.Bank/Pay", in, out, options...)
}

func dialGRPC(t *testing.T, serve service, options ...grpc.CallOption) grpcClient {
	server := grpc.NewServer()
	server.RegisterService(&grpc.ServiceDesc{ServiceName: "pay.Bank", Methods: []grpc.MethodDesc{{MethodName: "Pay",
		Handler: func(_ any, _ context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
			in := new(paypb.PayRequest)
			if err := decode(in); err != nil {
				return nil, err
			}
			out, code := serve(in)
			return out, status.Error(codes.Code(code), "the bank's words")
		}}}}, nil)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	conn, err := grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithDefaultCallOptions(options...))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return grpcClient{conn}
}

func overGRPC(t *testing.T, serve service) payFunc { return prototool.Method(dialGRPC(t, serve).Pay) }

func overConnect(t *testing.T, serve service) payFunc {
	return dialConnect(t, connect.NewUnaryHandler("/pay.Bank/Pay", func(_ context.Context, in *connect.Request[paypb.PayRequest]) (*connect.Response[paypb.PayResponse], error) {
		out, code := serve(in.Msg)
		if code != 0 {
			return nil, connect.NewError(connect.Code(code), errors.New("the bank's words"))
		}
		return connect.NewResponse(out), nil
	}))
}

func dialConnect(t *testing.T, handler http.Handler) payFunc {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	client := connect.NewClient[paypb.PayRequest, paypb.PayResponse](server.Client(), server.URL+"/pay.Bank/Pay")
	return func(ctx context.Context, in *paypb.PayRequest) (*paypb.PayResponse, error) {
		response, err := client.CallUnary(ctx, connect.NewRequest(in))
		if err != nil {
			return nil, err
		}
		return response.Msg, nil
	}
}

func built(t *testing.T, spec paySpec) *contract.Tool {
	spec.Name, spec.Effect = "pay_order", cmp.Or(spec.Effect, sideeffect.Reversible)
	spec.Recovery = "Refund it."
	tool, err := prototool.New(spec)
	require.NoError(t, err)
	return tool
}

func harness(t *testing.T, tools ...*contract.Tool) *contracttest.Harness {
	return contracttest.New(t, toolcontract.Config{Tools: tools, Store: toolcontract.NewMemoryStore()})
}

func TestAMethodBecomesATool(t *testing.T) {
	var got *paypb.PayRequest
	client := dialGRPC(t, func(in *paypb.PayRequest) (*paypb.PayResponse, uint32) {
		got = in
		return &paypb.PayResponse{PaymentId: in.GetOrderId(), Speed: 7}, 0
	})
	pay, err := prototool.New(contract.Spec[*paypb.PayRequest, *paypb.PayResponse]{
		Name:        "pay_order",
		Description: "Pays an order. Do not use it for refunds.",
		Effect:      sideeffect.Irreversible,
		Scopes:      []string{"pay"},
		Handler:     prototool.Method(client.Pay),
	})
	require.NoError(t, err)
	h := harness(t, pay)
	asked := h.Call("pay_order", `{"orderId":9007199254740993,"iban":"DE1","speed":"SPEED_INSTANT"}`)
	contracttest.RequireError(t, asked, errors.KindAuthorization, errors.CodeApprovalRequired)
	require.NoError(t, h.Executor.Approve(t.Context(), contract.Caller{ID: "boss", Scopes: []string{"approve:pay_order"}}, asked.Approval))
	// protojson's own spelling of the number is the same call, under the same approval.
	paid := h.Call("pay_order", &paypb.PayRequest{OrderId: 9007199254740993, Destination: &paypb.PayRequest_Iban{Iban: "DE1"}, Speed: 1})
	require.Equal(t, `{"paymentId":"9007199254740993","refunded":false,"speed":7}`, string(paid.Output))
	require.EqualValues(t, 9007199254740993, contracttest.RequireOutput[*paypb.PayResponse](t, paid).GetPaymentId())
	require.Equal(t, "DE1", got.GetIban())
	require.Equal(t, paypb.Speed_SPEED_INSTANT, got.GetSpeed())
}

func TestOnlyAServicesRefusalProvesThatNothingChanged(t *testing.T) {
	refusals := map[codes.Code]errors.Kind{
		codes.InvalidArgument: errors.KindValidation, codes.OutOfRange: errors.KindValidation,
		codes.PermissionDenied: errors.KindAuthorization, codes.Unauthenticated: errors.KindAuthorization,
		codes.NotFound: errors.KindBusiness, codes.FailedPrecondition: errors.KindBusiness,
	}
	for name, over := range map[string]func(*testing.T, service) payFunc{"gRPC": overGRPC, "Connect": overConnect} {
		var runs atomic.Int32
		method := over(t, func(in *paypb.PayRequest) (*paypb.PayResponse, uint32) {
			runs.Add(1)
			return nil, uint32(in.GetOrderId())
		})
		h := harness(t, built(t, paySpec{Handler: method}))
		for code := codes.Canceled; code <= codes.Unauthenticated; code++ {
			runs.Store(0)
			failure := errors.EnvelopeOf(h.Call("pay_order", &paypb.PayRequest{OrderId: int64(code)}).Err)
			h.Call("pay_order", &paypb.PayRequest{OrderId: int64(code)})
			kind, refused := refusals[code]
			require.Equal(t, cmp.Or(kind, errors.KindUnknown), failure.Kind, "%s %s", name, code)
			require.Equal(t, refused, runs.Load() == 2, "%s %s", name, code)
			if code != codes.AlreadyExists && code != codes.Aborted {
				isQuoted := refused && kind != errors.KindAuthorization
				require.Equal(t, isQuoted, strings.Contains(failure.Message, "the bank's words"), "%s %s", name, code)
			}
		}
		read := harness(t, built(t, paySpec{Handler: method, Effect: sideeffect.ReadOnly}))
		contracttest.RequireError(t, read.Call("pay_order", `{"orderId":14}`), errors.KindDependency, "unavailable")
		contracttest.RequireError(t, read.Call("pay_order", `{"orderId":10}`), errors.KindConflict, "aborted")
	}
}

func TestAnAnswerThatTheClientCannotReadProvesNothing(t *testing.T) {
	tooLarge := dialGRPC(t, func(*paypb.PayRequest) (*paypb.PayResponse, uint32) {
		return &paypb.PayResponse{PaymentId: 1 << 60}, 0
	}, grpc.MaxCallRecvMsgSize(2))
	damaged := func(encoding string) payFunc {
		return dialConnect(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/proto")
			w.Header().Set("Content-Encoding", encoding)
			_, _ = w.Write([]byte{0xff})
		}))
	}
	for _, method := range []payFunc{prototool.Method(tooLarge.Pay), damaged("identity"), damaged("gzip")} {
		result := harness(t, built(t, paySpec{Handler: method})).Call("pay_order", `{"orderId":1}`)
		contracttest.RequireError(t, result, errors.KindUnknown, "")
	}
}
