package errors

import "errors"

// New is the standard [errors.New]. Its result is unclassified.
func New(text string) error { return errors.New(text) }

// Is is the standard [errors.Is].
func Is(err, target error) bool { return errors.Is(err, target) }

// As is the standard [errors.As].
func As(err error, target any) bool { return errors.As(err, target) }

// AsType is the standard [errors.AsType].
func AsType[E error](err error) (E, bool) { return errors.AsType[E](err) }

// Join is the standard [errors.Join].
func Join(errs ...error) error { return errors.Join(errs...) }

// Unwrap is the standard [errors.Unwrap].
func Unwrap(err error) error { return errors.Unwrap(err) }
