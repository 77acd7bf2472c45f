package sdks

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"

	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/toolcontract/toolcontract/adapter/provider"
	"github.com/toolcontract/toolcontract/agent"
)

// Bedrock returns the Converse API. The SDK's types take no wire JSON, and its
// documents keep neither the order of keys nor large numbers, so the bodies go
// around them. The SDK still routes, signs and retries.
func Bedrock(client *bedrockruntime.Client, format provider.Bedrock) agent.Model {
	send := func(ctx context.Context, r agent.Request) ([]byte, error) {
		body, err := json.Marshal(r.Body)
		if err != nil {
			return nil, agent.Permanent(err)
		}
		ctx, exact := withTap(ctx)
		_, err = client.Converse(ctx, &bedrockruntime.ConverseInput{ModelId: &format.Model}, withWireBody(body))
		if refusal, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
			return nil, afterStatus(refusal.HTTPStatusCode(), err)
		}
		return exact.Bytes(), err
	}
	return agent.Model{Format: format, Send: send}
}

// withWireBody replaces a request's body before it is signed, and taps the response.
func withWireBody(body []byte) func(*bedrockruntime.Options) {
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
