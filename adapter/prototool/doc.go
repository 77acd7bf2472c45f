// Package prototool makes tools of handlers that take and return protocol buffer
// messages, such as the methods of gRPC and Connect services.
//
// Schemas come from the messages' descriptors, and values go through protojson.
// The package imports neither gRPC nor Connect.
//
// A server's method is a Handler as it is, and none of the server's interceptors runs. So is a Connect
// method in the simple style. For one that takes a connect.Request, write a function that wraps the
// message. For a gRPC client's method, use [Method].
//
// # Schemas
//
//	In the .proto file           In the schema
//	Enum                         Its names. A response may also hold a number without a name.
//	64-bit integer               An exact integer in a request, and a string in a response
//	bytes                        A string in base64
//	oneof                        Plain properties, of which at most one may be sent
//	required                     Required
//	field_behavior REQUIRED      Required. Without presence its zero is refused, except for a bool.
//	field_behavior OUTPUT_ONLY   Left out of the request
//	debug_redact                 A secret
//	A well-known type            Its form in protojson
//	A message used twice         A $ref into $defs, as is one that holds itself
//
// In a request, the type inside an Any must be linked into the program. In a response any other shows
// only its @type. A response shows its zero values. A request cannot hold NaN, an infinity, an
// extension, or a whole number that a double, a float or a Struct would change. Two spellings of one
// message are one operation: "1s" and "1.0s", Z and +00:00, or a zero and an absent field without
// presence.
//
// A message is an update if it has an update mask, or a name such as UpdateSecretRequest. In the
// resource that it holds, name, resource_name, id, etag, an IDENTIFIER and the resource's name_field
// can be sent even if they are OUTPUT_ONLY. If there is a mask, no field of the resource is REQUIRED. A
// mask may hold the wildcard *.
//
// # Rules
//
// These rules of protovalidate are enforced, also under an InputSchema of your own:
//
//   - For any field: required, ignore, const, in and not_in.
//   - For numbers, durations and timestamps: gt, gte, lt, lte, finite, lt_now, gt_now and within.
//   - For strings and bytes: lengths, prefix, suffix, contains, not_contains, uuid, ip, ipv4 and ipv6.
//   - For strings: pattern, email, hostname, address, host_and_port, uri, uri_ref, tuuid, ulid and the
//     IP prefixes.
//   - For enums, lists and maps: defined_only, sizes, unique, items, keys and values.
//   - required on a oneof, and a message's oneof.
//
// A field whose zero breaks its rules is required. The formats email and uri refuse a few odd spellings
// that protovalidate takes.
//
// [New] refuses any other rule by name: CEL, a predefined rule, well_known_regex, and those of
// protoc-gen-validate. If the tool has a Check they are left to it, so call protovalidate.Validate
// there, and return its complaint as a validation error.
//
// # Request ids
//
// Handler and Reconcile get a write's top-level string request_id filled with contract.OperationFrom,
// or with a version 4 UUID derived from that if its field_info says UUID4. Other hooks see it empty. It
// changes only after a refusal that released the operation.
//
// If the field says what to act on, as in "approve this request", mark it REQUIRED or require it in
// your InputSchema. It then stays the model's, unless it is declared UUID4. So does a request's only
// field.
//
// # Status codes
//
//	Code                                      Kind            After a write
//	InvalidArgument, OutOfRange               validation      Nothing changed
//	PermissionDenied, Unauthenticated         authorization   Nothing changed
//	NotFound, FailedPrecondition              business        Nothing changed, or as below
//	AlreadyExists, Aborted                    conflict        Unknown
//	Unavailable, DeadlineExceeded, Canceled   dependency      Unknown
//	ResourceExhausted, Unimplemented          dependency      Unknown
//	Internal, Unknown, DataLoss               unknown         Unknown
//
// A proxy may send a write twice, and pass on only the answer to the second copy. So these are unknown
// too:
//
//   - NotFound and FailedPrecondition from Undo, or from a write that would fail the second time. That
//     is one whose tool or request is named for a change of state, such as delete, cancel or refund, or
//     whose request holds an etag or a version.
//   - Any refusal whose message says "already", "duplicate" or "in progress", or speaks of idempotency.
//
// An ordinary refusal of the second copy, such as "insufficient funds", cannot be told from here. Do
// not let a proxy resend writes to a service that has no request_id. In Reconcile, turn NotFound into
// contract.ErrNoTrace yourself.
//
// The model reads the service's message only for the kinds validation, business and conflict, with the
// details BadRequest, PreconditionFailure, ErrorInfo, ResourceInfo, LocalizedMessage and
// protovalidate's Violations. RetryInfo becomes RetryAfter.
//
// Two errors come from the client itself. A Connect client that cannot decode a response reports
// InvalidArgument, which is treated as Internal. A gRPC client that cannot get its credentials reports
// Unauthenticated, which is a dependency failure that changed nothing.
//
// # Long-running operations
//
// A read returns a google.longrunning.Operation, or a message of that shape, as it is. From a write:
//
//   - One that is done is a success.
//   - One with an error is read as that status code. From Reconcile it releases the write only where
//     the table says that nothing changed. Otherwise the write goes to an operator after UnderwayFor.
//   - One that is not done is underway, if the tool has Reconcile or is Idempotent. Otherwise it is
//     recorded as done, with the note "accepted, not finished".
package prototool
