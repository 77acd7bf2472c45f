package provider

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/toolcontract/toolcontract/internal/schema/dialect"
	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

var (
	name64         = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)
	name128        = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,128}$`)
	geminiToolName = regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_.:-]{0,127}$`)
	claudeProperty = regexp.MustCompile(`^[a-zA-Z0-9_.-]{1,64}$`)

	// plainPattern matches patterns without lookaround, backreferences, word
	// boundaries and Unicode classes, which no strict mode compiles.
	plainPattern = regexp.MustCompile(`^(?:[^\\(]|\\[dDwWsSnrt[:punct:] ]|\(\?:|\(+(?:[^?\\(]|\\[dDwWsSnrt[:punct:] ]|\?:))*$`)
	repeatBounds = regexp.MustCompile(`\{(\d+)(?:,(\d*))?\}`)
)

// maxClaudeRepeat is the largest bound in {n,m} that is sent in strict mode.
// The API takes "small" ones, and publishes no number.
const maxClaudeRepeat = 32

func claudeDialect() dialect.Dialect { return dialect.Dialect{PropertyName: claudeProperty} }

func claudeStrict() *strictMode {
	d := claudeDialect()
	d.Strict, d.NotAtRoot, d.RefusesPattern = true, notAtOpenAIRoot, refusedAnywhere
	d.Takes = func(keyword string, value []byte) bool {
		switch keyword {
		case "title", "default":
			return true
		case "enum", "const":
			return holdsOnly(keyword, value, `"0tfn`)
		case "format":
			return isStrictFormat(value) || string(value) == `"uri"`
		case "pattern":
			return plainPattern.MatchString(tree.Unquote(value)) && !hasWideRepeat(tree.Unquote(value))
		case "minItems":
			return string(value) == "0" || string(value) == "1"
		}
		return false
	}
	// The budgets are over the whole request. The tools that come first get them.
	tools, optional, unions := 0, 0, 0
	return &strictMode{d, func(s dialect.Size) string {
		switch {
		case s.Recursive:
			return "the schema is recursive"
		case tools == 20:
			return "a request holds at most 20 strict tools"
		case optional+s.Optional > 24:
			return fmt.Sprintf("it has %d optional properties, and %d of the request's 24 are left", s.Optional, 24-optional)
		case unions+s.Unions > 16:
			return fmt.Sprintf("it has %d unions, and %d of the request's 16 are left", s.Unions, 16-unions)
		}
		tools, optional, unions = tools+1, optional+s.Optional, unions+s.Unions
		return ""
	}}
}

func notAtOpenAIRoot(keyword string) bool {
	return keyword == "enum" || keyword == "const" || keyword == "not"
}

func openAIStrict(model string) *strictMode {
	fineTuned := strings.HasPrefix(model, "ft:")
	d := dialect.Dialect{Strict: true, AllRequired: true, NotAtRoot: notAtOpenAIRoot, RefusesPattern: refusedAnywhere}
	d.Takes = func(keyword string, value []byte) bool {
		switch keyword {
		case "title":
			return true
		case "enum", "const":
			return holdsOnly(keyword, value, `"0tfn`)
		case "format":
			return !fineTuned && isStrictFormat(value)
		case "pattern":
			return !fineTuned && plainPattern.MatchString(tree.Unquote(value))
		case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minItems", "maxItems":
			return !fineTuned
		}
		return false
	}
	return &strictMode{d, func(s dialect.Size) string {
		for _, limit := range []struct {
			count, most int
			what        string
		}{
			{s.Properties, 5000, "properties"},
			{s.Depth, 10, "levels"},
			{s.EnumValues, 1000, "enum values"},
			{s.Characters, 120_000, "characters in names, enums and constants"},
			{s.LongEnum, 15_000, "characters in an enum of more than 250 values"},
		} {
			if limit.count > limit.most {
				return fmt.Sprintf("the schema has %d %s, and may have %d", limit.count, limit.what, limit.most)
			}
		}
		return ""
	}}
}

// geminiDialect is the subset that is published for structured output. None is
// published for tools.
func geminiDialect() dialect.Dialect {
	return dialect.Dialect{DeclaredRequired: true, Takes: func(keyword string, value []byte) bool {
		switch keyword {
		case "title", "format", "prefixItems", "minItems", "maxItems", "minimum", "maximum":
			return true
		case "enum":
			values, _ := tree.Items(value)
			return holdsOnly(keyword, value, `"0`) && !slices.ContainsFunc(values, func(v []byte) bool { return string(v) == `""` })
		}
		return false
	}}
}

func novaDialect() dialect.Dialect {
	return dialect.Dialect{NotAtRoot: func(keyword string) bool {
		return keyword != "type" && keyword != "properties" && keyword != "required"
	}}
}

func isStrictFormat(value []byte) bool {
	return slices.Contains([]string{"date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"}, tree.Unquote(value))
}

// holdsOnly reports whether each value of an enum or a const starts with one of
// the characters in kinds, where 0 stands for any number.
func holdsOnly(keyword string, value []byte, kinds string) bool {
	values := []json.RawMessage{value}
	if keyword == "enum" {
		values = nil
		_ = json.Unmarshal(value, &values) // Any other value holds none.
	}
	return len(values) > 0 && !slices.ContainsFunc(values, func(v json.RawMessage) bool {
		kind := rune(v[0])
		if kind == '-' || '0' <= kind && kind <= '9' {
			kind = '0'
		}
		return !strings.ContainsRune(kinds, kind)
	})
}

// refusedAnywhere reports a pattern that OpenAI or a compatible server refuses
// even when not strict: one with a Unicode class, or a bare [ inside a class.
func refusedAnywhere(pattern string) bool {
	inClass := false
	for i := 0; i < len(pattern); i++ {
		switch pattern[i] {
		case '\\':
			if i++; i < len(pattern) && (pattern[i] == 'p' || pattern[i] == 'P') {
				return true
			}
		case '[':
			if inClass {
				return true
			}
			inClass = true
		case ']':
			inClass = false
		}
	}
	return false
}

func hasWideRepeat(pattern string) bool {
	for _, match := range repeatBounds.FindAllStringSubmatch(pattern, -1) {
		for _, bound := range match[1:] {
			if n, _ := strconv.Atoi(bound); n > maxClaudeRepeat { // Out of range, n is the largest int.
				return true
			}
		}
	}
	return false
}
