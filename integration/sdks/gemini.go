package sdks

import (
	"context"
	"encoding/json"
	"net/http"

	"google.golang.org/genai"

	"github.com/toolcontract/toolcontract/adapter/provider"
)

// Gemini returns generateContent. It makes the client itself, because the SDK
// rounds large numbers in arguments, and only its transport sees the exact ones.
func Gemini(ctx context.Context, config genai.ClientConfig, format provider.Gemini) (Model, error) {
	config.HTTPClient = &http.Client{Transport: tap(http.DefaultTransport.RoundTrip)}
	client, err := genai.NewClient(ctx, &config)
	say := func(history []json.RawMessage, text string) ([]json.RawMessage, error) {
		content, err := json.Marshal(genai.NewContentFromText(text, genai.RoleUser))
		return append(history, content), err
	}
	send := func(ctx context.Context, history []json.RawMessage, fields map[string]json.RawMessage) (Reply, error) {
		body := map[string]any{"contents": history}
		for name, value := range fields {
			body[name] = value
		}
		ctx, exact := withTap(ctx)
		response, err := client.Models.GenerateContent(ctx, format.Model, nil, &genai.GenerateContentConfig{
			HTTPOptions:           &genai.HTTPOptions{ExtraBody: body},
			AutomaticContinuation: new(false),
		})
		if err != nil {
			return Reply{}, err
		}
		var sent struct {
			Candidates []struct{ Content json.RawMessage }
		}
		reply := Reply{Body: exact.Bytes()}
		// Without content, Format.Calls says what went wrong.
		if json.Unmarshal(exact.Bytes(), &sent) == nil && len(sent.Candidates) > 0 && sent.Candidates[0].Content != nil {
			reply.Turn = []json.RawMessage{sent.Candidates[0].Content}
		}
		if response.FunctionCalls() == nil {
			reply.Text = response.Text()
		}
		return reply, nil
	}
	return Model{format, say, send}, err
}
