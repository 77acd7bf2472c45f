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
package openapitool
