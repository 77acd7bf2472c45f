// Package contract defines tools, and the words in which they are called.
//
// A [Spec] states a whole contract in one literal: the schemas, who may call,
// what the tool changes, and how a lost answer is settled. [New] checks it and
// returns a [Tool]. A Tool cannot be run directly. It is given to an Executor,
// which takes a [Caller] and a [Call] through every check and returns a
// [Result].
//
// Handlers and hooks learn about their call from the context, with
// [CallerFrom], [KeyFrom] and [ApprovalFrom]. A handler adds to its answer with
// [Attach] and [ReportProgress].
package contract
