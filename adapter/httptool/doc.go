// Package httptool puts HTTP behind a tool.
//
// [New] turns an [Endpoint], which is an existing [net/http.Handler] or a remote
// URL, into a function for contract.Spec's Handler. Arguments go to the path,
// the query, headers and a JSON or form body, and stay data there. A write carries its
// operation's id in the Idempotency-Key header, and is sent once: neither a
// redirect nor a dropped connection sends it again.
//
// A status becomes one of the six kinds of failure:
//
//	400 413 414 415 422 431   validation
//	401 403 407               authorization
//	402 404 405 406 410 451   business
//	409 412 423 428           conflict
//	429                       dependency; nothing changed
//	408, 5xx                  dependency, which for a write is unknown
//	any other but 2xx         unknown
//
// The first five rows release a write, so that it may run again under a new key.
// But a proxy may send a request twice, and pass on the answer to the second copy.
// So a remote write's outcome is unknown after 409, 412 or 423, after 404 or 410 to
// a DELETE, and after a refusal which says that the thing was done already.
// [Endpoint.Classify] overrules all of this.
//
// After 202 the work is underway, if the tool has Reconcile or is Idempotent.
// Otherwise the result has a note that the work is not finished.
//
// A [Fetcher] is for the other case, in which the model chooses the URL. It
// reads only what its [FetchRules] allow.
//
// # Arguments
//
// In the path, empty text, "." and ".." and control characters are refused. A header takes only
// printable ASCII. No argument can replace or add to a parameter that the URL fixes, or come before one
// that Prepare adds.
//
// An optional field that the call left out is not sent, at any depth, so that a PATCH clears nothing by
// accident. Nor is a nil pointer, slice or map, or an absent contract.Field. A false, 0, "" or [] that
// the call gave is sent, whatever the field's tag. In a form, null is sent as x=, and so is an empty
// array in [DeepObject]. An empty object is left out, or refused if it is an item.
//
// # Responses
//
// A response must have every field that the output's schema requires, and null only where the type has
// one, so that a 200 with an error never passes for a receipt of zeros. Make a field that may be
// missing a pointer, or give it omitzero. Even if nothing is required, the outcome is unknown when the
// body has none of the output's fields and looks wrong: it has an "error" or "errors" that is not
// empty, a false "ok" or "success", or one of the output's fields under another spelling. It is also
// unknown if the body cannot be decoded or is too large.
//
// A failure's code is http_ and the status, and Retry-After is passed on. The model reads the
// response's own message for validation, business and conflict errors, and otherwise it goes to the
// log. Field errors in the forms of RFC 9457, JSON:API and FastAPI become violations.
//
// # Resends
//
// A write is released if no connection was made or the TLS handshake failed, and unknown if the
// connection dropped. Go sends a write again only if an HTTP/2 server turned it away unprocessed. It
// reports that only for a request with a body, so without one the outcome is unknown. The Client must
// not drop the request's context.
//
// A remote refusal leaves the outcome unknown if its body has "already" or "duplicate" in it. Even in
// this process, so does a refusal that speaks of idempotency, and a 409 with Retry-After. One case
// cannot be seen from here: a proxy's second copy gets an ordinary refusal, such as 429 or 402, after
// the first took effect. Do not let a proxy resend writes to a service that ignores the key.
//
// Many services replay a key's first answer, so after a refusal the next attempt has a new key.
// contract.OperationFrom gives it to the handler and to Reconcile, and an operator finds it in the
// record's Reference. The key stays after 401, 407 and 429, which come before a service looks at it. It
// stays for good once the outcome has been unknown, unless [Endpoint.FreshKey] is set.
package httptool
