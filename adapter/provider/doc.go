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
// A projection also changes the form of a schema:
//
//   - A union at the root becomes one object with the properties of all its branches, and goes into the
//     tool's description.
//   - allOf is merged at the root, in strict tools and for Gemini.
//   - A $ref is replaced by its target, unless it is recursive or its copies would pass 32 KiB.
//   - The schemas true and false become {} and {"not":{}}, and older drafts get the spelling of
//     2020-12.
//   - For OpenAI, a pattern with a Unicode property or a bare [ in a class is moved.
//   - Gemini gets its subset for structured output, which lacks patterns and the lengths of strings. An
//     enum that holds "", or a required name that is not declared, is moved.
//   - Nova on Bedrock gets only type, properties and required at the root.
//
// Output schemas are not sent, because a result's text may hold more than the output.
//
// # Strict tools
//
// A strict tool's objects are closed, which is listed as a loss. A tool cannot be strict if it has a
// map, a value without a type, a tuple, or properties that only a condition declares. Each API has
// further rules:
//
//   - Anthropic and Bedrock take no recursion, and in one request at most 20 strict tools, 24 optional
//     properties and 16 unions. The tools that are listed first are served first. Nova's tools are
//     never strict.
//   - OpenAI takes no property that may be absent or null, such as a contract.Field, and no optional
//     property under a union or a condition. Its limits are 10 levels, 5,000 properties, 1,000 enum
//     values and 120,000 characters of names and values.
//   - OpenAI requires every property, so optional ones become nullable, and the Executor reads those
//     nulls as absent. Do not combine that with Config.StrictArguments, which refuses them.
//   - Gemini has no strict tools. Strict sends auto as the mode VALIDATED.
//
// # Names and counts
//
// Nothing is renamed. A name has letters, digits, _ and -, within these limits:
//
//	                  Longest name   Most tools
//	Anthropic         128
//	OpenAIChat        64             128
//	OpenAIResponses   128
//	Gemini            128            512
//	Bedrock           64
//
// For Gemini a name may also hold . and :, and starts with a letter or _. For Claude, a property's name
// is 1 to 64 letters, digits, _, . and -.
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
//
//	         Anthropic                   OpenAI                Gemini                 Bedrock
//	Auto     auto                        auto                  AUTO                   auto
//	Any      any                         required              ANY                    any
//	Tool     tool                        function              ANY, with one name     tool
//	None     none                        none                  NONE                   an error
//	Only     an instruction              allowed_tools         allowedFunctionNames   an instruction
//	Serial   disable_parallel_tool_use   parallel_tool_calls   an instruction         an instruction
//
// Claude refuses a forced choice with manual extended thinking, and always on the models in
// [UnforceableModels]. Bedrock can name a tool only for Claude and Nova.
//
// An instruction belongs in the messages, to stay there, and not in the system prompt. With Claude a
// change of choice still loses the cached messages, which [Request.CacheCost] tells you beforehand.
//
// # Calls
//
//   - A call that repeats an earlier one's id, name and arguments is a Duplicate. It runs once, and
//     each copy gets the result.
//   - Some Chat Completions servers never give a stop reason. Their turn is complete if the body's
//     usage counts completion tokens.
//   - Of Chat Completions' choices the first is read. Later ones are read too if the first has no
//     calls, and either stopped for tool_calls or has the same index.
//   - Gemini's UNEXPECTED_TOOL_CALL counts as complete if it holds a call. Its MALFORMED_FUNCTION_CALL
//     is [ErrNoAnswer].
//   - If an Anthropic response has blocks of the type fallback, the calls before the last of them are
//     left out.
//   - A turn can be cut off in its text too, so check [Reply.Incomplete] before you take "no calls" for
//     a whole answer.
//
// # Results
//
//	                  Error flag      Images
//	Anthropic         is_error        PNG, JPEG, GIF and WebP, up to 5 MiB in base64 and 8,000 pixels
//	OpenAIChat        none            none
//	OpenAIResponses   none            PNG, JPEG, GIF and WebP, up to 15 MB
//	Gemini            the key error   PNG, JPEG and WebP, up to 15 MB, from Gemini 3
//	Bedrock           status          PNG, JPEG, GIF and WebP, up to 3.75 MB and 8,000 pixels
//
// Bedrock has those only for Claude and Nova. Other media, and an image that the API would refuse,
// become a notice in the text. A failure's text always says that it is one. A deferred search's output
// on OpenAI Responses cannot hold text, so its failure follows the results as a message. Gemini gets an
// output as a string if it holds $ref or a number that float64 might round.
package provider
