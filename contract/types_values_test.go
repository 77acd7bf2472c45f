package contract_test

import (
	"context"
	"encoding/json"
	"math"
	"math/big"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func typesRefusedAt(t *testing.T, res contract.Result, pointer string) {
	t.Helper()
	refusal, ok := errors.AsType[*errors.Error](res.Err)
	require.True(t, ok, "accepted, with the output %s", res.Output)
	require.ErrorIs(t, refusal, errors.Validation("invalid_arguments", ""))
	require.NotEmpty(t, refusal.Violations)
	require.Equal(t, pointer, refusal.Violations[0].Pointer, refusal.Error())
}

// typesTakes sends each value for a property of type T, under the inferred
// schema and under one that admits anything. It wants the value back as given,
// or a refusal at the pointer.
func typesTakes[T any](t *testing.T, cases map[string]string) {
	t.Helper()
	for name, schema := range map[string]json.RawMessage{"inferred": nil, "open": json.RawMessage(`{"type":"object"}`)} {
		spec := typesSpec[typesOne[T]]()
		spec.InputSchema = schema
		call := typesCaller(t, spec)
		for value, want := range cases {
			t.Run(reflect.TypeFor[T]().String()+"/"+name+"/"+value, func(t *testing.T) {
				res := call(`{"v":` + value + `}`)
				if strings.HasPrefix(want, "/") {
					typesRefusedAt(t, res, want)
					return
				}
				require.NoError(t, res.Err)
				require.Equal(t, `{"v":`+want+`}`, string(res.Output))
			})
		}
	}
}

func TestNumbersAreExactOrRefused(t *testing.T) {
	typesTakes[int64](t, map[string]string{
		`9223372036854775807`: `9223372036854775807`, `-9223372036854775808`: `-9223372036854775808`,
		`9007199254740993.0`: `9007199254740993`, `9.007199254740993e15`: `9007199254740993`, `1200e-2`: `12`, `-0.0`: `0`,
		`9223372036854775808`: "/v", `-9223372036854775809`: "/v", `1e19`: "/v", `1e300`: "/v", `1.5`: "/v", `1.0000000000000000001`: "/v",
	})
	typesTakes[uint64](t, map[string]string{`18446744073709551615`: `18446744073709551615`, `-0`: `0`, `18446744073709551616`: "/v", `-1`: "/v"})
	typesTakes[[]int8](t, map[string]string{`[-128,127]`: `[-128,127]`, `[0,128]`: "/v/1", `[1,null]`: "/v/1"})
	typesTakes[time.Duration](t, map[string]string{`1e9`: `1000000000`, `1e19`: "/v"})
	typesTakes[float64](t, map[string]string{
		`0.1`: `0.1`, `0e-9`: `0`, `1e300`: `1e+300`, `9007199254740992`: `9007199254740992`, `9223372036854775808`: `9223372036854776000`,
		`9223372036854776000`: `9223372036854776000`, `9007199254740993`: "/v", `9007199254740993.0`: "/v",
	})
	typesTakes[float32](t, map[string]string{`0.1`: `0.1`, `6.02214076e23`: `6.0221406e+23`, `1e39`: "/v", `1e-60`: "/v", `16777217`: "/v"})
	typesTakes[*big.Int](t, map[string]string{`123456789012345678901234567890`: `123456789012345678901234567890`, `-1.5e21`: `-1500000000000000000000`, `0.5`: "/v"})
	typesTakes[json.Number](t, map[string]string{`0.10000000000000000001`: `0.10000000000000000001`, `true`: "/v"})
	typesTakes[any](t, map[string]string{`{"a":[9007199254740993,1.10,"x",true,null]}`: `{"a":[9007199254740993,1.10,"x",true,null]}`})
	typesTakes[contract.Field[any]](t, map[string]string{`9007199254740993`: `9007199254740993`})
	typesTakes[contract.Field[[]int64]](t, map[string]string{`[1,1e19]`: "/v/1"})
}

func TestValuesAreKeptOrRefusedAtTheirPointer(t *testing.T) {
	const id, upper = "6ba7b811-9dad-11d1-80b4-00c04fd430c8", "6BA7B811-9DAD-11D1-80B4-00C04FD430C8"
	typesTakes[time.Time](t, map[string]string{
		`"2026-01-02t03:04:05z"`: `"2026-01-02T03:04:05Z"`, `"2026-01-02T03:04:05.1234567890\u002b01:00"`: `"2026-01-02T03:04:05.123456789+01:00"`,
		`"2026-01-02T03:04:05.1234567891Z"`: "/v", `"2016-12-31T23:59:60Z"`: "/v",
	})
	typesTakes[typesStamp](t, map[string]string{
		`"2026-01-02t03:04:05z"`: `"2026-01-02T03:04:05Z"`, `"2026-01-02T03:04:05.1234567891Z"`: "/v",
	})
	typesTakes[map[time.Time]int](t, map[string]string{
		`{"2026-01-02t03:04:05z":1}`: `{"2026-01-02T03:04:05Z":1}`, `{"2026-01-02T03:04:05.1234567891Z":1}`: "/v/2026-01-02T03:04:05.1234567891Z",
	})
	typesTakes[*big.Float](t, map[string]string{`"1.23456789012345678901234567891"`: `"1.23456789012345678901234567891"`})
	typesTakes[[]byte](t, map[string]string{`"aGk="`: `"aGk="`, `""`: `""`, `"hi!"`: "/v"})
	typesTakes[[2]int](t, map[string]string{`[1,2]`: `[1,2]`, `[1]`: "/v", `[1,2,3]`: "/v"})
	typesTakes[map[int8]bool](t, map[string]string{`{"-5":true}`: `{"-5":true}`, `{"300":true}`: "/v/300", `{"01":true}`: "/v/01", `{"-0":true}`: "/v/-0"})
	typesTakes[map[uuid.UUID]int](t, map[string]string{`{"` + id + `":1,"` + upper + `":2}`: "/v/" + upper})
	typesTakes[map[string][]netip.Addr](t, map[string]string{`{"a/b~":["::1","nowhere"]}`: "/v/a~1b~0/1"})
	typesTakes[map[typesLevel]typesLevel](t, map[string]string{`{"1":"low"}`: `{"1":"low"}`})
	typesTakes[map[string]typesPoint](t, map[string]string{`{"a":"1;2"}`: `{"a":"1;2"}`, `{"a":"1"}`: "/v/a"})
	typesTakes[map[string]big.Int](t, map[string]string{`{"a":12}`: `{"a":12}`})
	typesTakes[typesHost](t, map[string]string{`"ip:::1"`: `"ip:::1"`})
	typesTakes[typesOne[string]](t, map[string]string{`{"\u0076":"<\u00e9\n"}`: `{"v":"<é\n"}`, `{"v":"a","V":"b"}`: "/v/V"})
	typesTakes[*typesLocked](t, map[string]string{`{"id":"a","created":1,"Tie":2,"Label":""}`: `{"id":"a","created":1,"Tie":2,"Label":""}`})
}

func TestTheStringOption(t *testing.T) {
	call := typesCaller(t, typesSpec[struct {
		ID     int64       `json:"id,string,omitempty"`
		Small  *uint8      `json:"small,string,omitempty"`
		Rate   float64     `json:"rate,string,omitempty"`
		On     bool        `json:"on,string,omitempty"`
		Text   string      `json:"text,string,omitempty"`
		Number json.Number `json:"number,string,omitempty"`
	}]())
	const all = `{"id":"9007199254740993","small":"7","rate":"0.5","on":"true","text":"\"a\"","number":"1.10"}`
	require.Equal(t, all, string(call(all).Output))
	for property, value := range map[string]string{"id": `1`, "small": `"256"`, "rate": `"1e999"`, "on": `"yes"`, "text": `"a"`, "number": `"NaN"`} {
		typesRefusedAt(t, call(`{"`+property+`":`+value+`}`), "/"+property)
	}
}

func TestAGivenSchemaMayAllowMoreThanTheStructHolds(t *testing.T) {
	spec := typesSpec[typesOne[int]]()
	spec.InputSchema = json.RawMessage(`{"type":"object"}`)
	call := typesCaller(t, spec)
	require.Equal(t, `{"v":1}`, string(call(`{"other":{"v":2},"v":1}`).Output))
	require.Equal(t, `{"v":0}`, string(call(`{"v":null}`).Output))
}

func TestAValueWithNoPlaceInGoIsRefused(t *testing.T) {
	spec := typesSpec[struct {
		*typesAudit
		Failure interface{ Error() string }
		Keys    map[bool]int
	}]()
	spec.InputSchema, spec.OutputSchema = json.RawMessage(`{"type":"object"}`), json.RawMessage(`{}`)
	call := typesCaller(t, spec)
	typesRefusedAt(t, call(`{"id":"a"}`), "/id")
	typesRefusedAt(t, call(`{"Failure":"a"}`), "/Failure")
	typesRefusedAt(t, call(`{"Keys":{"true":1}}`), "/Keys/true")
}

// typesEven checks itself as it is decoded.
type typesEven int

func (e *typesEven) UnmarshalJSON(data []byte) error {
	if err := json.Unmarshal(data, (*int)(e)); err != nil || *e%2 != 0 {
		return errors.Business("odd", "must be even")
	}
	return nil
}

func TestATypesOwnDecoderRefusesAtItsPointer(t *testing.T) {
	typesTakes[[]typesEven](t, map[string]string{`[2]`: `[2]`, `[2,3]`: "/v/1"})
	call := typesCaller(t, typesSpec[struct {
		N typesEven `json:"n,string"`
	}]())
	require.Equal(t, `{"n":"2"}`, string(call(`{"n":"2"}`).Output))
	typesRefusedAt(t, call(`{"n":"3"}`), "/n")
	require.Contains(t, call(`{"n":"3"}`).Text(), `"message":"must be even"`)
}

// typesKeeper keeps the bytes that it is handed, and then spoils them.
type typesKeeper struct{ kept []byte }

func (k *typesKeeper) UnmarshalText(text []byte) error {
	k.kept = text
	copy(text, "!")
	return nil
}

func TestInputSharesNoMemoryWithTheArguments(t *testing.T) {
	type input struct {
		Text   string
		Raw    json.RawMessage
		Keeper typesKeeper
		Any    any
	}
	var got input
	exec := typesExecutor(t, contract.Spec[input, bool]{
		Name: "keep", Effect: sideeffect.ReadOnly,
		Handler: func(_ context.Context, in input) (bool, error) { got = in; return true, nil },
	})
	const text = `{"Text":"a","Raw":[1],"Keeper":"bc","Any":{"k":"v"}}`
	arguments := []byte(text)
	require.NoError(t, exec.Execute(t.Context(), contract.Caller{}, contract.Call{Name: "keep", Arguments: arguments}).Err)
	require.Equal(t, text, string(arguments))
	clear(arguments)
	require.Equal(t, input{"a", json.RawMessage(`[1]`), typesKeeper{[]byte("!c")}, map[string]any{"k": "v"}}, got)
}

func typesReturning[Out any](t *testing.T, out Out) contract.Result {
	t.Helper()
	return typesCaller(t, contract.Spec[struct{}, Out]{
		Name: "give", Effect: sideeffect.ReadOnly,
		Handler: func(context.Context, struct{}) (Out, error) { return out, nil },
	})(`{}`)
}

func TestOutputIsWhatItsSchemaSays(t *testing.T) {
	type empties struct {
		List    []int
		Map     map[string]int
		Bytes   []byte
		Pointer *typesColor
		Raw     json.RawMessage
		Number  json.Number
		Three   contract.Field[[]int]
		Gone    int       `json:",omitempty"`
		Kept    struct{}  `json:",omitempty"`
		Time    time.Time `json:",omitzero"`
		Hidden  int       `jsonschema:"-"`
	}
	for want, res := range map[string]contract.Result{
		`{"List":[],"Map":{},"Bytes":"","Pointer":null,"Raw":null,"Number":0,"Three":[],"Kept":{},"Hidden":0}`: typesReturning(t, empties{Three: contract.FieldOf[[]int](nil)}),

		`null`:                typesReturning[*typesTree](t, nil),
		`{"a":1,"b":{"v":2}}`: typesReturning[any](t, map[string]any{"b": typesOne[big.Int]{*big.NewInt(2)}, "a": json.Number("1")}),
		`"a�"`:                typesReturning(t, "a\xff"),
	} {
		require.NoError(t, res.Err)
		require.Equal(t, want, string(res.Output))
	}
}

type typesRing struct{ Next contract.Field[*typesRing] }

func TestOutputThatHasNoJSONIsAnError(t *testing.T) {
	tree, object, ring := &typesTree{}, map[string]any{}, &typesRing{}
	tree.Next, object["self"], ring.Next = tree, object, contract.FieldOf(ring)
	var itself any
	itself = &itself
	three := new(contract.Field[any])
	*three = contract.FieldOf[any](three)
	for name, out := range map[string]any{
		"pointer cycle": tree, "map cycle": object, "Field cycle": ring, "interface cycle": itself, "bare Field cycle": three,
		"NaN": math.NaN(), "channel": make(chan int), "bad number": json.Number("1,2"), "bad raw": json.RawMessage(`{"a":1,"a":2}`),
	} {
		require.Equal(t, "invalid_output", errors.CodeOf(typesReturning(t, out).Err), name)
	}
}

func TestFieldRefusesWhatWouldLoseAState(t *testing.T) {
	_, err := contract.New(typesSpec[struct {
		Filled contract.Field[int] `default:"1"`
		Empty  contract.Field[int] `json:",omitempty"`
	}]())
	require.ErrorContains(t, err, "Filled: the tag default does not fit")
	require.ErrorContains(t, err, `Empty: the json option "omitempty" would write an absent`)
}

func TestFieldHasThreeStates(t *testing.T) {
	type update struct {
		Note contract.Field[string] `json:"note,omitzero" maxLength:"3"`
	}
	var got update
	spec := typesSpec[update]()
	spec.Handler = func(_ context.Context, in update) (update, error) { got = in; return in, nil }
	call := typesCaller(t, spec)
	for text, want := range map[string]contract.Field[string]{
		`{}`: {}, `{"note":null}`: contract.NullField[string](), `{"note":""}`: contract.FieldOf(""), `{"note":"abc"}`: contract.FieldOf("abc"),
	} {
		require.Equal(t, text, string(call(text).Output))
		require.Equal(t, want, got.Note)

		var plain update
		require.NoError(t, json.Unmarshal([]byte(text), &plain))
		require.Equal(t, want, plain.Note)
		again, err := json.Marshal(plain)
		require.NoError(t, err)
		require.Equal(t, text, string(again))
	}
	typesRefusedAt(t, call(`{"note":"abcd"}`), "/note")
}
