package main

import (
	"bytes"
	"context"
	"encoding/json"
	"image"
	"image/png"
	"time"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// silence is a WAV file with two samples: 8-bit mono at 8 kHz.
const silence = "RIFF\x26\x00\x00\x00WAVEfmt \x10\x00\x00\x00\x01\x00\x01\x00\x40\x1f\x00\x00\x40\x1f\x00\x00\x01\x00\x08\x00data\x02\x00\x00\x00\x80\x80"

// keywordSchema has every keyword that the scenario json-schema-2020-12 looks for.
const keywordSchema = `{
	"$schema": "https://json-schema.org/draft/2020-12/schema",
	"type": "object",
	"$defs": {"address": {"$anchor": "address", "type": "string"}},
	"properties": {"address": {"$ref": "#address"}, "shop": {"type": "string"}, "collect": {"type": "boolean"}},
	"allOf": [{"anyOf": [{"required": ["address"]}, {"required": ["shop"]}]}],
	"if": {"required": ["collect"]}, "then": {"required": ["shop"]}, "else": {"required": ["address"]},
	"additionalProperties": false
}`

type none = struct{}

// read returns a read-only tool.
func read[In, Out any](name string, s contract.Spec[In, Out]) *contract.Tool {
	s.Name, s.Description, s.Effect = name, "A fixture: "+name+".", sideeffect.ReadOnly
	return contract.MustNew(s)
}

func attaching(name string, content ...contract.Content) *contract.Tool {
	return read(name, contract.Spec[none, none]{Handler: func(ctx context.Context, _ none) (none, error) {
		contract.Attach(ctx, content...)
		return none{}, nil
	}})
}

func echo(_ context.Context, in json.RawMessage) (json.RawMessage, error) { return in, nil }

// conformanceTools have the names that the suite calls.
func conformanceTools() []*contract.Tool {
	var pixel bytes.Buffer
	_ = png.Encode(&pixel, image.NewGray(image.Rect(0, 0, 1, 1))) // A valid image, into memory.
	text, picture := contract.Text("Some text."), contract.Image("image/png", pixel.Bytes())
	resource := contract.Content{Type: contract.ContentResource, URI: "test://note", MIMEType: "text/plain", Text: "A note."}

	return []*contract.Tool{
		attaching("test_simple_text", text),
		attaching("test_image_content", picture),
		attaching("test_audio_content", contract.Audio("audio/wav", []byte(silence))),
		attaching("test_embedded_resource", resource),
		attaching("test_multiple_content_types", text, picture, resource, contract.Link("test://elsewhere", "elsewhere")),
		read("test_error_handling", contract.Spec[none, account]{Handler: func(context.Context, none) (account, error) {
			return account{}, errors.Business("closed", "The account is closed.")
		}}),
		read("test_tool_with_progress", contract.Spec[none, none]{Handler: func(ctx context.Context, _ none) (none, error) {
			for _, done := range []float64{0, 50, 100} {
				contract.ReportProgress(ctx, contract.Progress{Done: done, Total: 100})
				time.Sleep(50 * time.Millisecond)
			}
			return none{}, nil
		}}),
		read("json_schema_2020_12_tool", contract.Spec[json.RawMessage, json.RawMessage]{InputSchema: []byte(keywordSchema), Handler: echo}),
		read("test_input_required_result_tampered_state", contract.Spec[none, none]{
			Consent: func(none) sideeffect.Consent { return sideeffect.Confirmation },
			Handler: func(context.Context, none) (none, error) { return none{}, nil },
		}),
	}
}
