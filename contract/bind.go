package contract

import (
	"context"
	"encoding/json"
	"reflect"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/json/bind"
	"github.com/toolcontract/toolcontract/internal/tool"
)

// bind gives t the functions of s, with their types erased.
func (s Spec[In, Out]) bind(t *tool.Tool) {
	t.In = reflect.TypeFor[In]()
	t.Flat = isFlat(t.In)
	t.Decode = func(arguments []byte) (any, *errors.Error) {
		in := new(In)
		return in, bind.Decode(arguments, in)
	}
	t.Handler, t.Reconcile = eraseOutput(s.Handler), eraseOutput(refusingNil(s.Reconcile))
	t.Consent, t.Identity = erasePure(s.Consent), erasePure(s.Identity)
	if s.Authorize != nil {
		t.Authorize = func(ctx context.Context, in any) (any, error) {
			return nil, s.Authorize(ctx, CallerFrom(ctx), *in.(*In))
		}
	}
	if s.Undo != nil {
		t.Undo = func(ctx context.Context, in any, output []byte) error {
			var out Out
			if err := json.Unmarshal(output, &out); err != nil {
				return errors.Conflict(errors.CodeNotUndoable, "The operation's stored result no longer fits the tool's output type. Nothing ran.").Wrap(err)
			}
			return s.Undo(ctx, *in.(*In), out)
		}
	}
	t.Charges = erasePure(s.Charges)
	if s.Require != nil {
		t.Require = func(ctx context.Context, in any) (any, error) { return s.Require(ctx, *in.(*In)) }
	}
	if s.CheckAmend != nil {
		t.CheckAmend = func(ctx context.Context, in any) (any, error) {
			both := in.(tool.Amendment)
			return nil, s.CheckAmend(ctx, *both.Asked.(*In), *both.Amended.(*In))
		}
	}
	if s.KnownTarget != nil {
		t.KnownTarget = func(ctx context.Context, value any) (any, error) { return s.KnownTarget(ctx, value.(string)), nil }
	}
	if s.Check != nil {
		t.Check = func(ctx context.Context, in any) (any, error) { return nil, s.Check(ctx, *in.(*In)) }
	}
	if s.Describe != nil {
		t.Describe = func(ctx context.Context, in any) (any, error) { return s.Describe(ctx, *in.(*In)) }
	}
}

// eraseOutput gives the output by pointer, which the encoder needs for methods
// with pointer receivers.
func eraseOutput[In, Out any](f func(context.Context, In) (Out, error)) tool.Func {
	if f == nil {
		return nil
	}
	return func(ctx context.Context, in any) (any, error) {
		out, err := f(ctx, *in.(*In))
		return &out, err
	}
}

// refusingNil keeps a lookup that gives nil for "not found" from being read as "it happened".
func refusingNil[In, Out any](reconcile func(context.Context, In) (Out, error)) func(context.Context, In) (Out, error) {
	if reconcile == nil {
		return nil
	}
	return func(ctx context.Context, in In) (Out, error) {
		out, err := reconcile(ctx, in)
		if err == nil && isNil(reflect.ValueOf(out)) {
			err = errors.New("it returned nil and no error: return contract.ErrNoTrace if nothing was found")
		}
		return out, err
	}
}

func isNil(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Pointer, reflect.Map, reflect.Slice:
		return v.IsNil()
	}
	return !v.IsValid()
}

func erasePure[In, T any](f func(In) T) tool.Func {
	if f == nil {
		return nil
	}
	return func(_ context.Context, in any) (any, error) { return f(*in.(*In)), nil }
}

// isFlat reports whether a copy of a value of type t shares nothing mutable with it.
func isFlat(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map, reflect.Interface, reflect.Chan, reflect.Func, reflect.UnsafePointer:
		return false
	case reflect.Array:
		return isFlat(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if !isFlat(field.Type) {
				return false
			}
		}
	}
	return true
}
