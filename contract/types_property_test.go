package contract_test

import (
	"context"
	"encoding/json"
	"math"
	"math/big"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/contract"
)

type (
	typesScalars struct {
		Bool   bool
		Int    int
		Int8   int8
		Int32  int32
		Int64  int64 `json:"int64,omitempty"`
		Uint16 uint16
		Uint64 uint64 `json:"uint64,omitzero"`
		Single float32
		Double float64
		Text   string `json:"a/b~c"`
		Twice  **string
	}
	typesQuoted struct {
		Int    int64       `json:",string"`
		Uint   *uint8      `json:",string"`
		Float  float64     `json:",string"`
		Bool   bool        `json:",string"`
		Text   string      `json:",string"`
		Number json.Number `json:",string"`
		List   []int       `json:",string"` //nolint:staticcheck // encoding/json ignores the option here, and so must the schema.
	}
	typesKnown struct {
		Time     time.Time
		Stamp    *typesStamp `json:",omitempty"`
		Duration time.Duration
		ID       uuid.UUID
		Big      *big.Int
		Amounts  []big.Int
		Number   json.Number
		Raw      json.RawMessage
		Any      any
		Addr     netip.Addr
		Host     typesHost
		Point    typesPoint
		Color    *typesColor
		Level    typesLevel
	}
	typesCollections struct {
		Bytes    []byte
		Digest   [3]byte
		Grid     [][2]float64
		Optional []*int16
		ByName   map[string][]string `json:",omitempty"`
		ByInt    map[int32]*bool
		ByID     map[uuid.UUID]typesOne[uint8]
		ByAddr   map[netip.Addr]any
		ByColor  map[typesColor]typesLevel
		ByLevel  map[typesLevel]int
		ByTime   map[time.Duration]struct{}
	}
	typesPatch struct {
		Note  contract.Field[string]     `json:",omitzero"`
		Level contract.Field[typesLevel] `json:",omitzero"`
		Tree  contract.Field[typesTree]  `json:",omitzero"`
	}
	typesForest map[string][]typesForest
	typesFolder struct {
		Files []typesFile
	}
	typesFile struct {
		Archive *typesFolder
		Chain   typesChain[typesColor]
	}
)

// TestAnyValueSurvivesTheWire holds, for random values, that what encoding/json
// writes is accepted as input and reaches the handler equal, and that the same
// value as output fits its schema and is what encoding/json writes.
func TestAnyValueSurvivesTheWire(t *testing.T) {
	typesSurvive[typesScalars](t)
	typesSurvive[typesQuoted](t)
	typesSurvive[typesKnown](t)
	typesSurvive[typesCollections](t)
	typesSurvive[typesPatch](t)
	typesSurvive[typesEmbedding](t)
	typesSurvive[typesLocked](t)
	typesSurvive[typesTree](t)
	typesSurvive[typesFolder](t)
	typesSurvive[typesForest](t)
	typesSurvive[typesChain[typesKnown]](t)
}

func typesSurvive[T any](t *testing.T) {
	t.Run(reflect.TypeFor[T]().Name(), func(t *testing.T) {
		var sent, received *T
		spec := typesSpec[*T]()
		spec.Handler = func(_ context.Context, in *T) (*T, error) { received = in; return sent, nil }
		call := typesCaller(t, spec)
		for seed := range uint64(200) {
			sent = new(T)
			typesFiller{rand.New(rand.NewPCG(seed, 0))}.fill(reflect.ValueOf(sent).Elem(), 0)
			wire, err := json.Marshal(sent)
			require.NoError(t, err)

			res := call(string(wire))
			require.NoError(t, res.Err, "seed %d: %s", seed, wire)
			require.Equal(t, sent, received, "seed %d: %s", seed, wire)
			require.Equal(t, typesParsed(t, wire), typesParsed(t, res.Output), "seed %d", seed)
			for _, repair := range res.Repairs {
				require.True(t, repair.Dropped, "only a nil pointer needs a repair: %v", repair)
			}
		}
	})
}

func typesParsed(t *testing.T, text []byte) (value any) {
	dec := json.NewDecoder(strings.NewReader(string(text)))
	dec.UseNumber()
	require.NoError(t, dec.Decode(&value))
	return value
}

// typesFiller makes random values, in the one form that decoding gives where Go has several.
type typesFiller struct{ *rand.Rand }

func typesPick[T any](r typesFiller, options ...T) T { return options[r.IntN(len(options))] }

func typesField[T any](r typesFiller, depth int) contract.Field[T] {
	var value T
	r.fill(reflect.ValueOf(&value).Elem(), depth)
	return typesPick(r, contract.Field[T]{}, contract.NullField[T](), contract.FieldOf(value))
}

// bits favours the ends of a range.
func (r typesFiller) bits() uint64 {
	return typesPick(r, 0, 1, math.MaxUint64, math.MaxInt64, 1<<63, 1<<53+1, r.Uint64(), r.Uint64()>>r.IntN(64))
}

func (r typesFiller) text() (s string) {
	for range r.IntN(4) {
		s += typesPick(r, "a", "é", "😀", `"`, `\`, "\n", "\x00", "/", " ", "null", "12", "{}")
	}
	return s
}

func (r typesFiller) special(t reflect.Type, depth int) (value any, ok bool) {
	moment := time.Unix(r.Int64N(1<<37), r.Int64N(1e9)).UTC()
	address := typesPick(r, netip.IPv6Loopback(), netip.AddrFrom4([4]byte{10, 0, 0, byte(r.Uint32())}))
	number := typesPick[json.Number](r, "0", "1.10", "-9007199254740993", "1E+40", "0.1000000000000000000000001")
	switch reflect.New(t).Interface().(type) {
	case *time.Time:
		return moment, true
	case *big.Int:
		return *new(big.Int).Lsh(big.NewInt(int64(r.bits()|1)), r.UintN(90)), true
	case *json.Number:
		return number, true
	case *json.RawMessage:
		return json.RawMessage(typesPick(r, `null`, `"1"`, `[1.0,{"b":1,"a":2}]`)), true
	case *any:
		return typesPick[any](r, nil, true, r.text(), number, []any{number, nil}, map[string]any{r.text(): number}), true
	case *netip.Addr:
		return address, true
	case *typesPoint:
		return typesPoint{int8(r.bits()), int8(r.bits())}, true
	case *typesColor:
		return typesPick(r, typesColor("").Enum()...), true
	case *typesLevel:
		return typesPick(r, typesLevel(0).Enum()...), true
	case *contract.Field[string]:
		return typesField[string](r, depth), true
	case *contract.Field[typesLevel]:
		return typesField[typesLevel](r, depth), true
	case *contract.Field[typesTree]:
		return typesField[typesTree](r, depth), true
	}
	return nil, false
}

func (r typesFiller) fill(v reflect.Value, depth int) {
	if value, ok := r.special(v.Type(), depth); ok {
		if value != nil {
			v.Set(reflect.ValueOf(value))
		}
		return
	}
	count := r.IntN(max(1, 4-depth))
	switch kind := v.Kind(); {
	case kind == reflect.Bool:
		v.SetBool(r.IntN(2) == 0)
	case kind == reflect.String:
		v.SetString(r.text())
	case v.CanInt():
		v.SetInt(int64(r.bits()) >> (64 - v.Type().Bits()))
	case v.CanUint():
		v.SetUint(r.bits() >> (64 - v.Type().Bits()))
	case v.CanFloat():
		v.SetFloat(typesPick(r, 0, math.MaxFloat32, math.SmallestNonzeroFloat32, float64(r.bits()), r.NormFloat64()*math.Pow10(r.IntN(60)-30)))
	case kind == reflect.Pointer && count > 0:
		r.point(v, depth)
	case kind == reflect.Slice || kind == reflect.Array:
		if kind == reflect.Slice {
			v.Set(reflect.MakeSlice(v.Type(), count, count))
		}
		for _, item := range v.Seq2() {
			if item.Kind() == reflect.Pointer && item.Type().Elem().Kind() == reflect.Struct {
				r.point(item, depth+1) // Input has no null there.
			} else {
				r.fill(item, depth+1)
			}
		}
	case kind == reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for range count {
			key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
			r.fill(key, depth+1)
			r.fill(value, depth+1)
			v.SetMapIndex(key, value)
		}
	case kind == reflect.Struct:
		r.fillFields(v, depth)
	}
}

// point makes every pointer of a chain, since JSON has only one null.
func (r typesFiller) point(v reflect.Value, depth int) {
	for ; v.Kind() == reflect.Pointer; v = v.Elem() {
		v.Set(reflect.New(v.Type().Elem()))
	}
	r.fill(v, depth+1)
}

func (r typesFiller) fillFields(v reflect.Value, depth int) {
	for f, field := range v.Fields() {
		if f.Tag.Get("json") == "-" || !f.IsExported() && !f.Anonymous {
			continue
		}
		r.fill(field, depth)
		if kind := field.Kind(); (kind == reflect.Slice || kind == reflect.Map) && field.Len() == 0 && strings.Contains(f.Tag.Get("json"), "omitempty") {
			field.SetZero()
		}
	}
	if e, ok := typesAddress(v).(*typesEmbedding); ok { // These are shadowed.
		e.typesAudit.ID, e.typesAudit.Tie, e.Label = "", 0, ""
		if e.TypesOwner != nil {
			e.TypesOwner.Tie = 0
		}
	}
}

func typesAddress(v reflect.Value) any {
	if !v.CanInterface() {
		return nil
	}
	return v.Addr().Interface()
}
