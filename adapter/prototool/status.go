package prototool

import (
	"reflect"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/errors"
)

// statuses are the codes that gRPC and Connect share, by number.
//
// Only those that a service chooses in order to refuse promise that nothing changed. A client
// makes up the others itself, also after the work is done: ResourceExhausted for an answer that
// is too large, and Unimplemented for one that is missing.
var statuses = map[uint64]struct {
	code string
	kind errors.Kind
}{
	1:  {"cancelled", errors.KindDependency},
	2:  {"unknown", errors.KindUnknown},
	3:  {"invalid_argument", errors.KindValidation},
	4:  {"deadline_exceeded", errors.KindDependency},
	5:  {"not_found", errors.KindBusiness},
	6:  {"already_exists", errors.KindConflict},
	7:  {"permission_denied", errors.KindAuthorization},
	8:  {"resource_exhausted", errors.KindDependency},
	9:  {"failed_precondition", errors.KindBusiness},
	10: {"aborted", errors.KindConflict},
	11: {"out_of_range", errors.KindValidation},
	12: {"unimplemented", errors.KindDependency},
	13: {"internal", errors.KindUnknown},
	14: {"unavailable", errors.KindDependency},
	15: {"data_loss", errors.KindUnknown},
	16: {"unauthenticated", errors.KindAuthorization},
}

const invalidArgument, internal = 3, 13

// classify gives a kind to an error of gRPC or Connect, and returns nil for any other.
func classify(err error) *errors.Error {
	for ; err != nil; err = errors.Unwrap(err) {
		number, message := statusOf(err)
		status, known := statuses[number]
		if !known {
			continue
		}
		// Only a refusal's text is meant for the caller. A failure's may name hosts or queries.
		if message == "" || status.kind == errors.KindDependency || status.kind == errors.KindUnknown {
			message = "The service answered " + status.code + "."
		}
		if status.kind == errors.KindUnknown {
			message += " What it did is not known."
		}
		return &errors.Error{Kind: status.kind, Code: status.code, Message: message}
	}
	return nil
}

// statusOf reads the status by reflection, since the types of its methods belong to the two libraries.
func statusOf(err error) (number uint64, message string) {
	status := reflect.ValueOf(err)
	t := status.Type()
	isConnect := t.Kind() == reflect.Pointer && t.Elem().Name() == "Error" && strings.HasPrefix(t.Elem().PkgPath(), "connectrpc.com/connect")
	if !isConnect {
		if status = result(status.MethodByName("GRPCStatus")); !status.IsValid() {
			return 0, ""
		}
	}
	code, text := result(status.MethodByName("Code")), result(status.MethodByName("Message"))
	if code.Kind() != reflect.Uint32 || text.Kind() != reflect.String {
		return 0, ""
	}
	if isConnect && code.Uint() == invalidArgument && isUnreadableAnswer(text.String()) {
		return internal, ""
	}
	return code.Uint(), text.String()
}

// isUnreadableAnswer knows the texts under which a Connect client reports, as InvalidArgument,
// that it could not read the answer to a call that may have succeeded.
func isUnreadableAnswer(message string) bool {
	return slices.ContainsFunc([]string{"unmarshal message", "decompress", "get decompressor", "protocol error"},
		func(start string) bool { return strings.HasPrefix(message, start) })
}

// result calls a method that takes nothing and returns one value.
func result(method reflect.Value) reflect.Value {
	if !method.IsValid() || method.Type().NumIn() != 0 || method.Type().NumOut() != 1 {
		return reflect.Value{}
	}
	return method.Call(nil)[0]
}
