// Package embeddings calls an embeddings endpoint in OpenAI's format, which most servers speak. Copy it, and change it as you like.
package embeddings

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
)

// Endpoint is where embeddings come from. Its Embed method fits toolset.Role.
type Endpoint struct {
	// URL is the whole address, such as http://127.0.0.1:8081/v1/embeddings. Key may be empty.
	URL, Model, Key string
}

// Embed returns one embedding for each text.
func (e Endpoint) Embed(ctx context.Context, texts []string) ([][]float32, error) {
	body, err := json.Marshal(map[string]any{"model": e.Model, "input": texts})
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if e.Key != "" {
		request.Header.Set("Authorization", "Bearer "+e.Key)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close() //nolint:errcheck // It is only read.
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the embeddings endpoint answered %d", response.StatusCode)
	}
	var answer struct {
		Data []struct {
			Index     int
			Embedding []float32
		}
	}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		return nil, fmt.Errorf("reading the embeddings: %w", err)
	}
	embeddings := make([][]float32, len(texts))
	for _, item := range answer.Data {
		if item.Index < 0 || item.Index >= len(texts) {
			return nil, fmt.Errorf("an embedding has the index %d, and there are %d texts", item.Index, len(texts))
		}
		embeddings[item.Index] = item.Embedding
	}
	return embeddings, nil
}
