package integrations

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/clip"
)

const (
	defaultTextBytes = 32 << 10
	// maxTextBytes keeps a result under MaxResultBytes with its images, even
	// though the text is there twice and may be escaped.
	maxTextBytes = 256 << 10
	imageBytes   = 5 << 20
	maxImages    = 20
	maxNotices   = 10
)

// imageTypes are those that clients accept. Any other fails the whole reply there.
var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

func textBudget(maxBytes int) (int, error) {
	switch {
	case maxBytes == 0:
		return defaultTextBytes, nil
	case maxBytes < 0 || maxBytes > maxTextBytes:
		return 0, protocol.Errorf(protocol.InvalidArgument, "maxBytes must be from 1 to %d.", maxTextBytes)
	}
	return maxBytes, nil
}

// output gathers what a server returned into a result of bounded size, with a
// notice for everything left out.
type output struct {
	redactor redactor
	budget   int

	texts      []string
	structured json.RawMessage
	images     []protocol.Content
	imageSize  int
	notices    []string
}

func (o *output) addAnswer(answer *mcp.CallToolResult) {
	for _, content := range answer.Content {
		switch content := content.(type) {
		case *mcp.TextContent:
			o.addText(content.Text)
		case *mcp.ImageContent:
			o.addBinary(content.MIMEType, content.Data)
		case *mcp.AudioContent:
			o.addBinary(content.MIMEType, content.Data)
		case *mcp.ResourceLink:
			o.addText(fmt.Sprintf("Resource %s: %s", content.URI, strings.TrimSpace(content.Name+" "+content.Description)))
		case *mcp.EmbeddedResource:
			o.addResource(content.Resource)
		default:
			o.notice("Content of an unknown kind was left out.")
		}
	}
	if answer.StructuredContent != nil {
		o.addStructured(answer.StructuredContent)
	}
}

func (o *output) addStructured(tree any) {
	o.structured, _ = protocol.Marshal(tree) // it was decoded from JSON, so this cannot fail
	if len(o.texts) == 0 {
		o.addText(string(o.structured))
	}
}

func (o *output) addText(text string) { o.texts = append(o.texts, text) }

func (o *output) addResource(resource *mcp.ResourceContents) {
	switch {
	case resource == nil:
	case len(resource.Blob) == 0:
		o.addText(resource.Text)
	case strings.HasPrefix(resource.MIMEType, "text/") && utf8.Valid(resource.Blob):
		o.addText(string(resource.Blob))
	default:
		o.addBinary(resource.MIMEType, resource.Blob)
	}
}

func (o *output) addBinary(mimeType string, data []byte) {
	switch {
	case !slices.Contains(imageTypes, mimeType):
		o.notice(fmt.Sprintf("%d bytes of %.60q were left out: only text and images pass.", len(data), o.redactor.text(mimeType)))
	case o.imageSize+len(data) > imageBytes || len(o.images) == maxImages:
		o.notice(fmt.Sprintf("An image of %d bytes was left out: a result holds %d images and %d MiB.", len(data), maxImages, imageBytes>>20))
	default:
		o.images = append(o.images, protocol.Content{MIMEType: mimeType, Image: data})
		o.imageSize += len(data)
	}
}

func (o *output) notice(text string) {
	switch {
	case len(o.notices) < maxNotices:
		o.notices = append(o.notices, text)
	case len(o.notices) == maxNotices:
		o.notices = append(o.notices, "More was left out.")
	}
}

// result redacts before it cuts, so that no cut leaves half a credential.
func (o *output) result() (*protocol.Result, error) {
	var data struct {
		Text       string          `json:"text,omitempty"`
		Structured json.RawMessage `json:"structured,omitempty"`
		Images     int             `json:"images,omitempty"`
		Notices    []string        `json:"notices,omitempty"`
	}
	whole := o.redactor.text(strings.Join(o.texts, "\n"))
	text := clip.Head(whole, o.budget)
	cut := len(text) < len(whole)
	if cut {
		o.notices = append(o.notices, fmt.Sprintf("The text was cut to its first %d of %d bytes. Ask for less, or raise maxBytes.", len(text), len(whole)))
	}
	if len(o.structured) > o.budget {
		o.notices = append(o.notices, fmt.Sprintf("%d bytes of structured content were left out.", len(o.structured)))
	} else if o.structured != nil {
		var err error
		if data.Structured, err = o.redactor.json(o.structured); err != nil {
			return nil, err
		}
	}
	lines := []string{text}
	// MCP recommends text that repeats the structured content. Once is enough.
	if asJSON, err := o.redactor.json([]byte(text)); err != nil || !json.Valid([]byte(text)) || !bytes.Equal(asJSON, data.Structured) {
		data.Text = text
		lines = append(lines, string(data.Structured))
	}
	data.Images, data.Notices = len(o.images), o.notices
	lines = slices.DeleteFunc(append(lines, o.notices...), func(line string) bool { return line == "" })
	result, err := protocol.NewResult(data, strings.Join(lines, "\n"))
	if err != nil {
		return nil, err
	}
	result.Content = append(result.Content, o.images...)
	return result, nil
}
