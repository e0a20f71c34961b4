package protocol

import "encoding/json"

// Meta is an MCP _meta object.
type Meta map[string]json.RawMessage

// Result is what an action returns.
type Result struct {
	// Data is a JSON object: the tool's structured content.
	Data json.RawMessage `json:"data,omitempty"`
	// Content gives the same facts as compact text, and any images.
	Content []Content `json:"content,omitempty"`
	// Meta reaches the calling client only. It is never stored.
	Meta Meta `json:"meta,omitempty"`
	// Brief is a few words for the owner's console, such as "exit 0". It never
	// leaves the device.
	Brief string `json:"-"`
}

// Content is a piece of text or, when MIMEType is set, an image.
type Content struct {
	Text     string `json:"text,omitempty"`
	MIMEType string `json:"mimeType,omitempty"`
	Image    []byte `json:"image,omitempty"`
}

// NewResult pairs structured data with its text.
func NewResult[T any](data T, text string) (*Result, error) {
	raw, err := Marshal(data)
	if err != nil {
		return nil, err
	}
	return &Result{Data: raw, Content: []Content{{Text: text}}}, nil
}

// Size is the number of bytes in the result, before any encoding.
func (r *Result) Size() int {
	if r == nil {
		return 0
	}
	size := len(r.Data)
	for _, content := range r.Content {
		size += len(content.Text) + len(content.Image)
	}
	for _, value := range r.Meta {
		size += len(value)
	}
	return size
}
