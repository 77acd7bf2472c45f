package prototool

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/tool"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// New is [contract.New] for generated messages. Properties have the fields' JSON
// names, such as orderId, and so must the names in Secrets, Amendable and Targets.
// Fields with debug_redact are secrets.
//
// The status codes of gRPC and Connect are given kinds, unless s.Classify gives
// one first. A code such as Unavailable leaves a write's outcome unknown, and so does
// one that a proxy's resend of the write could get, such as AlreadyExists.
//
// The request's standard buf.validate rules are enforced before s.Check. Any other rule,
// such as one in CEL, is an error unless there is a Check, which must then enforce it.
//
// A write's request_id is hidden from the model and filled from [contract.OperationFrom].
// A long-running operation that a write returns is a success only if it has not failed.
func New[In, Out proto.Message](s contract.Spec[In, Out]) (*contract.Tool, error) {
	in, inErr := descriptorOf[In]()
	out, outErr := descriptorOf[Out]()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, fmt.Errorf("prototool: tool %q: %w", s.Name, err)
	}
	if len(s.Types) > 0 {
		return nil, fmt.Errorf("prototool: tool %q: Types is for Go structs: use Check, or give InputSchema", s.Name)
	}
	rules := readRules(in)
	if len(rules.unenforced) > 0 && s.Check == nil {
		return nil, fmt.Errorf("prototool: tool %q: these rules cannot be enforced here, so give the tool a Check that runs their validator: %s",
			s.Name, strings.Join(rules.unenforced, "; "))
	}
	s.Check = checkingRules(rules, s.Check)
	if s.InputSchema == nil {
		s.InputSchema = schemaOf(in, rules)
	}
	if s.OutputSchema == nil {
		s.OutputSchema = OutputSchema(out)
	}
	if s.Effect != sideeffect.ReadOnly {
		s = withRequestID(s, in)
		s = withOperations(s, out)
		s = withResends(s, in)
	}
	wrapped := onTheWire(s)
	wrapped.Classify = func(err error) *errors.Error {
		if s.Classify != nil {
			if own := s.Classify(err); own != nil {
				return own
			}
		}
		return classify(err)
	}
	made, err := contract.New(wrapped)
	if err != nil {
		return nil, err
	}
	t := (*tool.Handle)(made).Open()
	t.Secrets = slices.Compact(slices.Sorted(slices.Values(slices.Concat(t.Secrets, redacted(in), redacted(out)))))
	t.In = reflect.TypeFor[In]()
	t.Unwrap = func(decoded any) any { return decoded.(*wire[In]).message }
	t.Decode = refusingRounding(in, t.Decode)
	t.Normalize = normalizer[In]()
	return made, nil
}

// Method makes a Handler of a gRPC client's method, which also takes call options.
func Method[In, Out proto.Message, Option any](method func(context.Context, In, ...Option) (Out, error)) func(context.Context, In) (Out, error) {
	return func(ctx context.Context, in In) (Out, error) { return method(ctx, in) }
}

func descriptorOf[M proto.Message]() (protoreflect.MessageDescriptor, error) {
	t := reflect.TypeFor[M]()
	if t.Kind() != reflect.Pointer || t == reflect.TypeFor[*dynamicpb.Message]() {
		return nil, fmt.Errorf("%s does not say which message it is: use a generated type", t)
	}
	return empty[M]().ProtoReflect().Descriptor(), nil
}
