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
package httptool
