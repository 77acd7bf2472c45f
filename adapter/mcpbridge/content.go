package mcpbridge

import (
	"cmp"
	"mime"
	"regexp"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/toolcontract/toolcontract/contract"
)

func toBlock(c contract.Content) mcp.Content {
	switch c.Type {
	case contract.ContentImage:
		return &mcp.ImageContent{MIMEType: c.MIMEType, Data: c.Data}
	case contract.ContentAudio:
		return &mcp.AudioContent{MIMEType: c.MIMEType, Data: c.Data}
	case contract.ContentLink:
		return &mcp.ResourceLink{URI: c.URI, Name: cmp.Or(c.Name, c.URI), MIMEType: c.MIMEType, Description: c.Text}
	case contract.ContentResource:
		resource := &mcp.ResourceContents{URI: c.URI, MIMEType: c.MIMEType, Text: c.Text}
		if c.Text == "" { // It needs one of the two, and the SDK leaves out an empty text.
			resource.Blob = append([]byte{}, c.Data...)
		}
		return &mcp.EmbeddedResource{Resource: resource}
	default:
		return &mcp.TextContent{Text: c.Text}
	}
}

// fromBlock gives a block that no tool's result may hold as the zero Content,
// which the Executor refuses as an invalid output.
func fromBlock(block mcp.Content) contract.Content {
	switch b := block.(type) {
	case *mcp.TextContent:
		return contract.Text(b.Text)
	case *mcp.ImageContent:
		return contract.Image(b.MIMEType, b.Data)
	case *mcp.AudioContent:
		return contract.Audio(b.MIMEType, b.Data)
	case *mcp.ResourceLink:
		return contract.Content{Type: contract.ContentLink, URI: b.URI, Name: b.Name, MIMEType: b.MIMEType, Text: b.Description}
	case *mcp.EmbeddedResource:
		if r := b.Resource; r != nil {
			c := contract.Content{Type: contract.ContentResource, URI: r.URI, MIMEType: r.MIMEType, Text: r.Text, Data: r.Blob}
			if text, ok := blobText(r.MIMEType, r.Blob); ok && c.Text == "" {
				c.Text, c.Data = text, nil
			}
			return c
		}
	}
	return contract.Content{}
}

var textType = regexp.MustCompile(`^text/|[/+-](json|ndjson|xml|yaml|toml|javascript|sql|sh)$`)

// blobText returns a blob of a text type as text. A byte-order mark overrules the charset.
func blobText(mimeType string, blob []byte) (string, bool) {
	base, parameters, _ := mime.ParseMediaType(mimeType)
	charset, err := htmlindex.Get(cmp.Or(parameters["charset"], "utf-8"))
	if err != nil || !textType.MatchString(base) {
		return "", false
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(charset.NewDecoder()), blob)
	return string(text), err == nil
}
