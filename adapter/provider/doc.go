// Package provider speaks the tool formats of the model APIs: [Anthropic]
// Messages, [OpenAIChat] Completions, [OpenAIResponses], [Gemini] and [Bedrock]
// Converse. It deals in wire JSON and imports no SDK.
//
// A turn with any of them has three steps, which are the methods of [Format]:
//
//	request, err := format.Request(conversation.Tools(), conversation.Choice())
//	// Send request.Fields in the body, beside the model and the messages.
//	calls, err := format.Calls(response)
//	messages, err := format.Results(conversation.Execute(ctx, strconv.Itoa(turn), calls))
//	// Append the model's own turn untouched, then messages.
//
// The formats are also each a [Chat], which writes the rest of a request: the
// instructions, the user's messages and the model's own turns. Package agent
// runs the whole loop with one.
//
// # Schemas
//
// No API takes all of JSON Schema, so each gets a projection of a tool's input
// schema. A constraint that it cannot take moves into the description and is
// listed in [Request.Losses]. The Executor still enforces the original.
//
// A format's Strict field asks the provider to hold the model to the schema. A
// tool that cannot be strict is sent as if Strict were off, with a [Loss] that
// says why.
//
// # Choice
//
// The tools of a request are the same bytes whatever the choice, because a
// changed list breaks prompt caches and thinking blocks. A choice that the
// provider would refuse is an error that wraps [ErrUnsupportedChoice], unless
// the format's Fallback is set. What the API has no field for is put into words
// in [Request.Instruction], and a Conversation refuses the calls that ignore it.
//
// Forcing a call, with choice.Any or choice.Tool, suppresses the text that the
// model would write before it.
package provider
