package handlers_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/toolcontract/toolcontract/adapter/prototool"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/contracttest"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/integration/handlers/paypb"
)

// resender sends each request twice, and passes on the second answer, as a proxy does after it has lost the first.
type resender struct{ next http.RoundTripper }

func (r resender) RoundTrip(req *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(req.Body)
	if err != nil {
		return nil, err
	}
	send := func() (*http.Response, error) {
		again := req.Clone(req.Context())
		again.Body = io.NopCloser(bytes.NewReader(body))
		return r.next.RoundTrip(again)
	}
	lost, err := send()
	if err != nil {
		return nil, err
	}
	_, _ = io.Copy(io.Discard, lost.Body)
	_ = lost.Body.Close()
	return send()
}

// behindResender dials, through a reverse proxy that resends, a gRPC server that carries out
// the first copy of a request and answers the second with refusal.
func behindResender(t *testing.T, effects *atomic.Int32, refusal error) *grpc.ClientConn {
	server := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		if err := stream.RecvMsg(new(emptypb.Empty)); err != nil {
			return err
		}
		if !effects.CompareAndSwap(0, 1) {
			return refusal
		}
		return stream.SendMsg(new(emptypb.Empty))
	}))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)

	plainHTTP2 := new(http.Protocols)
	plainHTTP2.SetUnencryptedHTTP2(true)
	reverse := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: listener.Addr().String()})
	reverse.Transport = resender{&http.Transport{Protocols: plainHTTP2}}
	reverse.ModifyResponse = func(resp *http.Response) error {
		// A refusal comes as headers alone. This proxy sends a body in any case, so the status has to be a trailer.
		for _, name := range []string{"Grpc-Status", "Grpc-Message"} {
			if value := resp.Header.Get(name); value != "" {
				resp.Trailer = maps.Collect(maps.All(resp.Trailer))
				resp.Trailer.Set(name, value)
				resp.Header.Del(name)
			}
		}
		return nil
	}
	proxy := httptest.NewUnstartedServer(reverse)
	proxy.Config.Protocols = plainHTTP2
	proxy.Start()
	t.Cleanup(proxy.Close)

	conn, err := grpc.NewClient(proxy.Listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func requireUnknownAfterResend[In proto.Message](t *testing.T, arguments string, code codes.Code, message string) {
	var effects atomic.Int32
	conn := behindResender(t, &effects, status.Error(code, message))
	var got codes.Code
	h := harness(t, write(t, contract.Spec[In, *emptypb.Empty]{Handler: func(ctx context.Context, in In) (*emptypb.Empty, error) {
		out := new(emptypb.Empty)
		err := conn.Invoke(ctx, "/pay.Shop/Write", in, out)
		got = status.Code(err)
		return out, err
	}}))
	result := h.Call("write", arguments)
	require.Equal(t, code, got)
	require.EqualValues(t, 1, effects.Load())
	require.Equal(t, errors.KindUnknown, errors.KindOf(result.Err), "%s to %s", code, arguments)
}

func TestARefusalOfAResentWriteDoesNotSayThatNothingChanged(t *testing.T) {
	for _, code := range []codes.Code{codes.AlreadyExists, codes.Aborted, codes.Unavailable, codes.ResourceExhausted,
		codes.DeadlineExceeded, codes.Canceled, codes.Unimplemented, codes.Internal, codes.Unknown, codes.DataLoss} {
		requireUnknownAfterResend[*paypb.CreateShelfRequest](t, `{"shelf":{"title":"a"}}`, code, "no")
	}
	for _, code := range []codes.Code{codes.NotFound, codes.FailedPrecondition} {
		requireUnknownAfterResend[*paypb.DeleteShelfRequest](t, `{"name":"a"}`, code, "no")
		requireUnknownAfterResend[*paypb.UpdateShelfRequest](t, `{"shelf":{"name":"a","etag":"1"}}`, code, "stale")
	}
	for _, code := range []codes.Code{codes.FailedPrecondition, codes.InvalidArgument, codes.OutOfRange, codes.PermissionDenied} {
		requireUnknownAfterResend[*paypb.PayRequest](t, `{"orderId":1}`, code, "The order is already paid.")
	}
}

func TestOnlyTheWriteItselfCanHaveBeenResent(t *testing.T) {
	missing := status.Error(codes.NotFound, "no such shelf")
	spec := contract.Spec[*paypb.DeleteShelfRequest, *emptypb.Empty]{
		Handler: func(context.Context, *paypb.DeleteShelfRequest) (*emptypb.Empty, error) {
			return nil, errors.Join(fmt.Errorf("deleting: %w", missing))
		}}
	kind := func() errors.Kind { return errors.KindOf(harness(t, write(t, spec)).Call("write", `{"name":"a"}`).Err) }
	require.Equal(t, errors.KindUnknown, kind())
	spec.Classify = func(error) *errors.Error { return errors.Conflict("gone", "It is gone.") }
	require.Equal(t, errors.KindConflict, kind())
	spec.Classify = nil
	spec.Check = func(context.Context, *paypb.DeleteShelfRequest) error { return missing }
	require.Equal(t, errors.KindBusiness, kind())
}

func TestRequestIDIsTheOperationsAndChangesOnlyAfterARefusal(t *testing.T) {
	var sent []string
	answers := []error{status.Error(codes.FailedPrecondition, "no room"), status.Error(codes.Unavailable, "lost"), nil}
	tool := write(t, contract.Spec[*paypb.CreateShelfRequest, *emptypb.Empty]{
		Idempotent: true,
		Identity:   func(in *paypb.CreateShelfRequest) string { return in.GetShelf().GetTitle() },
		Handler: func(_ context.Context, in *paypb.CreateShelfRequest) (*emptypb.Empty, error) {
			sent = append(sent, in.GetRequestId())
			return new(emptypb.Empty), answers[len(sent)-1]
		}})
	require.NotContains(t, string(tool.Definition().InputSchema), "requestId")
	h := harness(t, tool)
	contracttest.RequireViolation(t, h.Call("write", `{"shelf":{"title":"a"},"requestId":"mine"}`), "/requestId")
	for range answers {
		h.Call("write", `{"shelf":{"title":"a"}}`)
	}
	require.Len(t, sent, 3)
	require.NotEqual(t, sent[0], sent[1])
	require.Equal(t, sent[1], sent[2])
	require.EqualValues(t, 4, uuid.MustParse(sent[0]).Version())

	result := harness(t, write(t, contract.Spec[*paypb.DeleteShelfRequest, *paypb.DeleteShelfRequest]{Handler: mirror[*paypb.DeleteShelfRequest]})).Call("write", `{"name":"a"}`)
	require.Equal(t, result.Operation, contracttest.RequireOutput[*paypb.DeleteShelfRequest](t, result).GetRequestId())
}

func TestARequiredRequestIDStaysTheModels(t *testing.T) {
	result := harness(t, write(t, contract.Spec[*paypb.Verdict, *paypb.Verdict]{Handler: mirror[*paypb.Verdict]})).Call("write", `{"requestId":"leave-7"}`)
	require.Equal(t, "leave-7", contracttest.RequireOutput[*paypb.Verdict](t, result).GetRequestId())
}

func failedOperation(code codes.Code) *paypb.Operation {
	return &paypb.Operation{Done: true, Result: &paypb.Operation_Error{Error: status.New(code, "no room").Proto()}}
}

func TestALongRunningOperationSaysHowItStands(t *testing.T) {
	running := &paypb.Operation{Name: "operations/7", Metadata: &anypb.Any{TypeUrl: "type.googleapis.com/not.Linked", Value: []byte{8, 1}}}
	var answer *paypb.Operation
	get := func(context.Context, *emptypb.Empty) (*paypb.Operation, error) { return answer, nil }
	spec := contract.Spec[*emptypb.Empty, *paypb.Operation]{Handler: get}
	call := func(operation *paypb.Operation) contract.Result {
		answer = operation
		return harness(t, write(t, spec)).Call("write", `{}`)
	}
	contracttest.RequireError(t, call(failedOperation(codes.FailedPrecondition)), errors.KindBusiness, "failed_precondition")
	contracttest.RequireError(t, call(failedOperation(codes.Internal)), errors.KindUnknown, "")
	contracttest.RequireError(t, call(failedOperation(codes.OK)), errors.KindUnknown, "")
	require.NotContains(t, call(&paypb.Operation{Done: true}).Text(), "not finished")
	for _, want := range []string{"not finished", "operations/7", "not.Linked"} {
		require.Contains(t, call(running).Text(), want)
	}

	spec.Reconcile = get
	for end, want := range map[*paypb.Operation]string{
		running: errors.CodeUnderway, {Done: true}: "",
		failedOperation(codes.FailedPrecondition): errors.CodeNotApplied, failedOperation(codes.Internal): errors.CodeUnderway,
	} {
		answer = running
		h := harness(t, write(t, spec))
		started := h.Call("write", `{}`)
		contracttest.RequireError(t, started, errors.KindUnknown, errors.CodeUnderway)
		answer = end
		require.Equal(t, want, errors.CodeOf(h.Executor.Reconcile(t.Context(), h.Caller, started.Operation).Err), "%v", end)
	}
}

func TestTheModelReadsTheDetailsThatAreMeantForIt(t *testing.T) {
	badRequest := &errdetails.BadRequest{FieldViolations: []*errdetails.BadRequest_FieldViolation{{Field: "line_items[0].sku", Description: "is sold out"}}}
	debug := &errdetails.DebugInfo{Detail: "replica seven"}
	ofGRPC, err := status.New(codes.InvalidArgument, "invalid").WithDetails(badRequest, debug,
		&errdetails.RetryInfo{RetryDelay: durationpb.New(3 * time.Second)})
	require.NoError(t, err)
	ofConnect := connect.NewError(connect.CodeInvalidArgument, errors.New("invalid"))
	for _, message := range []proto.Message{badRequest, debug, &errdetails.RetryInfo{RetryDelay: durationpb.New(3 * time.Second)}} {
		detail, err := connect.NewErrorDetail(message)
		require.NoError(t, err)
		ofConnect.AddDetail(detail)
	}
	for _, refusal := range []error{ofGRPC.Err(), ofConnect} {
		refuse := func(context.Context, *paypb.PayRequest) (*paypb.PayResponse, error) { return nil, refusal }
		result := harness(t, built(t, paySpec{Handler: refuse})).Call("pay_order", `{"orderId":1}`)
		failure, _ := errors.AsType[*errors.Error](result.Err)
		require.Equal(t, []errors.Violation{{Pointer: "/lineItems/0/sku", Message: "is sold out"}}, failure.Violations)
		require.Equal(t, 3*time.Second, failure.RetryAfter)
		require.NotContains(t, result.Text(), "replica seven")
	}
}

type brokenTokens struct{}

func (brokenTokens) RequireTransportSecurity() bool { return false }
func (brokenTokens) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return nil, errors.New("tokens.internal is down")
}

func TestAFailingTokenSourceIsAPassingFaultWhoseTextIsNotShown(t *testing.T) {
	address := dialGRPC(t, nil).conn.Target()
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithPerRPCCredentials(brokenTokens{}))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	result := harness(t, built(t, paySpec{Handler: prototool.Method(grpcClient{conn}.Pay)})).Call("pay_order", `{"orderId":1}`)
	contracttest.RequireError(t, result, errors.KindDependency, "credentials_unavailable")
	require.NotContains(t, result.Text(), "tokens.internal")
}
