package sdks

import (
	"context"
	"errors"
	"net/http"

	"google.golang.org/genai"

	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/agent"
)

// Gemini returns generateContent. It makes the client itself, because the SDK
// rounds large numbers in arguments, and only its transport sees the exact ones.
func Gemini(ctx context.Context, config genai.ClientConfig, format provider.Gemini) (agent.Model, error) {
	config.HTTPClient = &http.Client{Transport: tap(http.DefaultTransport.RoundTrip)}
	client, err := genai.NewClient(ctx, &config)
	if err != nil {
		return agent.Model{}, err
	}
	send := func(ctx context.Context, r agent.Request) ([]byte, error) {
		body := map[string]any{}
		for name, value := range r.Body {
			body[name] = value
		}
		ctx, exact := withTap(ctx)
		_, err := client.Models.GenerateContent(ctx, format.Model, nil, &genai.GenerateContentConfig{
			HTTPOptions:           &genai.HTTPOptions{ExtraBody: body},
			AutomaticContinuation: new(false),
		})
		if refusal, ok := errors.AsType[genai.APIError](err); ok {
			return nil, afterStatus(refusal.Code, err)
		}
		return exact.Bytes(), err
	}
	return agent.Model{Format: format, Send: send}, nil
}
