package validate_test

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/validate"
)

// costlyPatterns take seconds or gigabytes to parse or compile.
func costlyPatterns() map[string][]string {
	numbered := func(pattern string, n int) (all []string) {
		for i := range n {
			all = append(all, pattern+strconv.Itoa(i))
		}
		return all
	}
	return map[string][]string{
		"wide classes under (?i)":      {"(?i)" + strings.Repeat("[B-\U0001E942]", 10_000)},
		"the same, escaped":            {"(?i)" + strings.Repeat(`[B-\x{1E942}]`, 4000)},
		"the same, with lookahead":     {"(?i)(?=a)" + strings.Repeat("[B-\U0001E942]", 10_000)},
		"the same, one in each string": numbered("(?i)[B-\U0001E942]", 4000),
		"Unicode classes":              numbered(strings.Repeat(`\pL`, 100), 200),
	}
}

func schemaOfPatterns(patterns []string) []byte {
	var all []map[string]string
	for _, p := range patterns {
		all = append(all, map[string]string{"pattern": p})
	}
	text, _ := json.Marshal(map[string]any{"allOf": all})
	return text
}

func TestCostlyPatternsAreRefusedInASchemaAndAsValues(t *testing.T) {
	if testing.Short() {
		t.Skip("this takes one caller through many inputs")
	}
	values, err := validate.Compile([]byte(`{"items":{"format":"regex"}}`))
	require.NoError(t, err)
	for name, patterns := range costlyPatterns() {
		_, err := validate.Compile(schemaOfPatterns(patterns))
		require.ErrorContains(t, err, "patterns are too large", name)
		document, _ := json.Marshal(patterns)
		require.Equal(t, "too_large", errors.CodeOf(values.Validate(document)), name)
	}
	require.NoError(t, values.Validate([]byte(`["(?i)^[а-яё\\p{Greek}一-龥]+$"]`)))
}

func TestASchemaOfCountedRepeatsIsRefused(t *testing.T) {
	var patterns []string
	for i := range 30 {
		patterns = append(patterns, strings.Repeat("a{1000}", 2000)+strconv.Itoa(i))
	}
	_, err := validate.Compile(schemaOfPatterns(patterns))
	require.ErrorContains(t, err, "patterns are too large")
}

func BenchmarkCostlyPatterns(b *testing.B) {
	values, err := validate.Compile([]byte(`{"items":{"format":"regex"}}`))
	require.NoError(b, err)
	for name, patterns := range costlyPatterns() {
		schema := schemaOfPatterns(patterns)
		document, _ := json.Marshal(patterns)
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, err := validate.Compile(schema)
				require.Error(b, errors.Join(err, values.Validate(document)))
			}
		})
	}
}
