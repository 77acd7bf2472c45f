package provider

import (
	"bytes"
	"fmt"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"math"
	"slices"
	"strings"

	"golang.org/x/image/webp"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/internal/safetext"
)

// imageRules say which images an API takes in a result. The zero value takes none.
type imageRules struct {
	types []string
	// bytes is the most before base64, and pixels the most on either side.
	bytes, pixels int
}

func webImages() []string { return []string{"image/png", "image/jpeg", "image/gif", "image/webp"} }

// Anthropic counts its 5 MiB after base64. OpenAI and Gemini get no more than
// fits in 20 MB after it, and state no limit on pixels.
func anthropicImages() imageRules { return imageRules{webImages(), 5 << 20 / 4 * 3, 8000} }
func bedrockImages() imageRules   { return imageRules{webImages(), 3_750_000, 8000} }
func openAIImages() imageRules    { return imageRules{webImages(), 15_000_000, math.MaxInt} }
func geminiImages() imageRules {
	return imageRules{[]string{"image/png", "image/jpeg", "image/webp"}, 15_000_000, math.MaxInt}
}

// carry returns a result's text and the images that the API takes. The text gives
// notice of all other media: one bad image in the history breaks every later request.
func carry(r contract.Result, rules imageRules) (_ string, images []contract.Content) {
	var text strings.Builder
	text.WriteString(r.Text())
	for _, c := range r.Content {
		if len(c.Data) == 0 || r.Err != nil { // A failure is its envelope and nothing else.
			continue
		}
		base, _, _ := strings.Cut(c.MIMEType, ";")
		c.MIMEType = strings.ToLower(strings.TrimSpace(base))
		why := ""
		if slices.Contains(rules.types, c.MIMEType) {
			if why = rules.fault(c); why == "" {
				images = append(images, c)
				continue
			}
		}
		fmt.Fprintf(&text, "\n\nNote: the result also holds %s content (%q, %d bytes) that cannot be shown here%s.", c.Type, safetext.Cut(c.MIMEType, 100), len(c.Data), why)
	}
	return text.String(), images
}

// fault says why the API would refuse an image of a type that it takes, or returns "".
func (rules imageRules) fault(c contract.Content) string {
	readHeader := map[string]func(io.Reader) (image.Config, error){
		"image/png": png.DecodeConfig, "image/jpeg": jpeg.DecodeConfig, "image/gif": gif.DecodeConfig, "image/webp": webp.DecodeConfig,
	}[c.MIMEType]
	switch size, err := readHeader(bytes.NewReader(c.Data)); {
	case len(c.Data) > rules.bytes:
		return fmt.Sprintf(": the limit is %d bytes", rules.bytes)
	case err != nil, size.Width == 0, size.Height == 0:
		return ": it is not an image of that type"
	case max(size.Width, size.Height) > rules.pixels:
		return fmt.Sprintf(": it has %d by %d pixels, and the limit is %d", size.Width, size.Height, rules.pixels)
	}
	return ""
}
