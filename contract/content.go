package contract

import "fmt"

// ContentType says which fields of a [Content] count.
type ContentType string

// The types of content, with their fields.
const (
	ContentText     ContentType = "text"     // Text
	ContentImage    ContentType = "image"    // MIMEType, Data
	ContentAudio    ContentType = "audio"    // MIMEType, Data
	ContentLink     ContentType = "link"     // URI, Name; MIMEType and Text, a description, are optional
	ContentResource ContentType = "resource" // URI, and Text or Data; MIMEType is optional
)

// Content is something that a result carries beside its output. See [Attach].
type Content struct {
	Type     ContentType `json:"type"`
	Text     string      `json:"text,omitempty"`
	MIMEType string      `json:"mime_type,omitempty"`
	Data     []byte      `json:"data,omitempty"`
	URI      string      `json:"uri,omitempty"`
	Name     string      `json:"name,omitempty"`
}

// Text returns a piece of text.
func Text(text string) Content { return Content{Type: ContentText, Text: text} }

// Image returns an image, such as a PNG file's bytes with "image/png".
func Image(mimeType string, data []byte) Content {
	return Content{Type: ContentImage, MIMEType: mimeType, Data: data}
}

// Audio returns a sound, such as a WAV file's bytes with "audio/wav".
func Audio(mimeType string, data []byte) Content {
	return Content{Type: ContentAudio, MIMEType: mimeType, Data: data}
}

// Link returns a link to a resource that the client may fetch.
func Link(uri, name string) Content { return Content{Type: ContentLink, URI: uri, Name: name} }

func (c Content) validate() error {
	switch c.Type {
	case ContentText:
	case ContentImage, ContentAudio:
		if c.MIMEType == "" || len(c.Data) == 0 {
			return fmt.Errorf("attached %s content needs a MIMEType and Data", c.Type)
		}
	case ContentLink, ContentResource:
		if c.URI == "" {
			return fmt.Errorf("attached %s content needs a URI", c.Type)
		}
	default:
		return fmt.Errorf("attached content has the unknown type %q", c.Type)
	}
	return nil
}
