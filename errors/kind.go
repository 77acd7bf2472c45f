package errors

// KindOf returns the kind of the outermost [Error] in err's chain: "" for nil,
// and [KindUnknown] if there is none. Of joined errors it takes the one that
// promises least: unknown (or unclassified), then dependency, then the first.
func KindOf(err error) Kind {
	if err == nil {
		return ""
	}
	return deciding(err).kind()
}

// CodeOf returns the code of the [Error] that decides [KindOf], or "".
func CodeOf(err error) string {
	if e := deciding(err); e != nil {
		return e.Code
	}
	return ""
}

// deciding returns the Error that speaks for err, or nil if err is unclassified.
func deciding(err error) *Error {
	switch err := err.(type) { //nolint:errorlint // This is the walk over the tree.
	case *Error:
		return err
	case interface{ Unwrap() error }:
		return deciding(err.Unwrap())
	case interface{ Unwrap() []error }:
		var worst *Error
		for _, branch := range err.Unwrap() {
			if branch == nil {
				continue
			}
			e := deciding(branch)
			if e.kind() == KindUnknown {
				return e
			}
			if worst == nil || e.Kind == KindDependency && worst.Kind != KindDependency {
				worst = e
			}
		}
		return worst
	}
	return nil
}

func (e *Error) kind() Kind {
	if e != nil {
		switch e.Kind {
		case KindValidation, KindAuthorization, KindBusiness, KindDependency, KindConflict, KindUnknown:
			return e.Kind
		}
	}
	return KindUnknown
}
