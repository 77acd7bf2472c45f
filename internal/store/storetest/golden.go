package storetest

import (
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/internal/store"
)

// RequireGolden checks that value is stored as exactly those bytes, and is read back
// from them. Every field of value, at any depth, must be set and have a JSON tag, so
// that no field can be added or renamed without the bytes showing it.
func RequireGolden[T any](t testing.TB, value T, golden string) {
	t.Helper()
	requireSetAndTagged(t, reflect.TypeFor[T]().Name(), reflect.ValueOf(value))
	require.Equal(t, golden, string(store.Encode(value)))
	var read T
	require.NoError(t, store.Decode([]byte(golden), &read))
	require.Equal(t, value, read)
}

func requireSetAndTagged(t testing.TB, path string, v reflect.Value) {
	t.Helper()
	require.False(t, v.IsZero(), "%s is not set", path)
	switch {
	case v.Type() == reflect.TypeFor[time.Time]():
	case v.Kind() == reflect.Pointer:
		requireSetAndTagged(t, path, v.Elem())
	case v.Kind() == reflect.Slice:
		require.Positive(t, v.Len(), "%s is empty", path)
		requireSetAndTagged(t, path+"[0]", v.Index(0))
	case v.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			require.NotEmpty(t, field.Tag.Get("json"), "%s.%s has no JSON tag", path, field.Name)
			requireSetAndTagged(t, path+"."+field.Name, value)
		}
	}
}
