// Package openapitool makes tools from the operations of an OpenAPI 3.0 or 3.1 document.
//
// [List] shows what a document has. [Import] makes a tool of each operation that
// its [Options] name, and of no other. A tool's arguments are one object, which
// holds the operation's parameters and the properties of its body. They are
// checked against the document's schemas, and sent by package httptool.
//
// The defaults are the safe ones. Every method but GET and HEAD is an irreversible
// write that needs a scope. Undeclared arguments are refused, and results are
// untrusted. Nothing that the document names is ever contacted: neither its servers
// nor the targets of its references.
//
// The package is a module of its own, so that other programs inherit no YAML parser.
//
// # Documents
//
// A document is JSON or YAML, of up to 32 MiB. Convert Swagger 2 to OpenAPI 3 first. A misspelt
// operation, field or Fixed name is an error that names the nearest, and so is an Input that leaves out
// a required field. A pin covers the operation's text, parameters and body, and the schema that it
// answers with, though not the schemas that this one refers to.
//
// An operation cannot be imported if it has:
//
//   - A body that is neither JSON nor a URL-encoded form, or an answer that can only be a file.
//   - A required cookie, an array or an object in the path styles label and matrix, or $dynamicRef.
//   - An argument that refers to another file or a URL. Bundle the document first.
//
// # Arguments
//
// A body that is an array, a map or a union is the one argument "body". Rules about a plain body as a
// whole, such as minProperties, are left to the service. So is a keyword whose value means nothing.
//
//   - Null is accepted in a JSON body where the document allows it. A parameter or a form cannot carry
//     it.
//   - readOnly properties are left out of the input's schema, and writeOnly ones out of the output's.
//   - A default is told in the description and never sent, so that a PATCH resets nothing.
//   - exclusiveMinimum: true is an exclusive bound, the format int32 has its bounds, and the format
//     password is a secret. Bounds keep all their digits.
//   - In a form or a query, a required object or an item must not be empty, since nothing of it would
//     be sent.
//   - allOf is merged, cycles are kept in $defs, and oneOf with a discriminator becomes anyOf.
//   - A pattern that is not ECMA-262 is told in the description, and left to the service.
//   - A name that providers refuse is changed for the model: DateSent> is DateSent_gt, and $top is top.
//   - Of two arguments with one name, the first of path, query, header and body keeps it. The others
//     are query_id, body_id and so on.
//   - Idempotency-Key is hidden, and gets the operation's key. If the service honours it, set
//     Idempotent in Configure.
//   - Optional cookies are hidden. So are a security scheme's parameters, api_key, access_token,
//     Authorization, Host and the like. Set those in Prepare.
//
// # Results
//
// Services break their own schemas, and by then a write has happened. So the output's schema only names
// and describes fields, and demands nothing. Without [Operation.Output] it stops at two levels, and the
// model reads the whole answer.
//
// An empty answer is {}. One that is not JSON is a string, which is withheld if Output is set. The
// outcome is unknown if a 2xx answer is a web page that the document does not declare, has an error and
// none of the declared fields, or for a write has a false "ok" or "success".
package openapitool
