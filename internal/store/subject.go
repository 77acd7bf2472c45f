package store

import "context"

type subjectKey struct{}

// WithSubject says that the calls made under ctx come from data that was read at this version of its subject.
func WithSubject(ctx context.Context, v SubjectVersion) context.Context {
	return context.WithValue(ctx, subjectKey{}, v)
}

// OlderSubject returns the version that [WithSubject] gave for the same subject, or else current.
// A write that it guards fails if the subject has been erased since its data was read.
func OlderSubject(ctx context.Context, current SubjectVersion) SubjectVersion {
	if older, isSet := ctx.Value(subjectKey{}).(SubjectVersion); isSet && older.Key == current.Key {
		return older
	}
	return current
}
