package schema

import (
	"crypto/sha256"
	"runtime"
	"sync"
	"weak"
)

// inUse maps a sharedKey to a weak.Pointer[Schema], so that it keeps no schema alive.
var inUse sync.Map

type sharedKey struct {
	text   [sha256.Size]byte
	limits Limits
}

// Shared is [Compile], but returns a schema that is still in use if it has the
// same text and limits. Tools often have an output type in common, and some
// programs build the same tools for each tenant.
func Shared(text []byte, l Limits) (*Schema, error) {
	if len(text) > defaultSchemaBytes { // If it is too large, it is refused without being read.
		return Compile(text, l)
	}
	key := sharedKey{sha256.Sum256(text), l}
	if found, ok := inUse.Load(key); ok {
		if s := found.(weak.Pointer[Schema]).Value(); s != nil {
			return s, nil
		}
	}
	s, err := Compile(text, l)
	if err != nil {
		return nil, err
	}
	pointer := weak.Make(s)
	inUse.Store(key, pointer)
	runtime.AddCleanup(s, func(key sharedKey) { inUse.CompareAndDelete(key, pointer) }, key)
	return s, nil
}
