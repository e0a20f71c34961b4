// Package icon holds the picture that MCP clients show beside the connector.
package icon

import _ "embed"

// What to advertise with PNG.
const (
	MIMEType = "image/png"
	Size     = "256x256"
)

// PNG is the icon, drawn in icon.svg. It stays under the 10 KB that ChatGPT
// accepts. Callers must not change it.
//
//go:embed icon.png
var PNG []byte
