package prototool

import (
	"context"
	"reflect"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/toolcontract/toolcontract/contract"
)

// wire holds a request, and reads it as protojson does.
type wire[M proto.Message] struct{ message M }

// reply holds a response, and writes it as protojson does. It is read back for Undo.
type reply[M proto.Message] struct{ message M }

func empty[M proto.Message]() M { return reflect.New(reflect.TypeFor[M]().Elem()).Interface().(M) }

func (w *wire[M]) UnmarshalJSON(text []byte) error {
	w.message = empty[M]()
	return unmarshal(text, w.message, protojson.UnmarshalOptions{})
}

func (r *reply[M]) UnmarshalJSON(text []byte) error {
	r.message = empty[M]()
	return unmarshal(text, r.message, protojson.UnmarshalOptions{Resolver: tolerantResolver{protoregistry.GlobalTypes}})
}

// MarshalJSON writes zeros too, since a model would not take a missing "paid" for false.
func (r *reply[M]) MarshalJSON() ([]byte, error) {
	return marshal(r.message, protojson.MarshalOptions{EmitDefaultValues: true, Resolver: tolerantResolver{protoregistry.GlobalTypes}})
}

// onTheWire returns the same Spec, for wrapped messages.
func onTheWire[In, Out proto.Message](s contract.Spec[In, Out]) (w contract.Spec[wire[In], *reply[Out]]) {
	from, to := reflect.ValueOf(s), reflect.ValueOf(&w).Elem()
	for i := range from.NumField() {
		if from.Field(i).Type() == to.Field(i).Type() { // It mentions neither In nor Out.
			to.Field(i).Set(from.Field(i))
		}
	}
	w.Consent, w.Charges, w.Identity = pure(s.Consent), pure(s.Charges), pure(s.Identity)
	w.Require, w.Describe = fallible(s.Require), fallible(s.Describe)
	if s.Handler != nil {
		w.Handler = func(ctx context.Context, in wire[In]) (*reply[Out], error) {
			out, err := s.Handler(ctx, in.message)
			return &reply[Out]{out}, err
		}
	}
	if s.Reconcile != nil {
		w.Reconcile = func(ctx context.Context, in wire[In]) (*reply[Out], error) {
			out, err := s.Reconcile(ctx, in.message)
			if reflect.ValueOf(out).IsNil() { // It stays nil, which is never taken for "it happened".
				return nil, err
			}
			return &reply[Out]{out}, err
		}
	}
	if s.Authorize != nil {
		w.Authorize = func(ctx context.Context, c contract.Caller, in wire[In]) error {
			return s.Authorize(ctx, c, in.message)
		}
	}
	if s.Check != nil {
		w.Check = func(ctx context.Context, in wire[In]) error { return s.Check(ctx, in.message) }
	}
	if s.CheckAmend != nil {
		w.CheckAmend = func(ctx context.Context, asked, amended wire[In]) error {
			return s.CheckAmend(ctx, asked.message, amended.message)
		}
	}
	if s.Undo != nil {
		w.Undo = func(ctx context.Context, in wire[In], out *reply[Out]) error {
			return s.Undo(ctx, in.message, out.message)
		}
	}
	return w
}

func pure[M proto.Message, T any](f func(M) T) func(wire[M]) T {
	if f == nil {
		return nil
	}
	return func(in wire[M]) T { return f(in.message) }
}

func fallible[M proto.Message, T any](f func(context.Context, M) (T, error)) func(context.Context, wire[M]) (T, error) {
	if f == nil {
		return nil
	}
	return func(ctx context.Context, in wire[M]) (T, error) { return f(ctx, in.message) }
}
