package prototool

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/contract"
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

// The codes that are treated specially.
const (
	codeUnknown            = 2
	codeInvalidArgument    = 3
	codeNotFound           = 5
	codeAlreadyExists      = 6
	codeFailedPrecondition = 9
	codeAborted            = 10
	codeInternal           = 13
	codeUnauthenticated    = 16
)

// status is what gRPC, Connect and a long-running operation say of a failure.
type status struct {
	number  uint64
	message string
	details []detail
}

// classify gives a kind to an error of gRPC or Connect, and returns nil for any other.
func classify(err error) *errors.Error {
	s, found := findStatus(err)
	if !found {
		return nil
	}
	return s.failure()
}

// failure returns what the model is told.
func (s status) failure() *errors.Error {
	if s.number == codeUnauthenticated && strings.HasPrefix(s.message, "transport: per-RPC creds failed") {
		// The gRPC client could not get a token, so it sent nothing. That may pass.
		return errors.Dependency("credentials_unavailable", "The credentials for the service could not be obtained.").Wrap(contract.ErrNotApplied)
	}
	meaning := statuses[s.number]
	failure := &errors.Error{Kind: meaning.kind, Code: meaning.code, Message: "The service answered " + meaning.code + "."}
	failure.RetryAfter = retryDelay(s.details)
	// Only a refusal of the request itself is worded for the caller. The text of any other failure may name
	// hosts or queries. That includes authorization, whose text may come from a proxy or a token source.
	switch meaning.kind {
	case errors.KindValidation, errors.KindBusiness, errors.KindConflict:
		failure.Message = cmp.Or(s.message, failure.Message)
		addDetails(failure, s.details)
	case errors.KindUnknown:
		failure.Message += " What it did is not known."
	default:
	}
	return failure
}

// findStatus returns the first status with a known code in the chain of err.
func findStatus(err error) (status, bool) {
	for ; err != nil; err = errors.Unwrap(err) {
		s := statusOf(err)
		if _, known := statuses[s.number]; known {
			return s, true
		}
	}
	return status{}, false
}

// statusOf reads the status by reflection, since the types of its methods belong to the two libraries.
func statusOf(err error) status {
	if failed, ok := err.(*operationError); ok { //nolint:errorlint // The caller walks the chain.
		return failed.status
	}
	value := reflect.ValueOf(err)
	t := value.Type()
	isConnect := t.Kind() == reflect.Pointer && t.Elem().Name() == "Error" && strings.HasPrefix(t.Elem().PkgPath(), "connectrpc.com/connect")
	if !isConnect {
		value = result(value.MethodByName("GRPCStatus"))
		if !value.IsValid() {
			return status{}
		}
	}
	code, text := result(value.MethodByName("Code")), result(value.MethodByName("Message"))
	switch {
	case code.Kind() != reflect.Uint32 || text.Kind() != reflect.String:
		return status{}
	case !isConnect:
		return status{code.Uint(), text.String(), grpcDetails(value)}
	case code.Uint() == codeInvalidArgument && isUnreadableAnswer(text.String()):
		return status{number: codeInternal}
	}
	return status{code.Uint(), text.String(), connectDetails(value)}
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
