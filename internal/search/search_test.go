package search

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/internal/selftest/shareddata"
)

func realTools(t testing.TB) []Document { return documentsOf(t, "search-tools.jsonl") }

func documentsOf(t testing.TB, file string) (documents []Document) {
	for _, tool := range shareddata.Lines[struct {
		Name, Description string
		InputSchema       json.RawMessage
	}](t, file) {
		documents = append(documents, Document{Name: tool.Name, Description: tool.Description, InputSchema: tool.InputSchema})
	}
	return documents
}

type query struct {
	Query string
	Tools []string
}

func TestTheRightToolIsAmongTheFive(t *testing.T) {
	documents := realTools(t)
	index := New(documents)
	slices.Reverse(documents)
	reversed, found := New(documents), 0
	queries := shareddata.Lines[query](t, "search-queries.jsonl")
	for _, q := range queries {
		names := index.Find(q.Query, 5)
		require.Equal(t, names, reversed.Find(q.Query, 5))
		if slices.Contains(names, q.Tools[0]) {
			found++
		}
	}
	t.Logf("%d of %d", found, len(queries))
	require.GreaterOrEqual(t, 100*found, 90*len(queries))
}

func TestTheRightToolIsAmongTheTen(t *testing.T) {
	index, found := New(realTools(t)), 0
	queries := shareddata.Lines[query](t, "search-queries.jsonl")
	for _, q := range queries {
		if slices.Contains(index.Find(q.Query, 10), q.Tools[0]) {
			found++
		}
	}
	t.Logf("%d of %d", found, len(queries))
	require.GreaterOrEqual(t, 100*found, 92*len(queries))
}

func TestEitherSpellingOfAWordFindsTheOther(t *testing.T) {
	for _, spellings := range [][2]string{
		{"github", "GitHub"}, {"github", "listGitHubIssues"}, {"postgresql", "PostgreSQL"}, {"iphone", "iPhones"}, {"linkedin", "LinkedIn"},
		{"STRASSE", "Straße"}, {"отчет", "Отчёт"}, {"замок", "замо́к"}, {"ΟΔΟΣ", "οδός"}, {"KAPI", "kapı"}, {"istanbul", "İstanbul"},
		{"lodz", "Łódź"}, {"oeuvre", "œuvre"}, {"ارسل", "أَرْسِل"}, {"שלום", "שָׁלוֹם"},
	} {
		for i, written := range spellings {
			index := New([]Document{{Name: "x", Description: written}, {Name: "y", Description: "Gives the tide."}})
			require.Equal(t, []string{"x"}, index.Find(spellings[1-i], 5), written)
		}
	}
	require.Empty(t, New([]Document{{Name: "x", Description: "йод"}}).Find("иод", 5))
}

func TestAParticleTellsAToolFromItsOpposite(t *testing.T) {
	index := New([]Document{
		{Name: "turn_on", Description: "Starts a device, such as one of the lights."}, {Name: "turn_off", Description: "Stops a device, such as the lights."},
		{Name: "VolumeUp", Description: "Makes it a step louder."}, {Name: "VolumeDown", Description: "Quieter."},
		{Name: "enter", Description: "Signs the user in, by password."}, {Name: "leave", Description: "Signs the user out."},
	})
	for query, want := range map[string]string{
		"turn on": "turn_on", "turn off": "turn_off", "Turn the living room lights on.": "turn_on", "turn off the lights in the hall": "turn_off",
		"volume up": "VolumeUp", "put down the volume": "VolumeDown", "sign in": "enter", "sign me out": "leave",
	} {
		require.Equal(t, want, index.Find(query, 5)[0], query)
	}
	require.Empty(t, index.Find("a book on tides", 5))
}

func TestEveryToolThatAQueryNamesComesFirst(t *testing.T) {
	documents := realTools(t)
	index := New(documents)
	for three := range slices.Chunk(documents, 3) {
		var names []string
		for _, d := range three {
			names = append(names, d.Name)
		}
		require.Equal(t, names, index.Find(strings.Join(names, ", "), 5)[:len(names)])
	}
}

func TestANameCountsInASentenceUnlessItIsAnOrdinaryWord(t *testing.T) {
	index := New([]Document{{Name: "find"}, {Name: "get_x"}, {Name: "tides", Description: "Finds the tide at a harbour."}})
	require.Equal(t, "tides", index.Find("find the tide at this harbour", 5)[0])
	require.Equal(t, "get_x", index.Find("For the tide at this harbour, use get_x.", 5)[0])
	require.Equal(t, []string{"find", "get_x"}, index.Find("`find` and `get_x`", 2))
}

func TestEachPartOfAToolAndEachScriptIsFound(t *testing.T) {
	index := New([]Document{
		{Name: "getHTTPStatus"}, {Name: "list_URLs"}, {Name: "the"}, {Name: "zh", Description: "查询城市的天气预报"}, {Name: "ja", Description: "メールを送信します"},
		{Name: "ko", Description: "주문을 취소합니다"}, {Name: "ru", Description: "Отправляет счета клиентам"}, {Name: "fr", Description: "Réserver un hôtel"},
		{Name: "th", Description: "ค้นหาเที่ยวบิน"}, {Name: "hi", Description: "मौसम की जानकारी"},
		{Name: "nested", InputSchema: []byte(`{"properties":{"a":{"items":{"properties":{"postalCode":{"description":"Shipping.","enum":["express",1]}}}}}}`)},
	})
	for query, want := range map[string]string{
		"http": "getHTTPStatus", "url": "list_URLs", "the": "the", "明天天气": "zh", "メール": "ja", "주문 취소": "ko", "счет клиенту": "ru", "HOTEL": "fr",
		"เที่ยวบิน": "th", "मौसम": "hi", "postal": "nested", "shipped": "nested", "express": "nested",
	} {
		require.Equal(t, []string{want}, index.Find(query, 5), query)
	}
	require.Empty(t, index.Find("of the", 5))
	require.Empty(t, New(nil).Find("a", 5))
}

func BenchmarkFindAmong10000(b *testing.B) {
	var documents []Document
	for i, tools := 0, realTools(b); i < 10_000; i++ {
		documents = append(documents, tools[i%len(tools)])
		documents[i].Name += fmt.Sprint("_", i)
	}
	index, queries := New(documents), shareddata.Lines[query](b, "search-queries.jsonl")
	for i := 0; b.Loop(); i++ {
		index.Find(queries[i%len(queries)].Query, 5)
	}
}
