package storetest

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/internal/store"
)

// RequireGolden checks that value is stored as exactly those bytes, and is read back
// from them. Every field of value, at any depth, must be set and have a JSON tag, so
// that no field can be added or renamed without the bytes showing it.
//
// added are the members that a later format brought, each with its comma. golden stays
// as a release wrote it, without them, and must still be read whole.
func RequireGolden[T any](t testing.TB, value T, golden string, added ...string) {
	t.Helper()
	requireSetAndTagged(t, reflect.TypeFor[T]().Name(), reflect.ValueOf(value))
	stored := string(store.Encode(value))
	var read, released T
	require.NoError(t, store.Decode([]byte(stored), &read))
	require.Equal(t, value, read)

	for _, member := range added {
		require.Equal(t, 1, strings.Count(stored, member), "%s in %s", member, stored)
		stored = strings.Replace(stored, member, "", 1)
	}
	require.Equal(t, golden, stored)
	require.NoError(t, store.Decode([]byte(golden), &released))
	require.Equal(t, golden, string(store.Encode(released)))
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
