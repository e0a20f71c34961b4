package relay

import (
	"os"
	"path/filepath"

	"github.com/holdfast/holdfast/protocol/build"
	"github.com/holdfast/holdfast/relay/internal/web/launcher"
)

// WriteLaunchers writes the start and install scripts of a release into dir.
// They fetch the manifest's binaries from the folder at the URL downloads.
func WriteLaunchers(dir, downloads string, manifest build.Manifest) error {
	for _, script := range launcher.Scripts() {
		text := script.Render(launcher.Settings{Downloads: downloads, Manifest: manifest})
		if err := os.WriteFile(filepath.Join(dir, string(script)), []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}
