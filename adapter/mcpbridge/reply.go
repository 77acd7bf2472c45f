package mcpbridge

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
)

const (
	// maxResultBytes keeps a result well under the 10 MB at which clients disconnect.
	maxResultBytes = 8 << 20
	// maxEventBytes keeps a server-sent event, with its envelope, under the 1 MiB that the official Python client reads.
	maxEventBytes = 1<<20 - 16<<10
	// maxCutBytes bounds the start of a result that is too large. It fits an event even if every byte is escaped.
	maxCutBytes = 100 << 10
)

// sizeLimit returns the most bytes that the result may take.
func (x exchange) sizeLimit() int {
	if !x.isOverHTTP() {
		return maxResultBytes
	}
	framing := x.req.Extra.Header.Get(framingHeader)
	if framing == framingJSON || framing == framingJSONIfFirst && !x.hasStreamed.Load() {
		return maxResultBytes
	}
	return maxEventBytes
}

func (x exchange) reply(r contract.Result) *mcp.CallToolResult {
	if r.Err != nil {
		return failure(r)
	}
	attached := r.Content
	r.Output, r.Content = x.tools[x.call.Name].shape.apply(r.Output), nil
	blocks := textBlocks(r)
	limit := x.sizeLimit()
	room := limit - wireSize(r.Output) - wireSize(blocks)
	if room < 0 {
		return tooLarge(r, limit)
	}
	for i, c := range attached {
		block := toBlock(c)
		room -= wireSize(block)
		if room < 0 {
			note := fmt.Sprintf("Note: the call succeeded, but %d of its %d attachments were too large to send.", len(attached)-i, len(attached))
			blocks = append(blocks, &mcp.TextContent{Text: note})
			break
		}
		blocks = append(blocks, block)
	}
	return &mcp.CallToolResult{Meta: resultMeta(r), Content: blocks, StructuredContent: r.Output}
}

// textBlocks puts the structured content alone in the first block, for clients that parse it.
func textBlocks(r contract.Result) []mcp.Content {
	text := r.Text()
	notes, isWhole := strings.CutPrefix(text, string(r.Output))
	if !isWhole || notes == "" {
		return []mcp.Content{&mcp.TextContent{Text: text}}
	}
	return []mcp.Content{&mcp.TextContent{Text: string(r.Output)}, &mcp.TextContent{Text: strings.TrimSpace(notes)}}
}

func wireSize[T any](v T) int {
	text, _ := json.Marshal(v) // It is a valid output, or blocks of text and bytes.
	return len(text) + len(",")
}

// tooLarge is a failure, because a success must have structured content that fits the schema.
// The start of the output follows the envelope, with a note that says where it was cut.
func tooLarge(r contract.Result, limit int) *mcp.CallToolResult {
	const code = "result_too_large"
	refusal := errors.Business(code, fmt.Sprintf("The result has %d bytes, and does not fit the %d that can be sent. Ask for less.", len(r.Output), limit))
	if r.Operation != "" {
		refusal = errors.Unknown(code, "The call succeeded and its effect happened, but its result is too large to send. Do not repeat the call.")
	}
	result := failure(contract.Result{Err: refusal, Operation: r.Operation, Replayed: r.Replayed})
	r.MaxText = min(r.MaxText, maxCutBytes)
	result.Content = append(result.Content, &mcp.TextContent{Text: r.Text()})
	return result
}

// failure has no structured content, which clients would hold to the output schema.
func failure(r contract.Result) *mcp.CallToolResult {
	envelope := errors.EnvelopeOf(r.Err)
	envelope.Operation, envelope.Approval = r.Operation, r.Approval
	result := &mcp.CallToolResult{Meta: resultMeta(r), Content: []mcp.Content{&mcp.TextContent{Text: r.Text()}}}
	result.Meta[MetaError] = envelope
	result.SetError(r.Err) // For the host's middleware. It is not sent.
	return result
}

func resultMeta(r contract.Result) mcp.Meta {
	meta := mcp.Meta{}
	if r.Operation != "" {
		meta[MetaOperation] = r.Operation
	}
	if r.Replayed {
		meta[MetaReplayed] = true
	}
	return meta
}
