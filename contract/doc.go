// Package contract defines tools, and the words in which they are called.
//
// A [Spec] states a whole contract in one literal: the schemas, who may call,
// what the tool changes, and how a lost answer is settled. [New] checks it and
// returns a [Tool]. A Tool cannot be run directly. It is given to an Executor,
// which takes a [Caller] and a [Call] through every check and returns a
// [Result].
//
// # Schemas
//
// A schema is inferred from the Go type, and describes what encoding/json puts
// on the wire. Objects are closed. A field is required unless it is a pointer,
// has omitempty or omitzero, or has a default. Tags are one to a keyword, named
// as in JSON Schema:
//
//	type Refund struct {
//		Order    string `json:"order" description:"The order to refund." format:"uuid"`
//		Cents    int    `json:"cents" minimum:"1" maximum:"50000"`
//		Currency string `json:"currency" enum:"EUR,USD" default:"EUR"`
//		Reason   string `json:"reason,omitempty" maxLength:"200" pattern:"^[^<>]*$"`
//	}
//
// The tags of go-playground/validator and gin, such as validate:"gt=0", are constraints too.
//
// # Inside a handler
//
// Handlers and hooks learn about their call from the context, with
// [CallerFrom], [OperationFrom] and [ApprovalFrom]. A handler adds to its answer with
// [Attach] and [ReportProgress].
package contract
