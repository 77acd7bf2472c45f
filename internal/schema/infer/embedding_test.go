package infer_test

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/internal/json/bind"
	"github.com/toolcontract/toolcontract/internal/schema/infer"
	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

// contested makes a struct whose few names clash at several depths.
func contested(r *rand.Rand, depth int) reflect.Type {
	var fields []reflect.StructField
	tags := r.Perm(4)
	for i, n := range r.Perm(4)[:1+r.IntN(4)] {
		f := reflect.StructField{Name: "ABCD"[n : n+1], Type: reflect.TypeFor[int]()}
		if r.IntN(3) == 0 {
			f.Tag = reflect.StructTag(`json:"` + "ABx-"[tags[i]:tags[i]+1] + `"`)
		}
		if depth < 3 && r.IntN(2) == 0 {
			if f.Type, f.Anonymous = contested(r, depth+1), true; r.IntN(3) == 0 {
				f.Type = reflect.PointerTo(f.Type)
			}
		}
		fields = append(fields, f)
	}
	return reflect.StructOf(fields)
}

// number gives every integer in v a value of its own.
func number(v reflect.Value, last *int64) {
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		number(v.Elem(), last)
	case reflect.Struct:
		for _, field := range v.Fields() {
			number(field, last)
		}
	default:
		*last++
		v.SetInt(*last)
	}
}

func TestPromotionAgreesWithEncodingJSON(t *testing.T) {
	names := func(object []byte) (names []string) {
		members, err := tree.Parse(object)
		require.NoError(t, err)
		for _, m := range members {
			names = append(names, m.Name)
		}
		return names
	}
	for seed := range uint64(1000) {
		typ := contested(rand.New(rand.NewPCG(seed, 0)), 0)
		value := reflect.New(typ)
		number(value.Elem(), new(int64))
		want, err := json.Marshal(value.Interface())
		require.NoError(t, err)

		got, err := bind.Encode(value.Interface())
		require.NoError(t, err)
		require.Equal(t, string(want), string(got), typ)

		ours, theirs := reflect.New(typ).Interface(), reflect.New(typ).Interface()
		require.Nil(t, bind.Decode(want, ours))
		require.NoError(t, json.Unmarshal(want, theirs))
		require.Equal(t, theirs, ours, typ)

		text, err := infer.Schema(typ, infer.Options{})
		if err != nil {
			require.ErrorContains(t, err, "another field has the JSON name")
			continue
		}
		root, err := tree.Parse(text)
		require.NoError(t, err)
		require.Equal(t, names(want), names(root.Get("properties")), typ)
	}
}
