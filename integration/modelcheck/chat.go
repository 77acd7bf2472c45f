package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/choice"
	"github.com/toolcontract/toolcontract/contract"
)

const maxTokens = 160

// chat is one conversation with the model.
type chat struct {
	options
	messages []json.RawMessage
	// garbled says that the server failed on something that the model wrote.
	garbled bool
	// callsInText says that calls and their answers are plain text to the server. See textcalls.go.
	callsInText bool
}

func encode(v any) json.RawMessage {
	text, _ := json.Marshal(v) // Only strings, numbers and valid JSON are given.
	return text
}

func (c *chat) ask(text string) {
	c.messages = append(c.messages, encode(map[string]string{"role": "user", "content": text}))
}

// answerPlainly answers a call as a host without this library would.
func (c *chat) answerPlainly(call contract.Call, text string) {
	if c.callsInText {
		c.answerInText(text)
		return
	}
	c.messages = append(c.messages, encode(map[string]string{"role": "tool", "tool_call_id": call.ID, "content": text}))
}

func (c *chat) answer(results []contract.Result) error {
	if c.callsInText {
		for _, result := range results {
			c.answerInText(result.Text())
		}
		return nil
	}
	messages, err := provider.OpenAIChat{}.Results(results)
	c.messages = append(c.messages, messages...)
	return err
}

// next asks for the model's next turn, adds it to the messages, and returns its calls.
func (c *chat) next(ctx context.Context, tools []contract.Definition, pick choice.Choice) ([]contract.Call, error) {
	format := provider.OpenAIChat{Model: c.model}
	if c.callsInText {
		pick = choice.None()
	}
	request, err := format.Request(tools, pick)
	if err != nil {
		return nil, err
	}
	fields := map[string]json.RawMessage{"model": encode(c.model), "messages": encode(c.messages),
		"temperature": encode(0), "seed": encode(c.seed), "max_tokens": encode(maxTokens)}
	maps.Copy(fields, request.Fields)
	status, body, err := c.post(ctx, encode(fields))
	switch {
	case err != nil:
		return nil, err
	case status == http.StatusInternalServerError && bytes.Contains(body, []byte("Failed to parse")): // So says llama.cpp.
		c.garbled = true
		return nil, nil
	case status != http.StatusOK:
		return nil, fmt.Errorf("the server answered %d: %.300q", status, body)
	}
	calls, err := format.Calls(body)
	if errors.Is(err, provider.ErrNoAnswer) {
		return nil, nil
	}
	var response struct {
		Choices []struct{ Message json.RawMessage }
	}
	if err = errors.Join(err, json.Unmarshal(body, &response)); err != nil {
		return nil, err
	}
	c.messages = append(c.messages, response.Choices[0].Message) // Calls has seen that there is one.
	if c.callsInText {
		return callsInText(response.Choices[0].Message)
	}
	return calls, nil
}

func (c *chat) post(ctx context.Context, body []byte) (status int, answer []byte, _ error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSuffix(c.url, "/")+"/chat/completions", bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if key := os.Getenv("MODELCHECK_KEY"); key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, nil, err
	}
	answer, err = io.ReadAll(response.Body)
	return response.StatusCode, answer, errors.Join(err, response.Body.Close())
}
