package device

import (
	"os"

	"github.com/holdfast/holdfast/device/internal/tools/workspace"
	"github.com/holdfast/holdfast/device/internal/tools/workspace/roots"
	"github.com/holdfast/holdfast/protocol"
)

// newWorkspace joins the file tools to the configuration and the link.
func (d *Device) newWorkspace() *workspace.Workspace {
	options := workspace.Options{Home: d.options.Home, Warn: d.events.Warn, Settings: func() workspace.Settings {
		current := d.config.Load()
		settings := workspace.Settings{DownloadURLs: current.FileLinks}
		for _, root := range current.Roots {
			settings.Roots = append(settings.Roots, roots.Root(root))
		}
		return settings
	}}
	if data := os.Getenv("HOLDFAST_DATA"); data != "" {
		options.Private = []string{data} // a relay on this machine keeps its keys there
	}
	if d.options.Role != "mcp" {
		options.Relay = func() (url, device string, key protocol.FileLinkKey) {
			if link := d.link.Load(); link != nil {
				welcome := link.Welcome()
				return link.RelayURL(), welcome.DeviceID, welcome.FileLinkKey
			}
			return "", "", ""
		}
	}
	return workspace.New(options)
}
