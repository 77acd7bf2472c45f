package scan_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/internal/json/scan"
)

// Stored digests depend on every one of these.
func TestTheFormIsFixed(t *testing.T) {
	for doc, want := range map[string]string{
		` { "b" : [ 1 , true , null ] , "a" : { } , "B":[] } `: `{"B":[],"a":{},"b":[1,true,null]}`,
		`[1.2e3, 5E-1, -0.0, 0e9, 10.10, 0.00012]`:             `[1200,0.5,0,0,10.1,0.00012]`,
		`[1e20, 1e21, -15e299, 1e-21, 1e-22]`:                  `[100000000000000000000,1e21,-1.5e300,0.000000000000000000001,1e-22]`,
		`[9007199254740993, 0.10000000000000000000000001]`:     `[9007199254740993,0.10000000000000000000000001]`,
		`"\u00e9\/<&>\ud83d\ude00\u0022\\"`:                    `"é/<&>😀\"\\"`,
		`"\u000a\r\t\b\u007F"`:                                 `"\n\r\t\u0008\u007f"`,
		"\"pay\u202e\u200b\U000e0041\"":                        `"pay\u202e\u200b\udb40\udc41"`,
	} {
		got, err := scan.AppendCanonical([]byte("+"), []byte(doc))
		require.NoError(t, err)
		require.Equal(t, "+"+want, string(got))
	}
}

func TestWhatHasNoOneMeaningIsRefused(t *testing.T) {
	var many strings.Builder
	for i := range 40 {
		fmt.Fprintf(&many, `"k%d":1,`, i)
	}
	for _, doc := range []string{``, `1 2`, `{"a":1,"\u0061":1}`, `{` + many.String() + `"k7":1}`, `"\ud800"`, "\"\xff\"", "\"\n\"", `1e999999999`} {
		_, err := scan.AppendCanonical(nil, []byte(doc))
		require.Error(t, err, doc)
	}
}

// meaning decodes doc with the standard library, and its numbers as fractions.
func meaning(t *testing.T, doc []byte) any {
	d := json.NewDecoder(bytes.NewReader(doc))
	d.UseNumber()
	var v any
	require.NoError(t, d.Decode(&v))
	return exact(v)
}

var zero = regexp.MustCompile(`^-?[0.]+([eE]|$)`)

func exact(v any) any {
	switch v := v.(type) {
	case map[string]any:
		for name, member := range v {
			v[name] = exact(member)
		}
	case []any:
		for i, item := range v {
			v[i] = exact(item)
		}
	case json.Number:
		r := new(big.Rat)
		if !zero.MatchString(string(v)) {
			r.SetString(string(v))
		}
		return json.Number(r.String())
	}
	return v
}

// spell writes the value that what draws, in the way that how draws.
func spell(what, how *rand.Rand, depth int) string {
	pick := func(options ...string) string { return options[how.IntN(len(options))] }
	space := pick("", "", " ", "\r\n\t")
	switch what.IntN(3 + 2*min(depth, 1)) {
	case 0:
		return []string{"null", "true", "false"}[what.IntN(3)] + space
	case 1:
		sign := []string{"", "-"}[what.IntN(2)]
		digits := []string{"0", "1", "12", "9007199254740992", "9007199254740993"}[what.IntN(5)]
		power := []int{0, 1, -1, 30}[what.IntN(4)]
		return space + sign + pick(fmt.Sprintf("%se%d", digits, power), fmt.Sprintf("%s.00E%+d", digits, power), fmt.Sprintf("0.0%se%d", digits, power+len(digits)+1))
	case 2:
		return []string{`""`, pick(`"1"`, `"\u0031"`), pick(`"é/"`, `"\u00E9\/"`), `"e\u0301/"`, pick(`"😀"`, `"\ud83d\ude00"`), `"\",\""`}[what.IntN(6)]
	case 3:
		var items []string
		for range what.IntN(3) {
			items = append(items, spell(what, how, depth-1))
		}
		return "[" + strings.Join(items, ",") + space + "]"
	}
	var members []string
	for _, name := range []string{pick(`"a"`, `"\u0061"`), `"A"`, `"ab"`} {
		if what.IntN(2) == 0 {
			members = append(members, name+space+":"+spell(what, how, depth-1))
		}
	}
	how.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
	return "{" + strings.Join(members, ",") + "}"
}

func TestTextsShareAFormExactlyWhenTheyMeanTheSame(t *testing.T) {
	how := rand.New(rand.NewPCG(1, 1))
	var forms []string
	var meanings []any
	for i := range uint64(900) {
		doc := []byte(spell(rand.New(rand.NewPCG(i/3, 2)), how, 2))
		form, err := scan.AppendCanonical(nil, doc)
		require.NoError(t, err)
		mine := meaning(t, doc)
		for j, other := range meanings {
			if reflect.DeepEqual(mine, other) != (string(form) == forms[j]) {
				t.Fatalf("%s gives %s, and another text gave %s", doc, form, forms[j])
			}
		}
		forms, meanings = append(forms, string(form)), append(meanings, mine)
	}
}

// FuzzAppend also holds the scanner to another strict reader of JSON.
func FuzzAppend(f *testing.F) {
	for i := range uint64(30) {
		f.Add([]byte(spell(rand.New(rand.NewPCG(i, 2)), rand.New(rand.NewPCG(i, 3)), 3)))
	}
	f.Fuzz(func(t *testing.T, doc []byte) {
		form, err := scan.AppendCanonical(nil, doc)
		if err != nil && strings.Contains(err.Error(), ": a number m") {
			return // past a limit
		}
		require.Equal(t, jsontext.Value(doc).IsValid(), err == nil, "%v", err)
		if err != nil {
			return
		}
		require.Equal(t, meaning(t, doc), meaning(t, form))
		respelled, err := json.Marshal(json.RawMessage(doc))
		require.NoError(t, err)
		for _, same := range [][]byte{form, respelled} {
			again, err := scan.AppendCanonical(nil, same)
			require.NoError(t, err)
			require.Equal(t, form, again)
		}
	})
}
