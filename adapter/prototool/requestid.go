package prototool

import (
	"bytes"
	"context"
	"crypto/sha256"
	"slices"

	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/internal/schema"
	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

// requestIDName is the field by which a service recognises a repeated request (AIP-155).
const requestIDName = "request_id"

// withRequestID takes a write's request_id out of the model's hands. A model would choose
// a new one for a retry, and the service would then act twice.
func withRequestID[In, Out proto.Message](s contract.Spec[In, Out], in protoreflect.MessageDescriptor) contract.Spec[In, Out] {
	f := in.Fields().ByName(requestIDName)
	if f == nil || f.Kind() != protoreflect.StringKind || f.IsList() || hasBehavior(f, behaviorOutputOnly) {
		return s
	}
	compiled, err := schema.Shared(s.InputSchema, schema.Limits{SchemaBytes: s.MaxSchemaBytes})
	if err != nil {
		return s // contract.New reports it.
	}
	root, _ := tree.Parse(compiled.JSON()) // If it is no object, contract.New reports that too.
	required, _ := tree.Items(root.Get("required"))
	isField := func(name []byte) bool { return bytes.Equal(name, tree.Quote(f.JSONName())) }

	// In "approve this request" the field says what to act on. Then it is required, or all there is.
	namesTheTarget := slices.ContainsFunc(required, isField) || in.Fields().Len() == 1
	if root == nil || namesTheTarget && !isDeclaredUUID4(f) {
		return s
	}
	if properties, err := tree.Parse(root.Get("properties")); err == nil {
		root = root.Set("properties", properties.Delete(f.JSONName()).JSON())
	}
	if required != nil {
		root = root.Set("required", tree.List(slices.DeleteFunc(required, isField)...))
	}
	s.InputSchema = root.JSON()
	s.Handler = fillingRequestID(f, s.Handler)
	s.Reconcile = fillingRequestID(f, s.Reconcile)
	return s
}

func fillingRequestID[In, Out proto.Message](
	f protoreflect.FieldDescriptor, next func(context.Context, In) (Out, error),
) func(context.Context, In) (Out, error) {
	if next == nil {
		return nil
	}
	return func(ctx context.Context, in In) (Out, error) {
		// An operation that was stored with the model's own id keeps it, since the service knows it by that.
		if in.ProtoReflect().Get(f).String() == "" {
			in.ProtoReflect().Set(f, protoreflect.ValueOfString(requestID(contract.OperationFrom(ctx), isDeclaredUUID4(f))))
		}
		return next(ctx, in)
	}
}

// requestID returns the key if it is a UUID that will do, and otherwise a version 4 UUID that is derived from it.
func requestID(key string, needsVersion4 bool) string {
	id, err := uuid.Parse(key)
	if err == nil && id.String() == key && (!needsVersion4 || id.Version() == 4) {
		return key
	}
	return uuid.NewHash(sha256.New(), uuid.Nil, []byte(key), 4).String()
}

// isDeclaredUUID4 reports whether the field has (google.api.field_info).format = UUID4, as AIP-155 asks.
func isDeclaredUUID4(f protoreflect.FieldDescriptor) bool {
	const format, uuid4 = 1, 1
	return optionsOf(f).message(optionFieldInfo).number(format) == uuid4
}
