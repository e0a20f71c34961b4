package control

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// PrivateHomes returns the copies of a home that packaged Windows apps have.
// When such an app, as Claude Desktop from the Store is, starts Holdfast before
// the home exists, Windows puts the new folder in the app's own copy of AppData,
// and only the app's processes see it at its usual path.
func PrivateHomes(home string) []string {
	local := os.Getenv("LOCALAPPDATA")
	within, err := filepath.Rel(local, home)
	if runtime.GOOS != "windows" || err != nil || !filepath.IsLocal(within) {
		return nil
	}
	packages, _ := os.ReadDir(filepath.Join(local, "Packages")) // without it there is no packaged app
	var homes []string
	for _, app := range packages {
		// Only MCP clients count. Any sandboxed app can write in its own folder, and could pose as Holdfast there.
		if !strings.HasPrefix(app.Name(), "Claude_") && !strings.HasPrefix(app.Name(), "OpenAI.") {
			continue
		}
		private := filepath.Join(local, "Packages", app.Name(), "LocalCache", "Local", within)
		if _, err := os.Stat(private); err == nil {
			homes = append(homes, private)
		}
	}
	return homes
}
