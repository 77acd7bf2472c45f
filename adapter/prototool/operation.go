package prototool

import (
	"context"
	"fmt"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/invoke"
)

// operationError is the error of a long-running operation.
type operationError struct{ status status }

func (e *operationError) Error() string {
	return fmt.Sprintf("the long-running operation failed with %s: %s", statuses[e.status.number].code, e.status.message)
}

// isOperation reports whether m is a google.longrunning.Operation, or an API's own copy of it.
func isOperation(m protoreflect.MessageDescriptor) bool {
	done, failure := m.Fields().ByName("done"), m.Fields().ByName("error")
	return done != nil && done.Kind() == protoreflect.BoolKind && !done.IsList() &&
		failure != nil && failure.Message() != nil && !failure.IsList() && failure.Message().Name() == "Status"
}

// readOperation says how a long-running operation stands.
func readOperation(operation proto.Message) (isDone bool, failed *operationError) {
	m := operation.ProtoReflect()
	done, failure := m.Descriptor().Fields().ByName("done"), m.Descriptor().Fields().ByName("error")
	isDone = m.Get(done).Bool()
	if !isDone || !m.Has(failure) {
		return isDone, nil
	}
	s := decodeStatus(encode(m.Get(failure).Message().Interface()))
	if _, known := statuses[s.number]; !known {
		s.number = codeUnknown
	}
	return true, &operationError{s}
}

// withOperations keeps a write's long-running operation from passing as finished work when it has failed or still runs.
func withOperations[In, Out proto.Message](s contract.Spec[In, Out], out protoreflect.MessageDescriptor) contract.Spec[In, Out] {
	if !isOperation(out) || s.Handler == nil {
		return s
	}
	handler, reconcile := s.Handler, s.Reconcile
	s.Handler = func(ctx context.Context, in In) (Out, error) {
		operation, err := handler(ctx, in)
		if err != nil {
			return operation, err
		}
		switch isDone, failed := readOperation(operation); {
		case failed != nil:
			return operation, failed
		case isDone:
			return operation, nil
		case invoke.CanBeUnderway(ctx):
			return operation, contract.ErrUnderway
		}
		// Nothing could learn how it ends. The output names the operation, so the model can ask.
		contract.Attach(ctx, contract.Text("The request was accepted, not finished. The work goes on, and may still fail. Do not start it again."))
		return operation, nil
	}
	if reconcile == nil {
		return s
	}
	s.Reconcile = func(ctx context.Context, in In) (Out, error) {
		operation, err := reconcile(ctx, in)
		if err != nil || !operation.ProtoReflect().IsValid() {
			return operation, err
		}
		switch isDone, failed := readOperation(operation); {
		case !isDone:
			return operation, contract.ErrUnderway
		case failed == nil:
			return operation, nil
		case isRefusal(failed.status):
			return operation, fmt.Errorf("%s: %w", failed.Error(), contract.ErrNotApplied)
		default:
			return operation, failed
		}
	}
	return s
}

// isRefusal reports whether the error of a finished operation promises that it changed nothing.
func isRefusal(s status) bool {
	kind := statuses[s.number].kind
	return kind != errors.KindDependency && kind != errors.KindUnknown && kind != errors.KindConflict
}
