package mcpbridge

import (
	"cmp"

	"github.com/modelcontextprotocol/go-sdk/mcp"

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
			return contract.Content{Type: contract.ContentResource, URI: r.URI, MIMEType: r.MIMEType, Text: r.Text, Data: r.Blob}
		}
	}
	return contract.Content{}
}
