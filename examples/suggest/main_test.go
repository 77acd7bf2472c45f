package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/examples/suggest/embeddings"
)

// serveEmbeddings knows that refunds are about money. It answers in reverse order, as the format allows.
func serveEmbeddings(w http.ResponseWriter, r *http.Request) {
	var request struct{ Input []string }
	if json.NewDecoder(r.Body).Decode(&request) != nil || r.Header.Get("Authorization") != "Bearer key" {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	var data []map[string]any
	for i, text := range slices.Backward(request.Input) {
		embedding := []float32{0, 1}
		if strings.Contains(text, "money") || strings.Contains(text, "refund") {
			embedding = []float32{1, 0}
		}
		data = append(data, map[string]any{"index": i, "embedding": embedding})
	}
	_ = json.NewEncoder(w).Encode(map[string]any{"data": data})
}

func TestAnEndpointFindsWhatWordsMiss(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(serveEmbeddings))
	defer server.Close()
	const message = "I want my money back for this order."

	names, err := suggest(t.Context(), embeddings.Endpoint{}, message)
	require.NoError(t, err)
	require.Equal(t, []string{"explain_orders"}, names)

	names, err = suggest(t.Context(), embeddings.Endpoint{URL: server.URL, Key: "key"}, message)
	require.NoError(t, err)
	require.Subset(t, names, []string{"explain_orders", "explain_refunds"})

	_, err = embeddings.Endpoint{URL: server.URL}.Embed(t.Context(), []string{message})
	require.ErrorContains(t, err, "401")
}
