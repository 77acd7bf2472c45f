package search

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/internal/selftest/shareddata"
)

func realTools(t testing.TB) (documents []Document) {
	for _, tool := range shareddata.Lines[struct {
		Name, Description string
		InputSchema       json.RawMessage
	}](t, "search-tools.jsonl") {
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
