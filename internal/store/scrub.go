package store

import "github.com/toolcontract/toolcontract/errors"

// NotScrubbed is the error of an erasure that failed after it had called [Erasure.Scrubbing].
func NotScrubbed(cause error) *errors.Error {
	const message = "The subject's rows were erased, but the database's files may still hold their text. Erase the subject again."
	return errors.Dependency(errors.CodeStoreUnavailable, message).Wrap(cause)
}
