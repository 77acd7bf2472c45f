package schema

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/json/scan"
	"github.com/toolcontract/toolcontract/internal/schema/check"
	"github.com/toolcontract/toolcontract/internal/selftest/shareddata"
)

func defaultMode() *Mode {
	limits, _ := Limits{}.Resolve()
	return &Mode{Limits: limits}
}

func compile(t testing.TB, text string) *Schema {
	t.Helper()
	s, err := Compile([]byte(text), Limits{})
	require.NoError(t, err, text)
	return s
}

func canonical(t testing.TB, doc []byte) string {
	t.Helper()
	text, err := scan.AppendCanonical(nil, doc)
	require.NoError(t, err)
	return string(text)
}

func pointers(err *errors.Error) (list []string) {
	for _, v := range err.Violations {
		list = append(list, v.Pointer)
	}
	return list
}

// streamed reports whether the checker accepts doc in one pass, as arguments that need no change.
func streamed(s *Schema, doc []byte) bool {
	return check.Accepts(s.full.Root, doc, defaultMode().Limits.rules(), true)
}

// verify returns the checker's verdict from a tape, and requires its one pass to agree.
func verify(t testing.TB, s *Schema, doc []byte) check.Verdict {
	l := defaultMode().Limits
	r, fault := check.Start(doc, l.rules(), l.budget(len(doc)))
	defer r.End()
	verdict := check.No
	if fault == nil {
		verdict = r.Check(s.full.Root, 0)
	}
	if streamed(s, doc) {
		require.True(t, verdict == check.Yes && !r.AbsentDefault && !r.OddInteger, "%s\n%s", s.JSON(), doc)
	}
	return verdict
}

type suiteGroup struct {
	file        string
	Description string
	Schema      json.RawMessage
	Tests       []struct {
		Description string
		Data        json.RawMessage
		Valid       bool
	}
}

func suite(t *testing.T, folder string) (all []suiteGroup) {
	files, err := filepath.Glob(filepath.Join(shareddata.Path(t, folder), "*.json"))
	require.NoError(t, err)
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		var groups []suiteGroup
		require.NoError(t, json.Unmarshal(text, &groups))
		for _, g := range groups {
			g.file = filepath.Base(file)
			all = append(all, g)
		}
	}
	return all
}

func TestRequiredCasesOfTheSuitePass(t *testing.T) {
	var passed, remote, unasserted, undoubted int
	for _, g := range suite(t, "json-schema-test-suite") {
		s, err := Compile(g.Schema, Limits{})
		if err != nil {
			require.ErrorContains(t, err, `refers to "http://localhost:1234/`, "%s: %s", g.file, g.Description)
			remote += len(g.Tests)
			continue
		}
		for _, c := range g.Tests {
			refusal := s.Validate(c.Data, &defaultMode().Limits)
			if g.file == "format.json" && refusal != nil {
				require.Contains(t, c.Description, "only an annotation by default")
				unasserted++
				continue
			}
			require.Equal(t, c.Valid, refusal == nil, "%s: %s: %s: %v", g.file, g.Description, c.Description, refusal)
			if refusal != nil {
				require.Equal(t, codeInvalid, refusal.Code)
				require.NotEmpty(t, refusal.Violations)
			}
			if verdict := verify(t, s, c.Data); verdict != check.Doubt {
				require.Equal(t, c.Valid, verdict == check.Yes, "the checker: %s: %s: %s", g.file, g.Description, c.Description)
				undoubted++
			}
			passed++
		}
	}
	t.Logf("%d pass, %d of them known to the checker; %d need remote schemas; %d expect formats to be ignored", passed, undoubted, remote, unasserted)
	require.Greater(t, passed, 1200)
}

func TestFormatCasesOfTheSuiteMissOnlyWhatIsDocumented(t *testing.T) {
	cases, missed := 0, map[string]int{}
	for _, g := range suite(t, "json-schema-test-suite/format") {
		s := compile(t, string(g.Schema))
		for _, c := range g.Tests {
			cases++
			accepted := s.Validate(c.Data, &defaultMode().Limits) == nil
			require.Equal(t, accepted, s.Compiled().Validate(plainValue(t, c.Data)) == nil, "%s", c.Data)
			switch text := string(c.Data); {
			case accepted == c.Valid:
			case accepted && g.file == "hostname.json" && strings.HasPrefix(strings.ToLower(text), `"xn--`):
				missed["Punycode"]++
			case accepted && (text == `"P1Y2D"` || text == `"PT1H2S"`):
				missed["skipped unit"]++
			default:
				t.Errorf("%s: %s: %s", g.file, c.Description, text)
			}
		}
	}
	t.Logf("%d cases, missed: %v", cases, missed)
	require.Equal(t, map[string]int{"Punycode": 23, "skipped unit": 2}, missed)
}

func TestArgumentsThatModelsSendGiveWhatIsWanted(t *testing.T) {
	rows := shareddata.Lines[struct {
		Name, Arguments string
		Schema          json.RawMessage
		Want            struct {
			OK      bool
			Value   json.RawMessage
			Pointer *string
		}
	}](t, "arguments.jsonl")
	require.Len(t, rows, 43)
	for _, row := range rows {
		t.Run(row.Name, func(t *testing.T) {
			value, _, err := compile(t, string(row.Schema)).Prepare([]byte(row.Arguments), defaultMode())
			if row.Want.OK {
				require.Nil(t, err)
				require.Equal(t, string(row.Want.Value), string(value))
				return
			}
			require.NotNil(t, err)
			require.Equal(t, codeInvalid, err.Code)
			if row.Want.Pointer != nil {
				require.Equal(t, []string{*row.Want.Pointer}, pointers(err))
			}
		})
	}
}

func TestReferenceCallsGetTheirVerdictAndKeepTheirValues(t *testing.T) {
	rows := shareddata.Lines[struct {
		ID                string
		Schema, Arguments json.RawMessage
		Valid             bool
	}](t, "bfcl-calls.jsonl")
	require.Len(t, rows, 154)
	for _, row := range rows {
		s := compile(t, string(row.Schema))
		require.Equal(t, row.Valid, s.Validate(row.Arguments, &defaultMode().Limits) == nil, row.ID)
		value, repairs, err := s.Prepare(row.Arguments, defaultMode())
		require.Equal(t, row.Valid, err == nil, "%s: %v", row.ID, repairs)
		if err == nil {
			require.True(t, holds(plainValue(t, value), plainValue(t, row.Arguments)), "%s: %s", row.ID, value)
			require.True(t, streamed(s, value), "%s: %s", row.ID, value)
		}
	}
}

func TestCheckerCoversNearlyEverySchemaInTheData(t *testing.T) {
	type tool struct{ InputSchema json.RawMessage }
	var texts []json.RawMessage
	for _, row := range shareddata.Lines[tool](t, "github-tools.jsonl") {
		texts = append(texts, row.InputSchema)
	}
	for _, row := range shareddata.Lines[struct{ Before, After tool }](t, "github-tool-changes.jsonl") {
		texts = append(texts, row.Before.InputSchema, row.After.InputSchema)
	}
	for _, name := range []string{"bfcl-calls.jsonl", "arguments.jsonl"} {
		for _, row := range shareddata.Lines[struct{ Schema json.RawMessage }](t, name) {
			texts = append(texts, row.Schema)
		}
	}
	covered := func(s *Schema) bool {
		for _, n := range s.full.Nodes {
			if n.Dynamic {
				return false
			}
		}
		return true
	}
	for _, text := range texts {
		require.True(t, covered(compile(t, string(text))), "%s", text)
	}

	var local, whole int
	for _, g := range append(suite(t, "json-schema-test-suite"), suite(t, "json-schema-test-suite/format")...) {
		if s, err := Compile(g.Schema, Limits{}); err == nil {
			if local++; covered(s) {
				whole++
			}
		}
	}
	t.Logf("all %d schemas of tools, and %d of the suite's %d that need nothing remote", len(texts), whole, local)
	require.GreaterOrEqual(t, whole*100, local*95)
}
