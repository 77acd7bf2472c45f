package sdks

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/toolcontract/toolcontract/adapter/provider"
)

// Bedrock returns the Converse API. The SDK's types take no wire JSON, and its
// documents keep neither the order of keys nor large numbers, so the bodies go
// around them. The SDK still routes, signs and retries.
func Bedrock(client *bedrockruntime.Client, format provider.Bedrock) Model {
	send := func(ctx context.Context, history []json.RawMessage, fields map[string]json.RawMessage) (Reply, error) {
		body, err := json.Marshal(map[string]any{"messages": history, "toolConfig": fields["toolConfig"]})
		if err != nil {
			return Reply{}, err
		}
		ctx, exact := withTap(ctx)
		_, err = client.Converse(ctx, &bedrockruntime.ConverseInput{ModelId: &format.Model}, withBody(body))
		if err != nil {
			return Reply{}, err
		}
		var sent struct {
			Output struct{ Message json.RawMessage }
		}
		var message struct{ Content []struct{ Text string } }
		if err = json.Unmarshal(exact.Bytes(), &sent); err == nil {
			err = json.Unmarshal(sent.Output.Message, &message)
		}
		reply := Reply{Body: exact.Bytes(), Turn: []json.RawMessage{sent.Output.Message}}
		for _, block := range message.Content {
			reply.Text += block.Text
		}
		return reply, err
	}
	return Model{format, sayInBlocks, send}
}

// withBody replaces a request's body before it is signed, and taps the response.
func withBody(body []byte) func(*bedrockruntime.Options) {
	replace := middleware.SerializeMiddlewareFunc("WireBody",
		func(ctx context.Context, in middleware.SerializeInput, next middleware.SerializeHandler) (out middleware.SerializeOutput, meta middleware.Metadata, err error) {
			if in.Request, err = in.Request.(*smithyhttp.Request).SetStream(bytes.NewReader(body)); err != nil {
				return out, meta, err
			}
			return next.HandleSerialize(ctx, in)
		})
	return func(o *bedrockruntime.Options) {
		o.HTTPClient = tap(o.HTTPClient.Do)
		o.APIOptions = append(o.APIOptions, func(stack *middleware.Stack) error { return stack.Serialize.Add(replace, middleware.After) })
	}
}

// sayInBlocks joins the last message if that is the user's, so that roles alternate.
func sayInBlocks(history []json.RawMessage, text string) ([]json.RawMessage, error) {
	var last struct {
		Role    string            `json:"role"`
		Content []json.RawMessage `json:"content"`
	}
	if n := len(history); n > 0 && json.Unmarshal(history[n-1], &last) == nil && last.Role == "user" {
		history = history[:n-1]
	} else {
		last.Role, last.Content = "user", nil
	}
	block, _ := json.Marshal(map[string]string{"text": text}) // Strings always marshal.
	last.Content = append(last.Content, block)
	message, err := json.Marshal(last)
	return append(history, message), err
}
