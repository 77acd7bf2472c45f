package review_test

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/contracttest/internal/review"
	"github.com/toolcontract/toolcontract/internal/testkit/compiled"
)

// drawing makes schemas over a tiny vocabulary, so that their keywords interact.
// Two drawings with one seed differ in the choice that has the number flip.
type drawing struct {
	random      *rand.Rand
	count, flip int
}

func (d *drawing) choose(n int) int {
	choice := d.random.IntN(n)
	if d.count++; d.count == d.flip {
		return (choice + 1) % n
	}
	return choice
}

func (d *drawing) schema(depth int) any {
	s := map[string]any{}
	sub := func() any { return d.schema(depth - 1) }
	part := func() any { return []any{sub(), sub(), false, map[string]any{"$ref": "#"}}[d.choose(4)] }
	name := func() string { return []string{"a", "b"}[d.choose(2)] }
	for range 2 {
		keyword, value := "", any(nil)
		switch choice := d.random.IntN(8 + 14*min(depth, 1)); choice {
		case 0:
			keyword, value = "type", compiled.Types[d.choose(len(compiled.Types))]
		case 1:
			keyword, value = "enum", []any{d.choose(3), name()}
		case 2, 3, 4, 5:
			keyword, value = []string{"minimum", "multipleOf", "maxItems", "minProperties"}[choice-2], 1+d.choose(2)
		case 6:
			keyword, value = "required", []string{name()}
		case 7:
			keyword, value = "dependentRequired", map[string]any{name(): []string{name()}}
		case 8, 9, 10:
			keyword, value = []string{"allOf", "anyOf", "oneOf"}[choice-8], []any{sub(), sub()}[d.choose(2):]
		case 11:
			keyword, value = "not", sub()
		case 12:
			s["if"], keyword, value = sub(), []string{"then", "else"}[d.choose(2)], sub()
		case 13, 14, 15:
			keyword, value = []string{"properties", "patternProperties", "dependentSchemas"}[choice-13], map[string]any{name(): sub()}
		case 16:
			keyword, value = "prefixItems", []any{part()}
		default:
			keyword, value = []string{"items", "contains", "additionalProperties", "unevaluatedProperties", "unevaluatedItems"}[choice-17], part()
		}
		if d.choose(5) > 0 {
			s[keyword] = value
		}
	}
	return s
}

func universe() (values []any) {
	scalars := []any{nil, true, "a", "b", json.Number("0"), json.Number("1"), json.Number("2"), json.Number("1.5"), []any{}, map[string]any{}}
	for _, x := range scalars {
		values = append(values, x, []any{x}, []any{[]any{x}}, map[string]any{"a": x}, map[string]any{"b": x}, map[string]any{"a": map[string]any{"b": x}})
		for _, y := range scalars[3:7] {
			values = append(values, []any{x, y}, map[string]any{"a": x, "b": y})
		}
	}
	return values
}

func TestNoChangeOfVerdictGoesUnreported(t *testing.T) {
	values, harmless := universe(), 0
	for seed := range uint64(3000) {
		var texts [2][]byte
		var schemas [2]*compiled.Schema
		d := &drawing{}
		for i := range schemas {
			d = &drawing{random: rand.New(rand.NewPCG(seed, 0)), flip: i * (1 + int(seed)%max(d.count, 1))}
			texts[i] = compiled.Encode(d.schema(2))
		}
		if slices.Equal(texts[0], texts[1]) {
			continue
		}
		for i, text := range texts {
			var err error
			schemas[i], err = compiled.Parse(text)
			require.NoError(t, err)
		}
		var effect review.Effect
		// What a new property brings with it is not held against values that already had it.
		excused := false
		for _, c := range review.Compare(schemas[0], schemas[1]) {
			effect |= c.Effect
			excused = excused || c.Message == "the property was added" || c.Effect == 0
		}
		if effect&review.Narrows != 0 && effect&review.Widens != 0 {
			continue
		}
		harmless++
		for _, v := range values {
			before, after := schemas[0].Validate(v) == nil, schemas[1].Validate(v) == nil
			if before && !after && effect&review.Narrows == 0 && !excused || !before && after && effect&review.Widens == 0 {
				require.Failf(t, "unreported", "%s\n%s\nvalue %s went from %t to %t", texts[0], texts[1], compiled.Encode(v), before, after)
			}
		}
	}
	require.Greater(t, harmless, 300)
}

func TestRespeltBoundsAndTypeListsAreJudgedByWhatTheyAdmit(t *testing.T) {
	const nullable = `{"anyOf":[{"type":"string","maxLength":3},{"type":"null"}]}`
	for _, c := range []struct {
		before, after string
		want          review.Effect
	}{
		{`{"exclusiveMinimum":0}`, `{"minimum":0}`, review.Widens},
		{`{"exclusiveMinimum":0}`, `{"minimum":-1}`, review.Widens},
		{`{"exclusiveMinimum":0}`, `{"minimum":1}`, review.Narrows},
		{`{"exclusiveMaximum":5}`, `{"maximum":5}`, review.Widens},
		{`{"exclusiveMaximum":5}`, `{"maximum":6}`, review.Widens},
		{`{"exclusiveMaximum":5}`, `{"maximum":4}`, review.Narrows},
		{`{"type":["string","null"],"maxLength":3}`, nullable, 0},
		{`{"type":["string","null"],"maxLength":2}`, nullable, review.Widens},
		{`{"type":["string","null","boolean"],"maxLength":3}`, nullable, review.Narrows},
	} {
		effect := func(before, after string) (effect review.Effect) {
			a, err := compiled.Parse([]byte(before))
			require.NoError(t, err)
			b, err := compiled.Parse([]byte(after))
			require.NoError(t, err)
			for _, change := range review.Compare(a, b) {
				effect |= change.Effect
			}
			return effect
		}
		reverse := map[review.Effect]review.Effect{review.Widens: review.Narrows, review.Narrows: review.Widens}
		require.Equal(t, c.want, effect(c.before, c.after), c)
		require.Equal(t, reverse[c.want], effect(c.after, c.before), c)
	}
}
