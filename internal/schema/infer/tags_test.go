package infer_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/internal/schema/infer"
)

// tagged makes a struct with one field, V. Being made at run time, it can have tags that vet rejects.
func tagged[T any](tag string) reflect.Type {
	return reflect.StructOf([]reflect.StructField{{Name: "V", Type: reflect.TypeFor[T](), Tag: reflect.StructTag(tag)}})
}

type size int

func (size) Enum() []size { return []size{1, 2, 3} }

type sku string

func (sku) JSONSchema() json.RawMessage { return json.RawMessage(`{"type":"string","pattern":"^S"}`) }

// valueSchema gives its schema as a Go value.
type valueSchema string

func (valueSchema) JSONSchema() map[string]any {
	return map[string]any{"maxLength": 2, "type": "string"}
}

// protoLike has a method Enum that lists nothing.
type protoLike int64

func (p protoLike) Enum() *protoLike { return &p }

type opaque struct{}

func (opaque) MarshalJSON() ([]byte, error) { return []byte(`"x"`), nil }

type writeOnly struct{}

func (writeOnly) MarshalText() ([]byte, error) { return nil, nil }

type branches []branches

func TestTagsBecomeKeywords(t *testing.T) {
	for _, c := range []struct {
		of   reflect.Type
		want string
	}{
		{tagged[string](`description:"A, b." minLength:"1" pattern:"^\\d+$"`), `{"type":"string","description":"A, b.","minLength":1,"pattern":"^\\d+$"}`},
		{tagged[string](`default:"EUR" enum:"USD, EUR"`), `{"type":"string","enum":["USD","EUR"],"default":"EUR"}`},
		{tagged[string](`enum:"1,true,null"`), `{"type":"string","enum":["1","true","null"]}`},
		{tagged[string](`enum:"[\"a,b\",\"\"]"`), `{"type":"string","enum":["a,b",""]}`},
		{tagged[string](`default:""`), `{"type":"string","default":""}`},
		{tagged[string](`pattern:"^(?!x)"`), `{"type":"string","pattern":"^(?!x)"}`},
		{tagged[string](`const:"a" nullable:"true" title:"T"`), `{"anyOf":[{"type":"string","const":"a"},{"type":"null"}],"title":"T"}`},
		{tagged[int64](`maximum:"9007199254740993" examples:"1,2"`), `{"type":"integer","maximum":9007199254740993,"examples":[1,2]}`},
		{tagged[uint8](`minimum:"1" maximum:"100"`), `{"type":"integer","minimum":1,"maximum":100}`},
		{tagged[*float64](`exclusiveMinimum:"0" multipleOf:"0.01" default:"1"`), `{"type":"number","exclusiveMinimum":0,"multipleOf":0.01,"default":1}`},
		{tagged[bool](`default:"false" deprecated:"true"`), `{"type":"boolean","deprecated":true,"default":false}`},
		{tagged[any](`default:"x"`), `{"default":"x"}`},
		{tagged[map[string]any](`maxProperties:"2" default:"{}"`), `{"type":"object","additionalProperties":{},"maxProperties":2,"default":{}}`},
		{tagged[[]string](`enum:"a,b" uniqueItems:"true" default:"a"`), `{"type":"array","items":{"type":"string","enum":["a","b"]},"uniqueItems":true,"default":["a"]}`},
		{tagged[[]*string](`enum:"a"`), `{"type":"array","items":{"type":["string","null"],"enum":["a",null]}}`},
		{tagged[[][]int](`minimum:"1" minItems:"2"`), `{"type":"array","items":{"type":"array","items":{"type":"integer","minimum":1}},"minItems":2}`},
		{tagged[branches](`maxItems:"2" default:"[]"`), `{"$ref":"#/$defs/branches","maxItems":2,"default":[]}`},
		{tagged[time.Duration](`description:"Wait." default:"2s"`), `{"type":"integer","description":"Wait. A duration in nanoseconds.","default":2000000000}`},
		{tagged[size](`enum:"1,2"`), `{"type":"integer","enum":[1,2]}`},
		{tagged[size](`json:",string" default:"2"`), `{"type":"string","enum":["1","2","3"],"default":"2"}`},
		{tagged[[]int](`json:",string"`), `{"type":"array","items":{"type":"integer"}}`},
		{tagged[sku](`pattern:"9$"`), `{"type":"string","pattern":"^S","allOf":[{"pattern":"9$"}]}`},
		{tagged[valueSchema](``), `{"maxLength":2,"type":"string"}`},
		{tagged[protoLike](`form:"v" db:"v" junk`), `{"type":"integer"}`},

		{tagged[string](`jsonschema:"the city, where x=1"`), `{"type":"string","description":"the city, where x=1"}`},
		{tagged[string](`jsonschema:"required, unless known"`), `{"type":"string","description":"required, unless known"}`},
		{tagged[string](`description:"Ours." jsonschema:"theirs"`), `{"type":"string","description":"Ours."}`},
		{tagged[int](`jsonschema:"required, minimum=1" jsonschema_description:"N, of it."`), `{"type":"integer","description":"N, of it.","minimum":1}`},
		{tagged[string](`jsonschema:"enum=a,enum=b\\,c,default=a,example=a"`), `{"type":"string","enum":["a","b,c"],"default":"a","examples":["a"]}`},
		{tagged[string](`jsonschema:"description=One, two,pattern=^a{1,3}=$,nullable"`), `{"type":["string","null"],"description":"One, two","pattern":"^a{1,3}=$"}`},
		{tagged[[]string](`jsonschema:"maxLength=3,maxItems=2,default=a,default=b"`), `{"type":"array","items":{"type":"string","maxLength":3},"maxItems":2,"default":["a","b"]}`},
		{tagged[any](`jsonschema:"oneof_type=string;array"`), `{"oneOf":[{"type":"string"},{"type":"array"}]}`},
		{tagged[float64](`jsonschema:"type=integer"`), `{"type":"integer"}`},
		{tagged[opaque](`jsonschema:"type=string,format=date"`), `{"type":"string","format":"date"}`},
		{tagged[int](`jsonschema_extras:"x-unit=kg,minimum=0"`), `{"type":"integer","x-unit":"kg","minimum":0}`},
	} {
		t.Run(string(c.of.Field(0).Tag), func(t *testing.T) {
			text, err := infer.Schema(c.of, infer.Options{})
			require.NoError(t, err)
			var root struct{ Properties map[string]json.RawMessage }
			require.NoError(t, json.Unmarshal(text, &root))
			require.Equal(t, c.want, string(root.Properties["V"]))
		})
	}
}

func TestInvopopTagsShapeTheObject(t *testing.T) {
	text, err := infer.Schema(reflect.TypeFor[struct {
		A *bool `jsonschema:"oneof_required=a"`
		B *bool `jsonschema:"oneof_required=b"`
		C *bool `jsonschema:"required"`
		D bool  `jsonschema:"-"`
	}](), infer.Options{})
	require.NoError(t, err)
	require.JSONEq(t, `{"type":"object","properties":{"A":{"type":"boolean"},"B":{"type":"boolean"},"C":{"type":"boolean"}},"required":["C"],
		"additionalProperties":false,"oneOf":[{"title":"a","required":["A"]},{"title":"b","required":["B"]}]}`, string(text))
}

func TestATagThatDoesNotFitNamesItsField(t *testing.T) {
	for _, c := range []struct {
		of   reflect.Type
		says string
	}{
		{tagged[string](`minimum:"1"`), "is for the type number"},
		{tagged[int](`pattern:"a"`), "is for the type string"},
		{tagged[string](`minItems:"1"`), "is for the type array"},
		{tagged[[]string](`maxLength:"1"`), "is for the type string"},
		{tagged[[]bool](`minimum:"1"`), "is for the type number"},
		{tagged[branches](`minProperties:"1"`), "is for the type object"},
		{tagged[int](`json:",string" minimum:"1"`), "is for the type number"},
		{tagged[string](`format:"uuuid"`), "not a known format"},
		{tagged[time.Time](`format:"date"`), `that of time.Time is "date-time"`},
		{tagged[string](`pattern:"("`), "does not compile"},
		{tagged[string](`pattern:"^\d+$"`), "each backslash twice"},
		{tagged[string](`json:"v",minLength:"1"`), "malformed"},
		{tagged[string](`minLength:1`), "malformed"},
		{tagged[int](`min:"1"`), "must be spelt minimum"},
		{tagged[string](`maxlength:"1"`), "must be spelt maxLength"},
		{tagged[string](`minLength:"-1"`), "must be a count"},
		{tagged[string](`minLength:"2" maxLength:"1"`), "no value fits"},
		{tagged[int](`minimum:"one"`), "must be a number"},
		{tagged[int](`minimum:"1e999999999"`), "must be a number"},
		{tagged[int](`multipleOf:"0"`), "above zero"},
		{tagged[int8](`maximum:"200"`), "nothing past 127"},
		{tagged[uint](`minimum:"-1"`), "nothing past 0"},
		{tagged[[2]int](`maxItems:"3"`), "nothing past 2"},
		{tagged[int](`enum:"1,two"`), "not of the type integer"},
		{tagged[int](`enum:""`), "lists no values"},
		{tagged[size](`enum:"4"`), "enum holds 4"},
		{tagged[int](`default:"1.5"`), "default holds"},
		{tagged[int64](`default:"9223372036854775808"`), "must be an integer from"},
		{tagged[int](`default:"0" minimum:"1"`), "default holds 0"},
		{tagged[int](`default:"3" maximum:"2"`), "default holds 3"},
		{tagged[string](`default:"c" enum:"a,b"`), `default holds "c"`},
		{tagged[[]string](`default:"c" enum:"a,b"`), `default holds ["c"]`},
		{tagged[time.Time](`default:"now"`), `default holds "now"`},
		{tagged[string](`secret:"yes"`), "true or false"},
		{tagged[any](`oneOf:"a"`), "no tag sets oneOf"},
		{tagged[string](`json:"v, omitempty"`), `must be spelt "omitempty"`},
		{tagged[string](`json:"v'"`), "as a name"},
		{tagged[time.Time](`json:",format:unix"`), "not supported"},
		{tagged[string](`jsonschema:"minimun=1"`), "not supported"},
		{tagged[string](`jsonschema:"enum=a,b"`), "keyword=value"},
		{tagged[string](`jsonschema:"minimum=1"`), "is for the type number"},
		{tagged[int](`jsonschema:"type=string"`), "is integer in JSON"},
		{tagged[writeOnly](``), "cannot be read back"},
	} {
		t.Run(string(c.of.Field(0).Tag), func(t *testing.T) {
			_, err := infer.Schema(c.of, infer.Options{})
			require.ErrorContains(t, err, ".V: ")
			require.ErrorContains(t, err, c.says)
		})
	}
}

func TestTwoFieldsCannotShareAName(t *testing.T) {
	_, err := infer.Schema(reflect.StructOf([]reflect.StructField{
		{Name: "A", Type: reflect.TypeFor[int](), Tag: `json:"n"`},
		{Name: "B", Type: reflect.TypeFor[int](), Tag: `json:"n"`},
	}), infer.Options{})
	require.ErrorContains(t, err, `.B: another field has the JSON name "n"`)
}

func BenchmarkSchemaOf1000Types(b *testing.B) {
	types := make([]reflect.Type, 1000)
	for i := range types {
		types[i] = reflect.StructOf([]reflect.StructField{
			{Name: "ID", Type: reflect.TypeFor[string](), Tag: reflect.StructTag(fmt.Sprintf(`json:"id%d" description:"The id." format:"uuid"`, i))},
			{Name: "Currency", Type: reflect.TypeFor[string](), Tag: `json:"currency" enum:"USD,EUR" default:"EUR"`},
			{Name: "Limit", Type: reflect.TypeFor[int](), Tag: `json:"limit" minimum:"1" maximum:"100" default:"20"`},
			{Name: "Due", Type: reflect.TypeFor[*time.Time](), Tag: `json:"due,omitempty"`},
			{Name: "Lines", Type: reflect.TypeFor[[]struct{ Text, Unit string }](), Tag: `json:"lines" minItems:"1"`},
		})
	}
	for b.Loop() {
		for _, t := range types {
			if _, err := infer.Schema(t, infer.Options{}); err != nil {
				b.Fatal(err)
			}
		}
	}
}
